"""What plants grow on: soil, mesh, plain boards, and the algae and moss that cover them."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import (
    blend,
    colour,
    log_uniform,
    noise,
    ramp,
    shade,
    to_uint8,
    vary,
)


def soil(rng: Generator, size: int) -> np.ndarray:
    """Peat, loam or sand with grit, perlite and fibres, as uint8 RGB."""
    shape, grain = (size, size), log_uniform(rng, 1.2, 7)
    sandy = rng.random() < 0.15
    base = colour(rng, (8, 45), (0.05, 0.55), (0.4, 0.8) if sandy else (0.08, 0.42))
    image = np.full((*shape, 3), to_uint8(base))
    for _ in range(rng.integers(1, 4)):
        perlite = rng.random() < 0.45
        tone = colour(
            rng, (12, 55), (0, 0.3 if perlite else 0.6), (0.6, 1) if perlite else (0.1, 0.65)
        )
        length = grain * log_uniform(rng, 0.6, 3)
        count = int(min(500, size**2 / length**2 * log_uniform(rng, 0.0007, 0.05)))
        _scatter(rng, image, rng.uniform(0, size, (count, 2)), length, tone, rng.choice([1, 1, 4]))
    rough = sum(noise(rng, shape, grain * k) * rng.uniform(0.06, 0.28) for k in (1, 2.5, 6))
    return shade(image, np.exp(rough + 0.12 * noise(rng, shape, size / 5)))


def mesh(rng: Generator, size: int) -> np.ndarray:
    """Soil under a woven or perforated mat, or under felt."""
    shape, period = (size, size), log_uniform(rng, 5, 36)
    y, x = np.indices(shape, np.float32) * np.float32(2 * np.pi / period)
    x += noise(rng, shape, period * 5) * 0.4
    y = y * np.float32(rng.uniform(0.6, 1.5)) + noise(rng, shape, period * 5) * 0.4
    if rng.random() < 0.5:
        weave = np.maximum(np.sin(x), np.sin(y + np.sin(x / 2) * rng.uniform(0, 2)))
    else:
        weave = np.sin(x) + np.sin(y)
    weave += 0.2 * noise(rng, shape, period / 3)
    tone = colour(rng, (200, 255), (0.35, 0.85), (0.25, 0.9))
    if rng.random() < 0.4:
        tone = colour(rng, saturation=(0, 0.25), value=(0.08, 0.8))
    image = soil(rng, size) * np.float32(rng.uniform(0.2, 1))
    blend(image, tone, ramp((weave + rng.uniform(-0.5, 1.3)) * rng.uniform(0.7, 4)))
    return shade(to_uint8(image), np.exp(0.1 * weave + 0.1 * noise(rng, shape, size / 4)))


def plastic_colour(rng: Generator) -> np.ndarray:
    """The colour of a pot, tray or board."""
    boxes = [
        ((0, 360), (0, 0.25), (0.03, 0.25)),  # black
        ((0, 360), (0, 0.15), (0.25, 0.8)),  # grey
        ((0, 360), (0, 0.08), (0.85, 1.2)),  # white
        ((190, 250), (0.2, 0.9), (0.25, 0.9)),  # blue
        ((5, 45), (0.2, 0.75), (0.3, 0.9)),  # terracotta, wood
        ((140, 190), (0.3, 0.9), (0.12, 0.6)),  # garden green
        ((0, 360), (0.1, 0.9), (0.1, 1)),
    ]
    box = boxes[rng.choice(7, p=[0.2, 0.18, 0.33, 0.1, 0.1, 0.04, 0.05])]
    return np.minimum(colour(rng, *box), 255)


def plain(rng: Generator, size: int, tone: np.ndarray | None = None) -> np.ndarray:
    """Plastic, paper, foam or agar."""
    shape = (size, size)
    image = np.full((*shape, 3), to_uint8(plastic_colour(rng) if tone is None else tone))
    light = noise(rng, shape, size / 2) * rng.uniform(0, 0.1)
    light += noise(rng, shape, log_uniform(rng, 1, 5)) * log_uniform(rng, 0.003, 0.08)
    return shade(image, np.exp(light))


def overgrow(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Add a film of algae, tufts of moss, or both."""
    shape = image.shape[:2]
    cover = noise(rng, shape, log_uniform(rng, 20, 160)) + rng.uniform(-1, 0.8)
    tone = colour(rng, (58, 125), (0.35, 0.9), (0.15, 0.6))
    kind = rng.random()
    if kind < 0.75:
        result = image.astype(np.float32)
        grey = cv2.cvtColor(result, cv2.COLOR_RGB2GRAY)
        relief = (grey / (grey.mean() + 1)) ** 0.7 * np.exp(0.18 * noise(rng, shape, 2))
        level = min(1.0, (grey.mean() * 2.2 + 10) / tone.max())
        patchy = cover * rng.uniform(0.4, 1.5) + noise(rng, shape, log_uniform(rng, 1.5, 6)) * 0.45
        blend(result, relief[..., None] * (tone * level), ramp(patchy) * rng.uniform(0.35, 0.95))
        image = to_uint8(result)
    if kind > 0.55:
        spots = rng.integers(0, shape[0], (2500, 2))
        spots = spots[cover[spots[:, 1], spots[:, 0]] + rng.normal(0, 0.3, len(spots)) > 0.7]
        _scatter(rng, image, spots, log_uniform(rng, 0.7, 2.2), tone, rng.choice([1, 2]))
    return image


def _scatter(
    rng: Generator,
    image: np.ndarray,
    points: np.ndarray,
    radius: float,
    tone: np.ndarray,
    stretch: float,
) -> None:
    """Draw an angular crumb, in its own shade of `tone`, at each point."""
    count = len(points)
    corners = np.exp(2j * np.pi * np.arange(7) / 7) * rng.uniform(0.55, 1.2, (count, 7))
    corners = corners.real * stretch + 1j * corners.imag / np.sqrt(stretch)
    corners *= radius * np.exp(rng.normal(0, 0.4, (count, 1)) + 7j * rng.random((count, 1)))
    outlines = (np.stack([corners.real, corners.imag], -1) + points[:, None]) * 8
    shades = np.clip(vary(rng, tone, 0, 0.02) * np.exp(rng.normal(0, 0.3, (count, 1))), 0, 255)
    for outline, crumb in zip(outlines.astype(np.int32), shades.tolist(), strict=True):
        cv2.fillConvexPoly(image, outline, crumb, cv2.LINE_AA, shift=3)

"""A shoot as ribbons: stems, leaves and ears, from the hindmost to the foremost."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import colour, log_uniform, vary

ALONG = np.linspace(0, 1, 49)


@dataclass(frozen=True)
class Ribbon:
    path: np.ndarray
    widths: np.ndarray  # (2, point): to either side
    colours: np.ndarray  # (2, point, 3)
    midrib: np.ndarray | None = None

    def draw(self, image: np.ndarray, mask: np.ndarray) -> None:
        normals = 1j * np.exp(1j * np.angle(np.gradient(self.path)))
        middle = _vertices(self.path)
        for sign, widths, colours in zip((1, -1), self.widths, self.colours, strict=True):
            edge = _vertices(self.path + sign * normals * widths)
            quads = np.stack([middle[:-1], middle[1:], edge[1:], edge[:-1]], 1)
            for quad, tone in zip(quads, colours.tolist(), strict=False):
                cv2.fillConvexPoly(image, quad, tone, shift=3)
                cv2.fillConvexPoly(mask, quad, 255, shift=3)
        if self.midrib is not None and (width := int(self.widths.max() / 9)):
            broad = np.flatnonzero(self.widths.min(0) > width + 1)
            for run in np.split(broad, np.flatnonzero(np.diff(broad) > 1) + 1):
                cv2.polylines(image, [middle[run]], False, self.midrib.tolist(), width, shift=3)


def _vertices(points: np.ndarray) -> np.ndarray:
    return (np.column_stack([points.real, points.imag]) * 8).astype(np.int32)


def grow_shoot(rng: Generator, base: complex, height: float, *, above: bool) -> list[Ribbon]:
    """A tillering grass, a plant like maize, or now and then a broad-leaved one."""
    kind = rng.choice(["grass", "maize", "broad"], p=[0.52, 0.33, 0.15])
    slender = {"grass": (0.005, 0.03), "maize": (0.03, 0.11), "broad": (0.12, 0.5)}[kind]
    width = log_uniform(rng, *slender) * (1.5 if above else 1)
    tillers = int(log_uniform(rng, 1, 16)) if kind == "grass" else int(log_uniform(rng, 1, 2.6))
    green = colour(rng, (62, 128), (0.3, 0.92), (0.13, 0.7))
    if rng.random() < 0.12:  # waxy
        green = colour(rng, (110, 165), (0.18, 0.45), (0.3, 0.65))
    if rng.random() < 0.1:  # starved, or ripe
        green = colour(rng, (42, 64), (0.45, 0.9), (0.45, 0.85))
    ageing, droop = rng.uniform(0, 1) * (rng.random() < 0.55), log_uniform(rng, 0.5, 3.2)
    stemmed, eared = rng.uniform(0.15, 0.75), kind == "grass" and rng.random() < 0.2
    ribbons = []
    for tiller in range(tillers):
        lean = rng.normal(0, 0.3 if tiller else 0.06)
        length = height * stemmed * (rng.uniform(0.4, 1) if tiller else 1)
        heading, facing = -np.pi / 2 + lean, rng.uniform(0, 7)
        if above:
            heading, length = rng.uniform(0, 7), length * abs(lean)
        start = base + rng.normal(0, 0.012 * height) * bool(tiller)
        stem = _curve(start, heading + rng.normal(0, 0.15) * ALONG, length)
        thick = max(0.8, height * min(width, 0.08) * rng.uniform(0.06, 0.16)) * (1.2 - 0.5 * ALONG)
        tone = vary(rng, green, 0.2, 0.08) * 1.15
        if rng.random() < 0.1:  # red sheaths
            tone = colour(rng, (-25, 30), (0.3, 0.7), (0.2, 0.5))
        ribbons.append(Ribbon(stem, np.stack([thick] * 2), _shades(rng, tone, tone, 1)))
        count = int(rng.integers(2, 7) if kind == "grass" else rng.integers(3, 14))
        for number in range(count):
            level, side = (number + rng.uniform(0.5, 1)) / count, (-1) ** number
            reach = height * rng.uniform(0.3, 0.65) * (0.5 + 0.6 * np.sin(level * 2.4))
            reach *= 0.55 if kind == "broad" else 1
            opening = rng.uniform(0.1, 0.5) + (1 - level) * rng.uniform(0, 0.7)
            angles = heading + side * (opening + droop * rng.uniform(0.1, 1) * ALONG**2)
            if above:
                spread = 2.4 if kind == "broad" else np.pi
                angles = facing + number * spread + rng.normal(0, 0.4) + rng.normal(0, 0.35) * ALONG
            if kind == "grass" and rng.random() < 0.15:  # a kink
                angles = angles + side * rng.uniform(0.6, 2) * (rng.uniform(0.3, 0.8) < ALONG)
            path = _curve(stem[int(level * 48)], angles, reach)
            old = ageing * rng.random() * (1.6 - 1.3 * level)
            ribbons.append(_leaf(rng, path, reach * width, green, old, above, kind == "broad"))
        if eared:
            ribbons += _ear(rng, stem, height, green)
    return [ribbons[index] for index in rng.permutation(len(ribbons))]


def _curve(start: complex, angles: np.ndarray, length: float) -> np.ndarray:
    steps = np.exp(1j * angles) * length / len(angles)
    return start + np.cumsum(steps) - steps[0]


def _leaf(
    rng: Generator,
    path: np.ndarray,
    width: float,
    green: np.ndarray,
    old: float,
    above: bool,
    broad: bool,
) -> Ribbon:
    outline = np.minimum(1, 0.35 + 3 * ALONG) * (1 - ALONG ** rng.uniform(1.5, 5))
    if broad:
        blade = np.clip((ALONG - rng.uniform(0, 0.4)) / (1 - ALONG[-2] + 0.6), 0, 1) ** 0.7
        outline = np.maximum(np.sqrt(np.clip(blade * (1 - ALONG), 0, 1)) * 2.2, 0.05 * (1 - ALONG))
    twist = np.abs(
        np.cos(rng.uniform(0, 1 if above else 3) + rng.normal(0, 1 if above else 2) * ALONG)
    )
    ripples = np.sin(ALONG * rng.uniform(15, 50, (2, 1)) + rng.uniform(0, 7, (2, 1)))
    widths = width / 2 * outline * (0.15 + 0.85 * twist) * (1 + ripples * rng.uniform(0, 0.25))
    dead = [((42, 62), (0.45, 0.95), (0.45, 0.9)), ((25, 48), (0.3, 0.7), (0.25, 0.8))]
    tip = colour(rng, *dead[int(rng.random() < 0.45)])
    tone = vary(rng, green, 0.2, 0.05)
    midrib = np.minimum(tone * rng.uniform(1.1, 1.7) + rng.uniform(0, 45), 255)
    return Ribbon(
        path,
        widths + 0.3,
        _shades(rng, tone, tip, 1.25 - 1.6 * old),
        midrib if rng.random() < 0.6 else None,
    )


def _shades(rng: Generator, base: np.ndarray, tip: np.ndarray, onset: float) -> np.ndarray:
    """For each half: from one colour to the other about `onset`, in changing light."""
    turned = np.clip((ALONG - onset) * rng.uniform(2, 9), 0, 1)[:, None]
    light = rng.normal(0, 0.1, (2, 1)) + rng.uniform(0, 0.35) * np.sin(
        ALONG * rng.uniform(2, 9) + rng.uniform(0, 7) + rng.normal(0, 0.6, (2, 1))
    )
    gloss = np.maximum(light - 0.2, 0)[..., None] * rng.uniform(0, 200)
    return np.clip((base + (tip - base) * turned) * np.exp(light)[..., None] + gloss, 0, 255)


def _ear(rng: Generator, stem: np.ndarray, height: float, green: np.ndarray) -> list[Ribbon]:
    heading = np.angle(stem[-1] - stem[-4]) + rng.normal(0, 0.3) * ALONG
    path = _curve(stem[-1], heading, height * rng.uniform(0.2, 0.35))
    grains = np.clip(np.sin(np.clip(ALONG * 2.5 - 1.5, 0, 1) * np.pi) * 3, 0, 1)
    widths = 0.7 + height * 0.008 * grains * rng.uniform(0.6, 1.4, (2, len(ALONG)))
    tip = colour(rng, (42, 80), (0.3, 0.7), (0.4, 0.8))
    return [Ribbon(path, widths, _shades(rng, green * 1.2, tip, 0.4))]

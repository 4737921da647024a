"""Everything in a top view that is not plant: the pot, its surface and the equipment around."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate import surfaces
from phenoscale.simulate.texture import colour, log_uniform, noise, ramp, shade, to_uint8


def render_ground(rng: Generator, size: int) -> np.ndarray:
    """Render a square of ground with no plant on it, as uint8 RGB."""
    kind = rng.random()
    surface = surfaces.soil if kind < 0.48 else surfaces.mesh if kind < 0.65 else surfaces.plain
    image = surface(rng, size)
    if rng.random() < (0.6 if kind < 0.65 else 0.1):
        image = surfaces.overgrow(rng, image)
    if rng.random() < 0.6:
        image = _in_pot(rng, image)
    for _ in range(rng.poisson(1.5 if kind < 0.65 else 3)):
        add_equipment(rng, image)
    return image


def render_plug(rng: Generator, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """The sponge, rock wool or hole that a plant grows from: uint8 RGB and a float32 alpha."""
    size = 2 * radius + 5
    tone = colour(rng, (25, 115), (0, 0.4), (0.04, 0.3) if rng.random() < 0.4 else (0.25, 0.85))
    relief = noise(rng, (size, size), radius * rng.uniform(0.4, 1.2)) * rng.uniform(0.1, 0.5)
    distance = _rounded_box(size, (0, 0), (radius, radius), radius * rng.choice([1, 1, 0.2]))
    return shade(surfaces.plain(rng, size, tone), np.exp(relief)), ramp(0.5 - distance)


def _rounded_box(
    size: int, offset: tuple[float, float], half: tuple[float, float], corner: float
) -> np.ndarray:
    """Signed distance to a rounded rectangle about the middle of a square, negative inside."""
    axis = np.arange(size) - (size - 1) / 2
    x = (np.abs(axis - offset[0]) - half[0] + corner).astype(np.float32)
    y = (np.abs(axis - offset[1]) - half[1] + corner).astype(np.float32)[:, None]
    outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2)
    return outside + np.minimum(np.maximum(x, y), 0) - np.float32(corner)


def _in_pot(rng: Generator, inside: np.ndarray) -> np.ndarray:
    size = len(inside)
    half = size * rng.uniform(0.2, 0.48)
    corner = half * (1 if rng.random() < 0.35 else rng.uniform(0.03, 0.4))
    shift = rng.normal(0, size / 30, 2)
    distance = _rounded_box(size, (shift[0], shift[1]), (half, half), corner)
    rim = size * log_uniform(rng, 0.01, 0.09)
    outside = (surfaces.soil if rng.random() < 0.25 else surfaces.plain)(rng, size)
    ridges = np.sin(distance * np.float32(rng.uniform(2, 12) / rim)) * np.float32(
        rng.uniform(0, 0.45)
    )
    wall = shade(surfaces.plain(rng, size), np.exp(ridges))
    gap = 1 - rng.uniform(0, 0.7) * ramp(1 - np.abs(distance - rim / 2) / (rim * 1.5))
    on_wall, beyond = ramp(distance + 0.5), ramp(distance - rim + 0.5)
    image = cv2.blendLinear(shade(inside, gap), wall, 1 - on_wall, on_wall)
    return cv2.blendLinear(image, shade(outside, gap), 1 - beyond, beyond)


def add_equipment(rng: Generator, image: np.ndarray) -> None:
    """Draw a label, cap, stake, cable or colour card, in place."""
    size = len(image)
    x, y = rng.integers(0, size, 2).tolist()
    extent = int(size * log_uniform(rng, 0.02, 0.2)) + 2
    tone = surfaces.plastic_colour(rng) if rng.random() < 0.6 else colour(rng, saturation=(0.4, 1))
    kind = rng.random()
    if not 0.27 <= kind < 0.62 and tone[1] > max(0.9 * tone[0], 1.3 * tone[2]):
        tone = tone[[0, 2, 1]]  # only what has corners may be leaf green
    fill, edge = tone.tolist(), to_uint8(tone * rng.choice([0.3, 0.7, 1, 1.6])).tolist()
    if kind < 0.27:
        cv2.circle(image, (x, y), extent, edge, -1, cv2.LINE_AA)
        cv2.circle(image, (x, y), int(extent * rng.uniform(0.6, 0.97)), fill, -1, cv2.LINE_AA)
    elif kind < 0.62:
        sides = (extent * 2.5, extent * rng.uniform(0.3, 2))
        box = cv2.boxPoints(((x, y), sides, rng.uniform(0, 180))).astype(np.int32)
        cv2.fillConvexPoly(image, box, fill, cv2.LINE_AA)
        cv2.polylines(image, [box], True, edge, int(rng.integers(1, 5)), cv2.LINE_AA)
        if rng.random() < 0.5:
            text, at = str(rng.integers(9999)), (x - extent // 2, y)
            cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, extent / 60, (20, 20, 30), 1)
    elif kind < 0.93:
        t = np.linspace(-1, 1, 24)[:, None]
        path = (x, y) + t * rng.normal(0, size / 3, 2) + t**2 * rng.normal(0, size / 14, 2)
        width = int(log_uniform(rng, 1, 14))
        cv2.polylines(image, [path.astype(np.int32)], False, edge, width + 1, cv2.LINE_AA)
        cv2.polylines(image, [path.astype(np.int32)], False, fill, width, cv2.LINE_AA)
    else:
        cell = extent // 2 + 5
        cv2.rectangle(image, (x - 3, y - 3), (x + 6 * cell, y + 4 * cell), (25, 25, 25), -1)
        for row, column in np.ndindex(4, 6):
            patch = (x + column * cell, y + row * cell, cell * 4 // 5, cell * 4 // 5)
            cv2.rectangle(image, patch, colour(rng, value=(0.25, 1)).tolist(), -1)

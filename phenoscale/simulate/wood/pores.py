"""Vessels and resin ducts, which are set into the ground tissue."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.schema.compiled import compiled
from phenoscale.simulate.texture import log_uniform, noise
from phenoscale.simulate.wood.years import Kind

FAR = -1e3


@dataclass(frozen=True)
class Ground:
    """What a pore's place depends on, for each pixel."""

    radial: np.ndarray  # µm from the first ring's start
    heading: np.ndarray  # the radius's angle from the y axis
    rays: np.ndarray
    limits: np.ndarray  # of the rings, in the same terms as `radial`
    pixel: float


def vessels(rng: Generator, kind: Kind, ground: Ground) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, how many µm it lies within a vessel's outer wall, and within its lumen."""
    size = {"beech": rng.uniform(50, 88), "ring-porous": log_uniform(rng, 18, 75)}.get(
        kind, log_uniform(rng, 20, 110)
    )
    shrink = rng.uniform(0.28, 0.5) if kind == "beech" else rng.uniform(0.35, 0.95)
    cover = rng.uniform(0.7, 1.8) if kind == "beech" else log_uniform(rng, 0.1, 1.5)
    cover *= 0.3 if kind == "ring-porous" else 1
    x, y, ring, inner, width = _darts(rng, ground, cover / (0.6 * size**2))
    phase = inner / width
    yearly = np.exp(rng.normal(0, 0.08, len(ground.limits)))[ring]
    late = phase ** log_uniform(rng, 1, 4)
    diameter = size * yearly * (1 - (1 - shrink) * late) * np.exp(rng.normal(0, 0.2, len(x)))
    diameter[rng.random(len(x)) < 0.08] *= 0.55  # the tips of vessel elements
    keep = rng.random(len(x)) > late * rng.uniform(0, 0.7)
    keep &= width - inner > diameter / 2 + rng.uniform(2, 30)
    if rng.random() < (0.75 if kind == "ring-porous" else 0.12 * (kind == "diffuse")):
        shape = np.array(ground.radial.shape) // 4 + 1  # flames, or tangential bands
        stretch = rng.choice([[3, 1], [1, 4], [1, 1]])
        patches = noise(rng, tuple(shape // stretch + 2), 25 / ground.pixel)
        keep &= patches[y // (4 * stretch[0]), x // (4 * stretch[1])] > 0
    pores = np.stack([x, y, ring, diameter], 1)[keep & (inner > 0.3 * diameter)]

    if kind != "diffuse" or rng.random() < 0.35:  # the first vessels of the year
        large = log_uniform(rng, 110, 340) if kind == "ring-porous" else size * rng.uniform(1, 1.3)
        x, y, ring, inner, width = _darts(rng, ground, rng.uniform(2, 9) / large**2)
        diameter = large * np.exp(rng.normal(0, 0.17, len(x)))
        diameter = np.minimum(diameter, 0.62 * width)
        rows = rng.uniform(0.9, 2.2) if kind == "ring-porous" else 0.8
        keep = (inner > 0.4 * diameter) & (inner < np.minimum(rows * diameter, 0.5 * width))
        first = np.stack([x, y, ring, diameter], 1)[keep]
        pores = np.concatenate([first[np.argsort(inner[keep])], pores])
    crowd = rng.uniform(0.35, 0.95)
    multiples = rng.uniform(0, 0.6) * (rng.random() < 0.6) * (0.3 if kind == "beech" else 1)
    outer, parted = _set(rng, ground, pores, crowd, multiples, rng.uniform(1, 1.4))
    return outer, np.minimum(outer - rng.uniform(1.2, 3), parted - rng.uniform(1, 2.4))


def ducts(rng: Generator, ground: Ground) -> np.ndarray:
    """For each pixel, how many µm it lies within a resin duct and its sheath."""
    x, y, _, inner, width = _darts(rng, ground, log_uniform(rng, 1e-6, 9e-6))
    diameter = log_uniform(rng, 70, 170) * np.exp(rng.normal(0, 0.2, len(x)))
    keep = (inner > 0.5 * width) | (width - inner < 200) | (rng.random(len(x)) < 0.15)
    pores = np.stack([x, y, np.full(len(x), -1), diameter], 1)[keep & (width > diameter)]
    return _set(rng, ground, pores, 1.2, 0, 1)[0]


def _darts(rng: Generator, ground: Ground, density: float) -> tuple[np.ndarray, ...]:
    """Random places in the wood: x, y, the ring, µm into that ring, and its width."""
    height, width = ground.radial.shape
    count = rng.poisson(density * height * width * ground.pixel**2)
    y, x = rng.integers(height, size=count), rng.integers(width, size=count)
    radial = ground.radial[y, x]
    within = (radial > 0) & (radial < ground.limits[-1])
    ring = np.searchsorted(ground.limits, radial[within], "right") - 1
    inner = radial[within] - ground.limits[ring]
    return x[within], y[within], ring, inner, np.diff(ground.limits)[ring]


def _set(
    rng: Generator, ground: Ground, pores: np.ndarray, crowd: float, multiples: float, oval: float
) -> tuple[np.ndarray, np.ndarray]:
    broad = cv2.morphologyEx(
        ground.rays, cv2.MORPH_OPEN, np.ones((max(2, int(22 / ground.pixel)),) * 2, np.uint8)
    )
    room = np.minimum(cv2.distanceTransform(1 - broad, cv2.DIST_L2, 3), -FAR) * ground.pixel
    maps = (ground.radial, ground.heading, room, ground.limits)
    return _stamp(*maps, pores, ground.pixel, crowd, multiples, oval, int(rng.integers(2**31)))


@compiled
def _stamp(
    radial: np.ndarray,
    heading: np.ndarray,
    room: np.ndarray,
    limits: np.ndarray,
    pores: np.ndarray,
    pixel: float,
    crowd: float,
    multiples: float,
    oval: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each pore that has room, in turn. Those that meet share a flat wall, and none of a ring
    leaves it. Returns µm within the nearest outline, and µm from such a wall."""
    np.random.seed(seed)
    height, width = radial.shape
    first, second = np.full(radial.shape, FAR, np.float32), np.full(radial.shape, FAR, np.float32)
    for index in range(len(pores)):
        cx, cy, ring, radius = pores[index, 0], pores[index, 1], int(pores[index, 2]), 0.0
        radius = pores[index, 3] / 2
        if first[int(cy), int(cx)] > -crowd * radius or room[int(cy), int(cx)] < 0.6 * radius:
            continue
        low, high = (limits[ring], limits[ring + 1]) if ring >= 0 else (-1e9, 1e9)
        for _ in range(5):
            angle = heading[int(cy), int(cx)] + np.random.normal(0, 0.25)
            sine, cosine = math.sin(angle), math.cos(angle)
            long = math.sqrt(oval * np.exp(np.random.normal(0, 0.12)))
            egg, square = np.random.normal(0, 0.04), np.random.normal(0, 0.05)
            reach = int(radius * 2.3 / pixel) + 2
            for y in range(max(0, int(cy) - reach), min(height, int(cy) + reach + 1)):
                for x in range(max(0, int(cx) - reach), min(width, int(cx) + reach + 1)):
                    u = ((x - cx) * sine + (y - cy) * cosine) * pixel / long
                    v = ((x - cx) * cosine - (y - cy) * sine) * pixel * long
                    far = math.sqrt(u * u + v * v) + 1e-6
                    c = u / far
                    lobes = egg * (4 * c * c - 3) * c + square * 4 * c * c * (1 - c * c)
                    inside = radius * (1 + lobes) - far
                    if inside > -3:
                        r = radial[y, x]
                        inside = min(inside, min(r - low + 1, high - r, room[y, x]) * 1.5)
                    if inside > first[y, x]:
                        first[y, x], second[y, x] = inside, first[y, x]
                    elif inside > second[y, x]:
                        second[y, x] = inside
            step = radius * np.random.uniform(1.05, 1.5) / pixel
            cx, cy, radius = (
                cx + step * sine,
                cy + step * cosine,
                radius * np.random.uniform(0.7, 1),
            )
            if np.random.random() >= multiples or not (0 <= cx < width and 0 <= cy < height):
                break
            if radial[int(cy), int(cx)] > high - radius or first[int(cy), int(cx)] > 0:
                break
    return first, (first - second) / 2

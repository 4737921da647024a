"""What cutting, staining and mounting do to a section."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import log_uniform, noise, ramp


def crack(rng: Generator, x: np.ndarray, y: np.ndarray, pixel: float) -> np.ndarray:
    """Pull the coordinates apart along a few cracks, in place, and return the gaps."""
    gaps = np.zeros(x.shape, bool)
    for _ in range(rng.poisson(x.size * pixel**2 * 4e-7 + 0.7)):
        across, void = (x, gaps) if rng.random() < 0.6 else (y.T, gaps.T)
        length, places = len(across), np.arange(across.shape[1], dtype=np.float32) * pixel
        rough = log_uniform(rng, 1, 9)
        course = noise(rng, (length, 1), 700 / pixel) * log_uniform(rng, 5, 110)
        course += noise(rng, (length, 1), 25 / pixel) * rough + rng.uniform(0, places[-1])
        gap = noise(rng, (length, 1), log_uniform(rng, 300, 2500) / pixel) + rng.uniform(-0.5, 1.5)
        gap = np.clip(gap, 0, 1.5) * log_uniform(rng, 5, 70)
        side = places - course
        void |= np.abs(side) < gap
        fade = np.maximum(0, 1 - np.abs(side) / 900)
        across -= np.sign(side) * gap * fade
    return gaps


def split(rng: Generator, radial: np.ndarray, boundary: float, pixel: float) -> np.ndarray:
    """Part the wood along a ring boundary, in place, and return the gap."""
    gap = noise(rng, radial.shape, log_uniform(rng, 400, 2500) / pixel) + rng.uniform(-0.3, 2)
    gap = np.clip(gap, 0, 1.5) * log_uniform(rng, 15, 200)
    past = radial - np.float32(boundary + rng.uniform(3, 12))
    radial -= np.clip(past - 12, 0, gap) * np.maximum(0, 1 - past / 1500)
    return (past > 0) & (past < gap + 12) & (gap > 0)


def missing(rng: Generator, shape: tuple[int, ...], pixel: float) -> np.ndarray:
    """Holes, and the slide beyond the section's edges."""
    void = np.zeros(shape, bool)
    ragged = noise(rng, shape, rng.uniform(15, 60) / pixel)
    if rng.random() < 0.25:
        patches = noise(rng, shape, log_uniform(rng, 150, 1500) / pixel)
        void |= patches + 0.15 * ragged > rng.uniform(1.1, 2.2)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    for _ in range(rng.choice(3, p=[0.55, 0.3, 0.15])):
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.2)
        across, down = math.cos(angle), math.sin(angle)
        beyond = (np.float32(columns) - shape[1] / 2) * across + (
            np.float32(rows) - shape[0] / 2
        ) * down
        beyond += ragged * np.float32(log_uniform(rng, 1, 25) / pixel)
        void |= beyond > rng.uniform(0.1, 0.45) * min(shape)
    return void


def litter(rng: Generator, stains: np.ndarray, pixel: float) -> None:
    """Add shreds of wall, specks, blots, folds and bubbles."""
    height, width = shape = stains.shape[:2]
    area = height * width * pixel**2 * 1e-6  # mm²
    marks = np.zeros(stains.shape, np.uint8)

    def curve(length: float, thickness: float, stain: np.ndarray, bend: float) -> None:
        angles = rng.uniform(0, 7) + np.cumsum(rng.normal(0, bend, 8))
        path = np.cumsum(np.exp(1j * angles)) * length / 8 / pixel
        path += complex(rng.uniform(0, width), rng.uniform(0, height)) - path[4]
        points = (np.stack([path.real, path.imag], 1) * 8).astype(np.int32)
        ink = (stain * 200 * min(1, thickness / pixel)).tolist()
        cv2.polylines(marks, [points], False, ink, max(1, round(thickness / pixel)), cv2.LINE_AA, 3)

    def some(chance: float, fewest: float, most: float) -> range:
        count = area * log_uniform(rng, fewest, most) * (rng.random() < chance)
        return range(min(rng.poisson(count), 1500))

    for _ in some(0.5, 20, 900):
        broad = rng.random() < 0.3
        stain = np.array([rng.uniform(0.2, 1), rng.uniform(0, 0.5), rng.random() ** 3]) * (
            0.4 if broad else 1
        )
        curve(
            rng.uniform(6, 22), rng.uniform(4, 12) if broad else rng.uniform(0.8, 3.2), stain, 0.5
        )
    for _ in some(0.5, 1, 50):
        curve(log_uniform(rng, 2, 30), log_uniform(rng, 1.5, 9), rng.random(3) * (0.3, 0.3, 1.2), 1)
    for _ in some(0.35, 2, 80):
        curve(rng.uniform(3, 25), rng.uniform(4, 14), rng.random(3) * (0.1, 0.8, 0), 1)
    for _ in some(0.2, 0.1, 0.8):
        stain = rng.random(3) * (0.9, 0.4, 0.9)
        curve(log_uniform(rng, 400, 4000), log_uniform(rng, 4, 60), stain, 0.15)
    for _ in some(0.1, 0.1, 1):
        centre = (int(rng.integers(width)), int(rng.integers(height)))
        radius, rim = log_uniform(rng, 20, 500) / pixel, rng.uniform(3, 14) / pixel
        cv2.circle(marks, centre, int(radius), (0, 0, rng.uniform(90, 230)), int(rim) + 1, 16)
    stains += cv2.GaussianBlur(marks, (0, 0), 0.6) * np.float32(1 / 200)
    if rng.random() < 0.15:  # stain that was not washed out
        blot = ramp(noise(rng, shape, log_uniform(rng, 40, 600) / pixel) - 1)
        stains[..., rng.integers(3)] += blot * rng.uniform(0.1, 0.3)

"""What happens to a leaf: bites, tears, lesions, folds and glare. None of them is a vein."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.scan import venation
from phenoscale.simulate.scan.form import Stroke, wander
from phenoscale.simulate.texture import blend, blur, colour, log_uniform, noise, ramp, vary


def bite(rng: Generator, blade: np.ndarray, outline: np.ndarray, length: float) -> None:
    """Take holes, notches and now and then a straight cut out of the blade's canvas."""
    turn = np.exp(2j * np.pi * np.linspace(0, 1, 40))
    for _ in range(rng.geometric(0.3) if rng.random() < 0.35 else 0):
        at = outline.mean() + (rng.choice(outline) - outline.mean()) * min(1, rng.uniform(0.3, 1.3))
        radius = length * log_uniform(rng, 0.004, 0.05) * np.exp(0.25 * wander(rng, 40, 7))
        venation.fill(blade, at + radius * turn, 0)
    if rng.random() < 0.08:
        at = rng.choice(outline[len(outline) // 4 : -len(outline) // 4])
        at += (outline.mean() - at) * rng.uniform(0.05, 0.3)
        out = (at - outline.mean()) / abs(at - outline.mean()) * length
        venation.fill(blade, at + out * np.array([-1j, 1j, 1 + 1j, 1 - 1j]), 0)


def blemish(
    rng: Generator, image: np.ndarray, inside: np.ndarray, ribs: np.ndarray, length: float
) -> np.ndarray:
    """Mark the float32 image in place, and return how far each pixel is hidden by that."""
    shape = inside.shape
    hidden = np.zeros(shape, np.float32)
    if rng.random() < 0.25:  # a pale, dry or rolled margin
        rim = ramp((1 - blur(inside, log_uniform(rng, 1, 8))) * 2.5) * inside
        blend(image, colour(rng, (10, 80), (0.3, 0.9), (0.1, 0.8)), rim * rng.uniform(0.3, 0.9))
    for _ in range(rng.choice(4, p=[0.35, 0.35, 0.2, 0.1])):
        size = log_uniform(rng, 2.5, 20) if rng.random() < 0.8 else length * rng.uniform(0.02, 0.2)
        field = noise(rng, shape, size) + 0.35 * noise(rng, shape, size / 3)
        field += noise(rng, shape, length / 4) * rng.uniform(0.1, 0.7) - rng.uniform(0.7, 2.8)
        spared = 1 - ribs * rng.choice([0, 0.9])
        if rng.random() < 0.4:
            halo = colour(rng, (35, 70), (0.5, 0.95), (0.45, 0.85))
            blend(image, halo, ramp(field + 0.8) * spared * rng.uniform(0.3, 0.8))
        boxes = [
            ((5, 45), (0.3, 0.9), (0.05, 0.55)),  # necrosis
            ((80, 120), (0.4, 0.8), (0.15, 0.45)),  # soaked tissue
            ((25, 70), (0.05, 0.6), (0.55, 0.9)),  # mildew, dust, bleaching
        ]
        tone = colour(rng, *boxes[rng.choice(3, p=[0.55, 0.15, 0.3])])
        if rng.random() < 0.3:
            tone = vary(rng, image[0, 0], 0, 0.1) * np.float32(rng.uniform(0.35, 0.75))
        spots = ramp(field * log_uniform(rng, 1.5, 10)) * spared * rng.uniform(0.5, 1)
        blend(image, tone, spots)
        hidden = np.maximum(hidden, spots)
    if rng.random() < 0.3:
        folds = _folds(rng, shape, length)
        image *= cv2.merge([1 - folds * np.float32(rng.uniform(0.3, 0.85))] * 3)
        hidden = np.maximum(hidden, folds)
    if rng.random() < 0.15:
        glare = ramp(noise(rng, shape, length / 8) - 0.5) * ramp(noise(rng, shape, 2.5) / 3 + 0.6)
        blend(image, np.full(3, 225, np.float32), glare * rng.uniform(0.15, 0.5))
    return hidden


def _folds(rng: Generator, shape: tuple[int, ...], length: float) -> np.ndarray:
    """Dark spindles, sharp on one side, where the blade is doubled or lifts off the glass."""
    drawn, t = venation.canvas(shape), np.linspace(0, 1, 30)
    for _ in range(rng.integers(1, 6)):
        span = length * rng.uniform(0.1, 0.45) * np.exp(7j * rng.random())
        start = rng.uniform(0, shape[1]) + 1j * rng.uniform(0, shape[0])
        points = start + span * (t + 0.03j * wander(rng, 30, 3))
        width = length * log_uniform(rng, 0.002, 0.025)
        venation.draw_stroke(drawn, Stroke(points, width * np.sin(np.pi * t) ** 1.5))
    sharp = venation.cover(drawn)
    reach = int(rng.integers(2, 9))
    soft = np.roll(blur(sharp, reach), rng.choice([-reach, reach], 2), (0, 1))
    return ramp(np.maximum(blur(sharp, log_uniform(rng, 0.5, 3)), soft * 1.5))

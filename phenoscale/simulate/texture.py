"""Random colours and noise fields. Colours are RGB, from 0 to 255."""

import colorsys
import math
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

Range = tuple[float, float]
T = TypeVar("T")


def pick(rng: Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a size or a factor, every order of magnitude being equally likely."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def colour(
    rng: Generator, hue: Range = (0, 360), saturation: Range = (0, 1), value: Range = (0.05, 1)
) -> np.ndarray:
    """Draw a colour from a box in HSV space, with hue in degrees."""
    rgb = colorsys.hsv_to_rgb(
        rng.uniform(*hue) % 360 / 360, rng.uniform(*saturation), rng.uniform(*value)
    )
    return np.array(rgb, np.float32) * 255


def vary(rng: Generator, rgb: np.ndarray, brightness: float, tint: float) -> np.ndarray:
    """Return a colour near `rgb`. The spreads are standard deviations of log factors."""
    return (rgb * np.exp(rng.normal(0, brightness) + rng.normal(0, tint, 3))).astype(np.float32)


def noise(rng: Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    """Smooth float32 noise of about unit variance, with features `grain` pixels wide."""
    height, width = shape[:2]
    grain = max(grain, 1.0)
    coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def blur(field: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, whose cost does not grow with its width."""
    step = int(sigma / 2)
    if step < 2 or step * 4 > min(field.shape[:2]):
        return cv2.GaussianBlur(field, (0, 0), sigma)
    size = field.shape[1::-1]
    small = cv2.resize(field, [n // step for n in size], interpolation=cv2.INTER_AREA)
    return cv2.resize(blur(small, sigma / step), size, interpolation=cv2.INTER_CUBIC)


def ramp(field: np.ndarray) -> np.ndarray:
    """Clip a field to a blending weight between 0 and 1."""
    return np.clip(field, 0, 1, dtype=np.float32)


def blend(under: np.ndarray, over: np.ndarray, weight: np.ndarray) -> None:
    """Mix a colour or an image into the float32 image `under`, in place."""
    under += (over - under) * weight[..., None]


def shade(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Multiply a uint8 image by a float32 field, saturating at 255."""
    return cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def to_uint8(image: np.ndarray) -> np.ndarray:
    """Round and clip a float image."""
    return np.clip(image + 0.5, 0, 255).astype(np.uint8)

"""What light, lens, sensor and file format do to a scene."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import log_uniform, noise, shade, to_uint8


def photograph(rng: Generator, image: np.ndarray, strength: float = 1.0) -> np.ndarray:
    """Return a uint8 RGB image as some camera might record it; `strength` 0 to 1 scales the harm.

    Exposure comes before blur, so that an outline stays where a person would draw it.
    """
    shape = image.shape[:2]
    uneven = noise(rng, shape, shape[0] * rng.uniform(0.4, 1.5)) * rng.uniform(0, 0.2)
    if rng.random() < 0.12:  # a hard shadow
        uneven -= np.clip(noise(rng, shape, shape[0] / 2) * 8, 0, 1) * rng.uniform(0.2, 0.7)
    image = shade(image, np.exp(uneven * strength))

    saturation = np.exp(rng.normal(-0.03, 0.2) * strength)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.02 * strength, (3, 3))
    exposure = rng.uniform(-1.1, 0) if rng.random() < 0.15 else rng.uniform(-0.3, 0.4)
    gains = np.exp((exposure + rng.normal(0, 1, 3) * (0.06, 0.03, 0.1)) * strength)
    if rng.random() < 0.05:  # red and blue lamps
        gains[1] *= 1 - rng.uniform(0.1, 0.45) * strength
    image = cv2.transform(image, mixing * gains[:, None])
    haze = rng.uniform(-0.04, 0.12) * strength * (rng.random() < 0.4)
    curve = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.15) * strength)
    image = cv2.LUT(image, to_uint8(255 * (haze + (1 - haze) * curve)))

    image = cv2.GaussianBlur(image, (0, 0), 0.3 + strength * log_uniform(rng, 0.05, 1.7))
    if rng.random() < 0.06:  # more pixels than the lens resolves
        image = cv2.GaussianBlur(image, (0, 0), 0.1 + strength * rng.uniform(1.5, 3.5))
    if rng.random() < 0.2:  # sharpening in the camera
        amount = rng.uniform(0.3, 1.3) * strength
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.15:  # colour fringes
        image[..., 2] = np.roll(image[..., 2], rng.integers(-1, 2, 2), (0, 1))
    if rng.random() < 0.6:
        grain = rng.integers(0, 256, image.shape, np.uint8)
        level = log_uniform(rng, 0.01, 0.08) * strength
        image = cv2.addWeighted(image, 1, grain, level, -128 * level)
    if rng.random() < 0.4:
        quality = int(100 - rng.uniform(5, 55) * strength)
        _, encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return image

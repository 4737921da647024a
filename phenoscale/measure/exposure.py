"""How well a frame can be judged: its light, its colour and its focus."""

import cv2
import numpy as np

DARKEST_PLANT = 30
DARKEST_GROUND = 30


def is_too_dark(image: np.ndarray, plant: np.ndarray) -> bool:
    """Judge uint8 RGB by the plant in it or, with none, by the middle of the frame.

    So black cloth or padding round a lit plant is fine, and a time stamp in a corner is ignored.
    """
    step = 1 + int(np.sqrt(np.count_nonzero(plant) / 2000))
    lit = image[::step, ::step][plant[::step, ::step]]
    if len(lit):
        return bool(np.percentile(lit.max(1), 75) < DARKEST_PLANT)
    height, width = plant.shape
    middle = image[height // 6 : height - height // 6, width // 6 : width - width // 6]
    blocks = cv2.resize(middle, (48, 48), interpolation=cv2.INTER_AREA)
    return bool(np.percentile(blocks.max(2), 99) < DARKEST_GROUND)


def sharpness(image: np.ndarray, plant: np.ndarray) -> float | None:
    """How much of the contrast across a plant's outline lies within a pixel of it, from 0 to 1."""
    solid, green = plant.view(np.uint8), cv2.extractChannel(image, 1)
    outline = cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    near, far = (
        cv2.mean(cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((n, n), np.uint8)), outline)[0]
        for n in (3, 11)
    )
    return round(near / far, 4) if far else None


def is_grey(image: np.ndarray) -> bool:
    """Whether uint8 RGB has no more colour than rounding leaves in a monochrome file."""
    step = 1 + min(image.shape[:2]) // 40
    return all(_spread(sample) <= 2 for sample in (image[::step, ::step], image))


def _spread(image: np.ndarray) -> int:
    red, green, blue = cv2.split(image)
    return int(max(cv2.absdiff(red, green).max(), cv2.absdiff(blue, green).max()))

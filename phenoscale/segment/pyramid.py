"""The levels of an image pyramid. Each is half the size of the one before, rounded up."""

from collections.abc import Sequence

import cv2
import numpy as np

SMALLEST_SIDE = 512


def count_levels(shape: Sequence[int]) -> int:
    """Enough levels that the last has no side over SMALLEST_SIDE."""
    return 1 + ((max(shape[:2]) - 1) // SMALLEST_SIDE).bit_length()


def halve(image: np.ndarray) -> np.ndarray:
    """Means of 2x2 pixels for (y, x, 3) colours; the first of each four for (y, x) labels."""
    if image.ndim == 2:
        return np.ascontiguousarray(image[::2, ::2])
    below, right = len(image) % 2, image.shape[1] % 2
    if below or right:
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

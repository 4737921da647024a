"""Masks drawn over their images."""

import cv2
import numpy as np

from phenoscale.schema.states import ANY_STATE, GREEN, STATE_COLOURS, UNLABELLED

_PALETTE = np.zeros((256, 3), np.uint8)
_PALETTE[: len(STATE_COLOURS)] = STATE_COLOURS
_PALETTE[ANY_STATE] = STATE_COLOURS[GREEN]
_PALETTE[UNLABELLED] = 128
OUTLINE = (255, 0, 255)


def overlay(
    pixels: np.ndarray, classes: np.ndarray, plants: np.ndarray | None = None
) -> np.ndarray:
    """Tint each class on uint8 RGB, and draw a line just outside each of `plants`."""
    drawn = pixels.copy()
    tinted = cv2.addWeighted(pixels, 0.6, _PALETTE[classes], 0.4, 0)
    np.copyto(drawn, tinted, where=classes[..., None] > 0)
    plants = (classes > 0).view(np.uint8) if plants is None else plants
    width = 3 + 2 * (max(classes.shape) // 1500)
    drawn[cv2.dilate(plants, np.ones((width, width), np.uint8)) != plants] = OUTLINE
    return drawn


def to_jpeg(*panels: np.ndarray) -> bytes:
    """RGB panels of one height, side by side."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 92]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", np.hstack(panels)[..., ::-1], options)[1].tobytes()

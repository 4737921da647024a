"""Masks drawn over their images."""

from collections.abc import Mapping

import cv2
import numpy as np
from scipy import ndimage

from phenoscale.schema.fields import POTS
from phenoscale.schema.states import ANY_STATE, GREEN, STATE_COLOURS, UNLABELLED
from phenoscale.segment.boundaries import BRIDGED, SEEN
from phenoscale.segment.tissue import WOOD

_PALETTE = np.zeros((256, 3), np.uint8)
_PALETTE[: len(STATE_COLOURS)] = STATE_COLOURS
_PALETTE[ANY_STATE] = STATE_COLOURS[GREEN]
_PALETTE[UNLABELLED] = 128
OUTLINE, VEIN, PETIOLE = (255, 0, 255), (253, 231, 37), (0, 114, 178)


def overlay(
    pixels: np.ndarray,
    classes: np.ndarray,
    plants: np.ndarray | None = None,
    *,
    outline: bool = True,
) -> np.ndarray:
    """Tint each class on uint8 RGB, and draw a line just outside each of `plants`."""
    drawn = pixels.copy()
    if not outline:  # thin lines need a stronger colour
        drawn[classes > 0] = OUTLINE
        return drawn
    tinted = cv2.addWeighted(pixels, 0.6, _PALETTE[classes], 0.4, 0)
    np.copyto(drawn, tinted, where=classes[..., None] > 0)
    drawn[_beside((classes > 0).view(np.uint8) if plants is None else plants)] = OUTLINE
    return drawn


def leaf_overlay(
    pixels: np.ndarray, blade: np.ndarray, veins: np.ndarray, petiole: np.ndarray
) -> np.ndarray:
    """Draw veins, petioles and outlines, and write each leaf's number at its top left."""
    drawn = pixels.copy()
    drawn[veins > 0], drawn[petiole > 0], drawn[_beside(blade)] = VEIN, PETIOLE, OUTLINE
    size = max(blade.shape) / 1500
    for number, (rows, columns) in enumerate(ndimage.find_objects(blade), 1):
        at = (columns.start, rows.start + round(25 * size))
        cv2.putText(drawn, str(number), at, 0, size, OUTLINE, round(2 * size) + 1, cv2.LINE_AA)
    return drawn


def wood_overlay(
    pixels: np.ndarray, boundaries: np.ndarray, lumens: np.ndarray, tissue: np.ndarray
) -> np.ndarray:
    """Tint the lumens, grey what is not wood, and draw the boundaries: orange where bridged."""
    drawn = pixels.copy()
    for where, colour in ((lumens > 0, VEIN), (tissue != WOOD, (110, 110, 110))):
        tinted = cv2.transform(pixels, np.column_stack([0.6 * np.eye(3), np.multiply(0.4, colour)]))
        np.copyto(drawn, tinted, where=where[..., None])
    thick = cv2.dilate(boundaries, np.ones((2 + min(boundaries.shape) // 400,) * 2, np.uint8))
    drawn[thick == SEEN], drawn[thick == BRIDGED] = (0, 150, 0), (255, 120, 0)
    return drawn


def draw_layers(pixels: np.ndarray, layers: Mapping[str, np.ndarray]) -> np.ndarray:
    """The overlay of any recipe's layers."""
    if "blade" in layers:
        return leaf_overlay(pixels, **layers)
    if "plant" in layers:
        return overlay(pixels, layers["plant"])
    if "tissue" in layers:
        return wood_overlay(pixels, layers["boundaries"], layers["lumens"], layers["tissue"])
    return overlay(pixels, layers["classes"], layers.get(POTS))


def _beside(labels: np.ndarray) -> np.ndarray:
    width = 3 + 2 * (max(labels.shape) // 1500)
    return np.asarray(cv2.dilate(labels, np.ones((width, width), np.uint8)) != labels)


def to_jpeg(*panels: np.ndarray) -> bytes:
    """RGB panels of one height, side by side."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 92]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", np.hstack(panels)[..., ::-1], options)[1].tobytes()

"""What the tracer sees: a tile about the end of the path so far.

Points are complex, x + iy, at pixel centres. A path keeps the leaf on its left.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

TILE, CHANNELS = 64, 5
"""A tile holds red, green, blue, the path so far and the rough mask, and faces along the path."""

AHEAD = 32
"""Points that the network predicts, a pixel apart."""

BEHIND = 24
REACH = 47  # the furthest that a corner of a turned tile lies from its centre

Window = Callable[[int, int, int, int], np.ndarray]
"""Reads (top, left, height, width) pixels, which may lie partly outside the image."""


@dataclass(frozen=True)
class Hint:
    """A leaf's rough mask, from 0 to 255. Each of its pixels covers `step` of the image's."""

    mask: np.ndarray
    corner: complex  # the image's point at the centre of its first pixel
    step: float


def make_tile(read: Window, hint: Hint, path: np.ndarray) -> tuple[np.ndarray, complex]:
    """The tile about the end of a path, and the direction that is +x in it."""
    here = complex(path[-1])
    heading = here - complex(path[-5:][0])
    heading = heading / abs(heading) if heading else 1
    first = here - heading * (TILE - 1) / 2 * (1 + 1j)
    left, top = round(here.real) - REACH, round(here.imag) - REACH
    tile = np.empty((TILE, TILE, CHANNELS), np.uint8)
    window = read(top, left, 2 * REACH + 1, 2 * REACH + 1)
    tile[..., :3] = _turned(window, first - complex(left, top), heading)
    drawn = np.zeros((TILE, TILE), np.uint8)
    behind = np.rint((path[-BEHIND:] - first) / heading * 8).view(np.float64).astype(np.int32)
    tile[..., 3] = cv2.polylines(drawn, [behind.reshape(-1, 2)], False, 255, 1, cv2.LINE_AA, 3)
    tile[..., 4] = _turned(hint.mask, (first - hint.corner) / hint.step, heading / hint.step)
    return tile, heading


def _turned(image: np.ndarray, first: complex, step: complex) -> np.ndarray:
    back = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    return cv2.warpAffine(image, back, (TILE, TILE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    """The half-cover lines of a mask from 0 to 255, as paths with a point at every pixel."""
    from skimage.measure import find_contours

    return [evenly(line @ np.array([1j, 1])) for line in find_contours(mask, 127.5, "high", "high")]


def evenly(points: np.ndarray) -> np.ndarray:
    """The same path, with its points a pixel apart."""
    arc = np.concatenate([[0], np.cumsum(np.abs(np.diff(points)))])
    return np.asarray(np.interp(np.arange(0, arc[-1] + 1e-9), arc, points))

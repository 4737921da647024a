"""A shoot's mask: a coarse look at the whole frame, and a close one at the tiles near the plant."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from phenoscale.schema.recipe import Predictor
from phenoscale.schema.scan import Box

COARSE_SIDE, TILE, MARGIN = 640, 64, 6
NEAR, SURE, SOLID = 5, 240, 235
"""Of 255: some plant may be here; a patch with such a pixel is plant; this pixel is all plant."""

SHARE = 0.02  # of a patch, that must be sure
SMALLEST, APART = 6, 25
"""In the reduced frame: the sure pixels that a plant has, and the widest gap between its parts."""


def reduction(shape: Sequence[int]) -> int:
    return max(1, round(max(shape[:2]) / COARSE_SIDE))


def find_shoot(
    image: np.ndarray, coarse: Predictor, fine: Predictor
) -> tuple[np.ndarray, float | None]:
    """The uint8 mask, and the coarse network's mean probability over it."""
    step, (height, width) = reduction(image.shape), image.shape[:2]
    rows, columns = max(1, height // step), max(1, width // step)
    small = cv2.resize(
        image[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA
    )
    below, right = -rows % coarse.stride, -columns % coarse.stride
    padded = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_REPLICATE)
    some, full = coarse.chances(padded)[:, :rows, :columns]
    mask, near = np.zeros((height, width), np.uint8), _patches(some)
    if not near.any():
        return mask, None
    cross = np.ones((3, 3), np.uint8)
    solid = cv2.erode((full > SOLID).view(np.uint8), cross, iterations=2) & near
    zones = cv2.dilate(near, cross) + solid  # 1 where the fine network decides, and 2 within
    zones = cv2.copyMakeBorder(zones, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    x, y, w, h = cv2.boundingRect(zones)
    box = Box(y, x, y + h, x + w).times(step).clipped(Box.of(mask.shape))
    own = cv2.resize(
        zones[y : y + h, x : x + w], None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST
    )
    mask[box.within()] = own[: box.shape[0], : box.shape[1]]
    if cells := _cells(zones == 1, step, Box.of(mask.shape)):
        _refine(image, mask, cells, fine)
    np.minimum(mask[box.within()], 1, out=mask[box.within()])
    confidence = cv2.mean(some, near & (full > 60).view(np.uint8))[0] or cv2.mean(some, near)[0]
    return mask, round(confidence / 255, 3) if mask[box.within()].any() else None


def _patches(some: np.ndarray) -> np.ndarray:
    """Where there may be plant: in patches that surely hold some, and lie near the best one.

    A patch further off counts too if it is large, as it may be a leaf whose base is hidden.
    """
    maybe, certain = (some > NEAR).view(np.uint8), some > SURE
    count, labels = _labelled(maybe)
    sure = np.bincount(labels[certain], minlength=count)
    kept = (sure >= 2) & (sure >= SHARE * np.bincount(labels[maybe > 0], minlength=count))
    near = kept.view(np.uint8)[labels]
    count, groups = _labelled(cv2.dilate(near, np.ones((APART, APART), np.uint8)))
    sure = np.bincount(groups[certain & (near > 0)], minlength=count)
    return near * (sure >= max(SMALLEST, 0.2 * sure.max()))[groups]


def _labelled(mask: np.ndarray) -> tuple[int, np.ndarray]:
    return cv2.connectedComponents(mask)


def _cells(undecided: np.ndarray, step: int, whole: Box) -> list[Box]:
    """The tiles that these pixels of the reduced frame touch."""
    rows, columns = np.nonzero(undecided)
    touched = np.zeros([n * step // TILE + 1 for n in undecided.shape], bool)
    for down, across in product((0, step - 1), repeat=2):
        touched[(rows * step + down) // TILE, (columns * step + across) // TILE] = True
    cells = (Box(y, x, y + 1, x + 1).times(TILE) for y, x in np.argwhere(touched).tolist())
    return [cell for cell in cells if cell.top < whole.bottom and cell.left < whole.right]


def _refine(image: np.ndarray, zones: np.ndarray, cells: list[Box], fine: Predictor) -> None:
    """Take what is not plant out of the first zone, in place."""
    whole = Box.of(zones.shape)
    tiles = np.empty((len(cells), TILE + 2 * MARGIN, TILE + 2 * MARGIN, 3), np.uint8)
    for tile, cell in zip(tiles, cells, strict=True):
        window = cell.grown(MARGIN)
        seen = window.clipped(whole)
        top, left, bottom, right = (abs(a - b) for a, b in zip(window, seen, strict=True))
        cv2.copyMakeBorder(
            image[seen.within()], top, bottom, left, right, cv2.BORDER_REPLICATE, tile
        )
    unlikely = fine.all_chances(tiles)[0][:, 0, MARGIN:-MARGIN, MARGIN:-MARGIN] < 128
    for cell, ground in zip(cells, unlikely, strict=True):
        own = zones[cell.within()]
        own -= (own == 1) & ground[: own.shape[0], : own.shape[1]]

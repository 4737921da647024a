"""A shoot's mask: a coarse look at the whole frame, and a close one at the tiles near the plant."""

from collections.abc import Sequence

import cv2
import numpy as np

from phenoscale.schema.recipe import Predictor
from phenoscale.schema.scan import Box

COARSE_SIDE, TILE = 640, 64
NEAR, SURE, SOLID = 40, 200, 235
"""Of 255: some plant may be here; a patch with such a pixel is plant; this pixel is all plant."""

SMALLEST = 6  # sure pixels of the reduced frame that a plant has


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
    _refine(image, mask, box, fine)
    confidence = cv2.mean(some, near & (full > 60).view(np.uint8))[0] or cv2.mean(some, near)[0]
    return mask, round(confidence / 255, 3) if mask[box.within()].any() else None


def _patches(some: np.ndarray) -> np.ndarray:
    """Where there may be plant, in the patches that surely hold some."""
    count, labels = cv2.connectedComponents((some > NEAR).view(np.uint8))
    sure = np.bincount(labels[some > SURE], minlength=count)
    kept = (sure >= 2) & (sure.max() >= SMALLEST)
    return kept.view(np.uint8)[labels]


def _refine(image: np.ndarray, zones: np.ndarray, box: Box, fine: Predictor) -> None:
    """Turn the zones into the mask, in place."""
    whole, halo = Box.of(zones.shape), fine.halo
    cells = [cell for cell in box.cells(TILE) if (zones[cell.within()] == 1).any()]
    tiles = np.empty((len(cells), TILE + 2 * halo, TILE + 2 * halo, 3), np.uint8)
    for tile, cell in zip(tiles, cells, strict=True):
        window = cell.grown(halo)
        seen = window.clipped(whole)
        top, left, bottom, right = np.abs(np.subtract(window, seen)).tolist()
        cv2.copyMakeBorder(
            image[seen.within()], top, bottom, left, right, cv2.BORDER_REPLICATE, tile
        )
    chances = fine.all_chances(tiles)[0][:, 0, halo:-halo, halo:-halo] if cells else tiles
    for cell, chance in zip(cells, chances, strict=True):
        own = zones[cell.within()]
        own -= (own == 1) & (chance[: own.shape[0], : own.shape[1]] < 128)
    np.minimum(zones[box.within()], 1, out=zones[box.within()])

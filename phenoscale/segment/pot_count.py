"""Where a tray ends: which cells of a lattice that covers the whole frame look like pots."""

import cv2
import numpy as np

from phenoscale.schema.errors import ImageError

SAMPLES = 6
"""Along each side of a cell."""

Span = tuple[int, int]  # the first cell, and how many there are


def count_pots(
    cells: np.ndarray, surroundings: np.ndarray, places: np.ndarray, weights: np.ndarray
) -> tuple[Span, Span]:
    """The columns and rows of the tray.

    `cells` is a picture of `features` with SAMPLES pixels to a cell's side. `places` are weighted
    points on the plants, in cells. The tray reaches as far as the plants, and then for as long as
    bare rows look like the ground and walls of the planted pots.
    """
    rows, cols = len(cells) // SAMPLES, cells.shape[1] // SAMPLES
    extent = ((0, rows), (0, cols))
    middling = weights * (np.abs(places % 1 - 0.5).max(1) < 0.3)
    mass, _ = np.histogramdd(places[:, ::-1], (rows, cols), extent, weights=middling)
    planted = mass > 0.15 * mass.max()
    if 0 < planted.sum() < 3:
        raise ImageError("it has too few plants to count the pots by. Give --grid ROWSxCOLS.")
    covered = _by_cell(np.histogramdd(places[:, ::-1], cells.shape[:2], extent)[0][..., None] > 0)
    cells = _by_cell(cells)
    roughness = cells[..., 3].mean(2)
    sure = planted if planted.any() else roughness >= np.percentile(roughness, 75)

    ground = np.ma.array(cells, mask=np.broadcast_to(covered, cells.shape))
    pot = np.ma.median(ground[sure], 0)
    unlike = np.abs(ground - pot).mean((2, 3)).filled(0)
    sure = sure & (unlike <= max(0.4, 3 * np.median(unlike[sure])))  # else a thing on the bench
    bench = np.ma.filled(np.abs(surroundings - pot).mean(), 0)
    limit = max(min(0.5 * bench, 0.3), 1.4 * np.median(unlike[sure]))
    walls = (pot - pot.mean(0)).filled(0)
    contrast = (cells * walls).sum((2, 3)) / (np.square(walls).sum() + 1e-6)  # 1 in a pot
    spans = []
    for axis in (0, 1):
        held, others = np.flatnonzero(sure.any(axis)), np.flatnonzero(sure.any(1 - axis))
        distance, likeness = (np.median(v.take(others, axis), axis) for v in (unlike, contrast))
        alike = (likeness > 0.3) & (distance < limit * np.clip(0.5 + likeness, 1, 1.4))
        first, last = held[0], held[-1]
        while first and alike[first - 1]:
            first -= 1
        while last + 1 < len(alike) and alike[last + 1]:
            last += 1
        spans.append((int(first), int(last - first) + 1))
    return spans[0], spans[1]


def features(ground: np.ndarray) -> np.ndarray:
    """The logarithms of an image's colours, which are given, and of its roughness."""
    rough = np.abs(cv2.Laplacian(ground[..., 1], -1))
    return np.dstack([ground, np.log(cv2.blur(rough, (5, 5)) + 0.03)])


def _by_cell(picture: np.ndarray) -> np.ndarray:
    """(row, column, sample, feature)"""
    rows, cols = len(picture) // SAMPLES, picture.shape[1] // SAMPLES
    blocks = picture.reshape(rows, SAMPLES, cols, SAMPLES, -1).swapaxes(1, 2)
    return blocks.reshape(rows, cols, SAMPLES**2, -1)

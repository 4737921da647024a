"""The lumens in and about one chunk, each of them whole, wherever the chunk's border runs."""

from dataclasses import dataclass

import cv2
import numpy as np

from phenoscale.schema.compiled import compiled
from phenoscale.schema.scan import Box
from phenoscale.segment.resampling import Reader

LONGEST = 1000
"""An opening that spans more µm than this is no lumen."""

USUAL = 110
TOP, LEFT, BOTTOM, RIGHT, FIRST_X, AREA, X, Y, XX, XY, YY = range(11)
"""A part's box, the column of its first pixel, and its moments about that pixel."""


@dataclass(frozen=True)
class Parts:
    """Those that come within `margin` of the chunk are whole, unless they are too long."""

    window: Box
    labels: np.ndarray
    sums: np.ndarray  # a row for each label, in the image's coordinates
    sound: np.ndarray  # for each label: neither the background nor too long

    def count(self, mask: np.ndarray) -> np.ndarray:
        """Each label's pixels within a mask of the window."""
        return np.bincount(self.labels[mask], minlength=len(self.sums))

    def starting_in(self, box: Box) -> np.ndarray:
        y, x = self.sums[:, TOP], self.sums[:, FIRST_X]
        return self.sound & (y >= box.top) & (y < box.bottom) & (x >= box.left) & (x < box.right)


def reach(pixel: float) -> int:
    """The furthest from a chunk that `whole_parts` reads, with a margin of up to 50 µm."""
    return int((LONGEST + 50) / pixel) + 4


def whole_parts(read: Reader, bounds: Box, chunk: Box, pixel: float, margin: int = 0) -> Parts:
    """`read` gives a uint8 mask. The window grows until it cuts no part that matters."""
    halo, near = margin + int(USUAL / pixel) + 1, chunk.grown(margin)
    while True:
        window = chunk.grown(halo).clipped(bounds)
        count, labels = cv2.connectedComponents(read(window), connectivity=4)
        sums = _sum_up(labels, count, window.top, window.left)
        lows, highs = sums[:, [TOP, LEFT]], sums[:, [BOTTOM, RIGHT]]
        sound = (highs - lows).max(1) * pixel <= LONGEST
        sound[0] = False
        cut = ((sums[:, :4] == window) & np.not_equal(window, bounds)).any(1)
        if not (sound & cut & (lows < near[2:]).all(1) & (highs > near[:2]).all(1)).any():
            return Parts(window, labels, sums, sound)
        halo = min(3 * halo, reach(pixel))


def cleaned(parts: Parts, wood: np.ndarray, smallest: float) -> np.ndarray:
    """The window's mask without specks and tears, and with debris in a lumen filled in."""
    areas = parts.sums[:, AREA]
    kept = parts.sound & (areas >= smallest) & (2 * parts.count(~wood) < areas)
    mask = np.pad(kept.view(np.uint8)[parts.labels], 1)
    cv2.floodFill(mask, None, (0, 0), 2, flags=8)  # type: ignore[call-overload]
    return (mask[1:-1, 1:-1] != 2).view(np.uint8)


@compiled
def _sum_up(labels: np.ndarray, count: int, top: int, left: int) -> np.ndarray:
    """In whole numbers, so that the sums are the same from any window."""
    sums = np.zeros((count, YY + 1), np.int64)
    for row in range(labels.shape[0]):
        start = 0
        for end in range(1, labels.shape[1] + 1):
            if end < labels.shape[1] and labels[row, end] == labels[row, start]:
                continue
            if labels[row, start]:
                own, n, y, x = sums[labels[row, start]], end - start, top + row, left + start
                if not own[AREA]:
                    own[TOP], own[LEFT], own[FIRST_X] = y, x, x
                own[LEFT], own[BOTTOM], own[RIGHT] = (
                    min(own[LEFT], x),
                    y + 1,
                    max(own[RIGHT], x + n),
                )
                y, x = y - own[TOP], x - own[FIRST_X]
                along = n * x + n * (n - 1) // 2
                own[AREA] += n
                own[X] += along
                own[Y] += n * y
                own[XX] += n * x * x + x * n * (n - 1) + (n - 1) * n * (2 * n - 1) // 6
                own[XY] += along * y
                own[YY] += n * y * y
            start = end
    return sums


@compiled
def neighbours(labels: np.ndarray, chunk: Box, wall: float) -> np.ndarray:
    """Pairs of labels with at most `wall` pixels between them, along a row, a column or a diagonal
    that starts in this box of the array. A pair may be listed several times."""
    top, left, bottom, right = chunk
    height, width = labels.shape
    latest, pairs = np.zeros(labels.max() + 1, labels.dtype), [labels[0, 0]]
    for y in range(top, bottom):
        for x in range(left, right):
            own = labels[y, x]
            for way in range(4 if own else 0):
                down, across = min(way, 1), (1, 0, 1, -1)[way]
                for step in range(1, int(wall / (1.4142 if way > 1 else 1)) + 2):
                    row, column = y + step * down, x + step * across
                    if row >= height or column < 0 or column >= width:
                        break
                    other = labels[row, column]
                    if other and other != own and other != latest[own]:
                        latest[own] = other
                        pairs.extend((own, other))
                    if other:
                        break
    return np.array(pairs[1:]).reshape(-1, 2)

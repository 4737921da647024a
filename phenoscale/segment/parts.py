"""The connected parts of a mask."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import cv2
import numpy as np

from phenoscale.schema.scan import Box


@dataclass(frozen=True, eq=False)
class Part:
    """One 8-connected part, held as a crop of the frame."""

    window: tuple[slice, slice]
    inside: np.ndarray  # boolean, the size of the window
    area: int
    frame: tuple[int, ...]  # its shape

    @property
    def corner(self) -> tuple[int, int]:
        return self.window[1].start, self.window[0].start

    @property
    def box(self) -> Box:
        rows, columns = self.window
        return Box(rows.start, columns.start, rows.stop, columns.stop)

    @property
    def span(self) -> int:
        return max(side.stop - side.start for side in self.window)

    @property
    def at_edge(self) -> bool:
        sides = zip(self.window, self.frame, strict=True)
        return any(side.start == 0 or side.stop == length for side, length in sides)

    @cached_property
    def points(self) -> np.ndarray:
        """An even sample of its pixels, as (n, 2) x and y."""
        step = max(1, int(np.sqrt(self.area / 1500)))
        step = step if self.inside[::step, ::step].any() else 1
        return np.argwhere(self.inside[::step, ::step])[:, ::-1] * step + self.corner

    def distances(self, point: np.ndarray) -> np.ndarray:
        return np.hypot(*(self.points - point).T)

    def density(self, spread: float, cell: float) -> np.ndarray:
        """How much tissue lies about each square `cell` of its window, blurred by `spread`."""
        size = [max(1, round(n / cell)) for n in self.inside.shape[::-1]]
        cover = cv2.resize(self.inside.view(np.uint8) * 255, size, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(
            cover.astype(np.float32), (0, 0), spread / cell, borderType=cv2.BORDER_CONSTANT
        )

    def pieces(self, where: np.ndarray) -> list["Part"]:
        """The parts that are left of this one under a boolean mask of its window."""
        return _parts(self.inside & where, 1, self.corner, self.frame)


def find_parts(mask: np.ndarray, smallest: int = 1) -> list[Part]:
    """The parts of a boolean mask that have at least `smallest` pixels."""
    return _parts(mask, smallest, (0, 0), mask.shape)


def _parts(
    mask: np.ndarray, smallest: int, corner: tuple[int, int], frame: tuple[int, ...]
) -> list[Part]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return []
    crop = mask[top : top + height, left : left + width].view(np.uint8)
    _, labels = cv2.connectedComponents(crop)  # its own statistics cost five times the outlines
    outlines, nesting = cv2.findContours(crop, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    left, top, parts = left + corner[0], top + corner[1], {}
    for outline in compress(outlines, nesting[0, :, 3] < 0):
        x, y, width, height = cv2.boundingRect(outline)
        label = labels.item(y, int(outline.item(0)))  # an outline starts on its top row
        inside = labels[y : y + height, x : x + width] == label
        if (area := int(np.count_nonzero(inside))) >= smallest:
            window = (slice(top + y, top + y + height), slice(left + x, left + x + width))
            parts[label] = Part(window, inside, area, frame)
    return [parts[label] for label in sorted(parts)]


def cut_out(parts: list[Part], box: Box) -> np.ndarray:
    """A boolean mask of these parts, within a box."""
    mask = np.zeros(box.shape, bool)
    for part in parts:
        shared = box.clipped(own := part.box)
        mask[shared.within(box)] |= part.inside[shared.within(own)]
    return mask


def paint(parts: list[Part], shape: tuple[int, ...]) -> np.ndarray:
    """A boolean mask of these parts, in a frame of this shape."""
    return cut_out(parts, Box.of(shape))


def grown(mask: np.ndarray, radius: int) -> np.ndarray:
    """A boolean mask dilated by a square, or eroded if the radius is negative."""
    square = np.ones((2 * abs(radius) + 1,) * 2, np.uint8)
    return (cv2.dilate if radius > 0 else cv2.erode)(mask.view(np.uint8), square).view(bool)


def away_from(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from a boolean mask, as float32."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def extent(mask: np.ndarray) -> Box:
    """The box around a mask's pixels, which has no area if there are none."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(y, x, y + height, x + width)


def filled(mask: np.ndarray) -> np.ndarray:
    """A boolean mask with its holes filled."""
    outside = np.pad(mask, 1).view(np.uint8)
    cv2.floodFill(outside, None, (0, 0), (2,), flags=4)
    return np.asarray(outside[1:-1, 1:-1] != 2)

"""The connected parts of a mask."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Part:
    """One 8-connected part, held as a crop of the frame."""

    window: tuple[slice, slice]
    labels: np.ndarray  # the whole frame's
    label: int
    area: int

    @cached_property
    def inside(self) -> np.ndarray:
        return self.labels[self.window] == self.label

    @property
    def span(self) -> int:
        return max(side.stop - side.start for side in self.window)

    @property
    def at_edge(self) -> bool:
        sides = zip(self.window, self.labels.shape, strict=True)
        return any(side.start == 0 or side.stop == length for side, length in sides)

    @cached_property
    def points(self) -> np.ndarray:
        """An even sample of its pixels, as (n, 2) x and y."""
        step = max(1, int(np.sqrt(self.area / 1500)))
        step = step if self.inside[::step, ::step].any() else 1
        corner = (self.window[1].start, self.window[0].start)
        return np.argwhere(self.inside[::step, ::step])[:, ::-1] * step + corner

    def distances(self, point: np.ndarray) -> np.ndarray:
        return np.hypot(*(self.points - point).T)


def find_parts(mask: np.ndarray, smallest: int = 1) -> list[Part]:
    """The parts of a boolean mask that have at least `smallest` pixels."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [
        Part((slice(y, y + height), slice(x, x + width)), labels, label, area)
        for label, (x, y, width, height, area) in enumerate(stats.tolist())
        if label and area >= smallest
    ]


def paint(parts: list[Part], shape: tuple[int, ...]) -> np.ndarray:
    """A boolean mask of these parts."""
    mask = np.zeros(shape, bool)
    for part in parts:
        mask[part.window] |= part.inside
    return mask


def at_edge(mask: np.ndarray) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())

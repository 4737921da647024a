"""Where a section has wood, bark or pith, on a coarse map."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from phenoscale.segment.unrolling import Unrolled

VOID, WOOD, SOFT = range(3)
"""Slide, fill and tears; wood; bark and pith."""

APART = 500
"""Pieces of wood with more µm than this between them may be separate sections."""

_TURN = np.exp(2j * np.pi * np.arange(24) / 24)


@dataclass(frozen=True)
class Tissue:
    classes: np.ndarray
    pixel: float  # µm

    def at(self, points: np.ndarray) -> np.ndarray:
        """Beyond the map, its edge goes on."""
        y, x = (
            np.clip((own / self.pixel).astype(np.int32), 0, n - 1)
            for own, n in zip((points.imag, points.real), self.classes.shape, strict=True)
        )
        return self.classes[y, x]

    def edges(self) -> list[np.ndarray]:
        """The lines where wood meets bark or pith."""
        near = cv2.dilate((self.classes == SOFT).view(np.uint8), np.ones((5, 5), np.uint8))
        wood = (self.classes == WOOD).view(np.uint8)
        lines = []
        for outline in cv2.findContours(wood, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            x, y = outline[:, 0].T
            points = (x + 0.5 + 1j * (y + 0.5)) * self.pixel
            lines += [points[run] for run in runs(near[y, x] > 0) if run.stop - run.start > 20]
        return lines

    @cached_property
    def envelope(self) -> "Tissue":
        """The wood, with its tears filled."""
        wood, reach = (self.classes == WOOD).view(np.uint8), int(APART / self.pixel) | 1
        padded = np.pad(wood, reach, "edge")
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
        return Tissue(closed[reach:-reach, reach:-reach], self.pixel)

    def centred(self, frame: Unrolled) -> Unrolled:
        """A frame about the pith, if that is to be seen within the wood near its centre."""
        if frame.centre is None:
            return frame
        soft = (self.classes == SOFT).view(np.uint8)
        _, _, stats, centroids = cv2.connectedComponentsWithStats(soft)
        centres = (centroids[1:] + 0.5) @ (self.pixel, self.pixel * 1j)
        radii = stats[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) * self.pixel / 2
        around = self.at(centres + (1.1 * radii + 50) * _TURN[:, None]) == WOOD
        likely = (around.mean(0) > 0.7) & (np.abs(centres - frame.centre) < 500 + 2 * radii)
        if not likely.any():
            return frame
        return replace(frame, centre=complex(centres[(radii * likely).argmax()]))

    def surrounds(self, centre: complex) -> bool:
        """Whether this is a stem's centre: there is wood all round it, and bark beyond."""
        radii = np.arange(0, self.pixel * max(self.classes.shape), self.pixel)
        classes = self.at(centre + radii * _TURN[:, None])
        passed = np.cumsum(classes == WOOD, 1) > 3
        return bool((passed & (classes == SOFT)).any(1).mean() > 0.7)

    def side_by_side(self, frame: Unrolled) -> bool:
        """Whether there are several large pieces, other than those of one broken radius."""
        step = max(1, int(50 / self.pixel))
        wood = (self.classes[::step, ::step] == WOOD).view(np.uint8)
        reach = np.ones((int(APART / self.pixel / step) + 1,) * 2, np.uint8)
        pieces = cv2.connectedComponents(cv2.dilate(wood, reach))[1] * wood
        areas = np.bincount(pieces.ravel())[1:]
        spans = []
        for number in np.flatnonzero(areas > 0.1 * areas.sum()) + 1:
            y, x = np.nonzero(pieces == number)
            spans.append(np.quantile(frame.uv((x + 1j * y) * self.pixel * step)[1], [0.1, 0.9]))
        starts, ends = np.sort(np.reshape(spans, (-1, 2)), 0).T
        return bool((starts[1:] < ends[:-1]).any())


def runs(mask: np.ndarray) -> list[slice]:
    """The stretches of a 1-D mask that are true."""
    padded = np.concatenate(([False], mask, [False]))
    changes = np.flatnonzero(padded[1:] != padded[:-1])
    return [slice(start, end) for start, end in changes.reshape(-1, 2).tolist()]


def classify(wood: np.ndarray, soft: np.ndarray) -> np.ndarray:
    """From two probabilities, 0 to 255. Tissue that may be either is still tissue."""
    there = cv2.threshold(cv2.add(wood, soft), 127, 1, cv2.THRESH_BINARY)[1]
    return there + there * (soft > wood)


def tidy(wood: np.ndarray, soft: np.ndarray, pixel: float) -> None:
    """Correct the probabilities in place: crumbs are not wood, and a resin duct is not pith."""
    classes = classify(wood, soft)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((classes == SOFT).view(np.uint8))
    around = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    rims = (np.bincount(around[classes == own], minlength=len(stats)) for own in (WOOD, VOID))
    small = stats[:, cv2.CC_STAT_AREA] * pixel**2 < np.pi * 110**2
    island = small & (next(rims) > next(rims))
    island[0] = False
    mended = island[labels]
    wood[mended], soft[mended], classes[mended] = 255, 0, WOOD

    _, labels, stats, _ = cv2.connectedComponentsWithStats((classes == WOOD).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    crumbs = (areas < min(0.02 * areas.max(), 5e5 / pixel**2)) | (areas * pixel**2 < 5e3)
    crumbs[0] = False
    dropped = crumbs[labels]
    beside = cv2.blur((classes == SOFT) * np.float32(1), (15, 15)) > 0.1
    wood[dropped], soft[dropped] = 0, beside[dropped] * 255

"""The rings' widths, measured across them where the section is whole."""

from dataclasses import dataclass

import numpy as np

from phenoscale.segment.boundaries import OUTSIDE, Boundaries
from phenoscale.segment.tissue import SOFT, VOID, WOOD, Tissue

MOST_COLUMNS, CLEAN = 1500, 0.15
"""A ring's width comes from its unbroken columns alone if they hold this share of its wood."""


@dataclass(frozen=True)
class Width:
    """In µm. An end ring's reaches to the edge of the wood."""

    mean: float | None = None
    least: float | None = None
    most: float | None = None
    torn: bool = False  # a gap runs through it from side to side, and is left out
    complete: bool = False


def measure_widths(boundaries: Boundaries, tissue: Tissue) -> list[Width]:
    columns = _Columns(boundaries, tissue)
    return [columns.width(ring) for ring in range(len(boundaries) + 1)]


class _Columns:
    """The tissue along lines of constant `u`. The wood's two ends count as further boundaries."""

    def __init__(self, boundaries: Boundaries, tissue: Tissue) -> None:
        frame, self.pixel = boundaries.frame, tissue.pixel
        taken = slice(None, None, 1 + len(frame.columns) // MOST_COLUMNS)
        self.low, high = frame.depths
        v = np.arange(self.low + self.pixel / 2, high + self.pixel, self.pixel)
        lines = (frame.xy(u, v) for u in frame.columns[taken])
        self.classes = np.array([tissue.at(points) * frame.holds(points) for points in lines])
        wood = self.classes == WOOD
        first, last = wood.argmax(1), len(v) - 1 - wood[:, ::-1].argmax(1)
        self.present, self.gaps = wood.any(1), frame.gaps[taken]
        amid = (v > v[first, None]) & (v < v[last, None]) & self.present[:, None]
        self.wood, self.void = (
            np.pad(np.cumsum(own, 1, np.int32), ((0, 0), (1, 0)))
            for own in (wood, amid & (self.classes == VOID))
        )
        half, crossed = self.pixel / 2, boundaries.states[:, taken] != OUTSIDE
        self.depths = [v[first] - half, *boundaries.depths[:, taken], v[last] + half]
        self.crossed = [self._ends_softly(first, -1), *crossed, self._ends_softly(last, 1)]
        self.slopes = boundaries.slopes[:, taken]

    def _ends_softly(self, edge: np.ndarray, way: int) -> np.ndarray:
        """The columns where the wood ends at bark or pith."""
        beyond = edge[:, None] + way * np.ceil(np.array([25, 50]) / self.pixel).astype(int)
        beyond = beyond.clip(0, self.classes.shape[1] - 1)
        return np.all(np.take_along_axis(self.classes, beyond, 1) == SOFT, 1)

    def _within(self, sums: np.ndarray, ring: int) -> np.ndarray:
        """Each column's µm of wood, or of void, in a ring."""
        ends = np.rint((np.transpose(self.depths[ring : ring + 2]) - self.low) / self.pixel)
        ends = ends.astype(int).clip(0, sums.shape[1] - 1)
        return np.diff(np.take_along_axis(sums, ends, 1))[:, 0].clip(0) * self.pixel

    def width(self, ring: int) -> Width:
        spans = np.maximum(self.depths[ring + 1] - self.depths[ring], 0)
        share = self._within(self.wood, ring) / np.maximum(spans, self.pixel)
        share = np.where(
            spans > 2 * self.pixel, share.clip(0, 1), self.crossed[ring] & self.present
        )
        weights, crossed = share * self.gaps, self.crossed[ring : ring + 2]
        at_end = (ring == 0, ring == len(self.slopes))
        cut_off = [
            end and weights @ own < 0.7 * weights.sum()
            for end, own in zip(at_end, crossed, strict=True)
        ]
        bounded = (crossed[0] | cut_off[0]) & (crossed[1] | cut_off[1])
        if any(at_end):
            weights = weights * (bounded & self.present)
        if not weights.any() or (all(at_end) and any(cut_off)):
            return Width()

        void, crack = self._within(self.void, ring), 0.0
        if weights @ (clean := bounded & (void == 0)) >= CLEAN * weights.sum():
            weights = weights * clean
        else:
            crack = float(np.median(void[weights > 0.5 * weights.max()]))
        slopes = self.slopes[max(0, ring - 1) : ring + 1]
        across = np.maximum(spans - crack, 0) * np.cos(
            np.arctan(slopes.sum(0) / max(1, len(slopes)))
        )
        sure, mean = across[weights > 0.2 * weights.max()], np.average(across, weights=weights)
        return Width(float(mean), float(sure.min()), float(sure.max()), crack > 0, not any(cut_off))

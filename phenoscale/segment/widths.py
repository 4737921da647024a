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
    frame, pixel = boundaries.frame, tissue.pixel
    columns = slice(None, None, 1 + len(frame.columns) // MOST_COLUMNS)
    u, (low, high) = frame.columns[columns], frame.depths
    v = np.arange(low + pixel / 2, high + pixel, pixel)
    classes = np.zeros((len(u), len(v)), np.uint8)
    for row, own in zip(classes, u, strict=True):
        points = frame.xy(own, v)
        row[:] = tissue.at(points) * frame.holds(points)
    wood = classes == WOOD
    first, last = wood.argmax(1), len(v) - 1 - wood[:, ::-1].argmax(1)
    index, present = np.arange(len(v)), wood.any(1)
    enclosed = (
        (classes == VOID) & (index > first[:, None]) & (index < last[:, None]) & present[:, None]
    )
    sums = [np.pad(np.cumsum(own, 1, np.int32), ((0, 0), (1, 0))) for own in (wood, enclosed)]
    each = np.arange(len(u))

    def is_limited(edge: np.ndarray, way: int) -> np.ndarray:
        """The columns where the wood ends at bark or pith."""
        beyond = edge[:, None] + way * np.ceil(np.array([25, 50]) / pixel).astype(int)
        return (classes[each[:, None], beyond.clip(0, len(v) - 1)] == SOFT).all(1)

    depths = [v[first] - pixel / 2, *boundaries.depths[:, columns], v[last] + pixel / 2]
    crossed = [
        is_limited(first, -1),
        *(boundaries.states[:, columns] != OUTSIDE),
        is_limited(last, 1),
    ]
    slopes, widths = boundaries.slopes[:, columns], []
    for ring in range(len(boundaries) + 1):
        inner, outer = depths[ring : ring + 2]
        start, end = (
            np.rint((own - low) / pixel).astype(int).clip(0, len(v)) for own in (inner, outer)
        )
        amount, gap = ((own[each, end] - own[each, start]).clip(0) * pixel for own in sums)
        own = slopes[max(0, ring - 1) : ring + 1]
        shorter = np.cos(np.arctan(own.mean(0))) if len(own) else np.ones(len(u))
        spans, ends = (
            np.maximum(outer - inner, 0),
            [s for s in (0, 1) if ring == s * len(boundaries)],
        )
        share = np.where(
            spans > 2 * pixel, amount / np.maximum(spans, pixel), crossed[ring] & present
        )
        weights = np.minimum(share, 1) * (np.gradient(u) if frame.centre is not None else 1)
        limits = [weights @ crossed[ring + side] >= 0.7 * weights.sum() > 0 for side in ends]
        usable = present.copy() if ends else np.ones(len(u), bool)
        for side in (0, 1) if ends else ():
            usable &= crossed[ring + side] | (side in ends and not limits[ends.index(side)])
        weights = weights * usable
        if not weights.any() or (len(ends) == 2 and not all(limits)):
            widths.append(Width())
            continue
        clean = (gap == 0) & crossed[ring] & crossed[ring + 1] if all(limits) else gap == 0
        torn = False
        if weights @ clean >= CLEAN * weights.sum():
            weights = weights * clean
        elif crack := float(np.median(gap[weights > 0.5 * weights.max()])):
            spans, torn = np.maximum(spans - crack, 0), True
        across = spans * shorter
        sure = across[weights > 0.2 * weights.max()]
        mean = float(np.average(across, weights=weights))
        widths.append(Width(mean, float(sure.min()), float(sure.max()), torn, bool(all(limits))))
    return widths

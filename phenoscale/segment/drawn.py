"""Boundaries from the lines that a user has drawn."""

from dataclasses import replace
from typing import Any

import numpy as np

from phenoscale.segment.boundaries import Boundaries, as_points
from phenoscale.segment.joining import SAME, join
from phenoscale.segment.tissue import Tissue
from phenoscale.segment.tracks import Fragment
from phenoscale.segment.unrolling import densified, unroll

FURTHEST = 150
"""µm by which a hook or a loop may stray from the boundary that its line becomes."""


def from_drawing(
    drawing: dict[str, Any], size: complex, pixel: float, tissue: Tissue | None = None
) -> Boundaries:
    """Join and extend its `lines`, and put a ring of no width at each point that is `missing`.

    Raises a ValueError that says what cannot be a boundary.
    """
    lines = [densified(as_points(line) * pixel, 3) for line in drawing["lines"]]
    frame = unroll(lines or (tissue.edges() if tissue else []), size)
    frame = tissue.centred(frame) if tissue else frame
    fragments = [Fragment(line, np.ones(len(line)), 0 * line, drawn=True) for line in lines]
    boundaries = join(frame, fragments, tissue, 0).boundaries

    def nearest(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest boundary, and its µm from it."""
        ring, inner, outer, _ = boundaries.locate(points)
        inner, outer = (np.nan_to_num(own, nan=np.inf) for own in (inner, outer))
        return ring - (inner < outer), np.minimum(inner, outer)

    for number, line in enumerate(lines, 1):
        within = line[frame.holds(line)]
        if not len(within):
            raise ValueError(f"line {number} lies outside the image.")
        which, apart = nearest(within)
        astray = (which != np.bincount(which).argmax()) | (apart > SAME + pixel)
        if (astray & (apart > 1)).mean() > 0.1 or apart.max() > FURTHEST:
            at = within[astray][0] / pixel
            raise ValueError(
                f"line {number} crosses another, or runs across the rings, near x {at.real:.0f}, "
                f"y {at.imag:.0f}. Redraw it."
            )
    if drawing["missing"] and not len(boundaries):
        raise ValueError("a missing ring is marked, but there is no boundary for it to lie on.")
    doubled = nearest(as_points(drawing["missing"]) * pixel)[0].tolist()
    boundaries = boundaries.taken(sorted([*range(len(boundaries)), *doubled]))
    return replace(boundaries, confidences=[None] * len(boundaries))

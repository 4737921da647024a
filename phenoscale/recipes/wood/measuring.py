"""The wood recipe's merge: each chunk's lumens, and then the rows of the whole section."""

from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from phenoscale.measure import anatomy
from phenoscale.recipes.wood import rows, section
from phenoscale.schema.recipe import Measured
from phenoscale.schema.scan import Box, Fetch, Scan, Sheet, Step, Steps
from phenoscale.segment import lumens
from phenoscale.segment.boundaries import BRIDGED, OUTSIDE, Boundaries, as_points
from phenoscale.segment.tissue import VOID
from phenoscale.segment.widths import measure_widths

EDGE = 2
"""A lumen within this many µm of the void may go on into it."""


def measure(sheet: Sheet) -> Steps[Measured]:
    (piece,) = yield Step(section.unpack_boundaries, [None])
    rings, *chunks = yield Step(measure_part, [[b, piece] for b in [None, *section.chunks(sheet)]])
    areas = np.sum([chunk["areas"] for chunk in chunks], 0)
    if not areas.any():
        return Measured({}, "empty", "no wood was found.")
    found = yield Fetch([chunk["lumens"] for chunk in chunks])
    pairs = yield Fetch([chunk["pairs"] for chunk in chunks])
    return Measured(rows.tables(sheet, rings, areas, np.hstack(found), np.vstack(pairs)))


def measure_part(scan: Scan, unit: list[Any]) -> Any:
    """One step for both, so that no worker waits while the widths are measured."""
    box, boundaries = unit[0], section.unpacked(scan, unit[1])
    return _chunk(scan, boundaries, Box(*box)) if box else _rings(scan, boundaries)


def _rings(scan: Scan, boundaries: Boundaries) -> list[dict[str, Any]]:
    note, rings = scan.sheet.notes["boundaries"], []
    faint = boundaries.locate(as_points(note["faint"]) * section.scale(scan.sheet))[0]
    spacing = np.broadcast_to(boundaries.frame.spacing(boundaries.depths), boundaries.depths.shape)
    for ring, width in enumerate(measure_widths(boundaries, section.tissue_map(scan))):
        own = slice(max(0, ring - 1), ring + 1)
        states, confidences = boundaries.states[own], boundaries.confidences[own]
        length = spacing[own][states != OUTSIDE].sum()
        rings.append(
            asdict(width)
            | {
                "confidence": min((c for c in confidences if c is not None), default=None),
                "bridged_share": spacing[own][states == BRIDGED].sum() / length if length else None,
                "missing": len(states) == 2 and not np.ptp(boundaries.depths[own], axis=0).any(),
                "may_be_several": ring in faint.tolist(),
            }
        )
    return rings


def _chunk(scan: Scan, boundaries: Boundaries, box: Box) -> dict[str, Any]:
    """A lumen belongs to the chunk that holds its first pixel, which also names it."""
    sheet, pixel, bounds = scan.sheet, section.scale(scan.sheet), scan.bounds()
    wall, rim = sheet.settings.group_wall_um / pixel, round(EDGE / pixel)
    parts = lumens.whole_parts(
        lambda window: scan.layer("lumens", window), bounds, box, pixel, int(wall) + 2
    )
    around = parts.window.grown(rim).clipped(bounds)
    void = (scan.layer("tissue", around) == VOID).view(np.uint8)
    void = cv2.dilate(void, np.ones((2 * rim + 1,) * 2, np.uint8))[parts.window.within(around)]
    cut = (parts.count(void.view(bool)) > 0) | (parts.sums[:, :4] == bounds).any(1)
    names = parts.sums[:, lumens.TOP] * bounds.right + parts.sums[:, lumens.FIRST_X]
    pairs = lumens.neighbours(parts.labels, box.moved(-parts.window.top, -parts.window.left), wall)

    own = parts.starting_in(box)
    top, first, area, *moments = parts.sums[own][:, [lumens.TOP, *range(lumens.FIRST_X, 11)]].T
    x, y, xx, xy, yy = moments / area
    centres = first + x + 0.5 + 1j * (top + y + 0.5)
    ring, inner, outer, across = boundaries.locate(centres * pixel)
    central = np.column_stack([xx - x * x + 1 / 12, xy - x * y, yy - y * y + 1 / 12])
    columns = rows.Lumens(
        names[own], centres.real, centres.imag, area, cut[own], ring, inner / pixel, outer / pixel,
        *anatomy.shapes(central, across),
    )  # fmt: skip
    count = len(boundaries) + 2
    areas = cv2.calcHist([scan.layer("rings", box)], [0], None, [count], [0, count]).ravel()
    return {
        "lumens": scan.keep(np.array(columns, float)),
        "pairs": scan.keep(names[np.unique(pairs[parts.sound[pairs].all(1)], axis=0)]),
        "areas": areas[1:].astype(int).tolist(),
    }

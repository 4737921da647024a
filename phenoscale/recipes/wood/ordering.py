"""The wood recipe's second stage: the boundaries that hold, from the pith outwards, and the rings
between them. It needs no network, so a user's correction costs little."""

from typing import Any

import numpy as np

from phenoscale.recipes.wood import section
from phenoscale.recipes.wood.direction import orient
from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box, Paint, Scan, Sheet, Step, Steps
from phenoscale.segment.boundaries import as_points
from phenoscale.segment.drawn import from_drawing
from phenoscale.segment.tissue import WOOD

LAYERS = ("boundaries", "rings")


def order(sheet: Sheet) -> Steps[None]:
    (sheet.notes["boundaries"],) = yield Step(settle, [None])
    boxes = section.chunks(sheet)
    (piece,) = yield Step(section.unpack_boundaries, [None])
    lines, rings = zip(*(yield Step(paint_rings, [[box, piece] for box in boxes])), strict=True)
    layers = {"boundaries": section.patches(boxes, lines), "rings": section.patches(boxes, rings)}
    yield Paint(layers, _dtype(sheet))


def _dtype(sheet: Sheet) -> str:
    return "uint8" if len(sheet.notes["boundaries"]["lines"]) < 255 else "uint16"


def settle(scan: Scan, _: object) -> dict[str, Any]:
    sheet, pixel = scan.sheet, section.scale(scan.sheet)
    found = boundaries = section.boundaries_of(sheet, sheet.notes["found"])
    later, faint, pith = (
        np.array(sheet.notes["found"]["later"]),
        sheet.notes["found"]["faint"],
        None,
    )
    if drawing := sheet.correction:
        try:
            boundaries = from_drawing(drawing, section.size(sheet), pixel, section.tissue_map(scan))
        except ValueError as error:
            raise ImageError(
                f"its correction does not fit: {error} Take it back with `phenoscale correct "
                "--undo`, and run again with --retry-failed."
            ) from None
        alike = found.frame.centre is None and boundaries.frame.centre is None
        later = (
            later * np.sign((found.frame.axis / boundaries.frame.axis).real) if alike else later[:0]
        )
        faint, pith = [], as_points(drawing["pith"]) * pixel if drawing["pith"] else None
    boundaries, direction = orient(scan, boundaries, later, pith)
    return (
        boundaries.to_note(pixel)
        | direction
        | {"faint": faint, "pith_point": drawing and drawing["pith"]}
    )


def paint_rings(scan: Scan, unit: list[Any]) -> list[str | None]:
    box, sheet = Box(*unit[0]), scan.sheet
    rings, lines = section.unpacked(scan, unit[1]).paint(box, section.scale(sheet))
    rings = rings.astype(_dtype(sheet)) * (scan.layer("tissue", box) == WOOD)
    return [scan.keep(own) if own.any() else None for own in (lines, rings)]

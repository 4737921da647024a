"""What the wood recipe's steps share: the image's scale, its chunks and its coarse maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phenoscale.schema.scan import Box, Patch, Scan, Sheet
from phenoscale.schema.wood import RING_SCALE
from phenoscale.segment.boundaries import Boundaries, frame_of
from phenoscale.segment.resampling import Grid
from phenoscale.segment.tissue import Tissue

MAP_SCALE = 4 * RING_SCALE


def scale(sheet: Sheet) -> float:
    assert sheet.um_per_px
    return sheet.um_per_px


def size(sheet: Sheet) -> complex:
    """In µm."""
    return complex(sheet.shape[1], sheet.shape[0]) * scale(sheet)


def grid(sheet: Sheet, um_per_px: float) -> Grid:
    return Grid(sheet.shape, um_per_px / scale(sheet))


def chunks(sheet: Sheet) -> list[Box]:
    return Grid(sheet.shape, 1).chunks(sheet.settings.chunk)


def patches(boxes: Sequence[Box], names: Sequence[Any], near: Box | None = None) -> list[Patch]:
    """The pieces that exist, or those of them that a box touches."""
    return [
        (box, name, 1)
        for box, name in zip(boxes, names, strict=True)
        if name and (near is None or box.clipped(near).area)
    ]


def coarse_layer(scan: Scan, name: str) -> tuple[np.ndarray, float]:
    """A whole layer at no more than about MAP_SCALE, and its µm a pixel."""
    level = grid(scan.sheet, MAP_SCALE * 1.2).level
    return scan.layer(name, scan.bounds(level), level), scale(scan.sheet) * 2**level


def tissue_map(scan: Scan) -> Tissue:
    return Tissue(*coarse_layer(scan, "tissue"))


def boundaries_of(sheet: Sheet, note: dict[str, Any]) -> Boundaries:
    return Boundaries.from_note(note, size(sheet), scale(sheet))


def unpack_boundaries(scan: Scan, _: object) -> str:
    """A step that reads the note `boundaries` once, so that each chunk need not."""
    boundaries = boundaries_of(scan.sheet, scan.sheet.notes["boundaries"])
    return scan.keep(np.stack([boundaries.depths, boundaries.states]))


def unpacked(scan: Scan, piece: str) -> Boundaries:
    note, (depths, states) = scan.sheet.notes["boundaries"], scan.piece(piece)
    frame = frame_of(note, size(scan.sheet), scale(scan.sheet))
    confidences = [line["confidence"] for line in note["lines"]]
    return Boundaries(frame, depths, states.astype(np.uint8), confidences)

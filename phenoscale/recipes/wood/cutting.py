"""The layers `lumens` and `tissue`, chunk by chunk."""

from functools import partial
from typing import Any

import cv2
import numpy as np

from phenoscale.recipes.wood.section import MAP_SCALE, chunks, grid, patches, scale
from phenoscale.schema.scan import Box, Patch, Scan, Sheet, Step, Steps
from phenoscale.schema.states import ANY_STATE
from phenoscale.schema.wood import COARSEST_FOR_LUMENS, LUMEN_SCALE, RING_SCALE
from phenoscale.segment.lumens import cleaned, reach, whole_parts
from phenoscale.segment.overlap import chances_in
from phenoscale.segment.resampling import Grid, reader, resample
from phenoscale.segment.tissue import WOOD, classify


def given_lumens(mask: np.ndarray) -> np.ndarray:
    return ((mask == 1) | (mask == ANY_STATE)).view(np.uint8)


def lumen_grid(sheet: Sheet) -> Grid:
    return grid(sheet, max(LUMEN_SCALE, scale(sheet)))


def map_bounds(sheet: Sheet) -> Box:
    """Of the coarse maps, without the pixels that reach beyond the image."""
    return Box.of([max(1, n // 4) for n in grid(sheet, RING_SCALE).bounds.shape])


def cut(sheet: Sheet, tissue: list[str]) -> Steps[dict[str, list[Patch]]]:
    """`tissue` names the coarse probabilities of wood, and of bark or pith."""
    working, maps = lumen_grid(sheet), []
    boxes = working.chunks(sheet.settings.chunk)
    if sheet.masked or scale(sheet) > COARSEST_FOR_LUMENS:
        boxes = []
    else:
        maps = yield Step(map_lumens, [[box, tissue] for box in boxes])
    own = chunks(sheet)
    around = [working.covering(box.grown(reach(scale(sheet)))) for box in own]
    units = [
        [box, tissue, patches(boxes, maps, near)] for box, near in zip(own, around, strict=True)
    ]
    lumens, classes = zip(*(yield Step(cut_chunk, units)), strict=True)
    return {"lumens": patches(own, lumens), "tissue": patches(own, classes)}


def map_lumens(scan: Scan, unit: list[Any]) -> str | None:
    """The probabilities, unless there is no wood within a millimetre."""
    box, working = Box(*unit[0]), lumen_grid(scan.sheet)
    ratio = working.step * scale(scan.sheet) / MAP_SCALE
    near = Box(*(int(n * ratio) for n in box)).grown(int(1100 / MAP_SCALE))
    if scan.piece(unit[1][0])[near.clipped(map_bounds(scan.sheet)).within()].max() < 64:
        return None
    read = partial(working.pixels, scan)
    return scan.keep(chances_in(scan.network("lumens"), read, working.bounds, box)[0][0])


def cut_chunk(scan: Scan, unit: list[Any]) -> list[str | None]:
    box, sheet, pixel = Box(*unit[0]), scan.sheet, scale(scan.sheet)
    if scan.given is not None:
        return [
            scan.keep(given_lumens(scan.given[box.within()])),
            scan.keep(_tissue(scan, unit[1], box)),
        ]
    if not unit[2]:
        return [None, scan.keep(_tissue(scan, unit[1], box))]

    def read(window: Box) -> np.ndarray:
        chances = lumen_grid(sheet).restored(
            lambda own: scan.mosaic(unit[2], own, np.uint8), window
        )
        return cv2.threshold(chances, 127, 1, cv2.THRESH_BINARY)[1]

    parts = whole_parts(read, scan.bounds(), box, pixel)
    tissue = _tissue(scan, unit[1], parts.window)
    lumens = cleaned(parts, tissue == WOOD, sheet.settings.smallest_lumen_um2 / pixel**2)
    lumens, tissue = (own[box.within(parts.window)].copy() for own in (lumens, tissue))
    return [scan.keep(lumens), scan.keep(tissue)]


def _tissue(scan: Scan, names: list[str], box: Box) -> np.ndarray:
    bounds, step = map_bounds(scan.sheet), scale(scan.sheet) / MAP_SCALE
    return classify(*(resample(reader(scan.piece(name)), bounds, box, step) for name in names))

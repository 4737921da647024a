"""The wood recipe's first stage: the boundaries that the image shows, its tissue and its lumens."""

from functools import partial
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from phenoscale.measure.evolution import pruned_lines
from phenoscale.recipes.wood import cutting
from phenoscale.recipes.wood.section import MAP_SCALE, grid, patches, scale, size
from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box, Paint, Scan, Sheet, Step, Steps
from phenoscale.schema.wood import RING_SCALE
from phenoscale.segment.joining import join_best
from phenoscale.segment.overlap import chances_in
from phenoscale.segment.tissue import Tissue, classify, runs, tidy
from phenoscale.segment.tracks import Fragment

LAYERS = ("lumens", "tissue")
CELL, CELL_HALO = 1024, 128
"""Skeletons are made on a fixed grid, so that they do not depend on the chunks."""

FINEST, COARSEST, LARGEST_MM2 = 0.05, 25, 12_000
MASKED_BOUNDARY = 2


def find(sheet: Sheet) -> Steps[None]:
    _check_scale(sheet)
    working = grid(sheet, RING_SCALE)
    boxes = [working.bounds] if sheet.masked else working.chunks(sheet.settings.chunk)
    maps = yield Step(map_given if sheet.masked else map_boundaries, boxes)
    line, later, wood, soft = zip(*maps, strict=True)
    fragments = yield Step(
        skeletonise,
        [
            [cell, *(patches(boxes, own, cell.grown(CELL_HALO)) for own in (line, later))]
            for cell in working.chunks(CELL)
        ],
    )
    small = [box.grown(0, 8).over(4) for box in boxes]
    (found,) = yield Step(join_fragments, [[fragments, patches(small, wood), patches(small, soft)]])
    sheet.notes["found"] = found["note"]
    layers = yield from cutting.cut(sheet, found["tissue"])
    yield Paint(layers, "uint8")


def _check_scale(sheet: Sheet) -> None:
    if not FINEST <= scale(sheet) <= COARSEST:
        raise ImageError(
            f"its scale is {scale(sheet):.4g} µm a pixel, and the wood recipe takes {FINEST} to "
            f"{COARSEST}. Check --um-per-px."
        )
    if (area := size(sheet).real * size(sheet).imag / 1e6) > LARGEST_MM2:
        raise ImageError(
            f"at its scale it covers {area:,.0f} mm², over the limit of {LARGEST_MM2:,}. Crop it, "
            "or check --um-per-px."
        )


def map_boundaries(scan: Scan, box: list[int]) -> list[str]:
    """The probabilities of a boundary, of its later side, of wood, and of bark or pith."""
    settings, working = scan.sheet.settings, grid(scan.sheet, RING_SCALE)
    (line, later), coarse = chances_in(
        scan.network("rings"), partial(working.pixels, scan), working.bounds, Box(*box),
        tile=settings.tile or None, overlap=settings.overlap, flips=settings.flips,
    )  # fmt: skip
    near = cv2.threshold(line, 8, 255, cv2.THRESH_TOZERO)[1]  # the rest would only cost storage
    return [scan.keep(plane) for plane in (near, later >> 4, *coarse)]


def map_given(scan: Scan, box: list[int]) -> list[str | None]:
    """The same from a user's mask. The wood is taken to be the hull of what it marks."""
    assert scan.given is not None
    step, lines = grid(scan.sheet, RING_SCALE).step, (scan.given == MASKED_BOUNDARY).view(np.uint8)
    shape, marked = Box(*box).shape, cutting.given_lumens(scan.given) | lines
    thick = cv2.dilate(lines, np.ones((2 * round(step) + 1,) * 2, np.uint8)) * np.uint8(255)
    wood = np.zeros(Box(*box).grown(0, 8).over(4).shape, np.uint8)
    outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if outlines:
        hull = (cv2.convexHull(np.concatenate(outlines)) / (4 * step)).astype(np.int32)
        cv2.dilate(cv2.fillPoly(wood, [hull], 255), np.ones((7, 7), np.uint8), wood)
    line = cv2.resize(thick, shape[::-1], interpolation=cv2.INTER_AREA)
    return [scan.keep(line), None, scan.keep(wood), None]


def skeletonise(scan: Scan, unit: list[Any]) -> str:
    """A piece with a column for each point: its fragment, x, y, probability and later side."""
    cell, settings = Box(*unit[0]), scan.sheet.settings
    window = cell.grown(CELL_HALO).clipped(grid(scan.sheet, RING_SCALE).bounds)
    line, later = (np.pad(scan.mosaic(own, window, np.uint8), 8, "edge") for own in unit[1:])
    window, columns = window.grown(8), [np.zeros((6, 0))]  # so that a line runs on to the edge
    for pixels in pruned_lines(line > 255 * settings.threshold, settings.prune):
        points = gaussian_filter1d(pixels @ (1j, 1), 1.5, mode="nearest")
        normals = 1j * np.exp(1j * np.angle(gaussian_filter1d(np.gradient(points), 3)))
        aside = np.arange(-4, 5)[:, None]
        across = _sample(line, points + aside * normals) ** 2
        sides = _sample(later, points + aside[[0, -1]] * normals) / 15
        points += normals * (across * aside).sum(0) / (across.sum(0) + 1)  # on to the ridge
        points += complex(window.left, window.top) + 0.5 + 0.5j
        side, chances = normals * (sides[1] - sides[0]), np.sqrt(across[2:-2].max(0)) / 255
        own = pixels + window[:2]
        for run in runs(((own >= cell[:2]) & (own < cell[2:])).all(1)):
            number = np.full(len(points), len(columns))
            rows = [
                number,
                *(f(z) for z in (points * RING_SCALE, side) for f in (np.real, np.imag)),
            ]
            columns.append(np.stack([*rows, chances])[:, run])
    return scan.keep(np.hstack(columns))


def _sample(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    y, x = (np.rint(own).astype(int) for own in (points.imag, points.real))
    return plane[y.clip(0, len(plane) - 1), x.clip(0, plane.shape[1] - 1)].astype(float)


def join_fragments(scan: Scan, unit: list[Any]) -> dict[str, Any]:
    sheet, fragments = scan.sheet, []
    for piece in map(scan.piece, unit[0]):
        for _, x, y, dx, dy, chances in np.split(piece, np.flatnonzero(np.diff(piece[0])) + 1, 1):
            if len(x) > 2:
                fragments.append(Fragment(x + 1j * y, chances, dx + 1j * dy))
    bounds = cutting.map_bounds(sheet)
    wood, soft = (scan.mosaic(own, bounds, np.uint8) for own in unit[1:])
    tidy(wood, soft, MAP_SCALE)
    tissue = Tissue(classify(wood, soft), MAP_SCALE)
    joined = join_best(fragments, tissue, size(sheet), sheet.settings.least_confidence)
    if tissue.side_by_side(joined.boundaries.frame):
        raise ImageError(
            "it holds several pieces of wood side by side, whose rings would be mixed. Save each "
            "as an image of its own."
        )
    note = joined.boundaries.to_note(scale(sheet)) | {
        "later": joined.later.round(2).tolist(),
        "faint": [[round(n / scale(sheet)) for n in (z.real, z.imag)] for z in joined.faint],
    }
    return {"note": note, "tissue": [scan.keep(wood), scan.keep(soft)]}

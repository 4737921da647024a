"""The shoot recipe's two stages: each view's mask, and its row."""

from collections.abc import Sequence

import cv2
import numpy as np

from phenoscale.measure.colour import measure_colour
from phenoscale.measure.exposure import is_grey, is_too_dark
from phenoscale.measure.shape import convex_area
from phenoscale.recipes.shoot.settings import ShootSettings
from phenoscale.schema.errors import ImageError
from phenoscale.schema.recipe import Frame, Measured, Networks, Row
from phenoscale.schema.states import UNLABELLED
from phenoscale.segment.shoots import find_shoot

YELLOW = 66
"""Tissue with a lower hue than this, in degrees, is yellow or brown."""

FRAME = 2
"""A plant this near the edge may be cut: some cameras leave their outer rows black."""


def segment(frames: Sequence[Frame], settings: ShootSettings, networks: Networks) -> None:
    for frame in frames:
        try:
            frame.layers["plant"] = _mask(frame, settings, networks)
        except ImageError as error:
            frame.error = error


def _mask(frame: Frame, settings: ShootSettings, networks: Networks) -> np.ndarray:
    if frame.given is not None:
        if (frame.given == UNLABELLED).any():
            raise ImageError("its mask leaves parts unlabelled, so it cannot be measured.")
        return (frame.given > 0).view(np.uint8)
    if settings.segmenter == "hue":
        from phenoscale.segment.hue import by_hue

        mask, frame.notes["hue_threshold"] = by_hue(
            frame.pixels, settings.lowest_hue, settings.hue_threshold, settings.least_saturation
        )
    else:
        mask, frame.notes["confidence"] = find_shoot(
            frame.pixels, networks["coarse"], networks["fine"]
        )
    step = 1 + min(mask.shape) // 400
    if is_too_dark(frame.pixels[::step, ::step], mask[::step, ::step] > 0):
        frame.notes["too_dark"] = True
        return np.zeros_like(mask)
    if is_grey(frame.pixels):
        raise ImageError(
            "it is a grey or near-infrared image, and shoots are found by their colour. Measure it "
            "with --masks."
        )
    return mask


def measure(frame: Frame, settings: ShootSettings) -> Measured:
    if frame.notes.get("too_dark"):
        return Measured({"views": [{}]}, "skipped", "it is too dark to judge.")
    mask = frame.layers["plant"]
    row: Row = {name: frame.notes.get(name) for name in ("confidence", "hue_threshold")}
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        row |= dict.fromkeys(("area_px", "height_px", "width_px", "hull_area_px"), 0)
        return Measured({"views": [row | {"cut_by_frame": False}]}, "empty", "no plant was found.")
    crop = np.ascontiguousarray(mask[y : y + height, x : x + width])
    rows, columns = np.divmod(np.flatnonzero(crop.view(bool)), width)
    hull = convex_area(crop)
    row |= {"area_px": len(rows), "height_px": height, "width_px": width, "hull_area_px": hull}
    row |= {"compactness": len(rows) / hull, "centre_height_px": height - 0.5 - rows.mean()}
    row |= {"centre_x": x + columns.mean(), "centre_y": y + rows.mean()}
    row["cut_by_frame"] = min(x, y, mask.shape[1] - x - width, len(mask) - y - height) <= FRAME
    places = (y + rows) * mask.shape[1] + x + columns
    pixels = np.take(frame.pixels.reshape(-1, 3), places, 0)[None]
    if frame.given is None or not is_grey(frame.pixels):
        hues = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)[..., 0]
        row |= measure_colour(pixels, np.ones(hues.shape, bool))
        row["yellow_share"] = float(np.mean(hues < YELLOW / 2))
    return Measured({"views": [row]})

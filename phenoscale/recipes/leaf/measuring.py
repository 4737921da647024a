"""The leaf recipe's merge: a row for each leaf."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from phenoscale.measure import imagej
from phenoscale.measure.margin import count_teeth
from phenoscale.measure.petiole import measure_petiole
from phenoscale.measure.veins import measure_veins
from phenoscale.schema.recipe import Measured, Row
from phenoscale.schema.scan import Box, Scan, Sheet, Step, Steps

FRAME = 2
"""Tissue within this many pixels of the image's edge may go on beyond it."""


def measure(sheet: Sheet) -> Steps[Measured]:
    rows = yield Step(measure_leaf, list(enumerate(sheet.notes["leaves"], 1)))
    return Measured({"leaves": rows}) if rows else Measured({}, "empty", "no leaf was found.")


def measure_leaf(scan: Scan, unit: list[Any]) -> Row:
    number, note = unit
    boxes = {name: Box(*box) for name, box in note["boxes"].items()}
    row: Row = {"leaf": number, "blade_method": note["method"], "trace_fault": note["fault"]}
    row |= note["flags"] | {"vein_threshold": note.get("threshold")}
    inner = scan.bounds().grown(-FRAME)
    if box := boxes.get("petiole"):
        petiole, outlines, traits = _organ(scan, "petiole", box, number)
        row |= _named("petiole", traits | measure_petiole(petiole, outlines))
        row["petiole_cut_by_frame"] = box.clipped(inner) != box

    box = boxes["blade"]
    blade, outlines, traits = _organ(scan, "blade", box, number)
    areas = [round(cv2.contourArea(outline.astype(np.int32))) for outline in outlines]
    traits |= {"filled_area_px": sum(areas), "hole_area_px": sum(areas) - traits["area_px"]}
    traits["teeth"] = sum(map(count_teeth, outlines))
    moments = cv2.moments(blade.view(np.uint8), binaryImage=True)
    row |= _named("blade", traits) | {
        "cut_by_frame": box.clipped(inner) != box,
        "centre_x": box.left + moments["m10"] / moments["m00"],
        "centre_y": box.top + moments["m01"] / moments["m00"],
    }
    if note.get("veined"):
        scale, millimetres = scan.sheet.um_per_px, scan.sheet.settings.vein_classes_mm
        limits = [1000 * limit / scale for limit in millimetres] if scale else None
        row |= _named("vein", measure_veins(scan.layer("veins", box) == number, blade, limits))
    return row


def _organ(
    scan: Scan, layer: str, box: Box, number: int
) -> tuple[np.ndarray, list[np.ndarray], Row]:
    mask = scan.layer(layer, box) == number
    outlines = imagej.outer_outlines(mask)
    traits = imagej.measure_shape(mask, outlines) | imagej.measure_colour(scan.pixels(box), mask)
    return mask, outlines, traits


def _named(prefix: str, traits: Mapping[str, Any]) -> Row:
    return {f"{prefix}_{name}": value for name, value in traits.items()}

"""The rosette recipe's last stage: from the layers to a row of traits for each pot."""

import cv2
import numpy as np

from phenoscale.measure.colour import measure_colour, ratio
from phenoscale.measure.exposure import is_grey, sharpness
from phenoscale.measure.shape import measure_shape
from phenoscale.recipes.rosette.settings import RosetteSettings
from phenoscale.recipes.rosette.traits import CLASSES
from phenoscale.schema.fields import BOX, POTS
from phenoscale.schema.recipe import Frame, Measured, Row
from phenoscale.schema.states import SENESCENT
from phenoscale.segment.card import correct


def measure(frame: Frame, settings: RosetteSettings) -> Measured:
    notes, classes = frame.notes, frame.layers["classes"]
    rows = _places(notes.get("grid") or settings.grid_shape)
    if notes.get("too_dark"):
        rows = [row | {"too_dark": True} for row in rows]
        return Measured({"rosettes": rows}, "skipped", "it is too dark to judge.")
    coloured = not is_grey(frame.pixels) and (
        "correction" in notes or not settings.colour_correction
    )
    for position, row in enumerate(rows, 1):
        top, left, own = 0, 0, classes
        if settings.trays:
            top, bottom, left, right = box = notes["boxes"][position - 1]
            window = np.s_[top:bottom, left:right]
            own = classes[window] * (frame.layers[POTS][window] == position)
            row |= zip(BOX, box, strict=True)
        x, y, width, height = cv2.boundingRect(own)
        crop, x, y = own[y : y + max(height, 1), x : x + max(width, 1)], x + left, y + top
        pixels = frame.pixels[y : y + len(crop), x : x + crop.shape[1]]
        if width:
            moments = cv2.moments(crop, binaryImage=True)
            row["centre_x"] = x + moments["m10"] / moments["m00"]
            row["centre_y"] = y + moments["m01"] / moments["m00"]
            row["sharpness"] = sharpness(pixels, crop > 0)
        if "correction" in notes:
            pixels = correct(pixels, np.array(notes["correction"]))
        row |= plant_traits(pixels if coloured else None, crop, own.size, settings)
        gap = min(x, y, classes.shape[1] - x - width, len(classes) - y - height)
        row |= {"too_dark": False, "cut_by_frame": width > 0 and gap == 0}
        row["touches_neighbour"] = position in notes["touching"] if "touching" in notes else None
        row["confidence"] = notes["confidence"][position - 1] if "confidence" in notes else None
        row["card_found"] = "card" in notes if settings.uses_card else None
    if not classes.any():
        return Measured({"rosettes": rows}, "empty", "no plant was found.")
    return Measured({"rosettes": rows})


def _places(shape: tuple[int, int] | None) -> list[Row]:
    """A row for each pot of a tray, in reading order, or one row where there is no grid."""
    if shape is None:
        return [{}]
    return [
        {"row": row + 1, "col": col + 1, "position": str(position), "grid": "{}x{}".format(*shape)}
        for position, (row, col) in enumerate(np.ndindex(*shape), 1)
    ]


def plant_traits(
    pixels: np.ndarray | None, crop: np.ndarray, total: int, settings: RosetteSettings
) -> Row:
    """The 78 traits and the shares. Those of a class that the settings merge away stay null."""
    tissue = int(np.count_nonzero(crop))
    regions = {
        name: crop == number for name, number in CLASSES.items() if number <= settings.classes
    }
    row: Row = {
        f"{name}_share": ratio(int(np.count_nonzero(m)), tissue) for name, m in regions.items()
    }
    row |= {"total_area": total, "class_background_area": total - tissue}
    regions["plant_region"] = (crop > 0) & (settings.include_senescent | (crop != SENESCENT))
    traits: dict[str, Row] = {}
    for name, mask in regions.items():
        if name == "plant_region" and np.array_equal(mask, regions["class_norm"]):
            traits[name] = traits["class_norm"]
        else:
            colour = {} if pixels is None else measure_colour(pixels, mask)
            traits[name] = measure_shape(mask) | colour
    return row | {
        f"{name}_{trait}": value for name, own in traits.items() for trait, value in own.items()
    }

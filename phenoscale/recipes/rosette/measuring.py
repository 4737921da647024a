"""The rosette recipe's last stage: from the `classes` layer to a row of traits."""

import cv2
import numpy as np

from phenoscale.measure.colour import measure_colour, ratio
from phenoscale.measure.exposure import is_grey
from phenoscale.measure.shape import measure_shape
from phenoscale.recipes.rosette.settings import RosetteSettings
from phenoscale.recipes.rosette.traits import CLASSES
from phenoscale.schema.recipe import Frame, Measured, Row
from phenoscale.schema.states import SENESCENT
from phenoscale.segment.parts import at_edge


def measure(frame: Frame, settings: RosetteSettings) -> Measured:
    if frame.notes.get("too_dark"):
        return Measured({"rosettes": [{"too_dark": True}]}, "skipped", "it is too dark to judge.")
    classes = frame.layers["classes"]
    row = plant_traits(None if is_grey(frame.pixels) else frame.pixels, classes, settings)
    row |= frame.notes | {"too_dark": False, "cut_by_frame": at_edge(classes)}
    if not classes.any():
        return Measured({"rosettes": [row]}, "empty", "no plant was found.")
    return Measured({"rosettes": [row]})


def plant_traits(pixels: np.ndarray | None, classes: np.ndarray, settings: RosetteSettings) -> Row:
    """The 78 traits and the shares. Those of a class that the settings merge away stay null."""
    x, y, width, height = cv2.boundingRect(classes)
    window = np.s_[y : y + max(height, 1), x : x + max(width, 1)]
    crop = classes[window]
    tissue = int(np.count_nonzero(crop))
    regions = {
        name: crop == number for name, number in CLASSES.items() if number <= settings.classes
    }
    row: Row = {f"{name}_share": ratio(np.count_nonzero(m), tissue) for name, m in regions.items()}
    row |= {"total_area": classes.size, "class_background_area": classes.size - tissue}
    regions["plant_region"] = (crop > 0) & (settings.include_senescent | (crop != SENESCENT))
    traits: dict[str, Row] = {}
    for name, mask in regions.items():
        if name == "plant_region" and np.array_equal(mask, regions["class_norm"]):
            traits[name] = traits["class_norm"]
        else:
            colour = {} if pixels is None else measure_colour(pixels[window], mask)
            traits[name] = measure_shape(mask) | colour
    return row | {
        f"{name}_{trait}": value for name, own in traits.items() for trait, value in own.items()
    }

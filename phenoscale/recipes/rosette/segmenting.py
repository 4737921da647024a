"""The rosette recipe's first stage: from pixels, or a user's mask, to the `classes` layer."""

from collections.abc import Sequence

import cv2
import numpy as np

from phenoscale.measure.exposure import is_grey, is_too_dark
from phenoscale.recipes.rosette.settings import RosetteSettings
from phenoscale.schema.errors import ImageError
from phenoscale.schema.recipe import Frame, Predictor
from phenoscale.schema.states import ANTHOCYANIN, ANY_STATE, GREEN, SENESCENT, UNLABELLED
from phenoscale.segment.ownership import SMALLEST_PART, own_plant
from phenoscale.segment.parts import find_parts
from phenoscale.segment.rosette_maps import Maps, predict_maps, step_back


def segment(
    frames: Sequence[Frame], settings: RosetteSettings, predictor: Predictor | None
) -> None:
    if predictor is None:
        for frame in frames:
            _from_mask(frame, settings)
        return
    images = [frame.pixels for frame in frames]
    predicted = predict_maps(predictor, images, tile=settings.tile, scales=settings.scales)
    for frame, maps in zip(frames, predicted, strict=True):
        _from_maps(frame, maps, settings, predictor)


def _from_mask(frame: Frame, settings: RosetteSettings) -> None:
    assert frame.given is not None
    if frame.given.max() == UNLABELLED:
        frame.error = ImageError(
            "its mask holds painted strokes, which can be trained on but not measured. "
            "Export the segmentation instead of the annotations."
        )
        return
    frame.layers["classes"] = merge_classes(frame.given, settings.classes)


def _from_maps(frame: Frame, maps: Maps, settings: RosetteSettings, predictor: Predictor) -> None:
    parts = find_parts(maps.logits > 0, SMALLEST_PART)
    span = max(parts, key=lambda part: part.area).span if parts else 0
    maps = step_back(predictor, frame.pixels, maps, span, settings.tile)
    owned = own_plant(maps, parts)
    if is_too_dark(frame.pixels, owned.mask):
        frame.layers["classes"] = np.zeros(owned.mask.shape, np.uint8)
        frame.notes["too_dark"] = True
    elif is_grey(frame.pixels):
        frame.error = ImageError(
            "it is a grey or near-infrared image, and the rosette model needs colour. "
            "Leave it out, or measure it with --masks."
        )
    else:
        frame.layers["classes"] = merge_classes(maps.classes(owned.mask), settings.classes)
        frame.notes["confidence"] = maps.confidence(owned.mask)
        frame.notes["touches_neighbour"] = owned.touches_neighbour


def merge_classes(states: np.ndarray, classes: int) -> np.ndarray:
    """Reduce three states to the paper's simpler models. Tissue of no stated kind is green."""
    table = np.arange(256, dtype=np.uint8)
    table[ANY_STATE] = GREEN
    if classes < 3:
        table[ANTHOCYANIN] = GREEN
    if classes < 2:
        table[SENESCENT] = 0
    return cv2.LUT(states, table)

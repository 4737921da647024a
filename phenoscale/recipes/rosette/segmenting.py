"""The rosette recipe's first stage: from pixels, or a user's mask, to its layers."""

from collections.abc import Sequence

import cv2
import numpy as np

from phenoscale.measure.exposure import is_grey, is_too_dark
from phenoscale.recipes.rosette.settings import RosetteSettings
from phenoscale.schema.errors import ImageError
from phenoscale.schema.fields import POTS
from phenoscale.schema.recipe import Frame, Networks, Predictor
from phenoscale.schema.states import ANTHOCYANIN, ANY_STATE, GREEN, SENESCENT, UNLABELLED
from phenoscale.segment import card
from phenoscale.segment.grid import Grid
from phenoscale.segment.grid_search import find_grid
from phenoscale.segment.ownership import SMALLEST_PART, own_plant
from phenoscale.segment.parts import Part, find_parts, paint
from phenoscale.segment.rosette_maps import Maps, fill_in, predict_maps, step_back


def layers(settings: RosetteSettings) -> tuple[str, ...]:
    return ("classes", POTS) if settings.trays else ("classes",)


def segment(frames: Sequence[Frame], settings: RosetteSettings, networks: Networks) -> None:
    predictor = networks.get("rosette")
    images = [_read_card(frame, settings) for frame in frames]
    predicted = predictor and predict_maps(
        predictor, images, tile=settings.tile, scales=settings.scales
    )
    for index, frame in enumerate(frames):
        try:
            if predictor and predicted:
                _from_maps(frame, images[index], predicted[index], settings, predictor)
            else:
                _from_mask(frame, settings)
        except ImageError as error:
            frame.error = error


def _read_card(frame: Frame, settings: RosetteSettings) -> np.ndarray:
    """Note what the colour card says, and return the image as the network is to see it."""
    found = card.find_card(frame.pixels) if settings.uses_card else None
    if found is None:
        return frame.pixels
    frame.notes["card"] = found.outline.round().astype(int).tolist()
    if settings.card_pitch_mm:
        frame.notes["card_um_per_px"] = 1000 * settings.card_pitch_mm / found.pitch
    if not settings.colour_correction:
        return frame.pixels
    frame.notes["correction"] = found.correction.tolist()
    return card.correct(frame.pixels, found.correction)


def _from_mask(frame: Frame, settings: RosetteSettings) -> None:
    assert frame.given is not None
    if frame.given.max() == UNLABELLED:
        raise ImageError(
            "its mask holds painted strokes or unlabelled grey, which can be trained on but not "
            "measured. Export the segmentation instead of the annotations."
        )
    classes = merge_classes(frame.given, settings.classes)
    if settings.trays:
        parts = find_parts(frame.given > 0)
        classes *= _share_tray(frame, _grid(frame, parts, settings), parts, None)
    _keep(frame, classes)


def _from_maps(
    frame: Frame, image: np.ndarray, maps: Maps, settings: RosetteSettings, predictor: Predictor
) -> None:
    shape = maps.logits.shape
    if settings.trays:
        parts = _plant_parts(frame, maps)
        mask = paint(parts, shape)
    else:
        maps = fill_in(predictor, image, maps, min(shape), settings.tile)
        parts = _plant_parts(frame, maps)
        maps = step_back(predictor, image, maps, _span(parts), settings.tile)
        owned = own_plant(maps, parts)
        mask, frame.notes["touching"] = owned.mask, [1] * owned.touches_neighbour
    if is_too_dark(frame.pixels, mask):
        frame.layers = {"classes": np.zeros(shape, np.uint8), POTS: np.zeros(shape, np.uint16)}
        frame.notes["too_dark"] = True
        return
    if is_grey(frame.pixels):
        raise ImageError(
            "it is a grey or near-infrared image, and the rosette model needs colour. "
            "Leave it out, or measure it with --masks."
        )
    if settings.trays:
        grid = _grid(frame, parts, settings)
        if (filled := fill_in(predictor, image, maps, grid.pitch, settings.tile)) is not maps:
            maps, parts = filled, _plant_parts(frame, filled)
        maps = step_back(predictor, image, maps, min(_span(parts), 1.3 * grid.pitch), settings.tile)
        mask = _share_tray(frame, grid, parts, maps)
        pots = frame.layers[POTS]
        frame.notes["confidence"] = [
            maps.confidence(pots[top:bottom, left:right] == position, (left, top))
            for position, (top, bottom, left, right) in enumerate(frame.notes["boxes"], 1)
        ]
    else:
        frame.notes["confidence"] = [maps.confidence(mask)]
    _keep(frame, merge_classes(maps.classes(mask), settings.classes))


def _plant_parts(frame: Frame, maps: Maps) -> list[Part]:
    plant = maps.logits > 0
    if outline := frame.notes.get("card"):
        cv2.fillConvexPoly(plant.view(np.uint8), np.array(outline), (0,))
    return [part for part in find_parts(plant, SMALLEST_PART) if not card.is_patch(part)]


def _span(parts: list[Part]) -> int:
    return max(parts, key=lambda part: part.area).span if parts else 0


def _keep(frame: Frame, classes: np.ndarray) -> None:
    frame.layers["classes"] = classes
    if POTS in frame.layers:
        frame.layers[POTS] *= classes > 0


def _grid(frame: Frame, parts: list[Part], settings: RosetteSettings) -> Grid:
    if settings.grid_shape and settings.tray_box:
        return Grid.filling(*settings.grid_shape, settings.tray_box)
    return find_grid(frame.pixels, parts, settings.grid_shape)


def _share_tray(frame: Frame, grid: Grid, parts: list[Part], maps: Maps | None) -> np.ndarray:
    """Add the `pots` layer and its notes, and return the mask of the tray's own plants."""
    from phenoscale.segment.pots import assign_pots  # SciPy's graphs are slow to import

    pots = assign_pots(grid, parts, frame.pixels.shape[:2], maps)
    frame.layers[POTS] = pots.numbers
    frame.notes |= {"grid": [grid.rows, grid.cols], "touching": pots.touching, "boxes": pots.boxes}
    return pots.numbers > 0


def merge_classes(states: np.ndarray, classes: int) -> np.ndarray:
    """Reduce three states to the paper's simpler models. Tissue of no stated kind is green."""
    table = np.arange(256, dtype=np.uint8)
    table[ANY_STATE] = GREEN
    if classes < 3:
        table[ANTHOCYANIN] = GREEN
    if classes < 2:
        table[SENESCENT] = 0
    return cv2.LUT(states, table)

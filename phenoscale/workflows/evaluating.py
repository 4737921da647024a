"""`phenoscale.evaluate`."""

import heapq
import posixpath
from dataclasses import dataclass
from typing import Any

import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.measure.agreement import confusion, iou, r_squared
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.rosette.segmenting import merge_classes
from phenoscale.report.overlay import overlay, to_jpeg
from phenoscale.schema.errors import UsageError
from phenoscale.schema.recipe import Frame
from phenoscale.schema.states import STATE_NAMES
from phenoscale.schema.validation import validate
from phenoscale.workflows.configuration import Path, configure
from phenoscale.workflows.labelled import LabelledSet, gives_states, recipe_of

WORST = 8


@dataclass(frozen=True)
class Scores:
    """IoUs pool the pixels of all images, unless named otherwise. Area is that of all tissue."""

    images: int
    iou: dict[str, float | None]  # by class; just background and plant for plain masks
    miou: float  # background included, as in the paper
    foreground_iou: float | None
    mean_image_iou: float  # of the foreground
    area_r2: float | None
    area_bias: float | None  # predicted over labelled area, less 1
    worst: list[tuple[str, float]]  # images, with their foreground IoU
    left_out: list[str]


def evaluate(
    task: str,
    *,
    images: Path,
    masks: Path,
    out: Path | None = None,
    config: Path | None = None,
    **settings: Any,
) -> Scores:
    """Score a model as `run` would apply it. `out` gets overlays of the worst images."""
    recipe = recipe_of(task)
    given = configure(recipe, config, settings)
    method: Any = validate(recipe.settings, given.settings)
    labelled = LabelledSet(recipe, images, masks, method.bits)
    network = predictor.load(
        find_model(given.options.model or task, task), given.options.device, method.precision
    )
    counts, plain, stated = [], [], False
    worst: list[tuple[float, str, bytes]] = []
    for example in labelled:
        frame = Frame(example.pixels)
        for stage in recipe.stages:
            stage.run([frame], method, network)
            if frame.error:
                raise UsageError(f"{example.name}: {frame.error}")
        truth, found = merge_classes(example.truth, method.classes), frame.layers["classes"]
        stated |= gives_states(example.truth)
        counts.append(confusion(truth, found, len(STATE_NAMES)))
        plain.append(_as_plant(counts[-1]))
        score = _image_iou(plain[-1])
        if len(worst) < WORST or score < -worst[0][0]:
            panels = (
                example.pixels,
                overlay(example.pixels, truth),
                overlay(example.pixels, found),
            )
            heapq.heappush(worst, (-score, example.name, to_jpeg(*panels) if out else b""))
            if len(worst) > WORST:
                heapq.heappop(worst)
    worst.sort(reverse=True)
    for rank, (_, name, picture) in enumerate(worst if out else (), 1):
        access.write(f"{canonical(out or '')}/{rank}-{posixpath.basename(name)}.jpg", picture)

    both = dict(zip(("background", "plant"), iou(np.sum(plain, 0)), strict=True))
    by_state = dict(zip(STATE_NAMES[: method.classes + 1], iou(np.sum(counts, 0)), strict=False))
    by_class = by_state if stated else both
    true_areas, areas = np.sum(plain, 2)[:, 1], np.sum(plain, 1)[:, 1]
    return Scores(
        images=len(counts),
        iou=by_class,
        miou=float(np.mean([value for value in by_class.values() if value is not None])),
        foreground_iou=both["plant"],
        mean_image_iou=float(np.mean([_image_iou(image) for image in plain])),
        area_r2=r_squared(true_areas, areas),
        area_bias=float(areas.sum() / true_areas.sum() - 1) if true_areas.any() else None,
        worst=[(name, -score) for score, name, _ in worst],
        left_out=labelled.left_out,
    )


def _as_plant(counts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(np.add.reduceat(counts, [0, 1], 0), [0, 1], 1)


def _image_iou(counts: np.ndarray) -> float:
    """An empty pot that is found empty scores 1."""
    score = iou(counts)[1]
    return 1.0 if score is None else score

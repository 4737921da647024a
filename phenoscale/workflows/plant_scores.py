"""Scoring the rosette and the shoot model against masks."""

from dataclasses import dataclass

import numpy as np

from phenoscale.measure.agreement import confusion, iou, r_squared
from phenoscale.recipes.rosette.segmenting import merge_classes
from phenoscale.report.overlay import overlay
from phenoscale.schema.recipe import Networks, Recipe, Settings
from phenoscale.schema.states import STATE_NAMES
from phenoscale.workflows.labelled import LabelledSet, Worst, gives_states, segmented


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

    @property
    def figures(self) -> dict[str, float | None]:
        return {f"IoU {name}": value for name, value in self.iou.items()} | {
            "mIoU": self.miou,
            "Foreground IoU": self.foreground_iou,
            "  mean over images": self.mean_image_iou,
            "Area R²": self.area_r2,
            "Area bias": self.area_bias,
        }


def score_plants(
    recipe: Recipe, labelled: LabelledSet, method: Settings, networks: Networks, worst: Worst
) -> Scores:
    counts, plain, stated = [], [], False
    classes, layer = getattr(method, "classes", 1), recipe.stages[0].layers(method)[0]
    for example in labelled:
        found = segmented(recipe, example, method, networks).layers[layer]
        truth = merge_classes(example.truth, classes)
        stated |= gives_states(example.truth)
        counts.append(confusion(truth, found, len(STATE_NAMES)))
        plain.append(_as_plant(counts[-1]))
        drawn = (overlay(example.pixels, mask) for mask in (truth, found))
        worst.add(_image_iou(plain[-1]), example, drawn)

    both = dict(zip(("background", "plant"), iou(np.sum(plain, 0)), strict=True))
    by_state = dict(zip(STATE_NAMES[: classes + 1], iou(np.sum(counts, 0)), strict=False))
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
        worst=worst.write(),
        left_out=labelled.left_out,
    )


def _as_plant(counts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(np.add.reduceat(counts, [0, 1], 0), [0, 1], 1)


def _image_iou(counts: np.ndarray) -> float:
    """An empty pot that is found empty scores 1."""
    score = iou(counts)[1]
    return 1.0 if score is None else score

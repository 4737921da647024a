"""Scoring the leaf model: its blades or veins against masks, and its traits against calipers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from phenoscale.measure.agreement import r_squared
from phenoscale.measure.colour import ratio
from phenoscale.recipes.leaf import RECIPE
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.report.overlay import overlay
from phenoscale.schema.recipe import Frame, Networks
from phenoscale.schema.states import UNLABELLED
from phenoscale.segment.growing import count_components
from phenoscale.segment.parts import away_from, filled
from phenoscale.workflows.calipers import Calipers
from phenoscale.workflows.labelled import Example, Worst, segmented
from phenoscale.workflows.leaf_labels import marked


@dataclass(frozen=True)
class Agreement:
    """Of one trait with the table of calipers."""

    leaves: int
    r2: float | None
    bias: float | None  # the image's sum over the table's, less 1


@dataclass(frozen=True)
class LeafScores:
    """Ratios pool the labelled pixels of all images. Counts are means over the images."""

    images: int
    jaccard: float | None
    jaccard_filled: float | None  # of blades, with holes filled on both sides
    recall: float | None  # the share of marked pixels with a predicted one within the tolerance
    precision: float | None  # the same the other way round
    tolerance: float
    marked_share: float | None  # of the predicted blade that is predicted to be vein
    components: float | None
    labelled_components: float | None
    calipers: dict[str, Agreement] = field(default_factory=dict)
    worst: list[tuple[str, float]] = field(default_factory=list)  # images, with their Jaccard
    left_out: list[str] = field(default_factory=list)

    @property
    def figures(self) -> dict[str, float | None]:
        within = f"within {self.tolerance:g} px"
        figures = {"Jaccard": self.jaccard, "  with holes filled": self.jaccard_filled}
        figures |= {f"Recall {within}": self.recall, f"Precision {within}": self.precision}
        figures |= {"Share of the blade": self.marked_share, "Components": self.components}
        figures |= {"  in your masks": self.labelled_components}
        figures = {name: value for name, value in figures.items() if value is not None}
        for name, own in self.calipers.items():
            figures |= {f"R² {name} ({own.leaves} leaves)": own.r2, f"  bias of {name}": own.bias}
        return figures


def score_leaves(
    task: str,
    examples: Iterable[Example],
    settings: LeafSettings,
    networks: Networks,
    *,
    tolerance: float,
    calipers: Calipers | None,
    worst: Worst,
    left_out: list[str],
) -> LeafScores:
    if task == "blade" and not calipers:
        settings = settings.model_copy(update={"veins": "none"})
    total, images = Counter[str](), 0
    for example in examples:
        frame, images = segmented(RECIPE, example, settings, networks), images + 1
        if calipers:
            calipers.add(example, RECIPE.merge.run(frame, settings).rows.get("leaves", []))
        if example.truth.size:
            counts = _count(task, example.truth, frame, tolerance)
            total.update(counts)
            score = ratio(counts["shared"], counts["either"])
            masks = (marked(task, example.truth), frame.layers[task] > 0)
            drawn = (
                overlay(example.pixels, mask.view(np.uint8), outline=task == "blade")
                for mask in masks
            )
            worst.add(1.0 if score is None else score, example, drawn)
    return LeafScores(
        images=images,
        jaccard=ratio(total["shared"], total["either"]),
        jaccard_filled=ratio(total["shared filled"], total["either filled"]),
        recall=ratio(total["recalled"], total["true"]),
        precision=ratio(total["right"], total["found"]),
        tolerance=tolerance,
        marked_share=ratio(total["found"], total["blade"]),
        components=ratio(total["components"], total["masks"]),
        labelled_components=ratio(total["true components"], total["masks"]),
        calipers={
            name: Agreement(len(true), r_squared(true, found), _bias(true, found))
            for name, (true, found) in (calipers.pairs().items() if calipers else ())
        },
        worst=worst.write(),
        left_out=left_out + (calipers.left_out if calipers else []),
    )


def _bias(true: np.ndarray, found: np.ndarray) -> float | None:
    return float(found.sum() / true.sum() - 1) if true.sum() else None


def _count(task: str, truth: np.ndarray, frame: Frame, tolerance: float) -> dict[str, int]:
    known, predicted = truth != UNLABELLED, frame.layers[task] > 0
    true, found = marked(task, truth), predicted & known
    masks = {"shared": true & found, "either": true | found, "true": true, "found": found}
    masks["recalled"] = true & (away_from(predicted) <= tolerance)
    masks["right"] = found & (away_from(true) <= tolerance)
    if task == "veins":
        masks["blade"] = (frame.layers["blade"] > 0) & known
    else:
        one, other = filled(true) & known, filled(found) & known
        masks |= {"shared filled": one & other, "either filled": one | other}
    counts = {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}
    pieces = {"components": count_components(found), "true components": count_components(true)}
    return counts | pieces | {"masks": 1}

"""Scoring the wood model: its boundaries by the paper's measures, and its lumens."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from phenoscale.measure.colour import ratio
from phenoscale.recipes.wood import RECIPE
from phenoscale.recipes.wood.cutting import given_lumens
from phenoscale.recipes.wood.settings import WoodSettings
from phenoscale.report.overlay import overlay, wood_overlay
from phenoscale.schema.errors import UsageError
from phenoscale.schema.recipe import Frame, Networks
from phenoscale.schema.scan import Box
from phenoscale.schema.states import UNLABELLED
from phenoscale.segment.boundaries import OUTSIDE, Boundaries, as_pairs
from phenoscale.segment.drawn import from_drawing
from phenoscale.segment.tissue import VOID, Tissue
from phenoscale.segment.unrolling import densified
from phenoscale.workflows.labelled import Example, Worst, segmented
from phenoscale.workflows.wood_labels import drawing_of

MATCHED_WITHIN = 100
"""µm of mean distance, beyond which two lines are not the same boundary."""


@dataclass(frozen=True)
class RingScores:
    """Distances are means over the boundaries that were found."""

    images: int
    found: int
    missed: int
    false: int
    centre_distance_um: float | None  # between the two lines' mean positions, as in the paper
    mean_distance_um: float | None  # from each point of the true line to the nearest of the other
    mean_distance_px: float | None
    misassigned_per_ring: float | None  # vessels between the two lines
    worst: list[tuple[str, float]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def figures(self) -> dict[str, float | None]:
        return {
            "Boundaries found": self.found,
            "  missed": self.missed,
            "  false": self.false,
            "Between mean positions, µm": self.centre_distance_um,
            "Mean distance along them, µm": self.mean_distance_um,
            "  in pixels": self.mean_distance_px,
            "Vessels in another ring, a ring": self.misassigned_per_ring,
        }


@dataclass(frozen=True)
class LumenScores:
    """Pooled over the labelled pixels of all images."""

    images: int
    iou: float | None
    area_bias: float | None
    count_bias: float | None
    worst: list[tuple[str, float]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def figures(self) -> dict[str, float | None]:
        return {"IoU": self.iou, "Area bias": self.area_bias, "Count bias": self.count_bias}


def score_lumens(
    examples: Iterable[Example],
    settings: WoodSettings,
    networks: Networks,
    worst: Worst,
    left_out: list[str],
) -> LumenScores:
    total, images = Counter[str](), 0
    for example in examples:
        layer = segmented(RECIPE, example, settings, networks).layers["lumens"]
        true, found = given_lumens(example.truth), layer * (example.truth != UNLABELLED)
        masks = {"shared": true & found, "either": true | found, "true": true, "found": found}
        counts = {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}
        for name in ("true", "found"):
            counts[f"{name} parts"] = cv2.connectedComponents(masks[name], connectivity=4)[0] - 1
        total.update(counts)
        score, images = ratio(counts["shared"], counts["either"]), images + 1
        drawn = (overlay(example.pixels, mask) for mask in (true, layer))
        worst.add(1.0 if score is None else score, example, drawn)
    return LumenScores(
        images,
        ratio(total["shared"], total["either"]),
        ratio(total["found"] - total["true"], total["true"]),
        ratio(total["found parts"] - total["true parts"], total["true parts"]),
        worst.write(),
        left_out,
    )


def score_rings(
    examples: Iterable[Example],
    settings: WoodSettings,
    networks: Networks,
    worst: Worst,
    left_out: list[str],
) -> RingScores:
    total, images = Counter[str](), 0
    for example in examples:
        frame, images = segmented(RECIPE, example, settings, networks), images + 1
        pixel, whole = example.um_per_px or 1, Box.of(example.pixels.shape)
        size, tissue = complex(whole.right, whole.bottom) * pixel, frame.layers["tissue"]
        try:
            true = from_drawing(drawing_of(example), size, pixel, Tissue(tissue, pixel))
        except ValueError as error:
            raise UsageError(f"{example.name}: {error}") from None
        found = Boundaries.from_note(frame.notes["boundaries"], size, pixel)
        counts = _compare(true, found, Tissue(tissue, pixel), _centres(frame, settings) * pixel)
        total.update(counts | {"pixels": counts["along"] / pixel})  # type: ignore[arg-type]
        errors = counts["missed"] + counts["false"] + counts["along"] / MATCHED_WITHIN
        lines = (own.paint(whole, pixel)[1] for own in (true, found))
        drawn = (wood_overlay(example.pixels, own, 0 * own, tissue) for own in lines)
        worst.add(max(0.0, 1 - errors / max(1, len(true))), example, drawn)
    return RingScores(
        images,
        total["found"],
        total["missed"],
        total["false"],
        ratio(total["centres"], total["found"]),
        ratio(total["along"], total["found"]),
        ratio(total["pixels"], total["found"]),
        ratio(total["misassigned"], total["with vessels"]),
        worst.write(),
        left_out,
    )


def _centres(frame: Frame, settings: WoodSettings) -> np.ndarray:
    vessels = RECIPE.merge.run(frame, settings).rows.get("vessels")
    if not vessels:
        return np.zeros(0, complex)
    return np.asarray(vessels["centre_x"]) + 1j * np.asarray(vessels["centre_y"])  # type: ignore[call-overload]


def _on_section(boundaries: Boundaries, number: int, tissue: Tissue) -> np.ndarray:
    """A drawn line may run on over the slide, where nothing can be said of it."""
    points = boundaries.points(number)[boundaries.states[number] != OUTSIDE]
    there = tissue.at(points) != VOID
    return points[there] if there.any() else points


def _compare(
    true: Boundaries, found: Boundaries, tissue: Tissue, vessels: np.ndarray
) -> dict[str, float]:
    ours, theirs = ([_on_section(own, n, tissue) for n in range(len(own))] for own in (true, found))
    apart = np.full((len(true), len(found)), 1e6)
    trees = [KDTree(as_pairs(densified(line, 1))) for line in theirs]
    for row, column in np.ndindex(apart.shape):
        if trees[column].query(as_pairs(ours[row][::50]), distance_upper_bound=200)[0].min() < 200:
            apart[row, column] = trees[column].query(as_pairs(ours[row]))[0].mean()
    apart[apart > MATCHED_WITHIN] = 1e6
    pairs = [p for p in zip(*linear_sum_assignment(apart), strict=True) if apart[p] < 1e6]
    one, other = (own.locate(vessels)[0] for own in (true, found))
    misassigned = 0
    for row, column in pairs:  # the two may be counted from opposite ends
        differing = int(((one > row) != (other > column)).sum())
        misassigned += min(differing, len(vessels) - differing)
    return {
        "found": len(pairs),
        "missed": len(true) - len(pairs),
        "false": len(found) - len(pairs),
        "centres": sum(abs(ours[row].mean() - theirs[column].mean()) for row, column in pairs),
        "along": sum(apart[pair] for pair in pairs),
        "misassigned": misassigned,
        "with vessels": len(pairs) * bool(len(vessels)),
    }

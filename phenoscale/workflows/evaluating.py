"""`phenoscale.evaluate`."""

from typing import Any

from phenoscale.files.urls import canonical
from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.schema.errors import UsageError
from phenoscale.schema.validation import validate
from phenoscale.workflows.calipers import Calipers
from phenoscale.workflows.configuration import Path, configure
from phenoscale.workflows.labelled import Worst, recipe_of
from phenoscale.workflows.leaf_scores import LeafScores, score_leaves
from phenoscale.workflows.plant_scores import Scores, score_plants
from phenoscale.workflows.wood_labels import labelled_set
from phenoscale.workflows.wood_scores import LumenScores, RingScores, score_lumens, score_rings


def evaluate(
    task: str,
    *,
    images: Path,
    masks: Path | None = None,
    out: Path | None = None,
    config: Path | None = None,
    tolerance: float = 3,
    calipers: Path | None = None,
    **settings: Any,
) -> Scores | LeafScores | RingScores | LumenScores:
    """Score a model as `run` would apply it. `out` gets overlays of the worst images.

    For leaves, recall counts what lies within `tolerance` pixels, and `calipers` names a table of
    measurements to compare the traits with. With that, the masks may be left out.
    """
    recipe = recipe_of(task)
    if calipers and recipe.name != "leaf":
        raise UsageError("--calipers is for the tasks blade and veins.")
    if not (masks or calipers):
        raise UsageError("Name the masks to score against, with --masks.")
    if not 0 <= tolerance < float("inf"):
        raise UsageError(f"--tolerance is {tolerance}. Give a number of pixels, from 0.")
    given = configure(recipe, config, settings)
    method: Any = validate(recipe.settings, given.settings)
    labelled = labelled_set(task, images, masks, method.bits, given.options.scale)
    table = (
        Calipers(canonical(calipers), (f.relative for f in labelled.files)) if calipers else None
    )
    if table and not masks:
        labelled.files = [found for found in labelled.files if found.relative in table.rows]
    model = find_model(given.options.model or recipe.model, recipe.model)
    networks = predictor.load(model, given.options.device, method.precision)
    worst = Worst(canonical(out) if out else None)
    if task in ("rosette", "shoot"):
        return score_plants(recipe, labelled, method, networks, worst)
    if recipe.name == "wood":
        score = score_rings if task == "rings" else score_lumens
        return score(labelled, method, networks, worst, labelled.left_out)
    return score_leaves(
        task, labelled, method, networks,
        tolerance=tolerance, calipers=table, worst=worst, left_out=labelled.left_out,
    )  # fmt: skip

"""`phenoscale.train`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.models import predictor
from phenoscale.models.finetune import (
    Training,
    finetune_leaf,
    finetune_rosette,
    finetune_shoot,
    finetune_wood,
)
from phenoscale.models.modelfile import ModelFile, find_model
from phenoscale.schema.errors import UsageError
from phenoscale.schema.options import Options
from phenoscale.schema.process import keep_freed_memory
from phenoscale.schema.states import ANY_STATE, GREEN, UNLABELLED
from phenoscale.schema.validation import validate
from phenoscale.schema.version import __version__
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scene import Scene
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.labelled import Example, gives_states, recipe_of
from phenoscale.workflows.leaf_labels import leaf_photos
from phenoscale.workflows.wood_labels import labelled_set, wood_photos

MOST_PIXELS = 10**9
"""Training holds its photos in memory, at five bytes a pixel for rosettes."""


@dataclass(frozen=True)
class Trained:
    model: str
    images: int
    steps: int
    left_out: list[str]


def train(
    task: str,
    *,
    images: Path,
    masks: Path,
    out: Path,
    minutes: float = 5,
    model: Path | None = None,
    device: str = "auto",
    bits: int | None = None,
    partial: bool = False,
    um_per_px: float | None = None,
    on_step: Callable[[float, float], None] = lambda share, loss: None,
) -> Trained:
    """Fine-tune the shipped model, or `model`, on the images that have masks.

    `partial` says that vein masks mark only some of the veins. Wood needs `um_per_px`.
    """
    recipe, target = recipe_of(task), canonical(out)
    if not 0 < minutes < float("inf"):
        raise UsageError(f"--minutes is {minutes}. Give a time above 0.")
    if partial and task != "veins":
        raise UsageError("--partial is for vein masks. Paint what is unlabelled in mid-grey.")
    validate(Options, {"device": device, "um_per_px": um_per_px})
    start = find_model(str(model or recipe.model), recipe.model)
    _check_target(target)
    labelled = labelled_set(task, images, masks, bits, um_per_px)
    examples, pixels = [], 0
    for example in labelled:
        examples.append(example)
        pixels += example.pixels.size // 3
        if pixels > MOST_PIXELS:
            raise UsageError("The images hold over 1,000 megapixels, the limit. Train on fewer.")
    if not any(e.lines or ((e.truth > 0) & (e.truth != UNLABELLED)).any() for e in examples):
        raise UsageError(
            f"No mask in {masks} marks any {'plant' if task == recipe.name else task}."
        )

    card: dict[str, object] = {
        "training_data": f"{len(examples)} of the user's images, and simulated scenes",
        "command": f"phenoscale train {task} --minutes {minutes:g}" + " --partial" * partial,
        "phenoscale": __version__,
        "scores": "not measured: run `phenoscale evaluate` on images that it was not trained on",
        "started_from": {"sha256": start.sha256, "card": start.description.card},
    }
    keep_freed_memory()
    seed = int(access.digest(*(access.digest(e.truth.tobytes()).encode() for e in examples)), 16)
    training = Training(start, 60 * minutes, device, seed, card, on_step)
    if task == "rosette":
        stated = any(gives_states(example.truth) for example in examples)
        scenes = [_as_scene(example, stated) for example in examples]
        trained = finetune_rosette(training, scenes, keep_states=not stated)
    elif task == "shoot":
        trained = finetune_shoot(training, [_as_view(example) for example in examples])
    elif recipe.name == "wood":
        trained = finetune_wood(training, wood_photos(task, examples), task)
    else:
        photos = leaf_photos(task, examples, predictor.load(start, device), partial=partial)
        trained = finetune_leaf(training, photos, task)
    access.write(target, trained.content)
    return Trained(target, len(examples), trained.description.card["steps"], labelled.left_out)


def _as_scene(example: Example, stated: bool) -> Scene:
    states = example.truth.copy()
    if not stated:
        states[states == GREEN] = ANY_STATE
    return Scene.of(example.pixels, states)


def _as_view(example: Example) -> Labelled:
    known = example.truth[..., None] != UNLABELLED
    plant = known & (example.truth[..., None] > 0)
    return Labelled(example.pixels, plant * np.uint8(255), known * np.uint8(255))


def _check_target(target: str) -> None:
    """Find out before the training, not after it, that the model cannot go there."""
    if found := access.info(target):
        try:
            ModelFile.parse(b"" if found["type"] == "directory" else access.read(target), target)
        except UsageError:
            raise UsageError(
                f"{target} exists and is not a model. Give --out a new name."
            ) from None
    else:
        access.write(target, b"")
        access.delete(target)

"""`phenoscale.train`."""

from collections.abc import Callable
from dataclasses import dataclass

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.models.finetune import finetune_rosette
from phenoscale.models.modelfile import ModelFile, find_model
from phenoscale.schema.errors import UsageError
from phenoscale.schema.options import Options
from phenoscale.schema.process import keep_freed_memory
from phenoscale.schema.states import ANY_STATE, GREEN, UNLABELLED
from phenoscale.schema.validation import validate
from phenoscale.schema.version import __version__
from phenoscale.simulate.scene import Scene
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.labelled import LabelledSet, gives_states, recipe_of

MOST_PIXELS = 10**9
"""Training holds its photos in memory, at five bytes a pixel."""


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
    on_step: Callable[[float, float], None] = lambda share, loss: None,
) -> Trained:
    """Fine-tune the shipped model, or `model`, on the images that have masks."""
    recipe, target = recipe_of(task), canonical(out)
    if not 0 < minutes < float("inf"):
        raise UsageError(f"--minutes is {minutes}. Give a time above 0.")
    validate(Options, {"device": device})
    start = find_model(str(model or task), task)
    _check_target(target)
    labelled = LabelledSet(recipe, images, masks, bits)
    photos, pixels = [], 0
    for example in labelled:
        photos.append(Scene.of(example.pixels, example.truth.copy()))
        pixels += example.truth.size
        if pixels > MOST_PIXELS:
            raise UsageError("The images hold over 1,000 megapixels, the limit. Train on fewer.")
    if not any(((p.states > 0) & (p.states != UNLABELLED)).any() for p in photos):
        raise UsageError(f"No mask in {masks} marks any plant.")
    stated = any(gives_states(photo.states) for photo in photos)
    for photo in () if stated else photos:
        photo.states[photo.states == GREEN] = ANY_STATE

    card: dict[str, object] = {
        "training_data": f"{len(photos)} of the user's images, and simulated scenes",
        "command": f"phenoscale train {task} --minutes {minutes:g}",
        "phenoscale": __version__,
        "scores": "not measured: run `phenoscale evaluate` on images that it was not trained on",
        "started_from": {"sha256": start.sha256, "card": start.description.card},
    }
    keep_freed_memory()
    seed = int(access.digest(*(photo.states.tobytes() for photo in photos)), 16)
    trained = finetune_rosette(
        start,
        photos,
        keep_states=not stated,
        seconds=60 * minutes,
        device=device,
        seed=seed,
        card=card,
        on_step=on_step,
    )
    access.write(target, trained.content)
    return Trained(target, len(photos), trained.description.card["steps"], labelled.left_out)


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

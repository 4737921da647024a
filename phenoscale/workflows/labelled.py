"""Images with their masks, for training and for scoring."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.recipes import find_recipe
from phenoscale.schema.errors import ImageError, UsageError
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Recipe
from phenoscale.schema.states import ANY_STATE, GREEN
from phenoscale.schema.validation import unknown
from phenoscale.sources.decode import decode
from phenoscale.sources.masks import read_mask
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.survey import no_images, survey

TASKS = {"rosette": "rosette"}
"""The recipe whose model does each task."""


def recipe_of(task: str) -> Recipe:
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    return find_recipe(TASKS[task])


@dataclass(frozen=True)
class Example:
    name: str
    pixels: np.ndarray
    truth: np.ndarray


class LabelledSet:
    """The images of a folder that have a mask. A bad image or mask among them is a UsageError."""

    def __init__(self, recipe: Recipe, images: Path, masks: Path, bits: int | None) -> None:
        self.classes, self.bits = len(recipe.classes), bits
        files = survey([canonical(images)], Options(masks=canonical(masks)), lambda _: None).files
        if not files:
            raise no_images([canonical(images)])
        self.files = sorted((f for f in files.values() if f.mask), key=lambda f: f.source)
        self.left_out = [f"{f.relative}: {f.problem[1]}" for f in files.values() if f.problem]

    def __iter__(self) -> Iterator[Example]:
        for found in self.files:
            assert found.mask
            try:
                pixels = decode(access.read(found.source), bits=self.bits).pixels
                mask = found.mask.source
                truth = read_mask(access.read(mask), mask, pixels.shape, self.classes)
            except ImageError as error:
                raise UsageError(f"{found.source}: {error}") from None
            yield Example(found.relative, pixels, truth)


def gives_states(truth: np.ndarray) -> bool:
    """Masks of 0 and 1 alone are taken as plain plant masks: 1 need not mean green."""
    return bool(((truth > GREEN) & (truth < ANY_STATE)).any())

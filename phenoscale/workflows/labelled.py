"""Images with their masks, for training and for scoring."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.recipes import find_recipe
from phenoscale.report.overlay import to_jpeg
from phenoscale.schema.errors import ImageError, UsageError
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Frame, Networks, Recipe, Settings
from phenoscale.schema.states import ANY_STATE, GREEN
from phenoscale.schema.validation import unknown
from phenoscale.sources.decode import decode
from phenoscale.sources.masks import read_mask
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.survey import no_images, survey

TASKS = {
    "rosette": "rosette",
    "blade": "leaf",
    "veins": "leaf",
    "rings": "wood",
    "lumens": "wood",
    "shoot": "shoot",
}
"""The recipe whose model does each task."""


def recipe_of(task: str) -> Recipe:
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    return find_recipe(TASKS[task])


@dataclass(frozen=True)
class Example:
    name: str
    pixels: np.ndarray
    truth: np.ndarray  # empty if no masks are given
    um_per_px: float | None = None
    lines: list[list[list[float]]] | None = None  # ring boundaries, as (x, y)


class LabelledSet:
    """The images of a folder that have a mask. A bad image or mask among them is a UsageError."""

    def __init__(
        self,
        recipe: Recipe,
        images: Path,
        masks: Path | None,
        bits: int | None,
        um_per_px: float | None = None,
    ) -> None:
        self.classes, self.bits, self.um_per_px = len(recipe.classes), bits, um_per_px
        self.flatbed, self.framed = recipe.flatbed, recipe.framed
        options = Options(masks=canonical(masks) if masks else None)
        files = survey([canonical(images)], options, lambda _: None).files
        if not files:
            raise no_images([canonical(images)])
        self.files = sorted((f for f in files.values() if not f.problem), key=lambda f: f.source)
        self.left_out = [f"{f.relative}: {f.problem[1]}" for f in files.values() if f.problem]

    def __iter__(self) -> Iterator[Example]:
        for found in self.files:
            try:
                image = decode(access.read(found.source), bits=self.bits, flatbed=self.flatbed)
                truth = np.zeros((0, 0), np.uint8)
                if mask := found.mask and found.mask.source:
                    content, shape = access.read(mask), image.pixels.shape
                    truth = read_mask(content, mask, shape, self.classes, self.framed)
            except ImageError as error:
                raise UsageError(f"{found.source}: {error}") from None
            scale = self.um_per_px or float(image.tags.get("um_per_px", 0)) or None
            yield Example(found.relative, image.pixels, truth, scale)


def segmented(recipe: Recipe, example: Example, settings: Settings, networks: Networks) -> Frame:
    frame = Frame(example.pixels, um_per_px=example.um_per_px)
    for stage in recipe.stages:
        stage.run([frame], settings, networks)
        if frame.error:
            raise UsageError(f"{example.name}: {frame.error}")
    return frame


class Worst:
    """The images with the lowest scores, and their pictures if there is a folder for them."""

    COUNT = 8

    def __init__(self, folder: str | None) -> None:
        self.folder, self._kept = folder, list[tuple[float, str, bytes]]()

    def add(self, score: float, example: Example, overlays: Iterable[np.ndarray]) -> None:
        if len(self._kept) < self.COUNT or score < self._kept[-1][0]:
            picture = to_jpeg(example.pixels, *overlays) if self.folder else b""
            self._kept = sorted([*self._kept, (score, example.name, picture)])[: self.COUNT]

    def write(self) -> list[tuple[str, float]]:
        for rank, (_, name, picture) in enumerate(self._kept if self.folder else (), 1):
            access.write(f"{self.folder}/{rank}-{posixpath.basename(name)}.jpg", picture)
        return [(name, score) for score, name, _ in self._kept]


def gives_states(truth: np.ndarray) -> bool:
    """Masks of 0 and 1 alone are taken as plain plant masks: 1 need not mean green."""
    return bool(((truth > GREEN) & (truth < ANY_STATE)).any())

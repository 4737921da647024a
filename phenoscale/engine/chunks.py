"""The tasks on a large image: taking it into the store, its recipe's steps, and its layers."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import psutil

from phenoscale.engine.actor import Actor
from phenoscale.engine.context import Context, Outcome
from phenoscale.engine.fetch import blaming_file
from phenoscale.files import access
from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box, Scan, Sheet, Step
from phenoscale.sources.streaming import Header, stream
from phenoscale.store import pyramids
from phenoscale.store.progress import Progress
from phenoscale.store.records import PIXELS, Entry, Slot


@dataclass(frozen=True)
class Work:
    """One unit of one step, with all that a worker needs to know about its image."""

    image: int
    key: str  # names the step and the unit
    step: Step  # without its units
    unit: Any
    sheet: Sheet
    slots: dict[str, Slot]
    progress: Progress


class StoredScan(Scan):
    """Reads only the chunks that are asked for, and holds on to the last few."""

    def __init__(self, actor: Actor, context: Context, work: Work) -> None:
        self.actor, self.context, self.sheet = actor, context, work.sheet
        self.progress = work.progress
        self.device: str | None = None
        self.arrays = {n: pyramids.Pyramid(context.store, s) for n, s in work.slots.items()}
        self._chunk = lru_cache(48)(self.arrays[PIXELS].read) if PIXELS in self.arrays else None
        self._piece = lru_cache(4)(self.progress.piece)

    def network(self, name: str) -> Any:
        networks = self.context.networks(self.actor)
        self.device = self.actor.device
        return networks[name]

    def pixels(self, box: Box, level: int = 0) -> np.ndarray:
        cells = box.cells(pyramids.CHUNK)
        if len(cells) > 4 or self._chunk is None:
            return self.arrays[PIXELS].read(box, level)
        pixels = np.empty((*box.shape, 3), np.uint8)
        for cell in cells:
            shared = cell.clipped(box)
            pixels[shared.within(box)] = self._chunk(cell, level)[shared.within(cell)]
        return pixels

    def layer(self, name: str, box: Box, level: int = 0) -> np.ndarray:
        return self.arrays[name].read(box, level)

    def keep(self, array: np.ndarray) -> str:
        return self.progress.keep(array)

    def piece(self, name: str) -> np.ndarray:
        return self._piece(name)


def perform(actor: Actor, context: Context, works: list[Work]) -> tuple[Any, Outcome]:
    """The task. Its units are of one step and one image. It gives their replies, or an error."""
    actor.check_access(context.store, context.lease)
    start, step = time.perf_counter(), works[0].step
    scan = StoredScan(actor, context, works[0])
    replies: list[Any] | ImageError
    try:
        with context.deadline(actor, scan.bounds().area or works[0].unit["size"] * 10):
            replies = json.loads(json.dumps(step.call([(scan, work.unit) for work in works])))
    except ImageError as error:
        replies = error
    seconds = {step.function.__name__.replace("_", " "): time.perf_counter() - start}
    return replies, Outcome([], seconds, scan.device, psutil.Process().memory_info().rss)


def identify(scan: StoredScan, file: dict[str, Any]) -> str:
    with blaming_file(file["source"], file["relative"]):
        return access.digest_file(file["source"])


def ingest(scan: StoredScan, file: dict[str, Any]) -> dict[str, Any]:
    """Stream a file into a new OME-Zarr image."""
    context = scan.context

    def write(header: Header, strips: Iterator[np.ndarray]) -> dict[str, Any]:
        context.scale(Entry("", "", um_per_px=file["um_per_px"], tags=json.dumps(header.tags)))
        image = pyramids.new_image(context.lease)
        slot = pyramids.write_pixels(context.store, image, header.shape, strips)
        return {"slot": slot, "shape": header.shape, "tags": header.tags}

    with blaming_file(file["source"], file["relative"]):
        return stream(
            file["source"], write, pyramids.STRIP,
            bits=context.settings.bits, flatbed=context.recipe.flatbed,
        )  # fmt: skip


def copy_arrays(scan: StoredScan, image: str | None) -> dict[str, Slot]:
    """New layers need a new image, since nothing in a store is written twice."""
    store, image = scan.context.store, image or pyramids.new_image(scan.context.lease)
    return {
        name: array.slot if array.slot.array == image else pyramids.copy(store, array.slot, image)
        for name, array in scan.arrays.items()
    }


def store_layer(scan: StoredScan, unit: list[Any]) -> Slot:
    name, dtype, patches = unit
    whole = scan.bounds()
    boxes = (strip.clipped(whole) for strip in whole.cells(pyramids.STRIP, whole.right))
    strips = (scan.mosaic(patches, box, dtype) for box in boxes)
    image = scan.arrays[PIXELS].slot.array
    return pyramids.write_layer(scan.context.store, image, name, scan.sheet.shape, dtype, strips)

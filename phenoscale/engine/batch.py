"""The task that takes a batch of images from their files to one commit record."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import psutil

from phenoscale.engine.actor import Actor
from phenoscale.engine.context import Context, Outcome
from phenoscale.engine.fetch import Fetched, fetch
from phenoscale.engine.plan import Job, failed
from phenoscale.files import access
from phenoscale.schema.errors import ImageError
from phenoscale.schema.recipe import Frame, Rows
from phenoscale.sources.decode import count_pixels, decode
from phenoscale.sources.masks import read_mask
from phenoscale.store import arrays, pyramids, records
from phenoscale.store.records import PIXELS, Entry

GROUP_PIXELS = {False: 2**21, True: 2**23}
"""Pixels that go through the stages together, without and with a GPU."""

SCAN_GROUP_PIXELS = 17_000_000
"""The same for scans, whose leaves are traced side by side."""

HELD_PIXELS = 18_000_000
"""Arrays are written out once this many pixels wait, which bounds a worker's memory."""


@dataclass(eq=False)
class _Image:
    entry: Entry
    frame: Frame | None = None  # None if it failed, and once it is written
    valid: int = 0  # the leading steps whose stored results still hold
    rows: dict[str, Rows] | None = None
    new_layers: list[str] = field(default_factory=list)

    @property
    def pixels(self) -> int:
        return self.frame.pixels.size // 3 if self.frame else 0


def process(actor: Actor, context: Context, jobs: list[Job]) -> Outcome:
    actor.check_access(context.store, context.lease)
    return _Batch(actor, context).run(jobs)


class _Batch:
    def __init__(self, actor: Actor, context: Context) -> None:
        self.actor, self.context = actor, context
        self.seconds: Counter[str] = Counter()
        self.device: str | None = None
        self.resident = 0

    def run(self, jobs: list[Job]) -> Outcome:
        context, images, held = self.context, list[_Image](), list[_Image]()
        with self._timed("read"):
            fetched = fetch(jobs)
        large = [file.job for file in fetched if self._is_large(file)]
        fetched = [file for file in fetched if file.job not in large]
        for group in self._decoded_groups(fetched):
            self._segment(group)
            for image in group:
                self._measure(image)
            images += group
            held += group
            if sum(image.pixels for image in held) > HELD_PIXELS:
                self._write_arrays(held)
                held = []
        self._write_arrays(held)
        entries = [image.entry for image in images]
        with self._timed("commit"):
            rows = [image.rows for image in images]
            if entries:
                records.commit(context.store, context.lease, entries, rows, context.recipe.tables)
        statuses = [(entry.source, entry.status, entry.reason) for entry in entries]
        return Outcome(statuses, dict(self.seconds), self.device, self.resident, large)

    def _is_large(self, file: Fetched) -> bool:
        if not self.context.may_spread(file.job) or isinstance(file.content, ImageError):
            return False
        entry, most = file.job.entry, self.context.options.whole_megapixels * 1e6
        assert self.context.recipe.scan
        most /= max(1, (entry.um_per_px or 0) / self.context.recipe.scan.coarsest) ** 2
        if file.content is None:
            return (entry.height or 0) * (entry.width or 0) > most
        return count_pixels(file.content) > most

    @contextlib.contextmanager
    def _timed(self, step: str, pixels: int | None = None) -> Iterator[None]:
        """Time a step. One that works on `pixels`, and so never waits for storage, has a limit."""
        start = time.perf_counter()
        with contextlib.ExitStack() as stack:
            if pixels is not None:
                stack.enter_context(self.context.deadline(self.actor, pixels))
            yield
        self.seconds[step] += time.perf_counter() - start  # type: ignore[assignment]

    def _decoded_groups(self, fetched: list[Fetched]) -> Iterator[list[_Image]]:
        """On a GPU the next group is decoded while the network works on this one."""
        on_gpu = self.actor.device.startswith("cuda")
        most = SCAN_GROUP_PIXELS if self.context.recipe.scan else GROUP_PIXELS[on_gpu]
        fetched.reverse()

        def next_group() -> list[_Image]:
            group: list[_Image] = []
            while fetched and sum(image.pixels for image in group) < most:
                group.append(self._decode(fetched.pop()))
            return group

        if not on_gpu:
            yield from iter(next_group, [])
            return
        with ThreadPoolExecutor(1) as decoder:
            ahead = decoder.submit(next_group)
            while group := ahead.result():
                ahead = decoder.submit(next_group)
                yield group

    def _decode(self, fetched: Fetched) -> _Image:
        job, content = fetched.job, fetched.content
        image = _Image(job.entry)
        try:
            if isinstance(content, ImageError):
                raise content
            if content is not None:
                image.entry = job.with_content(access.digest(content))
            image.valid = self.context.valid_steps(image.entry)
            self._load(image, fetched)
        except ImageError as error:
            self._fail(image, error, arriving=fetched.may_be_arriving)
        return image

    def _load(self, image: _Image, fetched: Fetched) -> None:
        context, entry = self.context, image.entry
        if not isinstance(fetched.content, bytes):
            with self._timed("read"):
                frame = Frame(arrays.read_array(context.store, entry, PIXELS))
        else:
            with self._timed("decode", len(fetched.content)):
                decoded = decode(
                    fetched.content, bits=context.settings.bits, flatbed=context.recipe.flatbed
                )
            frame = Frame(decoded.pixels)
            height, width = decoded.pixels.shape[:2]
            entry = replace(entry, height=height, width=width, tags=json.dumps(decoded.tags))
        kept = context.kept_layers(image.valid)
        with self._timed("read"):
            frame.layers = {name: arrays.read_array(context.store, entry, name) for name in kept}
        frame.notes = json.loads(entry.notes) if kept else {}
        if entry.mask and not kept:
            if not isinstance(fetched.mask, bytes):
                raise ImageError(f"the mask {entry.mask}: {fetched.mask}")
            with self._timed("decode", frame.pixels.size // 3):
                shape, classes = frame.pixels.shape, len(context.recipe.classes)
                frame.given = read_mask(
                    fetched.mask, entry.mask, shape, classes, context.recipe.framed
                )
        kept += [PIXELS] if image.valid else []
        image.entry = entry.with_slots({n: s for n, s in entry.slots.items() if n in kept})
        if context.recipe.scan:
            frame.um_per_px, frame.correction = context.scale(entry), context.correction(entry)
            frame.notes |= context.facts(entry)
        image.frame = frame

    def _fail(self, image: _Image, error: ImageError, *, arriving: bool = False) -> None:
        image.entry = failed(image.entry, error, self.context.keys, arriving=arriving)
        image.frame = None

    def _segment(self, group: list[_Image]) -> None:
        context = self.context
        for step, stage in enumerate(context.recipe.stages, 1):
            due = [(i, i.frame) for i in group if i.frame and i.valid <= step]
            if not due:
                continue
            with self._timed("load model"):
                networks = context.networks(self.actor) if stage.infers(context.settings) else {}
            self.device = self.actor.device if networks else self.device
            with self._timed(stage.name, sum(image.pixels for image, _ in due)):
                stage.run([frame for _, frame in due], context.settings, networks)
            for image, frame in due:
                image.new_layers += stage.layers(context.settings)
                if frame.error:
                    self._fail(image, frame.error)

    def _measure(self, image: _Image) -> None:
        if not image.frame:
            return
        merge = self.context.recipe.merge
        try:
            with self._timed(merge.name, image.pixels):
                measured = merge.run(image.frame, self.context.settings)
        except ImageError as error:
            self._fail(image, error)
            return
        image.rows = dict(measured.rows)
        image.entry = image.entry.measured(measured, self.context.keys, image.frame.notes)

    def _write_arrays(self, images: list[_Image]) -> None:
        context = self.context
        stacks: dict[str, dict] = {}
        for image in images:
            if frame := image.frame:
                new = {name: frame.layers[name] for name in image.new_layers}
                stored, wanted = PIXELS in image.entry.slots, context.keeps_pixels(image.entry)
                if context.recipe.scan:
                    pixels = frame.pixels if wanted or stored else None
                    self._write_pyramids(image, pixels, frame.layers if new else {})
                    continue
                if wanted and not stored:
                    new[PIXELS] = frame.pixels
                for name, array in new.items():
                    stacks.setdefault(name, {})[image] = array
        for name, stack in stacks.items():
            with self._timed("store pixels" if name == PIXELS else "store layers"):
                slots = arrays.write_stacks(context.store, context.lease, name, stack)
            for image in stack:
                image.entry = image.entry.with_slots(image.entry.slots | {name: slots[image]})
        self.resident = max(self.resident, psutil.Process().memory_info().rss)
        for image in images:
            image.frame = None

    def _write_pyramids(
        self, image: _Image, pixels: np.ndarray | None, layers: dict[str, np.ndarray]
    ) -> None:
        """New layers get a new image, since nothing in a store is written twice."""
        if not layers:
            return
        store, name, slots = self.context.store, pyramids.new_image(self.context.lease), {}
        if pixels is not None:
            with self._timed("store pixels"):
                strips = pyramids.strips_of(pixels)
                slots[PIXELS] = pyramids.write_pixels(store, name, pixels.shape, strips)
        with self._timed("store layers"):
            for layer, array in layers.items():
                strips, dtype = pyramids.strips_of(array), array.dtype.name
                slots[layer] = pyramids.write_layer(store, name, layer, array.shape, dtype, strips)
            pyramids.list_layers(store, name, layers)
        image.entry = image.entry.with_slots(slots)

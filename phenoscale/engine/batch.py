"""The task that takes a batch of images from their files to one commit record."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import psutil

from phenoscale.engine import watchdog
from phenoscale.engine.actor import Actor
from phenoscale.engine.fetch import Fetched, fetch
from phenoscale.engine.method import steps_in_common
from phenoscale.engine.plan import Job, Verdict
from phenoscale.files import access
from phenoscale.schema.errors import ImageError
from phenoscale.schema.options import Options
from phenoscale.schema.recipe import Frame, Recipe, Row, Settings
from phenoscale.sources.decode import DamagedImageError, decode
from phenoscale.sources.masks import read_mask
from phenoscale.store import arrays, records
from phenoscale.store.manifest import Store
from phenoscale.store.records import PIXELS, Entry

GROUP_PIXELS = {False: 2**21, True: 2**23}
"""Pixels that go through the stages together, without and with a GPU."""

HELD_PIXELS = 18_000_000
"""Arrays are written out once this many pixels wait, which bounds a worker's memory."""


@dataclass(frozen=True)
class Context:
    store: Store
    lease: int
    recipe: Recipe
    settings: Settings
    keys: str
    model: str | None
    options: Options


@dataclass(frozen=True)
class Outcome:
    statuses: list[Verdict]
    seconds: dict[str, float]
    device: str | None
    resident_bytes: int


@dataclass(eq=False)
class _Image:
    entry: Entry
    frame: Frame | None = None  # None if it failed, and once it is written
    valid: int = 0  # the leading steps whose stored results still hold
    rows: dict[str, list[Row]] | None = None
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
            records.commit(context.store, context.lease, entries, rows, context.recipe.tables)
        statuses = [(entry.source, entry.status, entry.reason) for entry in entries]
        return Outcome(statuses, dict(self.seconds), self.device, self.resident)

    @contextlib.contextmanager
    def _timed(self, step: str, pixels: int | None = None) -> Iterator[None]:
        """Time a step. One that works on `pixels`, and so never waits for storage, has a limit."""
        start = time.perf_counter()
        with contextlib.ExitStack() as stack:
            if pixels is not None and self.actor.own_process:
                limit = self.context.options.image_timeout * (1 + pixels / 4e6)
                stack.enter_context(watchdog.deadline(limit))
            yield
        self.seconds[step] += time.perf_counter() - start  # type: ignore[assignment]

    def _decoded_groups(self, fetched: list[Fetched]) -> Iterator[list[_Image]]:
        """On a GPU the next group is decoded while the network works on this one."""
        on_gpu = self.actor.device.startswith("cuda")
        fetched.reverse()

        def next_group() -> list[_Image]:
            group: list[_Image] = []
            while fetched and sum(image.pixels for image in group) < GROUP_PIXELS[on_gpu]:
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
        context, job = self.context, fetched.job
        entry, content = job.entry, fetched.content
        if isinstance(content, ImageError):
            failed = entry.without_results("failed", str(content), context.keys)
            return _Image(replace(failed, stamp=None))
        checksum = entry.content if content is None else access.digest(content)
        if checksum != entry.content:
            if entry.content and not job.scaled:  # the scale was a fact about the old image
                entry = replace(entry, um_per_px=None, scale_source=None)
            entry = replace(entry.without_results("ok", "", ""), pixels_dropped=False)
        image = _Image(replace(entry, content=checksum), valid=self._valid_steps(entry))
        try:
            self._load(image, fetched)
        except ImageError as error:
            self._fail(image, error)
            if isinstance(error, DamagedImageError) and fetched.may_be_arriving:
                reason = f"it was written under a minute ago and may still be arriving: {error}"
                image.entry = replace(image.entry, status="skipped", reason=reason, stamp=None)
        return image

    def _valid_steps(self, entry: Entry) -> int:
        valid = steps_in_common(entry.keys, self.context.keys)
        for step, stage in enumerate(self.context.recipe.stages, 1):
            if not entry.slots.keys() >= set(stage.layers(self.context.settings)):
                return min(valid, step)
        return valid

    def _load(self, image: _Image, fetched: Fetched) -> None:
        context, entry = self.context, image.entry
        if not isinstance(fetched.content, bytes):
            with self._timed("read"):
                frame = Frame(arrays.read_array(context.store, entry, PIXELS))
        else:
            with self._timed("decode", len(fetched.content)):
                decoded = decode(fetched.content, bits=context.settings.bits)
            frame = Frame(decoded.pixels)
            height, width = decoded.pixels.shape[:2]
            entry = replace(entry, height=height, width=width, tags=json.dumps(decoded.tags))
        done = context.recipe.stages[: max(0, image.valid - 1)]
        kept = [name for stage in done for name in stage.layers(context.settings)]
        with self._timed("read"):
            frame.layers = {name: arrays.read_array(context.store, entry, name) for name in kept}
        frame.notes = json.loads(entry.notes) if done else {}
        if entry.mask and len(done) < len(context.recipe.stages):
            if not isinstance(fetched.mask, bytes):
                raise ImageError(f"the mask {entry.mask}: {fetched.mask}")
            with self._timed("decode", frame.pixels.size // 3):
                shape, classes = frame.pixels.shape, len(context.recipe.classes)
                frame.given = read_mask(fetched.mask, entry.mask, shape, classes)
        kept += [PIXELS] if image.valid else []
        image.entry = entry.with_slots({n: s for n, s in entry.slots.items() if n in kept})
        image.frame = frame

    def _fail(self, image: _Image, error: ImageError) -> None:
        failed = image.entry.without_results("failed", str(error), self.context.keys)
        image.entry, image.frame = replace(failed, content=image.entry.content), None

    def _segment(self, group: list[_Image]) -> None:
        context = self.context
        for step, stage in enumerate(context.recipe.stages, 1):
            due = [(i, i.frame) for i in group if i.frame and i.valid <= step]
            if not due:
                continue
            predictor = None
            if context.model:
                with self._timed("load model"):
                    predictor = self.actor.predictor(
                        context.store,
                        context.model,
                        context.options.device,
                        context.settings.precision,
                    )
                self.device = self.actor.device
            with self._timed(stage.name, sum(image.pixels for image, _ in due)):
                stage.run([frame for _, frame in due], context.settings, predictor)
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
        image.entry = replace(
            image.entry, status=measured.status, reason=measured.reason, keys=self.context.keys,
            notes=json.dumps(image.frame.notes),
        )  # fmt: skip

    def _write_arrays(self, images: list[_Image]) -> None:
        context = self.context
        stacks: dict[str, dict] = {}
        for image in images:
            if frame := image.frame:
                new = {name: frame.layers[name] for name in image.new_layers}
                wanted = context.options.pixels and not image.entry.pixels_dropped
                if wanted and PIXELS not in image.entry.slots:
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

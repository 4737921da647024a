"""Large images, each spread over many tasks. The driver runs their programs and records every
reply, so that a later run replays those and goes on from there."""

import json
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from phenoscale.engine import chunks
from phenoscale.engine.context import Context, Outcome
from phenoscale.engine.plan import Job, failed
from phenoscale.engine.pool import Crash, Pool
from phenoscale.files import access
from phenoscale.schema.errors import ImageError, RunError
from phenoscale.schema.recipe import Measured
from phenoscale.schema.scan import Fetch, Paint, Sheet, Step, Steps
from phenoscale.store import pyramids, records
from phenoscale.store.lease import Lease
from phenoscale.store.manifest import DamageError
from phenoscale.store.progress import Progress, delete_below
from phenoscale.store.records import PIXELS, Slot

MOST_UNITS = 8
"""The most units in one task, and so the most work that a kill can lose on each worker."""


def process(lease: Lease, context: Context, jobs: Sequence[Job], pool: Pool) -> Iterator[Outcome]:
    """Several images advance together, a step at a time, so that no worker waits for one task."""
    waiting, active = deque(enumerate(jobs)), dict[int, _Image]()
    while waiting or active:
        slots = pool.slots(len(jobs) * MOST_UNITS)
        while waiting and len(active) < 2 * slots:
            number, job = waiting.popleft()
            active[number] = _Image(number, context, job)
        batches: list[list[chunks.Work]] = []
        try:
            for number, image in list(active.items()):
                if works := image.advance():
                    batches += _batches(works, 2 * slots / len(active))
                else:
                    lease.check()
                    yield active.pop(number).commit()
            for works, result in pool.map(chunks.perform, context, batches):
                replies, outcome = (result, Outcome([])) if isinstance(result, Crash) else result
                active[works[0].image].hear(works, replies)
                yield outcome
        except DamageError as error:
            for image in active.values():
                image.progress.discard()
            raise RunError(f"{error} Unfinished large images will start again.") from None


def _batches(works: list[chunks.Work], fewest: float) -> Iterator[list[chunks.Work]]:
    """Ever smaller ones, so that the workers finish at once, unless the units work together."""
    start = 0
    while start < len(works):
        left = len(works) - (0 if works[0].step.together else start)
        size = min(MOST_UNITS, math.ceil(left / fewest))
        yield works[start : start + size]
        start += size


class _Image:
    def __init__(self, number: int, context: Context, job: Job) -> None:
        self.number, self.context, self.job, self.entry = number, context, job, job.entry
        entry = job.entry
        state = [entry.source, entry.size, entry.stamp, entry.um_per_px, entry.arrays, context.keys]
        state += [context.corrections.get(entry.content or "")]
        self.progress = Progress(context.store, access.digest(json.dumps(state).encode()))
        self.replies = self.progress.replies()
        self.slots: dict[str, Slot] = {}
        self.sheet = Sheet((0, 0), context.settings, None, {})
        self.steps = self._steps()
        self.due: list[chunks.Work] | None = None
        self.kept = True  # whether its pixels stay in the store
        self.result: Measured | ImageError | None = None

    def advance(self) -> list[chunks.Work]:
        """The units of its next step that are not done yet. None are left when it has a result."""
        while self.result is None:
            if undone := [work for work in self.due or () if work.key not in self.replies]:
                return undone
            try:
                replies = None if self.due is None else [self.replies[w.key] for w in self.due]
                while isinstance(step := self.steps.send(replies), Fetch):
                    replies = access.each(
                        self.progress.piece, step.names, like=self.context.store.url
                    )
            except StopIteration as stop:
                self.result = stop.value
            except ImageError as error:
                self.result = error
            else:
                assert isinstance(step, Step)
                self.due = [self._work(step, unit) for unit in step.units]
        return []

    def _work(self, step: Step, unit: Any) -> chunks.Work:
        key = access.digest(json.dumps([step.function.__name__, unit, self.slots]).encode())
        bare = replace(step, units=())
        return chunks.Work(self.number, key, bare, unit, self.sheet, self.slots, self.progress)

    def hear(self, works: list[chunks.Work], replies: list[Any] | ImageError | Crash) -> None:
        if isinstance(replies, list):
            new = {work.key: reply for work, reply in zip(works, replies, strict=True)}
            self.progress.record(new)
            self.replies |= new
        else:
            self.result = ImageError(replies.reason) if isinstance(replies, Crash) else replies

    def _steps(self) -> Steps[Measured]:
        context, programs = self.context, self.context.recipe.scan
        assert programs
        file = {name: getattr(self.entry, name) for name in ("source", "relative", "size")}
        if not self.job.stored:
            (checksum,) = yield Step(chunks.identify, [file])
            self.entry = self.job.with_content(checksum)
        valid = context.valid_steps(self.entry)
        layers, stored = context.kept_layers(valid), valid > 0 and PIXELS in self.entry.slots
        self.slots = {name: self.entry.slots[name] for name in layers + [PIXELS] * stored}
        if not stored:
            (new,) = yield Step(chunks.ingest, [file | {"um_per_px": self.entry.um_per_px}])
            (height, width), tags = new["shape"], json.dumps(new["tags"])
            self.entry = replace(self.entry, height=height, width=width, tags=tags)
            self.slots = self.slots | {PIXELS: Slot(*new["slot"])}
        self.sheet = Sheet(
            (self.entry.height or 0, self.entry.width or 0),
            context.settings,
            context.scale(self.entry),
            (json.loads(self.entry.notes) if layers else {}) | context.facts(self.entry),
            correction=context.correction(self.entry),
        )
        if due := programs.stages[max(0, valid - 1) :]:
            if stored or layers:
                image = None if stored else self.slots[PIXELS].array
                (slots,) = yield Step(chunks.copy_arrays, [image])
                self.slots = {name: Slot(*slot) for name, slot in slots.items()}
            for program in due:
                yield from self._painting(program(self.sheet))
            layers = [name for name in self.slots if name != PIXELS]
            pyramids.list_layers(context.store, self.slots[PIXELS].array, layers)
        self.kept = stored or context.keeps_pixels(self.entry)
        return (yield from programs.measure(self.sheet))

    def _painting(self, steps: Steps[None]) -> Steps[None]:
        """The same steps, with a task for each layer that is to be painted."""
        replies = None
        while True:
            try:
                step = steps.send(replies)
            except StopIteration:
                return
            if isinstance(step, Paint):
                units = [[name, step.dtype, patches] for name, patches in step.layers.items()]
                slots = yield Step(chunks.store_layer, units)
                new = {name: Slot(*slot) for name, slot in zip(step.layers, slots, strict=True)}
                self.slots, replies = self.slots | new, None
            else:
                replies = yield step

    def commit(self) -> Outcome:
        context, result, rows = self.context, self.result, None
        if isinstance(result, Measured):
            slots = {n: s for n, s in self.slots.items() if n != PIXELS or self.kept}
            entry, rows = self.entry.measured(result, context.keys, self.sheet.notes), result.rows
            entry = entry.with_slots(slots)
        else:
            assert result is not None
            entry = failed(self.entry, result, context.keys, arriving=self.job.fresh)
        records.commit(context.store, context.lease, [entry], [rows], context.recipe.tables)
        self.progress.discard()
        if rows is not None and not self.kept:
            for name in context.store.names(image := self.slots[PIXELS].array):
                if name.isdigit():
                    delete_below(context.store, f"{image}/{name}")
                elif name != "labels":
                    context.store.delete(f"{image}/{name}")
        return Outcome([(entry.source, entry.status, entry.reason)])

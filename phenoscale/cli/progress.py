"""A run's events, as a progress bar and a summary for people and as JSON lines for machines."""

import contextlib
import dataclasses
import json
import re
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from phenoscale.schema.errors import PhenoscaleError, UsageError
from phenoscale.schema.events import (
    ClusterReady,
    Committed,
    Event,
    Listener,
    Notice,
    Planned,
    Summary,
)

LINE_SECONDS = 30
"""How often progress is printed where there is no terminal to draw a bar on."""


def bar() -> Progress:
    console = Console(stderr=True)
    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    return Progress(
        *columns, console=console, refresh_per_second=2, disable=not console.is_terminal
    )


class _Display:
    def __init__(self, progress: Progress, out: TextIO) -> None:
        self.progress, self.out = progress, out
        self.total = self.done = 0
        self.start = self.printed = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Planned(to_do=total) if total:
                self.total, self.start = total, time.monotonic()
                self.task = self.progress.add_task(f"0/{total:,} images", total=total)
            case ClusterReady(dashboard) if dashboard:
                print(f"Dashboard: {dashboard}", file=sys.stderr, flush=True)
            case Notice(text):
                print(text, file=sys.stderr, flush=True)
            case Committed(images):
                self._advance(images)
            case Summary():
                self.progress.stop()
                print(describe(event), file=self.out)

    def _advance(self, images: int) -> None:
        self.done, now = self.done + images, time.monotonic()
        rate = self.done / (now - self.start)
        left = timedelta(seconds=round((self.total - self.done) / rate))
        line = f"{self.done:,}/{self.total:,} images, {rate:.1f} a second, {left} left"
        self.progress.update(self.task, completed=self.done, description=line)
        if self.progress.disable and (now - self.printed > LINE_SECONDS or self.done == self.total):
            self.printed = now
            print(line, file=sys.stderr, flush=True)


def describe(summary: Summary) -> str:
    dry = summary.dry_run
    work = {
        "to process" if dry else "processed": summary.to_do if dry else summary.processed,
        "unchanged": summary.unchanged,
        "possibly moved" if dry else "moved": summary.moved,
        "with new metadata or scale": summary.amended,
    }
    shown = [f"{n:,} {what}" for index, (what, n) in enumerate(work.items()) if n or not index]
    lines = [f"{summary.found:,} images found: {', '.join(shown)}."]
    if dry:
        lines.append("This was a dry run. Nothing was written.")
    else:
        counts = ", ".join(
            f"{count:,} {status}" for status, count in sorted(summary.counts.items())
        )
        speed = f", {summary.images_per_second:g} images a second" if summary.processed else ""
        lines.append(f"{counts or 'Nothing to do'}, in {summary.seconds:.1f} s{speed}.")
    lines += [f"Failed: {source}: {reason}" for source, reason in summary.examples[:10]]
    if summary.failed > 10:
        lines.append(f"... and {summary.failed - 10:,} more; the images table has them all.")
    return "\n".join(lines if dry else [*lines, f"Results: {summary.store}"])


@contextlib.contextmanager
def watching(log: str | None) -> Iterator[Listener]:
    with contextlib.ExitStack() as stack:
        file: TextIO | None = sys.stdout if log == "-" else None
        if log and not file:
            try:
                file = stack.enter_context(open(log, "a", encoding="utf-8"))
            except OSError as error:
                raise UsageError(f"Cannot write the log {log}: {error.strerror}.") from None
        display = _Display(stack.enter_context(bar()), sys.stderr if log == "-" else sys.stdout)

        def write(name: str, fields: dict[str, object]) -> None:
            if file:
                now = datetime.now(UTC).isoformat(timespec="milliseconds")
                print(json.dumps({"time": now, "event": name, **fields}), file=file, flush=True)

        def listener(event: Event) -> None:
            display(event)
            write(
                re.sub(r"\B([A-Z])", r"_\1", type(event).__name__).lower(),
                dataclasses.asdict(event),
            )

        try:
            yield listener
        except (PhenoscaleError, KeyboardInterrupt) as error:
            write("stopped", {"reason": str(error) or "interrupted"})
            raise

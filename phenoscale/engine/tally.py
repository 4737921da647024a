"""Counting what a run does, for its summary."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import metadata

from phenoscale.engine.context import Outcome
from phenoscale.engine.plan import Verdict
from phenoscale.schema.events import Committed, ImageFailed, Listener, Notice, Summary

LIBRARIES = (
    "phenoscale", "torch", "numpy", "scipy", "opencv-python-headless", "pyvips", "zarr", "pyarrow",
    "dask", "distributed",
)  # fmt: skip


class Tally:
    def __init__(self, recipe: str, store: str, dry_run: bool, listener: Listener) -> None:
        self.listener, self._start = listener, time.monotonic()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self.summary = Summary(recipe, store, dry_run, started=started)
        self._counts, self._causes, self._seconds = Counter[str](), Counter[str](), Counter[str]()

    def notice(self, text: str) -> None:
        self.summary.notices.append(text)
        self.listener(Notice(text))

    def count(self, statuses: Iterable[Verdict], *, new: bool = True) -> None:
        for source, status, reason in statuses:
            self._counts[status] += 1
            if status == "failed" and reason:
                self._causes[_cause(reason)] += 1
                if len(self.summary.examples) < 100:
                    self.summary.examples.append((source, reason))
                if new:
                    self.listener(ImageFailed(source, reason))

    def committed(self, outcome: Outcome) -> None:
        summary = self.summary
        self.count(outcome.statuses)
        self._seconds.update(outcome.seconds)
        summary.processed += len(outcome.statuses)
        if outcome.device and outcome.device not in summary.devices:
            summary.devices.append(outcome.device)
        summary.peak_worker_megabytes = max(
            summary.peak_worker_megabytes, outcome.resident_bytes >> 20
        )
        if outcome.statuses:
            self.listener(Committed(len(outcome.statuses)))

    def spent(self, step: str, since: float) -> None:
        self._seconds.update({step: time.monotonic() - since})

    def finish(self, outcome: str = "finished") -> Summary:
        summary = self.summary
        summary.outcome, summary.seconds = outcome, round(time.monotonic() - self._start, 2)
        summary.images_per_second = round(summary.processed / max(summary.seconds, 0.01), 2)
        summary.counts, summary.failures = dict(self._counts), dict(self._causes.most_common(50))
        summary.step_seconds = {step: round(seconds, 3) for step, seconds in self._seconds.items()}
        summary.libraries = {name: version for name in LIBRARIES if (version := _version(name))}
        return summary


def _cause(reason: str) -> str:
    """A reason's first sentence, without the names and numbers that are particular to one image."""
    sentence = re.sub(r"^the mask .*?: ", "its mask: ", reason).partition(". ")[0]
    return re.sub(r"\d+", "N", re.sub(r" \(.*\)", "", sentence)).rstrip(".")


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:  # a conda build may go by another name
        return None

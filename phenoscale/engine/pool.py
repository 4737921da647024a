"""Tasks on the cluster, a few at a time, and the search for the item that kills a worker."""

import contextlib
import queue
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cloudpickle
from distributed import Client, Future, KilledWorker

from phenoscale.engine import actor, cluster
from phenoscale.schema.errors import PhenoscaleError, RunError
from phenoscale.schema.events import ClusterReady, Listener, Notice
from phenoscale.schema.options import Options
from phenoscale.schema.version import __version__

T = TypeVar("T")

PIECES = 8
"""A batch that crashed is cut into this many, and those again, down to single items."""


@dataclass(frozen=True)
class Crash:
    """The result for an item that failed twice with nothing else running."""

    reason: str


@dataclass(frozen=True)
class _Task(Generic[T]):
    items: list[T]
    alone: int = 0  # how often it has been run with nothing else in flight, this time included


class Pool:
    """Starts its cluster when it is first needed, so that a run with nothing to do starts none."""

    def __init__(self, options: Options, client: Client | None, listener: Listener) -> None:
        self.options, self.listener, self._given = options, listener, client
        self._client: Client | None = None
        self._stack = contextlib.ExitStack()
        self._refused: dict[str, str] = {}
        self._threads: dict[str, int] = {}
        self._counted = self._last_worker = 0.0

    def close(self) -> None:
        self._stack.close()

    def start(self, tasks: int) -> Client:
        if self._client is None:
            client = self._stack.enter_context(cluster.connect(self.options, self._given, tasks))
            try:
                client.register_plugin(actor.Actor())
            except Exception as error:
                raise RunError(
                    f"The cluster cannot run phenoscale {__version__}: {error}"
                ) from None
            self._client, self._last_worker = client, time.monotonic()
            self.listener(ClusterReady(client.dashboard_link or None))
        return self._client

    def slots(self, tasks: int) -> int:
        """How many tasks the cluster runs at once, or will when its workers have come."""
        client = self.start(tasks)
        if time.monotonic() - self._counted > 2:
            try:
                self._threads = client.nthreads()
            except (OSError, AttributeError, CancelledError):
                raise _scheduler_lost() from None
            self._counted = time.monotonic()
            if self._threads:
                self._last_worker = self._counted
            elif self._counted - self._last_worker > self.options.worker_timeout:
                raise RunError(
                    f"The cluster has had no worker for {self.options.worker_timeout:g} s."
                )
        return max(sum(self._threads.values()), min(self.options.workers or 1, tasks), 1)

    def map(
        self, function: Callable[..., Any], context: object, batches: Iterable[list[T]]
    ) -> Iterator[tuple[list[T], Any]]:
        """Call `function(actor, context, batch)` on workers; yield each batch and its result.

        A death counts against every task that a worker holds, so few are handed out at a time. A
        batch that dies, or raises anything but a PhenoscaleError, is split until the item is found.
        """
        waiting = deque(_Task(batch) for batch in batches)
        suspects: deque[_Task[T]] = deque()
        flying: dict[Future, _Task[T]] = {}
        done: queue.SimpleQueue[Future] = queue.SimpleQueue()
        total, failures = len(waiting), 0
        try:
            while waiting or suspects or flying:
                window = 2 * self.slots(total)
                while (waiting and len(flying) < window) or (suspects and not flying):
                    task = (waiting or suspects).popleft()
                    future = self._submit(function, context, task.items)
                    flying[future] = task
                    future.add_done_callback(done.put)
                try:
                    future = done.get(timeout=1)
                except queue.Empty:
                    continue
                task = flying.pop(future)
                try:
                    result = future.result()
                except actor.WrongVersionError as error:
                    self._refuse(*error.args)
                    (suspects if task.alone else waiting).appendleft(task)
                except PhenoscaleError:
                    raise
                except CancelledError:
                    raise _scheduler_lost() from None
                except Exception as error:
                    failures += not task.alone
                    reason = _describe(error)
                    if failures > 40 + 2 * window:
                        raise RunError(f"Task after task fails: {reason}") from error
                    if task.alone == 2:
                        yield task.items, Crash(reason)
                    elif len(task.items) == 1:
                        suspects.append(_Task(task.items, task.alone + 1))
                    else:
                        size = -(-len(task.items) // PIECES)
                        starts = range(0, len(task.items), size)
                        waiting.extendleft(_Task(task.items[i : i + size]) for i in starts)
                else:
                    failures = 0
                    yield task.items, result
        finally:
            for future in flying:
                future.release()

    def each(self, function: Callable[..., Any], context: object, items: Iterable[T]) -> list[Any]:
        """The results of one task for each item, in any order. Every one has to succeed."""
        results = []
        for _, result in self.map(function, context, ([item] for item in items)):
            if isinstance(result, Crash):
                raise RunError(f"Could not finish {function.__name__}: {result.reason}")
            results.append(result)
        return results

    def _submit(self, function: Callable[..., Any], context: object, items: list[T]) -> Future:
        assert self._client
        if self._client.status != "running":
            raise _scheduler_lost()
        allowed = [address for address in self._threads if address not in self._refused]
        return self._client.submit(
            actor.execute,
            __version__,
            actor.process_identity(),
            cloudpickle.dumps((function, context, items)),
            key=f"{function.__name__}-{uuid.uuid4().hex}",
            workers=allowed if self._refused else None,
            allow_other_workers=bool(self._refused),
        )

    def _refuse(self, address: str, version: str) -> None:
        problem = f"The worker {address} has phenoscale {version}, and this run {__version__}."
        if address not in self._refused:
            self._refused[address], self._counted = version, 0
            self.slots(1)
            self.listener(Notice(f"{problem} It is given no work."))
        if self._threads.keys() <= self._refused.keys():
            raise RunError(f"{problem} Install the same version everywhere.")


def _scheduler_lost() -> RunError:
    return RunError(
        "The scheduler was lost. What was committed is kept: run the same command again."
    )


def _describe(error: Exception) -> str:
    if isinstance(error, KilledWorker):
        return "it crashes its worker, or hangs past the image_timeout."
    return f"an unexpected error, probably a bug: {type(error).__name__}: {error}"

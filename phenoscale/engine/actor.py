"""The per-worker object that keeps a model loaded on one device, and the way into every task."""

import contextlib
import os
import pickle
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from distributed import WorkerPlugin, get_worker

from phenoscale.schema.errors import DeviceError, PhenoscaleError, RunError
from phenoscale.schema.process import cache_few_kernels, keep_freed_memory, long_lived
from phenoscale.schema.recipe import Networks
from phenoscale.schema.version import __version__

if TYPE_CHECKING:
    from phenoscale.store.manifest import Store


class WrongVersionError(RunError):
    """Its arguments are the worker's address and its version."""


class Actor(WorkerPlugin):
    """Holds only what can be rebuilt, and loads it on first use: `setup` could only log a fault."""

    name = "phenoscale-actor"
    idempotent = True

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._loaded: dict[tuple[str, ...], Networks] = {}
        self._seen: set[tuple[str, int]] = set()
        self._tuned = False
        self.own_process = False
        self.device = "cpu"

    def enter(self, driver: tuple[str, int]) -> None:
        """Tune a worker's process. The caller's own process is left alone."""
        self.own_process = driver != process_identity()
        if self.own_process and not self._tuned:
            self._tuned = True
            keep_freed_memory()
            cache_few_kernels()

    def check_access(self, store: "Store", lease: int) -> None:
        """A worker that cannot see the store would write its results to a disk of its own."""
        from phenoscale.store.lease import exists

        if (store.url, lease) not in self._seen:
            if not exists(store, lease):
                raise RunError(
                    f"The worker on {socket.gethostname()} cannot see {store.url}. Give --out an "
                    "object store, or a folder that all workers share."
                )
            self._seen.add((store.url, lease))

    def networks(self, store: "Store", sha256: str, device: str, precision: str) -> Networks:
        key = (sha256, device, precision)
        with self._lock:
            if key not in self._loaded:
                self._loaded = {key: self._load(store, *key)}
            return self._loaded[key]

    def _load(self, store: "Store", sha256: str, device: str, precision: str) -> Networks:
        from phenoscale.files import access
        from phenoscale.models.modelfile import ModelFile
        from phenoscale.store.manifest import model_name

        content = store.read(name := model_name(sha256))
        if not sha256.startswith(access.digest(content)):
            raise store.damaged(name)
        try:
            with long_lived() if self.own_process else contextlib.nullcontext():
                from phenoscale.models import devices, predictor
            if self.own_process:
                devices.use_threads(1)
            loaded = predictor.load(ModelFile.parse(content, name), device, precision)
        except PhenoscaleError:
            raise
        except Exception as error:  # no image is to blame
            raise RunError(f"The model did not load on {socket.gethostname()}: {error}") from error
        self.device = next(iter(loaded.values())).description
        return loaded


def process_identity() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def execute(version: str, driver: tuple[str, int], call: bytes) -> Any:
    """Run one task. The call stays pickled until this worker is known to be the same release."""
    worker = get_worker()
    if version != __version__:
        raise WrongVersionError(worker.address, __version__)
    actor = worker.plugins[Actor.name]
    assert isinstance(actor, Actor)
    actor.enter(driver)
    function: Callable[..., Any]
    function, *arguments = pickle.loads(call)
    try:
        return function(actor, *arguments)
    except DeviceError:
        if actor.own_process:
            os._exit(1)
        raise


def check_device(actor: Actor, device: str, _: object) -> str:
    from phenoscale.models.devices import choose_device

    return str(choose_device(device))

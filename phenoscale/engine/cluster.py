"""The Dask cluster of a run: the caller's, a running scheduler, a Gateway's, or a local one."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from phenoscale.files.urls import refuse_credentials
from phenoscale.schema.errors import RunError, UsageError
from phenoscale.schema.options import Options

WORKER_MEMORY = 1.5e9
LOCAL_CONFIG: dict[str, object] = {
    "distributed.scheduler.allowed-failures": 0,  # the driver decides what to try again
    "distributed.scheduler.worker-ttl": None,  # a laptop may sleep
    # Else a worker is given up for good if it is restarting 15 seconds after an earlier death.
    "distributed.deploy.lost-worker-timeout": "1000d",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "2s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.nanny.pre-spawn-environ": {},  # Dask would set these in this process, for good
}
WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


def local_workers(options: Options) -> int:
    return options.workers or max(1, min(CPU_COUNT, int(MEMORY_LIMIT / WORKER_MEMORY)))


def connect(
    options: Options, client: Client | None, tasks: int
) -> contextlib.AbstractContextManager[Client]:
    """A client for as long as the block lasts. What this starts, it also shuts down."""
    if client is not None:
        return contextlib.nullcontext(client)
    if options.scheduler:
        return _scheduler(options.scheduler)
    if options.gateway:
        return _gateway(options, min(tasks, options.workers or 2))
    return _local(min(tasks, local_workers(options)))


@contextlib.contextmanager
def _scheduler(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"Could not reach the scheduler at {address}: {error}") from None
    try:
        yield client
    finally:
        with contextlib.suppress(TimeoutError):  # the scheduler may be dead
            client.close(timeout=3)


@contextlib.contextmanager
def _gateway(options: Options, workers: int) -> Iterator[Client]:
    try:
        from dask_gateway import Gateway
    except ImportError:
        raise UsageError("--gateway needs an extra: pip install 'phenoscale[gateway]'") from None
    assert options.gateway
    refuse_credentials(options.gateway)
    with contextlib.ExitStack() as stack:
        try:
            gateway = Gateway(options.gateway)  # closes when collected, and cannot close twice
            name = gateway.submit(**options.gateway_options)
            stack.callback(gateway.stop_cluster, name)
            cluster = stack.enter_context(gateway.connect(name))
            cluster.scale(workers)
            client = stack.enter_context(cluster.get_client(set_as_default=False))
        except Exception as error:  # the client library has no common base for its errors
            raise RunError(f"The Gateway at {options.gateway} gave no cluster: {error}") from None
        yield client


@contextlib.contextmanager
def _local(workers: int) -> Iterator[Client]:
    with dask.config.set(LOCAL_CONFIG), _without_main_script():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            env=WORKER_ENVIRONMENT,
            preload=["phenoscale.engine.sheltered"],
            silence_logs=logging.CRITICAL,
        )
        with cluster, Client(cluster, set_as_default=False) as client:
            yield client


@contextlib.contextmanager
def _without_main_script() -> Iterator[None]:
    """Keep new workers from running the user's script again, so that it needs no main guard."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec

"""One writer to a store. Leases are numbered files, and the highest number is the one in force."""

import contextlib
import getpass
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime

import psutil
import pydantic

from phenoscale.files import access
from phenoscale.schema.errors import RunError, StoreError
from phenoscale.store.manifest import Store

RENEW_SECONDS = 15
EXPIRY_SECONDS = 2 * access.PATIENCE
"""Longer than any write that a holder may still be retrying after its last check."""


class Holder(pydantic.BaseModel):
    user: str
    host: str
    pid: int
    born: float  # when the process started, since process ids are reused
    token: str
    since: float
    renewed: float
    released: bool = False

    def is_alive(self) -> bool:
        if self.released:
            return False
        if self.host != socket.gethostname():
            return time.time() - self.renewed < EXPIRY_SECONDS
        try:
            process = psutil.Process(self.pid)
            return process.status() != psutil.STATUS_ZOMBIE and abs(_age(process) - self.born) < 2
        except psutil.NoSuchProcess:
            return False

    def __str__(self) -> str:
        since = datetime.fromtimestamp(self.since, UTC)
        return f"{self.user} on {self.host} (process {self.pid}, since {since:%Y-%m-%d %H:%M} UTC)"


def _age(process: psutil.Process) -> float:
    """Counted from boot, so that setting the clock does not change it."""
    return process.create_time() - psutil.boot_time()


def _name(number: int) -> str:
    return f"leases/{number:06d}.json"


def exists(store: Store, number: int) -> bool:
    return access.info(store.address(_name(number))) is not None


def current(store: Store) -> tuple[int, Holder | None]:
    """The newest lease's number, and its holder if that is still at work."""
    number = max((int(name.partition(".")[0]) for name in store.names("leases")), default=0)
    for pause in (1, 0) if number else ():
        try:
            holder = Holder.model_validate_json(store.read(_name(number)))
        except pydantic.ValidationError:
            time.sleep(pause)  # being written this moment, or its writer died doing so
        else:
            return number, holder if holder.is_alive() else None
    return number, None


class Lease:
    def __init__(self, store: Store) -> None:
        self.store, self._writing = store, threading.Lock()
        now = time.time()
        self.holder = Holder(
            user=_user(),
            host=socket.gethostname(),
            pid=os.getpid(),
            born=_age(psutil.Process()),
            token=uuid.uuid4().hex,
            since=now,
            renewed=now,
        )
        number, rival = current(store)
        content = self.holder.model_dump_json().encode()
        self.number = number + 1
        if not rival and not access.write(
            store.address(_name(self.number)), content, exclusive=True
        ):
            _, rival = current(store)
            if rival is None:
                raise RunError(f"Could not take the lease on {store.url}. Run again.")
        if rival and rival.token != self.holder.token:  # a retried write meets its own file
            raise RunError(
                f"{store.url} is being written by {rival}. Wait for that run, or stop it. The "
                f"lease of a run that died on another machine ends after {EXPIRY_SECONDS} seconds."
            )

    def renew(self) -> None:
        with self._writing:
            self.holder.renewed = time.time()
            self.store.write(_name(self.number), self.holder.model_dump_json().encode())

    def check(self) -> None:
        """Call before changing any file in place: fails if a newer run has taken over."""
        if time.time() - self.holder.renewed > 2 * RENEW_SECONDS:
            self.renew()
        if exists(self.store, self.number + 1):
            raise RunError(f"A newer run has taken over {self.store.url}; this one stops.")


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "an unnamed user"


@contextlib.contextmanager
def hold(store: Store) -> Iterator[Lease]:
    lease, done = Lease(store), threading.Event()

    def keep() -> None:
        while not lease.holder.released:
            lease.holder.released = done.wait(RENEW_SECONDS)
            with contextlib.suppress(StoreError):
                lease.renew()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield lease
    finally:
        done.set()
        keeper.join(5)  # a store that is away must not hold up the exit

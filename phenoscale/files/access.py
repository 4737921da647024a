"""Whole-file reads and atomic writes that ride out a passing outage.

A missing file raises FileNotFoundError. Every other fault raises StoreError, free of credentials.
Names are never taken as globs.
"""

import contextlib
import errno
import hashlib
import os
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import tenacity

from phenoscale.files.urls import is_local, resolve
from phenoscale.schema.errors import StoreError

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 60
"""Seconds for which a remote request is tried again."""

PARTIAL = ".partial-"
SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


def digest(*contents: bytes) -> str:
    """The checksum used throughout a store: the first 128 bits of SHA-256."""
    return _digest(contents)


def _digest(contents: Iterable[bytes]) -> str:
    state = hashlib.sha256()
    for content in contents:
        state.update(content)
    return state.hexdigest()[:32]


def attempt(verb: str, address: str, action: Callable[[Any, str], T]) -> T:
    """Call `action(filesystem, path)`, with back-off while a remote fault may pass."""
    try:
        if is_local(address):
            return action(*resolve(address))
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=tenacity.wait_random_exponential(0.5, 5),
            stop=tenacity.stop_after_delay(PATIENCE),
            reraise=True,
        )
        return retrying(action, *resolve(address))
    except FileNotFoundError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        for secret in filter(None, map(os.environ.get, SECRETS)):
            cause = cause.replace(secret, "***")
        raise StoreError(f"Could not {verb} {address}: {cause}") from None


def _may_pass(error: BaseException) -> bool:
    lasting = (FileNotFoundError, PermissionError, ValueError, TypeError, NotImplementedError)
    misconfigured = type(error).__name__.endswith(("CredentialsError", "ValidationError"))
    return isinstance(error, Exception) and not isinstance(error, lasting) and not misconfigured


def each(function: Callable[[T], R], items: Iterable[T], *, like: str) -> list[R]:
    """Map a function that waits on storage: many at once, unless the address `like` is local."""
    if is_local(like):
        return list(map(function, items))
    pool = ThreadPoolExecutor(16)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def read(address: str, start: int | None = None, end: int | None = None) -> bytes:
    return attempt("read", address, lambda fs, path: fs.cat_file(path, start=start, end=end))


class Reader:
    """Reads a file of any size from start to end, or here and there, holding one block of it."""

    def __init__(self, address: str) -> None:
        self.address, self.position = address, 0
        self.size = attempt("reach", address, lambda fs, path: fs.size(path))
        self._start, self._block = 0, b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end."""
        if not 0 <= self.position - self._start < len(self._block):
            if self.position >= self.size:
                return b""
            block = 2**18 if is_local(self.address) else 2**23
            self._start = self.position
            self._block = read(self.address, self._start, min(self.size, self._start + block))
        offset = self.position - self._start
        content = self._block[offset : offset + size]
        self.position += len(content)
        return content


def digest_file(address: str) -> str:
    reader = Reader(address)
    return _digest(iter(lambda: reader.read(reader.size), b""))


def info(address: str) -> dict[str, Any] | None:
    """fsspec's description of a file or folder, or None if there is none."""
    with contextlib.suppress(FileNotFoundError):
        return attempt("reach", address, lambda fs, path: fs.info(path))
    return None


def children(address: str) -> list[str]:
    """The sorted names directly in a folder; none if it does not exist."""
    try:
        found = attempt("list", address, lambda fs, path: fs.ls(path, detail=False))
    except FileNotFoundError:
        return []
    own = resolve(address)[1].rstrip("/")
    return sorted(path.rstrip("/").rpartition("/")[2] for path in found if path.rstrip("/") != own)


def descendants(address: str) -> dict[str, dict[str, Any]]:
    """Every file below a folder, by its path from there, with fsspec's description."""
    found = attempt("list", address, lambda fs, path: fs.find(path, detail=True))
    start = len(resolve(address)[1].rstrip("/")) + 1
    return {path[start:]: detail for path, detail in found.items() if not path.endswith("/")}


def write(address: str, content: bytes, *, exclusive: bool = False) -> bool:
    """Write a whole file or nothing. An `exclusive` write returns False if the file exists."""

    def put(filesystem: Any, path: str) -> bool:
        try:
            if is_local(address):
                _write_local(filesystem, path, content, exclusive)
            else:
                filesystem.pipe_file(path, content, mode="create" if exclusive else "overwrite")
        except OSError as error:
            # S3 reports a failed condition as an invalid argument.
            if exclusive and (isinstance(error, FileExistsError) or error.errno == errno.EINVAL):
                return False
            raise
        return True

    try:
        return attempt("write", address, put)
    except FileNotFoundError:
        raise StoreError(f"Could not write {address}: no such bucket or folder.") from None


def _write_local(filesystem: Any, path: str, content: bytes, exclusive: bool) -> None:
    folder = os.path.dirname(path)
    filesystem.makedirs(folder, exist_ok=True)
    written = path if exclusive else f"{folder}/{PARTIAL}{uuid.uuid4().hex}"
    with filesystem.open(written, "xb") as file:
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could keep a record and lose its arrays
        except OSError:
            os.unlink(written)
            raise
    os.replace(written, path)


def move(source: str, target: str) -> None:
    """Replace `target` in one step."""

    def replace(filesystem: Any, path: str) -> None:
        if is_local(target):
            filesystem.makedirs(os.path.dirname(path), exist_ok=True)
            os.replace(source, path)
        else:
            filesystem.cp_file(resolve(source)[1], path)

    attempt("write", target, replace)
    delete(source)


def delete(address: str) -> None:
    """Remove a file if it is there."""
    with contextlib.suppress(FileNotFoundError):
        attempt("delete", address, lambda fs, path: fs.rm_file(path))


def tidy(address: str) -> None:
    """Remove the empty folders below a local one. Object stores have none."""
    if is_local(address):
        for folder, _, files in os.walk(address, topdown=False):
            if not files:
                with contextlib.suppress(OSError):
                    os.rmdir(folder)

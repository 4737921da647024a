"""Reading a batch's files, and telling one bad file from storage that is away."""

import contextlib
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass

from phenoscale.engine.actor import Actor
from phenoscale.engine.plan import Job
from phenoscale.files import access
from phenoscale.files.urls import is_local
from phenoscale.schema.errors import ImageError, RunError, StoreError, UnreadError
from phenoscale.sources.discover import Found


@dataclass(frozen=True)
class Fetched:
    job: Job
    content: bytes | ImageError | None  # None where the stored pixels are to be used
    mask: bytes | ImageError | None

    @property
    def may_be_arriving(self) -> bool:
        grown = isinstance(self.content, bytes) and len(self.content) != self.job.entry.size
        return self.job.fresh or grown


def fetch(jobs: list[Job]) -> list[Fetched]:
    def one(job: Job) -> Fetched:
        entry = job.entry
        content = None if job.stored else _read(entry.source, entry.relative)
        return Fetched(job, content, _read(entry.mask, None) if entry.mask else None)

    return access.each(one, jobs, like=jobs[0].entry.source)


def checksums(actor: Actor, _: None, files: list[Found]) -> dict[str, str | None]:
    """The task that identifies files which may be known images at a new address."""

    def one(found: Found) -> tuple[str, str | None]:
        with contextlib.suppress(ImageError), blaming_file(found.source, found.relative):
            return found.source, access.digest_file(found.source)
        return found.source, None

    return dict(access.each(one, files, like=files[0].source))


def _read(address: str, relative: str | None) -> bytes | ImageError:
    try:
        with blaming_file(address, relative):
            return access.read(address)
    except ImageError as error:
        return error


@contextlib.contextmanager
def blaming_file(address: str, relative: str | None) -> Iterator[None]:
    """Turn the faults that are this one file's into an UnreadError."""
    try:
        yield
    except FileNotFoundError:
        root = address.removesuffix(f"/{relative}") if relative else None
        if root and not access.info(root):
            raise RunError(
                f"The worker on {socket.gethostname()} cannot see {root}. The input must be on "
                "storage that all workers share."
            ) from None
        raise UnreadError("the file vanished before it could be read.") from None
    except StoreError:
        if is_local(address) and os.path.exists(address) and not os.access(address, os.R_OK):
            raise UnreadError("permission to read the file is denied.") from None
        raise

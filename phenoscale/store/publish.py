"""Changing the tables so that a kill at any moment loses nothing.

Workers only ever write under fresh names. The lease's holder saves a manifest whose journal lists
the staged files, then moves each into place. Whoever holds the lease next finishes the journal.
"""

import contextlib
from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa

from phenoscale.files import access
from phenoscale.store import records
from phenoscale.store.lease import Lease
from phenoscale.store.manifest import Manifest, Store, fresh_name


class Staged(NamedTuple):
    name: str | None  # None if the file in place is already the same
    checksum: str


def stage(store: Store, lease: int, table: pa.Table, current: str | None) -> Staged | None:
    """Write a table file aside, unless it is empty or has the `current` checksum."""
    if not len(table):
        return None
    content = records.to_parquet(table, statistics=True)
    checksum = access.digest(content)
    if checksum == current:
        return Staged(None, checksum)
    name = fresh_name("staging", lease)
    store.write(name, content)
    return Staged(name, checksum)


def publish(lease: Lease, manifest: Manifest, changes: Mapping[str, Staged | None]) -> None:
    """Save the manifest, with these table files replaced, or removed where None."""
    for target, staged in changes.items():
        if staged is None:
            if manifest.files.pop(target, None) is not None:
                manifest.journal.insert(0, (None, target))
        elif staged.name:
            manifest.files[target] = staged.checksum
            manifest.journal.append((staged.name, target))
    save(lease, manifest)
    finish_journal(lease, manifest)


def finish_journal(lease: Lease, manifest: Manifest) -> None:
    store = lease.store
    if not manifest.journal:
        return

    def apply(step: tuple[str | None, str]) -> None:
        lease.check()
        staged, target = step
        if staged is None:
            store.delete(target)
        else:
            with contextlib.suppress(FileNotFoundError):  # moved before the last holder died
                access.move(store.address(staged), store.address(target))

    for removing in (True, False):
        steps = [step for step in manifest.journal if (step[0] is None) == removing]
        access.each(apply, steps, like=store.url)
    manifest.journal = []
    save(lease, manifest)
    for folder in ("staging", "tables"):
        access.tidy(store.address(folder))


def save(lease: Lease, manifest: Manifest) -> None:
    lease.check()
    lease.store.save(manifest)

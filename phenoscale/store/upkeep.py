"""Checking a store against its records, and freeing what no record uses."""

import json
import posixpath
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from phenoscale.files import access
from phenoscale.store import arrays, progress, pyramids, records
from phenoscale.store.catalog import Catalog
from phenoscale.store.lease import Lease
from phenoscale.store.manifest import DamageError, Manifest, Store, model_name
from phenoscale.store.publish import finish_journal, publish
from phenoscale.store.records import PIXELS, Entry


@dataclass(frozen=True)
class Verdict:
    checked: int
    broken: list[str]


def verify(store: Store) -> Verdict:
    """Read every file that the store relies on, and compare it with its checksum."""
    manifest = store.manifest()
    staged = {target: source for source, target in manifest.journal if source}

    def has_checksum(name: str, checksum: str) -> Callable[[], bool]:
        return lambda: access.digest(store.read(name)) == checksum

    checksums = {file: own for file, own in manifest.files.items() if file not in staged}
    checksums |= {part.index: part.checksum for part in manifest.parts.values()}
    for name in filter(None, [manifest.metadata, *manifest.corrections.values()]):
        checksums[name] = posixpath.basename(name).removesuffix(".json")
    if sha256 := manifest.method.model:
        checksums[model_name(sha256)] = sha256[:32]
    expected: dict[str, Callable[[], object]] = {
        name: has_checksum(name, checksum) for name, checksum in checksums.items()
    }

    def is_broken(name: str) -> bool:
        try:
            return expected[name]() is False
        except DamageError:
            return True

    # With a broken index, the entries can still be had from the records.
    sound = not any(is_broken(part.index) for part in manifest.parts.values())
    for entry in Catalog(store, manifest if sound else _unindexed(manifest)):
        if entry.record:
            expected[entry.record] = partial(records.read_record, store, entry.record, None)
        for name, slot in entry.slots.items():
            expected[slot.array] = partial(arrays.is_sound, store, name, slot)
    verdicts = access.each(is_broken, expected, like=store.url)
    broken = sorted(name for name, bad in zip(expected, verdicts, strict=True) if bad)
    if broken and store.manifest() != manifest:  # a run replaced files meanwhile
        return verify(store)
    return Verdict(len(expected), broken)


def request_repair(store: Store, broken: list[str]) -> None:
    store.write(f"repairs/{uuid.uuid4().hex}.json", json.dumps(broken).encode())


def repair_requests(store: Store) -> dict[str, list[str]]:
    """What `verify` has found broken, by the name of its note."""
    notes = [f"repairs/{name}" for name in store.names("repairs")]
    return {note: json.loads(store.read(note)) for note in notes}


def forget_broken(lease: Lease, manifest: Manifest, broken: set[str]) -> None:
    """Arrange for the reduce to rebuild broken index and table files from the records."""
    if manifest.metadata in broken:  # the user has to give the table again
        manifest.metadata = None
    if broken & manifest.files.keys() or any(p.index in broken for p in manifest.parts.values()):
        manifest.derived = ""
    if any(part.index in broken for part in manifest.parts.values()):
        manifest.parts, manifest.folded = {}, 0
        publish(lease, manifest, dict.fromkeys(manifest.files))
    elif tables := broken & manifest.files.keys():
        manifest.files |= dict.fromkeys(tables, "")
        manifest.parts = {n: p.model_copy(update={"layout": ""}) for n, p in manifest.parts.items()}
        publish(lease, manifest, {})


def _unindexed(manifest: Manifest) -> Manifest:
    return manifest.model_copy(update={"parts": {}, "folded": 0})


def drop_pixels(lease: Lease, replaceable: Callable[[Entry], bool]) -> int:
    """Give up each array of pixels whose every image is `replaceable`. Returns how many images."""
    store = lease.store
    manifest = store.manifest()
    records.seal(store, manifest.folded)
    sharing = defaultdict(list)
    for entry in Catalog(store, manifest):
        if PIXELS in entry.slots:
            sharing[entry.slots[PIXELS].array].append(entry)
    dropped = [
        replace(
            entry.with_slots({n: s for n, s in entry.slots.items() if n != PIXELS}),
            pixels_dropped=True,
        )
        for entries in sharing.values()
        if all(access.each(replaceable, entries, like=entries[0].source))
        for entry in entries
    ]
    records.commit_entries(store, lease.number, dropped)
    return len(dropped)


def prune(lease: Lease) -> tuple[int, int]:
    """Delete the files that nothing current refers to. Returns their number and bytes."""
    store = lease.store
    manifest = store.manifest()
    finish_journal(lease, manifest)
    records.seal(store, manifest.folded)
    used = set(_used(store, manifest))
    unused = {
        name: detail["size"]
        for name, detail in access.descendants(store.url).items()
        if name.startswith(
            ("arrays/", "commits/", "index/", "metadata/", "staging/", "work/", access.PARTIAL)
        )
        and name not in used
        and (name.rpartition("/")[0] or name) not in used
        and pyramids.owner(name) not in used
    }
    progress.delete_below(
        store, progress.FOLDER
    )  # first, since it names arrays that have no record
    names = list(unused)
    for start in range(0, len(names), 256):
        lease.check()
        store.delete(*names[start : start + 256])
    for folder in ("arrays", "index", "staging"):
        access.tidy(store.address(folder))
    return len(unused), sum(unused.values())


def _used(store: Store, manifest: Manifest) -> Iterator[str]:
    """Valid records all stay: they are small, and the index can be rebuilt from them."""
    yield manifest.metadata or ""
    yield from (part.index for part in manifest.parts.values())
    yield from (f"commits/{name}" for name in store.names("commits") if name.endswith(".json"))
    for names in records.records_after(store, 0).values():
        yield from names
    for entry in Catalog(store, manifest):
        for name, slot in entry.slots.items():
            yield slot.array
            if name != PIXELS and pyramids.is_pyramid(slot):
                yield posixpath.dirname(slot.array)

"""The current entry of every image: the index, with the records that came after it on top."""

from collections.abc import Iterator
from functools import cached_property

import pyarrow as pa

from phenoscale.files import access
from phenoscale.store import records
from phenoscale.store.manifest import DamageError, Manifest, Part, Store
from phenoscale.store.records import ENTRY_SCHEMA, Entry


def read_index(store: Store, part: Part, columns: list[str] | None = None) -> pa.Table:
    content = store.read(part.index)
    if access.digest(content) != part.checksum:
        raise store.damaged(part.index)
    return records.from_parquet(store, part.index, content, columns)


class Catalog:
    def __init__(self, store: Store, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest
        later = records.records_after(store, manifest.folded)
        self.newest = max(later, default=manifest.folded)
        self._names = [name for names in later.values() for name in names]

    @cached_property
    def _replayed(self) -> tuple[pa.Table, set[str]]:
        tables = access.each(self._read, self._names, like=self.store.url)
        log = pa.concat_tables(tables or [ENTRY_SCHEMA.empty_table()]).combine_chunks()
        latest: dict[str, int | None] = {}
        pairs = zip(log["source"].to_pylist(), log["replaces"].to_pylist(), strict=True)
        for position, (source, replaces) in enumerate(pairs):
            latest[source] = position
            if replaces:
                latest[replaces] = None
        positions = pa.array([p for p in latest.values() if p is not None], pa.int64())
        pending = log.take(positions).drop_columns("replaces")
        return pending.append_column("replaces", pa.nulls(len(pending), pa.string())), set(latest)

    def _read(self, name: str) -> pa.Table:
        try:
            return records.read_record(self.store, name, ENTRY_SCHEMA.names)
        except DamageError:  # then its images have no record, and are done again
            return ENTRY_SCHEMA.empty_table()

    @property
    def pending(self) -> pa.Table:
        """Entries that are committed but not yet in the index and the tables."""
        return self._replayed[0]

    @property
    def superseded(self) -> set[str]:
        """Sources whose entry in the index, if they have one, is out of date or withdrawn."""
        return self._replayed[1]

    def scan(self) -> Iterator[pa.Table]:
        """All current entries, a few thousand at a time."""
        for part in self.manifest.parts.values():
            table = read_index(self.store, part)
            if self.superseded:
                table = table.filter(
                    [s not in self.superseded for s in table["source"].to_pylist()]
                )
            yield table
        for start in range(0, len(self.pending), 2**14):
            yield self.pending.slice(start, 2**14)

    def __iter__(self) -> Iterator[Entry]:
        for table in self.scan():
            yield from records.to_entries(table)

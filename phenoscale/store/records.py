"""Commit records: the log of what has been done. What has no record does not exist."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from phenoscale.schema.recipe import Measured, Rows, Status
from phenoscale.schema.traits import Trait, arrow_schema
from phenoscale.store.manifest import Store, fresh_name

PIXELS = "pixels"


class Slot(NamedTuple):
    """Where one image's pixels, or one of its layers, lie."""

    array: str
    position: int
    checksum: str
    dtype: str


@dataclass(frozen=True)
class Entry:
    """All that a store knows about one image. A later entry for a source replaces an earlier."""

    source: str
    relative: str
    size: int = 0
    stamp: str | None = None  # None makes the next run look again
    mask: str | None = None
    mask_stamp: str | None = None
    content: str | None = None  # the file's checksum
    keys: str = ""  # for each step in turn, the method up to there
    status: Status = "failed"
    reason: str | None = None
    height: int | None = None
    width: int | None = None
    arrays: str = "{}"  # JSON: a Slot for the pixels and for each layer
    pixels_dropped: bool = False  # on request, so that no run stores them again
    notes: str = "{}"  # JSON: from the recipe's stages
    record: str | None = None  # the record that holds its rows
    position: int | None = None  # and where in it
    tags: str = "{}"  # JSON: capture time and scale, from the file itself
    fields: str = "{}"  # JSON: from its path or a manifest
    um_per_px: float | None = None
    scale_source: str | None = None
    replaces: str | None = None  # its address before the archive moved

    @cached_property
    def slots(self) -> dict[str, Slot]:
        return {name: Slot(*slot) for name, slot in json.loads(self.arrays).items()}

    def with_slots(self, slots: Mapping[str, Slot]) -> "Entry":
        return replace(self, arrays=json.dumps(slots, sort_keys=True))

    def measured(self, result: Measured, keys: str, notes: Mapping[str, object]) -> "Entry":
        return replace(
            self, status=result.status, reason=result.reason, keys=keys, notes=json.dumps(notes)
        )

    def without_results(self, status: Status, reason: str, keys: str) -> "Entry":
        return replace(
            self, status=status, reason=reason, keys=keys, content=None, height=None, width=None,
            arrays="{}", notes="{}", tags="{}", record=None, position=None,
        )  # fmt: skip


_TYPES = dict.fromkeys(("size", "height", "width", "position"), pa.int64())
_TYPES |= {"um_per_px": pa.float64(), "pixels_dropped": pa.bool_()}
ENTRY_SCHEMA = pa.schema([(f.name, _TYPES.get(f.name, pa.string())) for f in fields(Entry)])


def to_table(entries: Sequence[Entry]) -> pa.Table:
    columns = {name: [getattr(entry, name) for entry in entries] for name in ENTRY_SCHEMA.names}
    return pa.table(columns, ENTRY_SCHEMA)


def to_entries(table: pa.Table) -> list[Entry]:
    columns = (table[name].to_pylist() for name in ENTRY_SCHEMA.names)
    return [Entry(*values) for values in zip(*columns, strict=True)]


def to_parquet(table: pa.Table, *, statistics: bool = False) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table, sink, compression="zstd", write_page_checksum=True, write_statistics=statistics,
        use_dictionary=False, store_schema=False,
    )  # fmt: skip
    return sink.getvalue().to_pybytes()


def from_parquet(store: Store, name: str, content: bytes, columns: list[str] | None) -> pa.Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        table = file.read(columns, use_threads=False)
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise store.damaged(name) from None
    if columns and set(columns) - set(table.column_names):
        raise store.damaged(name)
    return table


def read_record(store: Store, name: str, columns: list[str] | None) -> pa.Table:
    return from_parquet(store, name, store.read(name), columns)


def rows_column(table: str) -> str:
    return f"rows_{table}"


def commit(
    store: Store,
    lease: int,
    entries: Sequence[Entry],
    rows: Sequence[Mapping[str, Rows] | None] = (),
    tables: Mapping[str, Sequence[Trait]] | None = None,
) -> None:
    """Write one record. An entry with `rows` has them stored beside it; others keep their own."""
    name = fresh_name("commits", lease, ".parquet")
    entries = list(entries)
    for position, own in enumerate(rows):
        if own is not None:
            entries[position] = replace(entries[position], record=name, position=position)
    record = to_table(entries)
    for table, traits in (tables or {}).items():
        lists = [own.get(table, []) if own else [] for own in rows]
        record = record.append_column(rows_column(table), _column(lists, arrow_schema(traits)))
    store.write(name, to_parquet(record))


def _column(lists: Sequence[Rows], schema: pa.Schema) -> pa.Array:
    if all(isinstance(own, list) for own in lists):
        return pa.array(lists, pa.list_(pa.struct(schema)))
    whole = pa.concat_tables(own if len(own) else schema.empty_table() for own in lists)
    offsets = list(accumulate(map(len, lists), initial=0))
    return pa.ListArray.from_arrays(offsets, whole.to_struct_array().combine_chunks())


def commit_entries(store: Store, lease: int, entries: Sequence[Entry]) -> None:
    """Record changes that needed no worker."""
    for start in range(0, len(entries), 10_000):
        commit(store, lease, entries[start : start + 10_000])


def records_after(store: Store, folded: int) -> dict[int, list[str]]:
    """The valid records of each later lease, oldest lease first."""
    names = store.names("commits")
    leases = sorted({int(name.partition(".")[0]) for name in names})
    return {
        lease: json.loads(store.read(_seal(lease)))
        if f"{lease:06d}.json" in names
        else [f"commits/{lease:06d}/{name}" for name in store.names(f"commits/{lease:06d}")]
        for lease in leases
        if lease > folded
    }


def seal(store: Store, folded: int) -> None:
    """Fix the list of each open lease's records. One that a stray worker adds later is void."""
    sealed = store.names("commits")
    for lease, names in records_after(store, folded).items():
        if f"{lease:06d}.json" not in sealed:
            store.write(_seal(lease), json.dumps(names).encode())


def _seal(lease: int) -> str:
    return f"commits/{lease:06d}.json"

"""Reading a store from Python."""

import contextlib
import os
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.events import Summary
from phenoscale.schema.scan import Box
from phenoscale.schema.traits import Trait, arrow_schema
from phenoscale.store import arrays, pyramids, records
from phenoscale.store.catalog import Catalog
from phenoscale.store.manifest import DamageError, Manifest, Store
from phenoscale.store.records import PIXELS, Entry, Slot

if TYPE_CHECKING:
    import xarray as xr

DICTIONARY = "traits"


class Results:
    """A store's tables, images and layers. It may be read while a run is writing to it."""

    def __init__(self, url: str | os.PathLike[str], summary: Summary | None = None) -> None:
        self.store = Store(canonical(url))
        self.summary = summary  # of the run that returned these results
        self._entries: dict[str, Entry] = {}
        self._entries_of: tuple[object, ...] = ()
        if not (summary and summary.dry_run):
            self.store.manifest()

    @property
    def url(self) -> str:
        return self.store.url

    @property
    def tables(self) -> list[str]:
        return [*self.store.manifest().columns, DICTIONARY]

    def table(
        self, name: str, columns: list[str] | None = None, where: pc.Expression | None = None
    ) -> pa.Table:
        """A table, or some columns and rows. `traits` describes every column of the others."""
        while True:
            manifest = self.store.manifest()
            try:
                return read_table(self.store, manifest, name, columns, where)
            except DamageError:
                if self.store.manifest() == manifest:  # else a run replaced the file meanwhile
                    raise

    def image(self, source: str | os.PathLike[str]) -> "xr.DataArray":
        """The upright pixels, lazily, as uint8 (y, x, channel)."""
        return lazy_array(self.store, self.entry(source), PIXELS)

    def layer(self, source: str | os.PathLike[str], name: str) -> "xr.DataArray":
        """One of the recipe's layers, lazily, as (y, x)."""
        return lazy_array(self.store, self.entry(source), name)

    def series(self, plant: str) -> "xr.Dataset":
        """A plant's traits over `time`, with its `image` and layers, which load lazily."""
        from phenoscale.store.series import plant_series

        columns = self.store.manifest().columns
        name = next(name for name in columns if name != "images")
        rows = self.table(name, where=(pc.field("plant") == plant) & pc.field("time").is_valid())
        if not len(rows):
            raise UsageError(
                f"{self.url} has no dated image of the plant {plant!r}. See `plant` and `time` in "
                f"the {name} table; they come from --pattern or --manifest."
            )
        if len(rows["source"].unique()) < len(rows):
            raise UsageError(f"An image of {plant!r} has several rows. Read the table {name}.")
        entries = self._current_entries()
        return plant_series(self.store, rows, columns[name], entries.__getitem__)

    def entry(self, source: str | os.PathLike[str]) -> Entry:
        """What the store has on record for an image, by its path or URL."""
        address = canonical(source)
        entry = self._current_entries().get(address)
        if entry is None:
            raise UsageError(f"{address} is not in {self.url}. See `source` in the images table.")
        return entry

    def _current_entries(self) -> dict[str, Entry]:
        manifest = self.store.manifest()
        version = (manifest.parts, records.records_after(self.store, manifest.folded))
        if version != self._entries_of:
            self._entries = {entry.source: entry for entry in Catalog(self.store, manifest)}
            self._entries_of = version
        return self._entries

    def __repr__(self) -> str:
        return f"<phenoscale results at {self.url}>"


def read_table(
    store: Store,
    manifest: Manifest,
    name: str,
    columns: list[str] | None,
    where: pc.Expression | None,
) -> pa.Table:
    if name == DICTIONARY:
        described = [
            {"table": t, **vars(c)} for t, traits in manifest.columns.items() for c in traits
        ]
        return pa.Table.from_pylist(described)
    if name not in manifest.columns:
        known = ", ".join([*manifest.columns, DICTIONARY])
        raise UsageError(f"{store.url} has no table {name!r}. It has: {known}.")
    schema = arrow_schema([*manifest.columns[name], Trait("date", "text", "", "")])
    if unknown := set(columns or ()) - set(schema.names):
        raise UsageError(f"The table {name} has no column {min(unknown)!r}.")
    schema = pa.schema(map(schema.field, columns or schema.names))
    staged = {target: source for source, target in manifest.journal if source}

    def read(file: str) -> pa.Table:
        if file in staged:
            with contextlib.suppress(DamageError):  # it has been moved into place by now
                return read_table_file(
                    store, file, manifest.files[file], schema.names, staged[file]
                )
        return read_table_file(store, file, manifest.files[file], schema.names)

    files = sorted(file for file in manifest.files if file.startswith(f"tables/{name}/"))
    pieces = access.each(
        lambda f: read(f) if where is None else read(f).filter(where), files, like=store.url
    )
    return pa.concat_tables(pieces or [schema.empty_table()])


def read_table_file(
    store: Store, file: str, checksum: str, columns: list[str], staged: str | None = None
) -> pa.Table:
    content = store.read(staged or file)
    if access.digest(content) != checksum:
        raise store.damaged(file)
    table = records.from_parquet(store, file, content, list({*columns, "plant"} - {"date"}))
    date = file.split("/")[2].removeprefix("date=")
    return table.append_column("date", pa.repeat(date, len(table))).select(columns)


def lazy_array(store: Store, entry: Entry, name: str) -> "xr.DataArray":
    import dask
    import dask.array
    import xarray as xr

    if name not in entry.slots:
        if not entry.slots:
            why = f"its status is {entry.status}: {entry.reason}"
        elif name == PIXELS:
            why = "it was run with --no-pixels, or its pixels were pruned. Open the file itself."
        else:
            why = f"its layers are {', '.join(n for n in entry.slots if n != PIXELS)}."
        raise UsageError(f"{entry.source} has no stored {name}: {why}")
    shape = (entry.height, entry.width, 3) if name == PIXELS else (entry.height, entry.width)
    slot = entry.slots[name]
    key, dtype = f"{name}-{slot.checksum}-{slot.position}", np.dtype(slot.dtype)
    if pyramids.is_pyramid(slot):
        lazy = dask.array.map_blocks(
            partial(_read_block, store, slot),
            chunks=dask.array.core.normalize_chunks((2048, 2048, 3)[: len(shape)], shape),
            meta=np.empty((0,) * len(shape), dtype),
            name=key,
        )
    else:
        reading = dask.delayed(arrays.read_array)(store, entry, name, dask_key_name=key)
        lazy = dask.array.from_delayed(reading, shape, dtype)
    return xr.DataArray(
        lazy,
        dims=("y", "x", "channel")[: len(shape)],
        coords={"channel": ["red", "green", "blue"]} if name == PIXELS else {},
        name=name,
        attrs={"source": entry.source},
    )


def _read_block(store: Store, slot: Slot, block_info: Any = None) -> np.ndarray:
    (top, bottom), (left, right), *_ = block_info[None]["array-location"]
    return pyramids.Pyramid(store, slot).read(Box(top, left, bottom, right))

"""One plant over time, as an xarray Dataset."""

from collections.abc import Callable
from typing import Any

import dask.array
import numpy as np
import pyarrow as pa
import xarray as xr

from phenoscale.schema.fields import BOX, POTS
from phenoscale.schema.traits import Trait
from phenoscale.store.manifest import Store
from phenoscale.store.records import PIXELS, Entry
from phenoscale.store.results import lazy_array


def plant_series(
    store: Store, rows: pa.Table, traits: list[Trait], entry_of: Callable[[str], Entry]
) -> xr.Dataset:
    """Images are cut to one box that holds the plant at every time, and padded with 0."""
    rows = rows.sort_by([("time", "ascending"), ("time_utc", "ascending"), ("source", "ascending")])
    entries = [entry_of(source) for source in rows["source"].to_pylist()]
    moments = zip(rows["time"].to_pylist(), (entry.content for entry in entries), strict=True)
    firsts = sorted({moment: i for i, moment in reversed(list(enumerate(moments)))}.values())
    rows, entries = rows.take(firsts), [entries[index] for index in firsts]

    variables: dict[str, Any] = {
        trait.name: (
            "time",
            rows[trait.name].to_numpy(),
            {"units": trait.unit, "description": trait.definition},
        )
        for trait in traits
        if trait.name not in ("time", "plant")
    }
    boxes: list[Any] = [
        (0, entry.height, 0, entry.width)
        if row.get(BOX[0]) is None
        else [row[name] for name in BOX]
        for row, entry in zip(
            rows.select(set(BOX) & set(rows.column_names)).to_pylist() or [{}] * len(rows),
            entries,
            strict=True,
        )
    ]
    (top, _, left, _), (_, bottom, _, right) = np.min(boxes, 0), np.max(boxes, 0)
    positions = rows["position"].to_pylist()

    def frame(entry: Entry, position: str, name: str) -> dask.array.Array:
        array = lazy_array(store, entry, name).data
        if name != PIXELS and POTS in entry.slots:
            array = array * (lazy_array(store, entry, POTS).data == int(position))
        array = array[top:bottom, left:right]
        missing = [(0, bottom - top - array.shape[0]), (0, right - left - array.shape[1]), (0, 0)]
        return dask.array.pad(array, missing[: array.ndim]) if np.any(missing) else array

    for name in sorted(set.intersection(*(set(entry.slots) for entry in entries)) - {POTS}):
        stack = dask.array.stack(
            [frame(e, p, name) for e, p in zip(entries, positions, strict=True)]
        )
        variables["image" if name == PIXELS else name] = (
            ("time", "y", "x", "channel")[: stack.ndim],
            stack,
        )
    coordinates = {
        "time": rows["time"].to_numpy(),
        "y": np.arange(top, bottom),
        "x": np.arange(left, right),
    }
    if "image" in variables:
        coordinates["channel"] = np.array(["red", "green", "blue"])
    return xr.Dataset(variables, coordinates, {"plant": rows["plant"][0].as_py()})

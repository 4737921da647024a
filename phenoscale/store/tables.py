"""The Parquet tables that users read, rendered from entries and the rows in their records."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenoscale.files import access
from phenoscale.schema.recipe import Recipe
from phenoscale.schema.traits import Trait, arrow_schema, physical_columns, with_twins
from phenoscale.store import records
from phenoscale.store.manifest import Store
from phenoscale.store.records import Entry

IMAGES = "images"
UNKNOWN_DATE = "unknown"
SOURCE = Trait("source", "text", "", "The image's absolute path or URL.")
SCALE = (
    Trait("um_per_px", "float", "um/px", "The image's scale; null if none is known."),
    Trait("scale_source", "text", "", "Where the scale came from."),
)
IMAGE_TRAITS = (
    Trait("relative", "text", "", "The image's path from the input folder."),
    Trait("status", "text", "", "ok, empty (no plant), failed or skipped."),
    Trait("reason", "text", "", "Why the status is not ok."),
    Trait("width", "int", "pixels", "Width of the upright image."),
    Trait("height", "int", "pixels", "Height of the upright image."),
    Trait("content", "text", "", "The first 128 bits of the file's SHA-256."),
    Trait("method", "text", "", "Names the settings, model and step versions that were used."),
)


def file_name(table: str, date: str, part: int) -> str:
    return f"tables/{table}/date={date}/part-{part:05d}.parquet"


def dates(entries: pa.Table) -> list[str]:
    return [UNKNOWN_DATE] * len(entries)


def columns(recipe: Recipe) -> dict[str, list[Trait]]:
    """Every table's columns, in order. `date` is in the folder names."""
    own = {IMAGES: IMAGE_TRAITS, **recipe.tables}
    return {name: [SOURCE, *with_twins(traits), *SCALE] for name, traits in own.items()}


def render(store: Store, recipe: Recipe, entries: Sequence[Entry]) -> dict[str, pa.Table]:
    """The rows of these images in every table, in the entries' order."""
    layout = columns(recipe)
    images = pa.Table.from_pylist([_image_row(e) for e in entries], arrow_schema(layout[IMAGES]))
    tables = {IMAGES: images}
    for name, lists in _gather(store, recipe, entries).items():
        measured = pa.Table.from_struct_array(pc.list_flatten(lists))
        owners = images.take(pc.list_parent_indices(lists))
        found = dict(zip(owners.column_names, owners.columns, strict=True))
        found |= dict(zip(measured.column_names, measured.columns, strict=True))
        found |= physical_columns(recipe.tables[name], measured, owners["um_per_px"])
        schema = arrow_schema(layout[name])
        tables[name] = pa.table([found[column] for column in schema.names], schema=schema)
    return tables


def _image_row(entry: Entry) -> dict[str, Any]:
    return vars(entry) | {"method": entry.keys.rpartition("/")[2]}


def _gather(store: Store, recipe: Recipe, entries: Sequence[Entry]) -> dict[str, pa.Array]:
    """For each table, a list of rows for each entry, fetched from the records that hold them."""
    wanted = defaultdict(list)
    for index, entry in enumerate(entries):
        if entry.record:
            wanted[entry.record].append(index)
    names = [records.rows_column(table) for table in recipe.tables]

    def fetch(record: str) -> pa.Table:
        positions = [entries[index].position for index in wanted[record]]
        return records.read_record(store, record, names).take(positions)

    pieces = access.each(fetch, wanted, like=store.url)
    order = np.full(len(entries), -1)
    order[[index for indices in wanted.values() for index in indices]] = np.arange(
        sum(map(len, pieces))
    )
    gathered = {}
    for (table, traits), name in zip(recipe.tables.items(), names, strict=True):
        kind = pa.list_(pa.struct(arrow_schema(traits)))
        chunks = [chunk.cast(kind) for piece in pieces for chunk in piece[name].chunks]
        lists = pa.chunked_array(chunks, kind).combine_chunks()
        gathered[table] = lists.take(pa.array(order, mask=order < 0))
    return gathered

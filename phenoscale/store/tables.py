"""The Parquet tables that users read, rendered from entries and the rows in their records."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenoscale.files import access
from phenoscale.schema.fields import KNOWN, KNOWN_NAMES, POT, Join
from phenoscale.schema.recipe import Recipe
from phenoscale.schema.traits import Trait, arrow_schema, physical_columns, with_twins
from phenoscale.store import facts, records
from phenoscale.store.manifest import Store
from phenoscale.store.records import Entry

IMAGES = "images"
PATH = "/"  # the key of an image's relative path among its fields, none of which has this name
SOURCE = Trait("source", "text", "", "The image's absolute path or URL.")
SCALE = (
    Trait("um_per_px", "float", "um/px", "The scale; null if none is known."),
    Trait(
        "scale_source",
        "text",
        "",
        "Where it came from: metadata, calibration, option, colour card or file tag.",
    ),
)
IMAGE_TRAITS = (
    Trait("relative", "text", "", "The image's path from the input folder."),
    Trait("status", "text", "", "ok, empty (no plant, leaf or wood), failed or skipped."),
    Trait("reason", "text", "", "Why the status is not ok."),
    Trait("width", "int", "pixels", "Width of the upright image."),
    Trait("height", "int", "pixels", "Height of the upright image."),
    Trait("content", "text", "", "The first 128 bits of the file's SHA-256."),
    Trait("method", "text", "", "Names the settings, model and step versions that were used."),
)


def file_name(table: str, date: str, part: int) -> str:
    return f"tables/{table}/date={date}/part-{part:05d}.parquet"


@dataclass(frozen=True)
class Layout:
    """The columns of every table, given the users' own metadata fields."""

    recipe: Recipe
    fields: tuple[str, ...] = ()
    metadata: str | None = None  # the file of joins

    @cached_property
    def traits(self) -> dict[str, Sequence[Trait]]:
        derived = self.recipe.series.tables if self.recipe.series else {}
        return {IMAGES: IMAGE_TRAITS, **self.recipe.tables, **derived}

    @property
    def named(self) -> tuple[Trait, ...]:
        return self.recipe.naming.fields if self.recipe.naming else ()

    @cached_property
    def field_columns(self) -> dict[str, str]:
        """Each field's column. One named like a column of phenoscale's own becomes meta_NAME."""
        own = (trait for traits in self.traits.values() for trait in with_twins(traits))
        taken = {"date", *(trait.name for trait in (SOURCE, *SCALE, *own))}
        columns, named = {}, {trait.name for trait in self.named}
        for field in (field for field in self.fields if field not in named):
            name = field
            while name in taken or (name != field and name in self.fields):
                name = f"meta_{name}"
            columns[field] = name
        return columns

    @cached_property
    def facts(self) -> list[Trait]:
        users = (
            Trait(name, "text", "", "From the metadata.") for name in self.field_columns.values()
        )
        return [*KNOWN, *self.named, *users]

    @cached_property
    def columns(self) -> dict[str, list[Trait]]:
        """In order. `date` is in the folder names."""
        summaries = self.recipe.series.summaries if self.recipe.series else ()
        return {
            name: [
                *([] if name in summaries else [SOURCE]),
                *self.facts,
                *(trait for trait in with_twins(traits) if trait.name not in KNOWN_NAMES),
                *SCALE,
            ]
            for name, traits in self.traits.items()
        }

    @cached_property
    def key(self) -> str:
        return access.digest(repr((self.columns, self.metadata)).encode())

    def assemble(self, name: str, known: pa.Table, measured: pa.Table) -> pa.Table:
        """One table's rows, from the facts and the measurements of each."""
        found = dict(zip(measured.column_names, measured.columns, strict=True))
        found |= {column: known[column] for column in known.column_names}
        found |= physical_columns(self.traits[name], measured, found["um_per_px"])
        found |= self.recipe.naming.derive(found) if self.recipe.naming else {}
        schema = arrow_schema(self.columns[name])
        return pa.table([found[column] for column in schema.names], schema=schema)


def render(store: Store, layout: Layout, entries: Sequence[Entry]) -> dict[str, pa.Table]:
    """The rows of these images in every table that has a row for an image, in their order."""
    joins = facts.load_joins(store, layout.metadata)
    own = [
        facts.image_facts(entry) | {"source": entry.source, PATH: entry.relative}
        for entry in entries
    ]
    described = [vars(entry) | {"method": entry.keys.rpartition("/")[2]} for entry in entries]
    images = pa.Table.from_pylist(described, arrow_schema(IMAGE_TRAITS))
    whole = _facts_table(layout, joins, ((image, {}) for image in own))
    tables = {IMAGES: layout.assemble(IMAGES, whole, images)}
    for name, lists in _gather(store, layout.recipe, entries).items():
        measured = pa.Table.from_struct_array(pc.list_flatten(lists))
        owners = pc.list_parent_indices(lists)
        if "position" in measured.column_names and measured["position"].null_count < len(measured):
            pairs = zip(owners.to_pylist(), measured.select(POT).to_pylist(), strict=True)
            known = _facts_table(layout, joins, ((own[owner], pot) for owner, pot in pairs))
        else:
            known = whole.take(owners)
        tables[name] = layout.assemble(name, known, measured)
    return tables


def _facts_table(
    layout: Layout, joins: Sequence[Join], pairs: Iterable[tuple[dict[str, Any], dict[str, Any]]]
) -> pa.Table:
    rows = [facts.joined(image, pot, joins) for image, pot in pairs]
    if naming := layout.recipe.naming:
        rows = [row | dict(naming.fill(row[PATH], row)) for row in rows]
    fields = {column: field for field, column in layout.field_columns.items()}
    schema = arrow_schema([SOURCE, *layout.facts, *SCALE])
    return pa.table(
        [[row.get(fields.get(name, name)) for row in rows] for name in schema.names], schema=schema
    )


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
    fetched = [index for indices in wanted.values() for index in indices]
    order = np.full(len(entries), -1)
    order[fetched] = np.arange(len(fetched))
    gathered = {}
    for (table, traits), name in zip(recipe.tables.items(), names, strict=True):
        kind = pa.list_(pa.struct(arrow_schema(traits)))
        chunks = [chunk.cast(kind) for piece in pieces for chunk in piece[name].chunks]
        lists = pa.chunked_array(chunks, kind).combine_chunks()
        gathered[table] = lists.take(pa.array(order, mask=order < 0))
    return gathered

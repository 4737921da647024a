"""The last step of the reduce: tables that are derived from each plant's or each sample's rows."""

import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenoscale.engine.actor import Actor
from phenoscale.engine.pool import Pool
from phenoscale.files import access
from phenoscale.schema.traits import arrow_schema
from phenoscale.store import tables
from phenoscale.store.facts import UNKNOWN_DATE
from phenoscale.store.lease import Lease
from phenoscale.store.manifest import Manifest, Store
from phenoscale.store.publish import Staged, publish, stage
from phenoscale.store.results import read_table_file

BUCKET_IMAGES = 2**16
"""Plants are shared out by name over enough tasks that each has about this many images."""


@dataclass(frozen=True)
class Context:
    store: Store
    lease: int
    layout: tables.Layout
    inputs: dict[str, str]  # table files and their checksums
    outputs: dict[str, str]
    buckets: int


def derive(lease: Lease, manifest: Manifest, layout: tables.Layout, pool: Pool) -> None:
    """Derive the tables afresh if their input has changed; only files that differ are replaced."""
    series = layout.recipe.series
    if series is None:
        return
    parts = {n: p for n, p in manifest.parts.items() if p.date != UNKNOWN_DATE or not series.dated}
    sources = [series.source, *[tables.IMAGES] * series.failures]
    names = (tables.file_name(own, p.date, n) for own in sources for n, p in parts.items())
    inputs = {name: manifest.files[name] for name in names if name in manifest.files}
    key = access.digest(repr((inputs, layout.key, series.version)).encode())
    if key == manifest.derived:
        return
    outputs = {
        name: own for name, own in manifest.files.items() if name.split("/")[1] in series.tables
    }
    buckets = 2 ** (sum(part.images for part in parts.values()) // BUCKET_IMAGES).bit_length()
    if buckets != manifest.buckets and outputs:  # plants change files, and must not be in two
        manifest.derived = ""
        publish(lease, manifest, dict.fromkeys(outputs))
        outputs = {}
    files: dict[str, Staged | None] = dict.fromkeys(outputs)
    context = Context(lease.store, lease.number, layout, inputs, outputs, buckets)
    for staged in pool.each(derive_series, context, range(buckets if inputs else 0)):
        files |= staged
    manifest.derived, manifest.buckets = key, buckets
    publish(lease, manifest, files)


def derive_series(actor: Actor, context: Context, buckets: list[int]) -> dict[str, Staged | None]:
    (bucket,), layout = buckets, context.layout
    series = layout.recipe.series
    assert series
    actor.check_access(context.store, context.lease)
    known = [trait.name for trait in (tables.SOURCE, *layout.facts, *tables.SCALE)]

    def read(file: str) -> pa.Table:
        failures = file.split("/")[1] == tables.IMAGES
        names = [*known, *(["status"] if failures else series.columns), "date"]
        table = read_table_file(context.store, file, context.inputs[file], names)
        if failures:
            table = table.filter(pc.field("status") == "failed").drop_columns("status")
        plants = table[series.by].to_pylist()
        own = [bool(p) and zlib.crc32(p.encode()) % context.buckets == bucket for p in plants]
        return table.filter(pa.array(own, pa.bool_()))

    pieces = access.each(read, context.inputs, like=context.store.url)
    frames = pa.concat_tables(pieces, promote_options="default")
    frames = frames.sort_by([(name, "ascending") for name in (series.by, "time", "source")])
    columns = {name: frames[name].to_numpy() for name in frames.column_names}
    plants = columns[series.by]
    starts = [0, *(np.flatnonzero(plants[1:] != plants[:-1]) + 1).tolist()] if len(plants) else []
    rows = defaultdict[str, list[dict]](list)
    for start, stop in zip(starts, [*starts[1:], len(plants)], strict=False):
        for name, own in series.run({n: c[start:stop] for n, c in columns.items()}).items():
            rows[name] += [row | {"frame": start + row["frame"]} for row in own]
    return {
        name: staged
        for table in rows
        for name, staged in _stage_by_date(
            context, bucket, table, rows[table], frames, known
        ).items()
    }


def _stage_by_date(
    context: Context, bucket: int, name: str, rows: list[dict], frames: pa.Table, known: list[str]
) -> Mapping[str, Staged | None]:
    layout = context.layout
    anchors = frames.take(pa.array([row["frame"] for row in rows], pa.int64()))
    facts = anchors.select(known)
    overruled = [row.get("facts", {}) for row in rows]
    for fact in set().union(*overruled).intersection(known):
        pairs = zip(overruled, facts[fact].to_pylist(), strict=True)
        cells = [new.get(fact, own) for new, own in pairs]
        facts = facts.set_column(known.index(fact), fact, pa.array(cells, facts[fact].type))
    table = layout.assemble(
        name, facts, pa.Table.from_pylist(rows, arrow_schema(layout.traits[name]))
    )
    staged = {}
    for date in pc.unique(anchors["date"]).to_pylist():
        file = tables.file_name(name, date, bucket)
        day = table.filter(pc.equal(anchors["date"], date)).combine_chunks()
        staged[file] = stage(context.store, context.lease, day, context.outputs.get(file))
    return staged

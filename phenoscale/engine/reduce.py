"""Fold committed entries into the index, and rewrite the table files that this changes."""

from collections import defaultdict
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from phenoscale.engine.actor import Actor
from phenoscale.engine.derive import derive
from phenoscale.engine.pool import Pool
from phenoscale.files import access
from phenoscale.schema.recipe import Recipe
from phenoscale.store import facts, records, tables
from phenoscale.store.catalog import Catalog, read_index
from phenoscale.store.lease import Lease
from phenoscale.store.manifest import Manifest, Part, Store, fresh_name
from phenoscale.store.publish import Staged, publish, stage


@dataclass(frozen=True)
class Context:
    store: Store
    lease: int
    layout: tables.Layout


@dataclass
class Change:
    """What happens to one part."""

    number: int
    date: str
    old: Part | None
    leaving: list[str] = field(default_factory=list)  # sources
    arriving: bytes | None = None  # entries, as Parquet
    checksums: dict[str, str] = field(default_factory=dict)  # of its table files now


@dataclass(frozen=True)
class Folded:
    number: int
    part: Part | None
    files: dict[str, Staged | None]


def reduce(lease: Lease, manifest: Manifest, recipe: Recipe, pool: Pool) -> None:
    store = lease.store
    records.seal(store, manifest.folded)
    catalog = Catalog(store, manifest)
    homes, pending = _homes(catalog), catalog.pending
    dated = dict(zip(pending["source"].to_pylist(), facts.dates(pending), strict=True))
    leaving = {s: n for s, n in homes.items() if manifest.parts[n].date != dated.get(s)}
    homes = {source: number for source, number in homes.items() if source not in leaving}
    joined = facts.joined_names(facts.load_joins(store, manifest.metadata))

    def layout(*more: str) -> tables.Layout:
        fields = {name for part in manifest.parts.values() for name in part.fields}
        return tables.Layout(recipe, tuple(sorted({*fields, *joined, *more})), manifest.metadata)

    expected = layout(*facts.field_names(pending["fields"].to_pylist()))
    if leaving:  # rows leave their old file before they enter another, so none is seen twice
        stays = pa.array([source in homes for source in dated], pa.bool_())
        changes = _place(manifest, pending.filter(stays), dated, homes, recipe.part_images)
        for source, number in leaving.items():
            changes.setdefault(number, _change(manifest, number)).leaving.append(source)
        _apply(lease, manifest, expected, pool, changes)
        pending = pending.filter(pc.invert(stays))
    changes = _place(manifest, pending, dated, homes, recipe.part_images)
    _apply(lease, manifest, expected, pool, changes, catalog.newest)
    _apply(lease, manifest, layout(), pool, {})  # the last image with some field may have lost it
    derive(lease, manifest, layout(), pool)


def _homes(catalog: Catalog) -> dict[str, int]:
    """The part that each superseded source is in."""
    return {
        source: number
        for number, part in (catalog.manifest.parts.items() if catalog.superseded else ())
        for source in read_index(catalog.store, part, ["source"])["source"].to_pylist()
        if source in catalog.superseded
    }


def _change(manifest: Manifest, number: int) -> Change:
    return Change(number, manifest.parts[number].date, manifest.parts[number])


def _place(
    manifest: Manifest, pending: pa.Table, dated: dict[str, str], homes: dict[str, int], most: int
) -> dict[int, Change]:
    """Known images stay in their part. New ones fill their date's last part, then start another."""
    sizes = {number: part.images for number, part in manifest.parts.items()}
    last = {part.date: number for number, part in sorted(manifest.parts.items())}
    positions = defaultdict(list)
    sources = pending["source"].to_pylist()
    for position, source in sorted(enumerate(sources), key=lambda pair: pair[1]):
        number, date = homes.get(source), dated[source]
        if number is None:
            if date not in last or sizes[last[date]] >= most:
                last[date] = max(sizes, default=-1) + 1
                sizes[last[date]] = 0
            number = last[date]
            sizes[number] += 1
        positions[number].append(position)
    return {
        number: Change(
            number,
            dated[sources[own[0]]],
            manifest.parts.get(number),
            arriving=records.to_parquet(pending.take(own)),
        )
        for number, own in positions.items()
    }


def _apply(
    lease: Lease,
    manifest: Manifest,
    layout: tables.Layout,
    pool: Pool,
    changes: dict[int, Change],
    folded: int | None = None,
) -> None:
    columns, folded = layout.columns, manifest.folded if folded is None else folded
    for number, part in manifest.parts.items():
        if part.layout != layout.key:
            changes.setdefault(number, _change(manifest, number))
    for change in changes.values():
        names = (tables.file_name(table, change.date, change.number) for table in columns)
        change.checksums = {name: manifest.files[name] for name in names if name in manifest.files}
    if not changes and manifest.columns == columns and folded == manifest.folded:
        return
    files: dict[str, Staged | None] = {}
    context = Context(lease.store, lease.number, layout)
    for result in pool.each(fold, context, changes.values()):
        files |= result.files
        manifest.parts.pop(result.number, None)
        if result.part:
            manifest.parts[result.number] = result.part
    manifest.parts = dict(sorted(manifest.parts.items()))
    manifest.columns = columns
    manifest.folded = folded
    publish(lease, manifest, files)
    lease.store.delete(*(change.old.index for change in changes.values() if change.old))


def fold(actor: Actor, context: Context, changes: list[Change]) -> Folded:
    """The task that writes one part's new index file, and stages its table files."""
    (change,), store = changes, context.store
    actor.check_access(store, context.lease)
    entries = {}
    if change.old:
        entries = {
            entry.source: entry for entry in records.to_entries(read_index(store, change.old))
        }
    for source in change.leaving:
        del entries[source]
    if change.arriving:
        arriving = records.to_entries(records.from_parquet(store, "", change.arriving, None))
        entries |= {entry.source: entry for entry in arriving}
    ordered = [entries[source] for source in sorted(entries)]

    files = {}
    for table, rows in tables.render(store, context.layout, ordered).items():
        name = tables.file_name(table, change.date, change.number)
        files[name] = stage(store, context.lease, rows, change.checksums.get(name))
    if not ordered:
        return Folded(change.number, None, files)
    content, index = (
        records.to_parquet(records.to_table(ordered)),
        fresh_name("index", context.lease, ".parquet"),
    )
    store.write(index, content)
    part = Part(
        date=change.date, index=index, checksum=access.digest(content), images=len(ordered),
        fields=sorted(facts.field_names(entry.fields for entry in ordered)),
        layout=context.layout.key,
    )  # fmt: skip
    return Folded(change.number, part, files)

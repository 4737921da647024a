"""What is known about an image, or one pot in it, apart from what was measured."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa
import pydantic

from phenoscale.files import access
from phenoscale.schema.fields import KNOWN_NAMES, OUTER_YEAR, TIMEZONE, Fields, Join, capture_times
from phenoscale.store.manifest import Manifest, Store
from phenoscale.store.records import Entry

UNKNOWN_DATE = "unknown"
_JOINS = pydantic.TypeAdapter(list[Join])


def dates(entries: pa.Table) -> list[str]:
    """The partition of each entry: its local date of capture."""
    pairs = zip(entries["fields"].to_pylist(), entries["tags"].to_pylist(), strict=True)
    times = (capture_times(json.loads(fields), json.loads(tags))[0] for fields, tags in pairs)
    return [time.date().isoformat() if time else UNKNOWN_DATE for time in times]


def field_names(texts: Iterable[str]) -> set[str]:
    """The users' own names in entries' `fields`."""
    names = {name for text in texts for name in json.loads(text)}
    return names - KNOWN_NAMES - {TIMEZONE, OUTER_YEAR}


def joined_names(joins: Sequence[Join]) -> set[str]:
    return {name for join in joins for row in join.rows.values() for name in row} - KNOWN_NAMES


def image_facts(entry: Entry) -> dict[str, Any]:
    """An image's own fields, times and scale."""
    fields, tags = json.loads(entry.fields), json.loads(entry.tags)
    time, utc = capture_times(fields, tags)
    scales = (
        (entry.um_per_px, entry.scale_source),
        (json.loads(entry.notes).get("card_um_per_px"), "colour card"),
        (tags.get("um_per_px"), "file tag"),
    )
    scale, origin = next((pair for pair in scales if pair[0]), (None, None))
    return fields | {"time": time, "time_utc": utc, "um_per_px": scale, "scale_source": origin}


def joined(
    facts: Mapping[str, Any], pot: Mapping[str, Any], joins: Sequence[Join]
) -> dict[str, Any]:
    """Add a pot's place, and the rows of the users' tables. An image's own fields come first."""
    pot = pot if pot.get("position") else {}
    own, added = {**facts, **pot}, dict[str, Any]()
    if pot and "tray" in own:
        added["plant"] = f"{own['tray']}-r{pot['row']}c{pot['col']}"
    for join in joins:
        added |= join.match(added | own)
    result = added | own
    for name in ("row", "col"):
        result[name] = int(result[name]) if name in result else None
    if sown := result.get("sowing_date"):
        result["sowing_date"] = datetime.fromisoformat(sown).replace(tzinfo=None)
    return result


def load_joins(store: Store, name: str | None) -> list[Join]:
    if name is None:
        return []
    content = store.read(name)
    if name != _name(content):
        raise store.damaged(name)
    return _JOINS.validate_json(content)


def _name(content: bytes) -> str:
    return f"metadata/{access.digest(content)}.json"


def merge_join(store: Store, manifest: Manifest, new: Join, images: Iterable[Fields]) -> str:
    """Store the joins with `new` added, and return their file's name.

    The new table has the last word on this run's `images`. Rows about other plants are kept.
    """
    images = list(images)
    joins = []
    for old in load_joins(store, manifest.metadata):
        names = [name for name in old.key if any(name in fields for fields in images)]
        current = {tuple(fields.get(name) for name in names) for fields in images}
        rows = {
            key: row
            for key, row in old.rows.items()
            if tuple(v for n, v in zip(old.key, key.split("\t"), strict=False) if n in names)
            not in current
            or (not names and old.key != new.key)
        }
        if old.key == new.key:
            new = Join(key=new.key, rows=dict(sorted((rows | new.rows).items())))
        elif rows:
            joins.append(Join(key=old.key, rows=rows))
    new = Join(key=new.key, rows=dict(sorted(new.rows.items())))
    content = _JOINS.dump_json([*joins, new])
    if _name(content) != manifest.metadata:
        store.write(_name(content), content)
    return _name(content)

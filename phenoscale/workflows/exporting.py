"""`phenoscale.export`."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.wood import BOUNDARY_CLASS, BRIDGED_CLASS
from phenoscale.store import tucson
from phenoscale.store.catalog import Catalog
from phenoscale.store.export import write_table
from phenoscale.store.records import Entry
from phenoscale.store.results import Results
from phenoscale.workflows.configuration import Path

Notice = Callable[[str], None]
EACH = "{name}"


def export(url: Path, table: str, to: Path, notice: Notice = lambda text: None) -> int:
    """Write a table as .csv or .parquet, and return its number of rows.

    `rings` also goes to .rwl, which counts its rings, and to .geojson, which counts boundaries.
    `notice` hears what is left out or renamed.
    """
    results, target = Results(url), canonical(to)
    if target.startswith(results.store.address("tables/")):
        raise UsageError(f"{target} lies among the store's tables. Export to another folder.")
    suffix = posixpath.splitext(target)[1].lower()
    if suffix in (".rwl", ".geojson"):
        if table not in ("rings", "boundaries") or "rings" not in results.tables:
            raise UsageError(f"Only the wood recipe's table rings can be exported to {suffix}.")
        return (_rwl if suffix == ".rwl" else _geojson)(results, target, notice)
    rows = results.table(table)
    write_table(rows, target)
    return len(rows)


def _rwl(results: Results, target: str, notice: Notice) -> int:
    sections = defaultdict(list)
    for row in results.table("rings").sort_by("source").to_pylist():
        sections[row["source"]].append(row)
    series, problems = {}, []
    for source, rows in sections.items():
        whole = [row for row in rows if not row["incomplete"]]
        if problem := rows[0]["doubt"] or _why_not(whole):
            problems.append(f"{source}: {problem}")
        else:
            series[source] = {row["year"]: row["width_um"] for row in whole}
    if not series:
        raise UsageError(f"No section can be dated. {problems[0] if problems else ''}".strip())
    for problem in problems:
        notice(f"Left out {problem}")
    names = [sections[source][0]["series"] for source in series]
    short = tucson.identifiers(names)
    access.write(target, tucson.to_rwl(dict(zip(short, series.values(), strict=True))))
    key = pa.table({"id": short, "series": names, "source": list(series)})
    write_table(key, f"{target}.csv")
    if short != names:
        notice(f"Some names do not fit the format. {target}.csv says which series is which.")
    return sum(map(len, series.values()))


def _why_not(whole: list[dict[str, Any]]) -> str | None:
    if not whole:
        return "it has no complete ring."
    if whole[0]["year"] is None:
        return "it has no outer year. Give --outer-year, or an outer_year column in the metadata."
    if min(row["year"] for row in whole) < -999:
        return "its years begin before -999, which the format cannot hold."
    if any(row["width_um"] is None for row in whole):
        return "one of its rings has no wood to measure. Correct its boundaries."
    return None


def _geojson(results: Results, target: str, notice: Notice) -> int:
    catalog = Catalog(results.store, results.store.manifest())
    entries = sorted((e for e in catalog if e.status == "ok"), key=lambda entry: entry.source)
    files = defaultdict[str, list[Entry]](list)
    for entry in entries:
        files[target.replace(EACH, posixpath.splitext(entry.relative)[0])].append(entry)
    if not files:
        raise UsageError(f"{results.url} has no section with wood in it.")
    total = 0
    for file, own in files.items():
        if len(own) > 1:
            notice(f"{file} holds {len(own)} images. For QuPath, put {EACH} in the file's name.")
        features = [feature for entry in own for feature in _features(entry)]
        access.write(file, json.dumps({"type": "FeatureCollection", "features": features}).encode())
        total += sum(len(json.loads(entry.notes)["boundaries"]["lines"]) for entry in own)
    return total


def _features(entry: Entry) -> Iterator[dict[str, Any]]:
    from phenoscale.segment.boundaries import BRIDGED, drawn_lines

    def feature(kind: str, points: Any, name: str, group: str, **more: Any) -> dict[str, Any]:
        colour = [0, 160, 0] if group == BOUNDARY_CLASS else [255, 160, 0]
        properties = {"objectType": "annotation", "name": name, **more}
        properties["classification"] = {"name": group, "color": colour}
        properties["metadata"] = {"source": entry.source}
        geometry = {"type": kind, "coordinates": np.asarray(points).tolist()}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    note = json.loads(entry.notes)["boundaries"]
    lines = note["lines"]
    for number, (line, parts) in enumerate(zip(lines, drawn_lines(note), strict=True), 1):
        if number > 1 and line == lines[number - 2]:
            yield feature("Point", parts[0][len(parts[0]) // 2], f"Ring {number}", "Missing ring")
            continue
        sure = {} if line["confidence"] is None else {"Confidence": line["confidence"]}
        for part in parts:
            yield feature(
                "LineString", part, f"Boundary {number}", BOUNDARY_CLASS, measurements=sure
            )
        for state, points in line["stretches"]:
            if state == BRIDGED and len(points) > 1:
                yield feature("LineString", points, f"In {number}", BRIDGED_CLASS, isLocked=True)
    if note["pith_from"] == "correction":
        yield feature("Point", note["pith_point"], "Pith", "Pith")

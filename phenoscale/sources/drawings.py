"""Ring boundaries that a user has drawn: GeoJSON as QuPath saves it, or a table of points."""

import json
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from phenoscale.files.text import read_limited, to_text
from phenoscale.schema.errors import UsageError
from phenoscale.schema.wood import BRIDGED_CLASS
from phenoscale.sources.spreadsheet import read_sheet
from phenoscale.sources.values import typed_rows

GEOJSON = (".geojson", ".json")
LARGEST_MB = 100
Point = list[float]


@dataclass
class Drawing:
    """Points are (x, y) in pixels from the image's corner."""

    lines: list[list[Point]] = field(default_factory=list)
    missing: list[Point] = field(default_factory=list)  # each marks a ring that did not form
    pith: Point | None = None


def read_drawings(address: str) -> dict[str | None, Drawing]:
    """By the image that the file names for them; None where it names none."""
    if posixpath.splitext(address)[1].lower() not in GEOJSON:
        return _from_table(address)
    drawings = defaultdict[str | None, Drawing](Drawing)
    try:
        document = json.loads(to_text(read_limited(address, LARGEST_MB), address))
        for number, feature in enumerate(_features(document), 1):
            properties = feature.get("properties") or {}
            drawing = drawings[(properties.get("metadata") or {}).get("source")]
            _add(drawing, feature.get("geometry", feature), _label(properties), f"object {number}")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = error if isinstance(error, ValueError) else "it is not GeoJSON."
        raise UsageError(f"{address}: {problem}") from None
    return dict(drawings) or {None: Drawing()}


def _features(document: Any) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        yield from document
    else:
        yield from document["features"] if document["type"] == "FeatureCollection" else [document]


def _label(properties: dict[str, Any]) -> str:
    kind = properties.get("classification") or ""
    kind = kind.get("name") or kind.get("names") if isinstance(kind, dict) else kind
    return f"{kind} {properties.get('name') or ''}".lower()


def _add(drawing: Drawing, geometry: dict[str, Any], label: str, name: str) -> None:
    kind, coordinates = geometry["type"].removeprefix("Multi"), geometry["coordinates"]
    for part in coordinates if geometry["type"].startswith("Multi") else [coordinates]:
        outlines = {"Point": [[part]], "LineString": [part], "Polygon": part}[kind]
        for points in ([_point(*point[:2]) for point in outline] for outline in outlines):
            if "missing" in label:
                drawing.missing.append(points[len(points) // 2])
            elif kind == "Point" and "pith" in label:
                if drawing.pith:
                    raise ValueError("it marks the pith twice. Keep one point.")
                drawing.pith = points[0]
            elif len({tuple(point) for point in points}) < 2:
                raise ValueError(f"{name} is a point. Name it Missing ring or Pith, or delete it.")
            elif BRIDGED_CLASS.lower() not in label:
                drawing.lines.append(points)


def _point(x: Any, y: Any) -> Point:
    point = [float(x), float(y)]
    if not math.hypot(*point) < 1e6:
        raise ValueError(f"{x}, {y} is not a place in an image.")
    return point


def _from_table(address: str) -> dict[str | None, Drawing]:
    """A row for each point, or ROXAS AI's ring table, which has a row of (y, x) for each line."""
    sheet = read_sheet(address, ("x", "boundary_coordinates"))
    listed = "boundary_coordinates" in sheet.columns
    if not listed and (absent := {"boundary", "y"} - sheet.columns.keys()):
        raise UsageError(f"{address} has no column {min(absent)}. Expected file, boundary, x, y.")
    lines = defaultdict[tuple[str | None, object], list[Point]](list)
    for row, fields in enumerate(typed_rows(sheet, None)):
        try:
            if listed:
                points = json.loads(fields["boundary_coordinates"])
                lines[None, row] = [_point(x, y) for y, x in points]
            else:
                file = fields["file"].replace("\\", "/") if "file" in sheet.columns else None
                lines[file, fields["boundary"]].append(_point(fields["x"], fields["y"]))
        except KeyError as error:
            raise sheet.error(row, f"it has no {error.args[0]}.") from None
        except (ValueError, TypeError):
            raise sheet.error(row, "its coordinates are not numbers of pixels.") from None
    drawings = defaultdict[str | None, Drawing](Drawing)
    for (file, name), points in lines.items():
        if len({tuple(point) for point in points}) < 2:
            raise UsageError(f"{address}: boundary {name} of {file or 'the image'} has one point.")
        drawings[file].lines.append(points)
    return dict(drawings) or {None: Drawing()}

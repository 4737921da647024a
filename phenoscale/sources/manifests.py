"""Lists of images with their fields: a user's manifest, or a facility's own layout."""

import json
import posixpath
import re
from dataclasses import dataclass

from phenoscale.files.text import read_limited, to_text
from phenoscale.files.urls import canonical, is_local
from phenoscale.schema.errors import UsageError
from phenoscale.schema.fields import Fields
from phenoscale.sources.spreadsheet import LARGEST_MB, Sheet, field_names, read_sheet
from phenoscale.sources.values import typed_rows

PHENOFRONT, PHENODATA = "SnapshotInfo.csv", "metadata.json"
TILE = re.compile(r"(?P<imgtype>[A-Z]+\d?)_(?P<camera>SV|TV)(?:_(?P<angle>\d+)(?=_))?")
TILE_SETTINGS = {"z": "zoom", "h": "lifter", "g": "gain", "e": "exposure"}


@dataclass(frozen=True)
class Manifest:
    address: str
    images: dict[str, Fields]  # by the path as listed: absolute, or relative
    layout: bool = False  # a facility's export, which often lists more than was kept

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.address)


def is_layout(address: str) -> bool:
    name = posixpath.basename(address)
    return name.lower() == PHENOFRONT.lower() or name.endswith(PHENODATA)


def read_manifest(address: str, date_order: str | None) -> Manifest | None:
    """None for a JSON file that is not phenodata's."""
    if address.lower().endswith(".json"):
        sheet = _phenodata(address)
        return Manifest(address, _by_file(sheet, date_order), layout=True) if sheet else None
    sheet = read_sheet(address, ("file", "tiles"))
    if "file" not in sheet.columns:
        return Manifest(address, _by_file(_phenofront(sheet), date_order), layout=True)
    return Manifest(address, _by_file(sheet, date_order))


def _by_file(sheet: Sheet, date_order: str | None) -> dict[str, Fields]:
    columns = sheet.columns
    if "date" in columns:  # the day alone, or with the clock in `time`
        days, clocks = columns.pop("date"), columns.get("time") or [""] * len(sheet.lines)
        columns["time"] = [
            clock if re.search(r"\d[-/.]\d+[-/.]\d", clock) else f"{day} {clock}".strip()
            for day, clock in zip(days, clocks, strict=True)
        ]
    images: dict[str, Fields] = {}
    for row, fields in enumerate(typed_rows(sheet, date_order)):
        if "file" not in fields:
            continue
        path = fields.pop("file").replace("\\", "/")
        path = posixpath.normpath(path) if is_local(path) else canonical(path)
        if images.setdefault(path, fields) != fields:
            raise sheet.error(row, f"{path} is listed twice, with different values. Keep one row.")
    return images


def _from_rows(name: str, rows: list[Fields], lines: list[int]) -> Sheet:
    names = dict.fromkeys(name for row in rows for name in row)
    return Sheet(name, {name: [row.get(name, "") for row in rows] for name in names}, lines)


def _phenofront(sheet: Sheet) -> Sheet:
    """A row for each tile, whose file has no suffix here. Rows without tiles are waterings."""
    if "id" not in sheet.columns:
        raise UsageError(f"{sheet.name} has tiles, as PhenoFront's files do, but no id column.")
    rows, lines = [], []
    for index, line in enumerate(sheet.lines):
        snapshot = {name: cells[index] for name, cells in sheet.columns.items()}
        number, tiles = snapshot.pop("id"), snapshot.pop("tiles")
        for tile in filter(None, map(str.strip, tiles.split(";"))):
            view = match.groupdict("") if (match := TILE.match(tile)) else {}
            for letter, value in re.findall(r"_([zhge])(\d+)(?=_|$)", tile):
                view[TILE_SETTINGS[letter]] = value
            rows.append(snapshot | view | {"snapshot": number, "file": f"snapshot{number}/{tile}"})
            lines.append(line)
    return _from_rows(sheet.name, rows, lines)


def _phenodata(address: str) -> Sheet | None:
    try:
        images = json.loads(to_text(read_limited(address, 5 * LARGEST_MB), address))["images"]
        described = [(path, dict(fields)) for path, fields in images.items()]
    except json.JSONDecodeError as error:
        raise UsageError(f"{address} is not valid JSON: {error}.") from None
    except (KeyError, TypeError, AttributeError, ValueError):
        return None
    renamed = {"barcode": "plant", "rotation": "angle"}
    rows = []
    for path, fields in described:
        names = field_names(renamed.get(name, name) for name in fields)
        cells = ("" if value is None else str(value) for value in fields.values())
        rows.append(dict(zip(names, cells, strict=True)) | {"file": path})
    return _from_rows(address, rows, list(range(1, len(rows) + 1)))

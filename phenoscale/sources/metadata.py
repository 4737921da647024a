"""A user's table of plants or pots, keyed so that a join can never multiply rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from phenoscale.schema.errors import UsageError
from phenoscale.schema.fields import POT, Fields, Join
from phenoscale.sources.spreadsheet import Sheet, read_sheet
from phenoscale.sources.values import place, take_scale, typed_rows

BY_POT = (("tray", "row", "col"), ("tray", "position"), ("row", "col"), ("position",))


@dataclass(frozen=True)
class Metadata:
    join: Join
    scales: dict[tuple[str, ...], float]  # by the part of the key that a whole image has
    image_key: tuple[str, ...]
    keyless: list[int]  # lines

    def of_image(self, fields: Fields) -> tuple[str, ...]:
        return tuple(fields.get(name, "") for name in self.image_key)


def read_metadata(
    address: str, available: Collection[str], *, trays: bool, date_order: str | None
) -> Metadata:
    """Join by the most specific columns that the table shares with the `available` fields."""
    sheet = read_sheet(address, ("plant", "tray", "position", "row"))
    for name in {"time", "date"} & sheet.columns.keys():  # no image was taken then
        sheet.columns[f"meta_{name}"] = sheet.columns.pop(name)
    if trays:
        _spell_out_positions(sheet)
    key = _choose_key(sheet, {*available, *((*POT, "plant") if trays else ())}, trays)
    join, keyless = Join(key=key, rows={}), []
    image_key = tuple(name for name in key if not (trays and name in (*POT, "plant")))
    scales = defaultdict[tuple[str, ...], set[float]](set)
    for row, fields in enumerate(typed_rows(sheet, date_order)):
        scale, value = take_scale(fields), join.key_of(fields)
        if value is None:
            keyless.append(sheet.lines[row])
            continue
        own = scales[tuple(fields[name] for name in image_key)]
        own |= {scale} if scale else set()
        rest = {name: cell for name, cell in fields.items() if name not in key}
        if join.rows.setdefault(value, rest) != rest:
            shown = ", ".join(f"{name} {fields[name]}" for name in key)
            raise sheet.error(row, f"{shown} has an earlier row with other values. Keep one.")
        if len(own) > 1:
            raise sheet.error(row, "its scale differs from an earlier row's for the same images.")
    if trays and "plant" not in key:
        _check_plants_differ(address, join.rows.values())
    return Metadata(join, {k: min(v) for k, v in scales.items() if v}, image_key, keyless)


def _choose_key(sheet: Sheet, available: set[str], trays: bool) -> tuple[str, ...]:
    columns = sheet.columns.keys()
    by_pot = [key for key in BY_POT if "tray" in key or "tray" not in columns]
    keys = [*by_pot, ("plant",)] if trays else [("plant",), *by_pot]
    for key in keys + ([] if columns & POT else [("tray",)]):
        if set(key) <= columns & available:
            return key
    offered = ", ".join(sorted(columns & {"plant", "tray", *POT}))
    known = ", ".join(sorted(available)) or "no fields"
    raise UsageError(
        f"{sheet.name} can be joined by {offered}, but the images have {known}. Give them that "
        "field with --pattern or --manifest, or give --grid for trays."
    )


def _spell_out_positions(sheet: Sheet) -> None:
    """On a tray, B3 is the second row's third pot, and 03 is the third in reading order."""
    cells = sheet.columns.get("position")
    if cells is None or {"row", "col"} <= sheet.columns.keys():
        return
    if all(cell.isdecimal() or not cell for cell in cells):
        sheet.columns["position"] = [cell and place(cell) for cell in cells]
        return
    pots = [re.fullmatch(r"([A-Za-z])[ -]?(\d+)|[Rr](\d+)[Cc](\d+)|", cell) for cell in cells]
    if None in pots:
        row = pots.index(None)
        raise sheet.error(row, f"position is {cells[row]!r}. Write all as B3, or all as numbers.")
    del sheet.columns["position"]
    sheet.columns["row"] = [pot[1] or pot[3] or "" for pot in pots if pot]
    sheet.columns["col"] = [pot[2] or pot[4] or "" for pot in pots if pot]


def _check_plants_differ(address: str, rows: Iterable[Fields]) -> None:
    seen = set()
    for plant in (row["plant"] for row in rows if "plant" in row):
        if plant in seen:
            raise UsageError(
                f"{address} puts the plant {plant} in two pots, whose curves would be mixed. Give "
                "each pot its own plant, or rename the column if it holds the genotype."
            )
        seen.add(plant)

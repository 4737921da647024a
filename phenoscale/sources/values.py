"""The fields that are more than text: times, places on a tray and scales."""

import contextlib
import re
import warnings
from collections.abc import Callable
from datetime import datetime
from functools import cache

from dateutil import parser

from phenoscale.schema.fields import YEARS, Fields
from phenoscale.schema.options import MICRONS_PER_INCH
from phenoscale.sources.spreadsheet import Sheet

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", ".", "\N{EN DASH}"}
SCALES: dict[str, Callable[[float], float]] = {
    "um_per_px": lambda value: value,
    "mm_per_px": lambda value: value * 1000,
    "px_per_mm": lambda value: 1000 / value,
    "px_per_cm": lambda value: 10_000 / value,
    "px_per_mm2": lambda value: 1000 / value**0.5,
    "px_per_cm2": lambda value: 10_000 / value**0.5,
    "mm2_per_px": lambda value: 1000 * value**0.5,
    "dpi": lambda value: MICRONS_PER_INCH / value,
}
YEAR_FIRST = (
    r"((?:19|20)\d\d)[-_./:]?(\d\d)[-_./:]?(\d\d)"
    r"(?:[ T_-]+(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?)?"
)
NUMERIC_DATE = re.compile(r"(\d{1,2})[-./ ]+(\d{1,2})[-./ ]+(\d{4}|\d\d)(?!\d)")
DECIMAL_COMMA = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def year_first(text: str) -> datetime:
    """A time such as 2026-03-04 09-30-00 or 20260304_0930, whatever stands between its parts."""
    match = re.fullmatch(YEAR_FIRST, text)
    if not match:
        raise ValueError(text)
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    return datetime(year, month, day, hour, minute, second)


def place(text: str) -> str:
    """A row or column as digits, counted from 1: `03` is 3, and so is `C`."""
    if re.fullmatch("[A-Za-z]", text):
        return str(ord(text.upper()) - ord("A") + 1)
    if not re.fullmatch(r"\d{1,6}(\.0+)?", text):
        raise ValueError(text)
    return str(int(float(text)))


def year(text: str) -> str:
    if not re.fullmatch(r"\d{3,4}([.,]0+)?", text) or int(text[:4].rstrip(".,")) not in YEARS:
        raise ValueError(text)
    return text[:4].rstrip(".,")


def take_scale(fields: Fields) -> float | None:
    """Remove the scale from an image's fields, and return it in micrometres a pixel."""
    scales = [SCALES[name](float(fields.pop(name))) for name in SCALES if name in fields]
    return scales[0] if scales else None


def positive(text: str) -> str:
    if not 0 < float(text.replace(",", ".")) < float("inf"):
        raise ValueError(text)
    return text.replace(",", ".")


def typed_rows(sheet: Sheet, date_order: str | None) -> list[Fields]:
    """A sheet's rows without their empty cells, with times, places and numbers spelt one way."""
    columns = {}
    for name, cells in sheet.columns.items():
        if name in ("time", "sowing_date"):
            cells = _times(sheet, name, date_order)
        elif name in ("row", "col"):
            cells = _convert(sheet, name, place, "a number or a letter")
        elif name == "outer_year":
            cells = _convert(sheet, name, year, "a year such as 2019")
        elif name in SCALES:
            for row, cell in enumerate(cells):
                if THOUSANDS.fullmatch(cell) and sheet.delimiter != ";":
                    raise sheet.error(row, f"{name} {cell} could be read two ways. Use a point.")
            cells = _convert(sheet, name, positive, "a number above 0")
        elif name not in ("plant", "tray", "position", "file") and _has_decimal_commas(
            sheet, cells
        ):
            cells = [re.sub(r"(?<=\d)[.\s]", "", cell).replace(",", ".") for cell in cells]
        columns[name] = cells
    rows = zip(*columns.values(), strict=True)
    return [{name: cell for name, cell in zip(columns, row, strict=True) if cell} for row in rows]


def _has_decimal_commas(sheet: Sheet, cells: list[str]) -> bool:
    commas = [cell for cell in cells if "," in cell]
    if not commas or not all(DECIMAL_COMMA.fullmatch(c) or c.lower() in MISSING for c in cells):
        return False
    return sheet.delimiter == ";" or not all(map(THOUSANDS.fullmatch, commas))


def _convert(sheet: Sheet, name: str, read: Callable[[str], str], expected: str) -> list[str]:
    cells, read = [], cache(read)
    for row, cell in enumerate(sheet.columns[name]):
        try:
            cells.append("" if cell.lower() in MISSING else read(cell))
        except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
            raise sheet.error(row, f"{name} is {cell!r}. Expected {expected}.") from None
    return cells


def _times(sheet: Sheet, name: str, date_order: str | None) -> list[str]:
    """One order of day and month holds for a whole column, and one telling row is enough."""
    orders, doubtful = {date_order} if date_order else set(), None
    for row, cell in enumerate(sheet.columns[name]):
        if match := NUMERIC_DATE.search(re.sub(r"\d{4}[-./]\d+[-./]\d+|\d+:[\d:.]+", "", cell)):
            first, second = int(match[1]), int(match[2])
            if len(match[3]) == 2 and not date_order:
                raise sheet.error(row, f"{name} {cell} has no four-digit year. {_SAY_ORDER}")
            orders |= {"dmy"} if first > 12 else {"mdy"} if second > 12 else set()
            if len(orders) > 1:
                raise sheet.error(
                    row, f"{name} {cell} has day and month in another order than the rest."
                )
            if first != second and doubtful is None:
                doubtful = row
    if not orders and doubtful is not None:
        cell = sheet.columns[name][doubtful]
        raise sheet.error(doubtful, f"{name} {cell} could be day or month first. {_SAY_ORDER}")
    return _convert(
        sheet, name, lambda cell: _time(cell, "dmy" in orders), "a date such as 2026-03-04"
    )


_SAY_ORDER = "Write dates as 2026-03-04, or add --date-order dmy or --date-order mdy."


def _time(text: str, day_first: bool) -> str:
    for read in (year_first, datetime.fromisoformat):
        with contextlib.suppress(ValueError):
            return read(text).isoformat()
    day_first &= not re.match(r"\d{4}", text)
    with warnings.catch_warnings(action="error"):
        # dateutil fills in what is missing, so it is asked twice with different fillings.
        one, other = (
            parser.parse(text, dayfirst=day_first, default=default)
            for default in (datetime(2001, 1, 1), datetime(2002, 2, 2))
        )
    if one != other or text.replace(".", "", 1).isdigit():
        raise ValueError(text)
    return one.isoformat()

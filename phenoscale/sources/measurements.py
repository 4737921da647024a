"""A table of numbers about plants, from a user's file or from a store."""

import math
import posixpath
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from phenoscale.files.text import read_limited
from phenoscale.schema.errors import UsageError
from phenoscale.sources.spreadsheet import LARGEST_MB, Sheet, field_name, field_names, read_sheet
from phenoscale.sources.values import MISSING, typed_rows

SUMS = {"total", "totals", "sum", "mean", "average", "grand total"}


@dataclass(frozen=True)
class Measurements:
    """Cells are text, and "" where they are empty."""

    name: str
    columns: dict[str, list[str]]
    lines: list[int]

    @classmethod
    def of(cls, name: str, table: pa.Table) -> "Measurements":
        cells = (column.cast(pa.string()).fill_null("").to_pylist() for column in table.columns)
        columns = dict(zip(field_names(table.column_names), cells, strict=True))
        return cls(name, columns, list(range(1, len(table) + 1)))

    def find(self, heading: str) -> str:
        """A column by its heading as the user spells it."""
        for name in (field_name(heading), *field_names([heading])):
            if name in self.columns:
                return name
        raise UsageError(f"{self.name} has no column {heading}. It has: {', '.join(self.columns)}.")

    def numbers(self, name: str, least: float = -math.inf) -> np.ndarray:
        """NaN where a value is missing."""
        numbers = np.full(len(self.lines), np.nan)
        for row, cell in enumerate(self.columns[name]):
            if cell.lower() not in MISSING:
                try:
                    numbers[row] = float(cell.replace("\N{MINUS SIGN}", "-"))
                except ValueError:
                    numbers[row] = math.inf
                if not least <= numbers[row] < math.inf:
                    expected = "a number" + f" from {least:g}" * math.isfinite(least)
                    raise self.error(row, f"{name} is {cell!r}. Expected {expected}.")
        return numbers

    def taken(self, rows: np.ndarray) -> "Measurements":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Measurements(self.name, columns, [self.lines[row] for row in rows])

    def error(self, row: int, problem: str) -> UsageError:
        return Sheet(self.name, self.columns, self.lines).error(row, problem)


def read_measurements(address: str, keys: Collection[str], date_order: str | None) -> Measurements:
    """A spreadsheet's header is its first row that names a key. Rows of totals are left out."""
    if posixpath.splitext(address)[1].lower() == ".parquet":
        try:
            table = pq.read_table(pa.BufferReader(read_limited(address, LARGEST_MB)))
            return Measurements.of(address, table)
        except pa.ArrowException as error:
            raise UsageError(f"{address} is not a plain Parquet table: {error}") from None
    sheet = read_sheet(address, keys)
    for name in ("harvest_date", "harvest_time", "date"):
        if name in sheet.columns and "time" not in sheet.columns:
            sheet.columns["time"] = sheet.columns.pop(name)
    rows = typed_rows(sheet, date_order)
    columns = {name: [row.get(name, "") for row in rows] for name in sheet.columns}
    firsts = (next(iter(row.values()), "").lower().rstrip(":") for row in rows)
    kept = np.flatnonzero([first not in SUMS for first in firsts])
    return Measurements(address, columns, sheet.lines).taken(kept)

"""Users' tables, as spreadsheets save them, read as text."""

import csv
import io
import posixpath
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any

from phenoscale.files.text import read_limited, to_text
from phenoscale.schema.errors import UsageError

LARGEST_MB = 200
MOST_ROWS = 2_000_000
HEADER_WITHIN = 50
DELIMITERS = ",;\t|"
ALIASES = {
    "plant": "plant_id plantid plant_name plant_barcode plantbarcode",
    "tray": "tray_id trayid tray_name",
    "col": "column",
    "position": "pos well",
    "time": "timestamp datetime date_time capture_time",
    "sowing_date": "sowing sown sowdate sowingdate sow_date date_sown sown_on date_of_sowing",
    "file": "path image filename file_name filepath file_path image_path source",
    "um_per_px": "um_px um_per_pixel microns_per_pixel",
    "mm_per_px": "mm_px mm_per_pixel",
    "px_per_mm": "px_mm pixels_per_mm",
}
_MEANINGS = {alias: name for name, aliases in ALIASES.items() for alias in aliases.split()}


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, list[str]]  # cells without surrounding space; "" where empty
    lines: list[int]  # where each row is in the file
    delimiter: str = ""

    def error(self, row: int, problem: str) -> UsageError:
        return UsageError(f"{self.name}, line {self.lines[row]}: {problem}")


def field_name(heading: str) -> str:
    """`Sowing date`, `sowing-date` and `SOWING_DATE` are one name."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).lower())
    return "_".join(words).replace("\N{GREEK SMALL LETTER MU}m", "um")


def field_names(headings: Iterable[str]) -> list[str]:
    """Names for these headings. An alias takes its meaning's name, unless that one is taken."""
    names = [field_name(heading) for heading in headings]
    for index, name in enumerate(names):
        if name in _MEANINGS and _MEANINGS[name] not in names:
            names[index] = _MEANINGS[name]
    return names


def read_sheet(address: str, keys: Collection[str]) -> Sheet:
    """Read a delimited text file or an .xlsx. Its header is the first row that names a key."""
    content = read_limited(address, LARGEST_MB)
    if posixpath.splitext(address)[1].lower() in (".xls", ".ods", ".numbers"):
        raise UsageError(f"{address}: this format is not read. Save it as .xlsx or .csv.")
    tables = _worksheets(content, address) if content[:4] == b"PK\3\4" else _texts(content, address)
    candidates = []
    try:
        for delimiter, rows in tables:
            top = list(islice(rows, HEADER_WITHIN))
            headers = [i for i, (_, row) in enumerate(top) if set(keys) & set(field_names(row))]
            if headers:
                at = min(headers, key=lambda i: sum(map(bool, top[i][1])) < 2)
                candidates.append((top[at][1], chain(top[at + 1 :], rows), delimiter))
        if not candidates:
            raise UsageError(
                f"{address} has no column called {' or '.join(islice(keys, 4))} in its first "
                f"{HEADER_WITHIN} rows. Name the columns in a header row."
            )
        if len(candidates) > 1 and not candidates[0][2]:
            raise UsageError(f"{address} has several sheets that could be the table. Keep one.")
        return _collect(address, *max(candidates, key=lambda candidate: len(candidate[0])))
    except csv.Error as error:
        raise UsageError(f"{address} is not a table: {error}. Check its quotation marks.") from None


def _collect(
    address: str, header: list[str], rows: Iterable[tuple[int, list[str]]], delimiter: str
) -> Sheet:
    names = field_names(header)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UsageError(f"{address} has two columns called {twice[0]}. Rename one.")
    sheet = Sheet(address, {name: [] for name in names if name}, [], delimiter)
    for line, row in rows:
        if not any(row) or row == header:
            continue
        sheet.lines.append(line)
        if any(row[len(names) :]):
            raise sheet.error(
                -1, f"it has more cells than the header. Quote text with a {delimiter!r}."
            )
        if any(
            "\n" in cell and cell.count(delimiter or "\0") >= len(names) - 1 > 0 for cell in row
        ):
            raise sheet.error(-1, "a cell runs on over the next rows. Close its quotation mark.")
        if len(sheet.lines) > MOST_ROWS:
            raise UsageError(f"{address} has over {MOST_ROWS:,} rows, the limit. Split it.")
        for name, cell in zip(names, chain(row, [""] * len(names)), strict=False):
            if name:
                sheet.columns[name].append(cell)
    return sheet


Rows = Iterator[tuple[int, list[str]]]


def _texts(content: bytes, address: str) -> Iterator[tuple[str, Rows]]:
    """The file as each delimiter would split it."""
    text = unicodedata.normalize("NFC", to_text(content, address)).rstrip("\x1a")

    def rows(delimiter: str) -> Rows:
        lines = (match[0] for match in re.finditer(r"[^\r\n]*(\r\n|\r|\n|$)", text))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)

    return ((delimiter, rows(delimiter)) for delimiter in DELIMITERS)


def _worksheets(content: bytes, address: str) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    try:
        if sum(i.file_size for i in zipfile.ZipFile(io.BytesIO(content)).infolist()) > 2**30:
            raise UsageError(f"{address} unpacks to over 1 GB, the limit. Save it as .csv.")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"{address} is not a sound .xlsx file: {error}.") from None
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs record them wrongly
            yield "", enumerate(([_shown(cell) for cell in row] for row in sheet.iter_rows()), 1)


def _shown(cell: Any) -> str:
    """A cell as text. A number formatted as 000 is an identifier, and keeps its zeros."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        padded = re.fullmatch("0+", cell.number_format)
        return f"{value:0{len(padded[0]) if padded else 1}.15g}"
    return unicodedata.normalize("NFC", str(value or "")).strip()

"""A table as one file."""

import posixpath

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from phenoscale.files import access
from phenoscale.schema.errors import UsageError
from phenoscale.store.records import to_parquet

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)$"


def to_csv(table: pa.Table) -> bytes:
    """CSV that a spreadsheet reads as UTF-8, and in which no text runs as a formula."""
    columns = [_defuse(c) if pa.types.is_string(c.type) else c for c in table.columns]
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(
        pa.table(columns, _defuse(pa.array(table.column_names)).to_pylist()), sink
    )
    return b"\xef\xbb\xbf" + sink.getvalue().to_pybytes()


def _defuse(text: pa.Array) -> pa.Array:
    risky = pc.and_not(
        pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def write_table(table: pa.Table, address: str) -> None:
    """Write in the format that the suffix names."""
    suffix = posixpath.splitext(address)[1].lower()
    if suffix not in (".csv", ".parquet"):
        raise UsageError(
            f"{address}: cannot export to {suffix or 'that name'}. Use .csv or .parquet, or for "
            "rings .rwl or .geojson."
        )
    access.write(address, to_csv(table) if suffix == ".csv" else to_parquet(table, statistics=True))

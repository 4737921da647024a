"""A section's name and years. They follow the metadata, so changing them measures nothing again."""

import posixpath
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from phenoscale.schema.fields import OUTER_YEAR
from phenoscale.schema.recipe import Naming
from phenoscale.schema.traits import Trait


def _fill(path: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    year = fields.get("outer_year") or fields.get(OUTER_YEAR)
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return {
        "series": fields.get("series") or fields.get("plant") or stem,
        "outer_year": None if year is None else int(year),
    }


def _years(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    if "rings_outside" not in columns:
        return {}
    return {"year": pc.subtract(columns["outer_year"], columns["rings_outside"])}


NAMING = Naming(
    fields=(
        Trait(
            "series", "text", "", "Its name in a .rwl file: by default the plant, or the file's."
        ),
        Trait("outer_year", "int", "", "The year of the outermost ring, complete or not."),
    ),
    fill=_fill,
    derive=_years,
)

"""The file that `biomass fit` saves, and `phenoscale.predict_biomass`."""

import numpy as np
import pyarrow as pa
import pydantic

from phenoscale.files import access
from phenoscale.files.text import read_limited
from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.units import UNITS, conversion, split_unit
from phenoscale.schema.validation import unknown
from phenoscale.sources.measurements import Measurements, read_measurements
from phenoscale.stats.biomass import AGE, AREA, Curve
from phenoscale.store.export import write_table
from phenoscale.store.results import Results
from phenoscale.workflows import harvests
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.harvest_visits import visits_of

FORMAT, FILE = 1, "model.json"


class BiomassModel(pydantic.BaseModel, frozen=True):
    format: int = FORMAT
    weight: str  # the columns that it was fitted on, whose names end in their units
    columns: dict[str, str]  # for each variable
    recommended: str
    curves: dict[str, Curve]
    refused: dict[str, str]


def read_model(path: Path) -> BiomassModel:
    address = canonical(path)
    address = address if address.lower().endswith(".json") else f"{address}/{FILE}"
    try:
        model = BiomassModel.model_validate_json(read_limited(address, 10))
    except pydantic.ValidationError:
        raise UsageError(f"{address} is not a model that `phenoscale biomass fit` wrote.") from None
    if model.format > FORMAT:
        raise UsageError(f"{address} is from a newer release. Upgrade phenoscale.")
    return model


def predict_biomass(
    source: Path,
    *,
    model: Path,
    to: Path | None = None,
    use: str | None = None,
    area: str | None = None,
    age: str | None = None,
    date_order: str | None = None,
) -> pa.Table:
    """A store's visits, or a table's rows, with a weight and its 95% prediction interval.

    `use` names another model than the recommended one. `to` is a .csv or .parquet file.
    """
    saved, address = read_model(model), canonical(source)
    use = use or saved.recommended
    if use in saved.refused:
        raise UsageError(f"The {use} model was not fitted: {saved.refused[use]}")
    if use not in saved.curves:
        raise unknown("model", use, saved.curves)
    if (access.info(address) or {}).get("type") == "directory":
        table, rows = visits_of(results := Results(address)), results.table("shoots")
    else:
        table = read_measurements(address, [*saved.columns.values(), *harvests.KEYS], date_order)
        rows = pa.table(
            {n: pa.array([c or None for c in own], pa.string()) for n, own in table.columns.items()}
        )
    curve, given = saved.curves[use], {AREA: area, AGE: age}
    variables = {n: _variable(table, n, saved.columns[n], given.get(n)) for n in curve.ranges}
    weights, low, high = curve.predict(variables)
    name, unit = split_unit(saved.weight)
    ending, unknown_ = f"_{unit}" if unit else "", np.isnan(weights)
    lacking = [
        next((n for n, own in variables.items() if np.isnan(own[row])), None)
        for row in range(len(rows))
    ]
    added = {
        f"predicted_{name}{ending}": pa.array(weights, mask=unknown_),
        f"predicted_{name}_low{ending}": pa.array(np.maximum(low, 0), mask=unknown_),
        f"predicted_{name}_high{ending}": pa.array(np.maximum(high, 0), mask=unknown_),
        "extrapolated": pa.array(curve.outside(variables), mask=unknown_),
        "negative": pa.array(weights < 0, mask=unknown_),
        "biomass_model": pa.repeat(use, len(rows)),
        "not_predicted": pa.array([n and f"its {n} is unknown." for n in lacking], pa.string()),
    }
    rows = rows.drop_columns([name for name in added if name in rows.column_names])
    for column, cells in added.items():
        rows = rows.append_column(column, cells)
    if to:
        write_table(rows, canonical(to))
    return rows


def _variable(table: Measurements, name: str, fitted: str, given: str | None) -> np.ndarray:
    """In the units of the column that was `fitted`."""
    stem, unit = split_unit(fitted)
    if given:
        found = [table.find(given)]
    else:
        found = [fitted] if fitted in table.columns else harvests.named(table.columns, [stem])
        if not found and (name == AGE or stem in harvests.NAMES[AREA]):
            found = list(filter(None, [harvests.column_for(table, name)]))
    if not found:
        remedy = f" Name it with --{name}." * (name in (AREA, AGE))
        raise UsageError(f"The model needs {fitted}, which {table.name} does not have.{remedy}")
    usual = "d" if name == AGE else None
    factor = conversion(split_unit(found[0])[1] or usual, unit or usual)
    if factor is None or (name == AREA and unit is None and not given and found[0] != fitted):
        raise UsageError(
            f"The model was fitted on {fitted}, and {found[0]} cannot be converted to that. End "
            f"both columns' names in their units: {', '.join(UNITS)}."
        )
    return table.numbers(found[0], 0 if name in (AREA, AGE) else -np.inf) * factor

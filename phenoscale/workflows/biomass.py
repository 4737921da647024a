"""`phenoscale.fit_biomass`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.units import split_unit
from phenoscale.sources.describe import Mismatches
from phenoscale.sources.measurements import read_measurements
from phenoscale.sources.spreadsheet import field_name
from phenoscale.stats.biomass import AGE, AREA, fit_models
from phenoscale.stats.regression import rmse
from phenoscale.store.export import write_table
from phenoscale.store.results import Results
from phenoscale.workflows import harvests
from phenoscale.workflows.biomass_model import FILE, BiomassModel
from phenoscale.workflows.biomass_tables import tables_of
from phenoscale.workflows.configuration import Path
from phenoscale.workflows.harvest_visits import join_visits, visits_of


@dataclass(frozen=True)
class BiomassFit:
    model: BiomassModel
    tables: dict[str, pa.Table]  # models, coefficients, bias and predictions
    notices: list[str]


def fit_biomass(
    table: Path,
    *,
    out: Path | None = None,
    store: Path | None = None,
    traits: Sequence[str] | None = None,
    where: Mapping[str, str] | None = None,
    seed: int = 0,
    date_order: str | None = None,
    **columns: str | None,
) -> BiomassFit:
    """Fit and compare the models. `out` is a folder for the model, the tables and the plots.

    `columns` names those for `weight`, `area`, `age`, `plant`, `treatment` and `genotype`, where
    their usual names do not. `where` keeps the rows that have these values.
    """
    if stray := columns.keys() - harvests.NAMES.keys():
        raise UsageError(f"{min(stray)} is not one of {', '.join(harvests.NAMES)}.")
    if seed < 0:
        raise UsageError(f"--seed is {seed}. Give a number from 0.")
    keys = [*(field_name(name) for name in columns.values() if name), *harvests.KEYS]
    rows, notices = read_measurements(canonical(table), keys, date_order), Mismatches()
    for heading, value in (where or {}).items():
        rows = rows.taken(np.flatnonzero(np.array(rows.columns[rows.find(heading)], str) == value))
    if store:
        rows = join_visits(rows, columns, visits_of(Results(store)), notices)
    harvest = harvests.to_harvest(rows, columns, traits, notices)

    further = [name for name in harvest.variables if name not in (AREA, AGE)]
    terms = [(name,) if split_unit(name)[1] else (AREA, name) for name in further]
    fits, refused = fit_models(harvest.variables, harvest.weights, harvest.plants, terms, seed)
    if not fits:
        raise UsageError(f"No model can be fitted: {refused['linear']}")
    best = min(fits, key=lambda name: rmse(fits[name].folded - harvest.weights))
    if "traits" in fits and best != "traits":
        refused["traits"] = "further traits did not win in nested cross-validation."
    model = BiomassModel(
        weight=harvest.weight,
        columns=harvest.columns,
        recommended=best,
        curves={name: fit.curve for name, fit in fits.items() if name not in refused},
        refused=refused,
    )
    result = BiomassFit(model, tables_of(harvest, model, fits), list(notices))
    if out:
        shown = {name: fits[name].left_out for name in ("linear", "age", best) if name in fits}
        _write(canonical(out), result, harvest, shown)
    return result


def _write(
    folder: str, fit: BiomassFit, harvest: harvests.Harvest, shown: dict[str, np.ndarray]
) -> None:
    from phenoscale.report.biomass import plots

    for name, table in fit.tables.items():
        write_table(table, f"{folder}/{name}.csv")
    names = harvest.columns | {"weight": harvest.weight}
    pictures = plots(harvest.weights, shown, harvest.groups, harvest.variables, names)
    for name, picture in pictures.items():
        access.write(f"{folder}/{name}.png", picture)
    access.write(f"{folder}/{FILE}", fit.model.model_dump_json(indent=1).encode())

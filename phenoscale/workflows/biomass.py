"""`phenoscale.fit_biomass`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from phenoscale.files import access
from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError
from phenoscale.schema.units import split_unit
from phenoscale.sources.describe import Mismatches
from phenoscale.sources.measurements import Measurements, read_measurements
from phenoscale.sources.spreadsheet import field_name
from phenoscale.stats.biomass import AGE, AREA, FEWEST, Fitted, fit_models
from phenoscale.stats.regression import rmse
from phenoscale.store.export import write_table
from phenoscale.store.results import Results
from phenoscale.workflows import harvests
from phenoscale.workflows.biomass_model import FILE, BiomassModel
from phenoscale.workflows.configuration import Path

MOST_AGES = 12
"""More ages than this are put in so many classes for the bias."""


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
    harvest, notices = read_measurements(canonical(table), keys, date_order), Mismatches()
    for heading, value in (where or {}).items():
        cells = np.array(harvest.columns[harvest.find(heading)], str)
        harvest = harvest.taken(np.flatnonzero(cells == value))
    if store:
        harvest = _join(harvest, columns.get("plant"), store, notices)
    roles = {role: harvests.column_for(harvest, role, columns.get(role)) for role in harvests.NAMES}
    weight, area, age = roles["weight"], roles[AREA], roles[AGE]
    if not (weight and area):
        role = "area" if weight else "weight"
        raise UsageError(f"Name the {role}'s column with --{role}: {', '.join(harvest.columns)}.")
    names = {AREA: area} | ({AGE: age} if age and any(harvest.columns[age]) else {})
    for name in (weight, *names.values()):
        lacking = np.isnan(harvest.numbers(name, 0))
        for row in np.flatnonzero(lacking):
            notices.add(f"Left out, with no {name}", f"line {harvest.lines[row]}")
        harvest = harvest.taken(np.flatnonzero(~lacking))
    plants = _plants(harvest, roles["plant"])
    names |= {name: name for name in _traits(harvest, traits, {weight, *names.values()}, notices)}

    variables, weights = (
        {n: harvest.numbers(own) for n, own in names.items()},
        harvest.numbers(weight),
    )
    terms = [(n,) if split_unit(n)[1] else (AREA, n) for n in names if n not in (AREA, AGE)]
    fits, refused = fit_models(variables, weights, plants, terms, seed)
    if not fits:
        raise UsageError(f"No model can be fitted: {refused['linear']}")
    best = min(fits, key=lambda name: rmse(fits[name].folded - weights))
    curves = {name: own.curve for name, own in fits.items() if name != "traits" or name == best}
    if "traits" in fits and best != "traits":
        refused["traits"] = "further traits did not win in nested cross-validation."
    model = BiomassModel(
        weight=weight, columns=names, recommended=best, curves=curves, refused=refused
    )
    groups = {
        r: np.array(harvest.columns[n], str) for r in ("treatment", "genotype") if (n := roles[r])
    }
    groups |= {AGE: _age_classes(variables[AGE])} if AGE in variables else {}
    rows: dict[str, Any] = {"line": harvest.lines} | {
        n: harvest.columns[n] for n in filter(None, [roles["plant"]])
    }
    rows |= groups | {names[n]: own for n, own in variables.items()} | {weight: weights}
    tables = {
        "models": pa.Table.from_pylist(list(_scores(model, fits, weights))),
        "coefficients": pa.Table.from_pylist(list(_coefficients(model, fits))),
        "bias": pa.Table.from_pylist(list(_bias(fits, weights, groups))),
        "predictions": pa.table(
            rows | {f"left_out_{name}": own.left_out for name, own in fits.items()}
        ),
    }
    if out:
        from phenoscale.report.biomass import plots

        folder, shown = (
            canonical(out),
            {n: fits[n].left_out for n in ("linear", "age", best) if n in fits},
        )
        for name, own in tables.items():
            write_table(own, f"{folder}/{name}.csv")
        for name, picture in plots(
            weights, shown, groups, variables, names | {"weight": weight}
        ).items():
            access.write(f"{folder}/{name}.png", picture)
        access.write(f"{folder}/{FILE}", model.model_dump_json(indent=1).encode())
    return BiomassFit(model, tables, list(notices))


def _join(
    harvest: Measurements, plant: str | None, store: Path, notices: Mismatches
) -> Measurements:
    if not (plant := harvests.column_for(harvest, "plant", plant)):
        raise UsageError(f"{harvest.name} names no plants. Give their column with --plant.")
    names = harvest.columns[plant]
    visits = harvests.visits_of(Results(store))
    return harvests.joined(
        harvest, plant, visits, lambda why, row: notices.add(f"Left out, as {why}", names[row])
    )


def _plants(harvest: Measurements, column: str | None) -> np.ndarray:
    """Each row's plant, from 0. A row that names none is a plant of its own."""
    cells = harvest.columns[column] if column else [""] * len(harvest.lines)
    plants = np.unique([cell or f"\n{row}" for row, cell in enumerate(cells)], return_inverse=True)[
        1
    ]
    if (count := plants.max(initial=-1) + 1) < FEWEST:
        raise UsageError(f"{harvest.name} has {count} usable plants, and a fit needs {FEWEST}.")
    return plants


def _traits(
    harvest: Measurements, given: Sequence[str] | None, used: set[str], notices: Mismatches
) -> Iterator[str]:
    usual = harvests.named(harvest.columns, harvests.TRAITS)
    for name in usual if given is None else map(harvest.find, given):
        if np.isnan(harvest.numbers(name)).any():
            notices.add("Traits that are not tried, as some plants lack them", name)
        elif name not in used:
            yield name


def _age_classes(ages: np.ndarray) -> np.ndarray:
    """Each row's whole days, or the middle of its class."""
    days = np.floor(ages)
    if len(np.unique(days)) <= MOST_AGES:
        return days
    width = np.ceil((np.ptp(days) + 1) / MOST_AGES)
    return days - (days - days.min()) % width + (width - 1) / 2


def _terms(model: BiomassModel, fit: Fitted) -> list[str]:
    terms = [
        " * ".join(model.columns[n] + f"^{k}" * (k > 1) for n, k in Counter(term).items())
        for term in fit.curve.terms
    ]
    return [f"log({term})" for term in terms] if fit.curve.logs else terms


def _scores(
    model: BiomassModel, fits: dict[str, Fitted], weights: np.ndarray
) -> Iterator[dict[str, Any]]:
    for name, fit in fits.items():
        response = f"log({model.weight})" if fit.curve.logs else model.weight
        yield {
            "model": name,
            "formula": f"{response} ~ {' + '.join(_terms(model, fit))}",
            "n": len(weights),
            "r2": 1 - rmse(fit.fitted - weights) ** 2 / weights.var() if np.ptp(weights) else None,
            "rmse_fit": rmse(fit.fitted - weights),
            "rmse_loo": rmse(fit.left_out - weights),
            "rmse_5fold": rmse(fit.folded - weights),
            "recommended": name == model.recommended,
        }


def _coefficients(model: BiomassModel, fits: dict[str, Fitted]) -> Iterator[dict[str, Any]]:
    for name, fit in fits.items():
        own = fit.regression
        for term, *values in zip(
            ["intercept", *_terms(model, fit)],
            own.coefficients,
            own.errors,
            own.t,
            own.p,
            strict=True,
        ):
            yield {"model": name, "term": term} | dict(
                zip(("estimate", "se", "t", "p"), values, strict=True)
            )


def _bias(
    fits: dict[str, Fitted], weights: np.ndarray, groups: dict[str, np.ndarray]
) -> Iterator[dict[str, Any]]:
    for name, fit in fits.items():
        for by, levels in {"all": np.full(len(weights), "all"), **groups}.items():
            for level in np.unique(levels).tolist():
                errors = (fit.left_out - weights)[levels == level]
                yield {
                    "model": name,
                    "by": by,
                    "level": level if isinstance(level, str) else f"{level:g}",
                    "n": len(errors),
                    "rmse_loo": rmse(errors),
                    "bias_loo": float(errors.mean()),
                }

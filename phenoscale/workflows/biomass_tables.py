"""The tables that `biomass fit` reports."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from phenoscale.stats.biomass import Fitted
from phenoscale.stats.regression import rmse
from phenoscale.workflows.biomass_model import BiomassModel
from phenoscale.workflows.harvests import Harvest


def tables_of(
    harvest: Harvest, model: BiomassModel, fits: dict[str, Fitted]
) -> dict[str, pa.Table]:
    rows: dict[str, Any] = {**harvest.labels, **harvest.groups, harvest.weight: harvest.weights}
    rows |= {harvest.columns[name]: own for name, own in harvest.variables.items()}
    rows |= {f"left_out_{name}": fit.left_out for name, fit in fits.items()}
    return {
        "models": pa.Table.from_pylist(list(_scores(model, fits, harvest.weights))),
        "coefficients": pa.Table.from_pylist(list(_coefficients(model, fits))),
        "bias": pa.Table.from_pylist(list(_bias(fits, harvest.weights, harvest.groups))),
        "predictions": pa.table(rows),
    }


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

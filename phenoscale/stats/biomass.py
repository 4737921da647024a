"""Shoot weight from projected area: Golzarian et al.'s (2011) models, and one with more traits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phenoscale.stats.regression import Regression, SingularError, folds, regress, rmse
from phenoscale.stats.scatter import Scatter, fit_scatter

AREA, AGE = "area", "age"
FOLDS, FEWEST = 5, 10
GAIN = 0.005
"""A further trait must cut the leave-one-out error by this share."""

Term = tuple[str, ...]
"""The product of these variables."""

Variables = Mapping[str, np.ndarray]
PAPER: dict[str, list[Term]] = {
    "linear": [(AREA,)],
    "quadratic": [(AREA,), (AREA, AREA)],
    "cubic": [(AREA,), (AREA, AREA), (AREA, AREA, AREA)],
    "power": [(AREA,)],
    "age": [(AREA,), (AREA, AGE)],
}


@dataclass(frozen=True)
class Curve:
    """All that a prediction needs."""

    terms: list[Term]
    coefficients: list[float]  # the intercept first
    logs: bool  # whether the terms and the weight enter as logarithms
    scatter: Scatter  # by area
    ranges: dict[str, tuple[float, float]]  # of the variables that it was fitted on

    def predict(self, variables: Variables) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights, and the ends of their 95% prediction intervals."""
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = design(self.terms, variables, self.logs) @ self.coefficients
        weights = np.exp(weights) if self.logs else weights
        reach = self.scatter.reach(variables[AREA])
        return weights, weights - reach, weights + reach

    def outside(self, variables: Variables) -> np.ndarray:
        beyond = [
            (variables[n] < low) | (variables[n] > high) for n, (low, high) in self.ranges.items()
        ]
        return np.any(beyond, 0)


@dataclass(frozen=True)
class Fitted:
    curve: Curve
    regression: Regression
    fitted: np.ndarray  # each row's weight, from all rows
    left_out: np.ndarray  # from the other plants
    folded: np.ndarray  # from the other folds


def design(terms: Sequence[Term], variables: Variables, logs: bool = False) -> np.ndarray:
    products = np.column_stack([np.prod([variables[name] for name in term], 0) for term in terms])
    return np.column_stack([np.ones(len(products)), np.log(products) if logs else products])


def fit_models(
    variables: Variables, weights: np.ndarray, plants: np.ndarray, traits: Sequence[Term], seed: int
) -> tuple[dict[str, Fitted], dict[str, str]]:
    """The models by name, and why each of the others was refused. Plants are numbered from 0."""
    fold, fits, refused = folds(plants, FOLDS, seed), {}, {}
    if AGE not in variables:
        refused["age"] = "the plants' ages are not known."
    elif np.ptp(variables[AGE]) < 1:
        refused["age"] = "all plants have one age, so its effect cannot be told from the area's."
    if min(weights.min(), variables[AREA].min()) <= 0:
        refused["power"] = "an area or a weight is 0, which has no logarithm."
    candidates = [*([] if "age" in refused else [(AREA, AGE)]), *traits]
    for name in [*PAPER, "traits"] if traits else PAPER:
        try:
            if name == "traits":
                fits[name] = _with_traits(variables, weights, plants, fold, candidates)
            elif name not in refused:
                fits[name] = _fit(PAPER[name], variables, weights, plants, fold, name == "power")
        except SingularError:
            refused[name] = "too few plants differ in its terms to fit and check it."
    return fits, refused


def _fit(
    terms: list[Term],
    variables: Variables,
    weights: np.ndarray,
    plants: np.ndarray,
    fold: np.ndarray,
    logs: bool = False,
) -> Fitted:
    response = np.log(weights) if logs else weights
    regression = regress(design(terms, variables, logs), response)
    residuals = (regression.residuals, regression.left_out(plants), regression.left_out(fold))
    fitted, left_out, folded = (np.exp(response - r) if logs else response - r for r in residuals)
    names = dict.fromkeys(name for term in terms for name in term)
    curve = Curve(
        terms,
        regression.coefficients.tolist(),
        logs,
        fit_scatter(variables[AREA], weights - left_out, max(1, plants.max() - len(terms))),
        {name: (float(variables[name].min()), float(variables[name].max())) for name in names},
    )
    return Fitted(curve, regression, fitted, left_out, folded)


def _with_traits(
    variables: Variables,
    weights: np.ndarray,
    plants: np.ndarray,
    fold: np.ndarray,
    candidates: list[Term],
) -> Fitted:
    """Its folds choose their own terms, so that their error owes nothing to the choice."""
    whole = _fit(_select(variables, weights, plants, candidates), variables, weights, plants, fold)
    for held in (fold == number for number in range(fold.max() + 1)):
        rest = {name: column[~held] for name, column in variables.items()}
        terms = _select(rest, weights[~held], plants[~held], candidates)
        coefficients = regress(design(terms, rest), weights[~held]).coefficients
        whole.folded[held] = design(terms, variables)[held] @ coefficients
    return whole


def _select(
    variables: Variables, weights: np.ndarray, plants: np.ndarray, candidates: list[Term]
) -> list[Term]:
    """Add the best trait, and then whatever still helps."""

    def error(terms: list[Term]) -> float:
        try:
            return rmse(regress(design(terms, variables), weights).left_out(plants))
        except SingularError:
            return np.inf

    chosen, least = PAPER["linear"], np.inf
    while rest := [t for t in candidates if t not in chosen and (least < np.inf or AGE not in t)]:
        own, term = min((error([*chosen, term]), term) for term in rest)
        if not own < least * (1 - GAIN):
            break
        chosen, least = [*chosen, term], own
    if least == np.inf:
        raise SingularError
    return chosen

"""How far a prediction may be off, when that grows with the plant's size."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

LEVEL, ROWS_PER_KNOT, MOST_KNOTS, MANY = 0.95, 70, 8, 200


@dataclass(frozen=True)
class Scatter:
    """An interval's half width is (floor + size ** power), times a factor between the knots'."""

    floor: float
    power: float
    knots: list[float]
    factors: list[float]

    def reach(self, sizes: np.ndarray) -> np.ndarray:
        return (self.floor + sizes**self.power) * np.interp(sizes, self.knots, self.factors)


def fit_scatter(sizes: np.ndarray, errors: np.ndarray, freedom: int) -> Scatter:
    """From the errors on left-out plants.

    The curve has the best normal likelihood, and with many plants the knots bend it to their local
    spread. It is widened to hold 95% of the errors, and with few plants at least as far as
    Student's t says.
    """
    usual, errors = max(float(sizes.mean()), 1e-100), np.abs(errors) + 1e-100
    curves = [
        Scatter(floor * usual**power, power, [usual], [1.0])
        for floor in np.geomspace(0.003, 30, 25).tolist()
        for power in (0.5, 0.75, 1.0, 1.25, 1.5)
    ]

    def spread(curve: Scatter, weights: np.ndarray | None = None) -> float:
        return float(np.sqrt(np.average(np.square(errors / curve.reach(sizes)), weights=weights)))

    curve = min(curves, key=lambda own: np.log(spread(own) * own.reach(sizes)).mean())
    count = int(np.clip(len(sizes) // ROWS_PER_KNOT, 1, MOST_KNOTS))
    knots = np.unique(np.quantile(sizes, (np.arange(count) + 0.5) / count))
    factors = [spread(curve, np.interp(sizes, knots, own)) for own in np.eye(len(knots))]
    curve = replace(curve, knots=knots.tolist(), factors=factors)
    held = np.quantile(errors / curve.reach(sizes), min(1, LEVEL * (1 + 1 / len(sizes))))
    normal = special.stdtrit(freedom, (1 + LEVEL) / 2) * spread(curve)
    wider = float(held if freedom > MANY else max(held, normal))
    return replace(curve, factors=[wider * factor for factor in factors])

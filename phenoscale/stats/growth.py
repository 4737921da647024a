"""Growth curves: a robust smooth of the logarithm of area, and a logistic fit."""

from typing import NamedTuple

import numpy as np

KNOT_DAYS = 1.5
"""Knots lie at least this far apart, so that daily leaf movement is not taken for growth."""

SHORTEST_SPAN = 0.75
"""Days of frames that a rate needs."""

PENALTIES = np.logspace(-2.5, 6, 15)


def smooth(days: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed areas and relative growth rates at `days`, which ascend. Areas are positive.

    A cubic P-spline (Eilers and Marx 1996) with Huber's weights, its stiffness chosen by REML.
    Steady exponential growth costs it no penalty, so that is recovered without bias.
    """
    logs, span = np.log(areas), np.ptp(days)
    if span < SHORTEST_SPAN:
        return np.full(len(days), np.median(areas)), np.full(len(days), np.nan)
    pieces = int(np.clip(span / KNOT_DAYS, 1, 30))
    offsets = (days[:, None] - days[0]) * (pieces / span) - np.arange(-1, pieces + 2)
    outer, inner = (np.clip(reach - np.abs(offsets), 0, None) for reach in (2, 1))
    basis = (outer**3 - 4 * inner**3) / 6
    slopes = np.sign(offsets) * (4 * inner**2 - outer**2) / 2 * (pieces / span)
    bends = np.diff(np.eye(pieces + 3), 2, axis=0)
    penalties = PENALTIES if len(days) > 3 else PENALTIES[[1 if len(days) == 3 else -1]]
    roughness = penalties[:, None, None] * (bends.T @ bends)

    weights, centred = np.ones(len(days)), logs - logs.mean()
    for _ in range(3):
        systems, right = (basis.T * weights) @ basis + roughness, (basis.T * weights) @ centred
        solutions = np.linalg.solve(systems, right)
        misfit = np.maximum(weights @ centred**2 - solutions @ right, 1e-6 * len(days))
        criterion = (len(days) - 2) * np.log(misfit) + np.linalg.slogdet(systems)[1]
        best = solutions[np.argmin(criterion - (pieces + 1) * np.log(penalties))]
        residuals = np.abs(centred - basis @ best)
        limit = max(3 * np.median(residuals), 0.01)
        if residuals.max() <= limit:
            break
        weights = limit / np.maximum(residuals, limit)
    return np.exp(basis @ best + logs.mean()), slopes @ best


def smooth_stretches(
    days: np.ndarray, areas: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same, begun afresh at each frame where the area `steps` to a new level."""
    smoothed, rates = np.empty((2, len(days)))
    for stretch in np.split(np.arange(len(days)), np.flatnonzero(steps)):
        if len(stretch):
            smoothed[stretch], rates[stretch] = smooth(days[stretch], areas[stretch])
    return smoothed, rates


class Logistic(NamedTuple):
    """area = limit / (1 + exp(-rate * (day - midpoint)))"""

    limit: float
    rate: float
    midpoint: float
    error: float  # the root mean square of the residuals of log area


def fit_logistic(days: np.ndarray, areas: np.ndarray) -> Logistic | None:
    """None unless the frames cover the midpoint, fix the limit within 15%, and follow the curve."""
    if len(days) < 6 or np.ptp(days) < 4 or areas.max() < 2 * areas.min():
        return None
    from scipy.optimize import leastsq

    logs = np.log(areas)

    def residuals(values: np.ndarray) -> np.ndarray:
        return values[0] - np.logaddexp(0, values[1] * (values[2] - days)) - logs

    def derivatives(values: np.ndarray) -> np.ndarray:
        left = 0.5 + np.tanh(values[1] * (values[2] - days) / 2) / 2
        return np.array([np.ones(len(days)), left * (days - values[2]), -left * values[1]])

    half = days[np.argmax(areas > 0.6 * areas.max())]
    start = [logs.max() + 0.2, 1.5 * np.ptp(logs) / np.ptp(days), half]
    values, covariance, *_ = leastsq(
        residuals, start, Dfun=derivatives, col_deriv=True, full_output=True, maxfev=40
    )
    error = np.sqrt(np.square(residuals(values)).sum() / (len(days) - 3))
    if covariance is None or values[1] <= 0 or not days[0] < values[2] < days[-1]:
        return None
    if error > 0.2 or error * np.sqrt(abs(covariance[0, 0])) > 0.15:
        return None
    return Logistic(float(np.exp(values[0])), float(values[1]), float(values[2]), float(error))


def onset(shares: np.ndarray, level: float) -> int | None:
    """The index from which a share stays at `level` or above, single dips apart.

    None if it starts there, since the onset was then not seen, or if only the last value is there.
    """
    high = shares >= level
    high[1:-1] |= high[:-2] & high[2:]
    lows = np.flatnonzero(~high)
    return int(lows[-1]) + 1 if len(lows) and lows[-1] < len(shares) - 2 else None

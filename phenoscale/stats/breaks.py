"""Sudden changes in a series: frames that stand out, and lasting steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

LONGEST_SPIKE = 2


class Breaks(NamedTuple):
    spikes: np.ndarray  # frames that are unlike those on both sides
    steps: np.ndarray  # the first frame at each new level

    @property
    def any(self) -> np.ndarray:
        return self.spikes | self.steps


def area_breaks(days: np.ndarray, areas: np.ndarray) -> Breaks:
    """Changes of a positive area by 30% or more, beyond its growth and its usual scatter."""
    logs = np.log(areas)

    def sudden(kept: np.ndarray) -> np.ndarray:
        t, y = days[kept], logs[kept]
        later = np.searchsorted(t, t[:-1] + 0.9).clip(max=len(t) - 1)
        rates = (y[later] - y[:-1]) / np.maximum(t[later] - t[:-1], 0.5)
        reach = max(3, int(2.5 * len(t) / max(np.ptp(t), 1)))
        expected = running_median(rates, reach) * np.diff(t)
        surprise = np.abs(np.diff(y) - expected)
        return surprise > max(np.log(1.3), 6 * np.percentile(surprise, 40)) + np.abs(expected) / 2

    return _find(len(days), sudden)


def place_breaks(points: np.ndarray, diameters: np.ndarray) -> Breaks:
    """Moves of a plant's (n, 2) centre that are large for its size and for this series."""

    def sudden(kept: np.ndarray) -> np.ndarray:
        moves = np.hypot(*np.diff(points[kept], axis=0).T)
        usual = 5 * np.percentile(moves, 40)
        return moves > np.maximum(max(8, usual), 0.15 * diameters[kept][1:])

    return _find(len(points), sudden)


def _find(count: int, sudden: Callable[[np.ndarray], np.ndarray]) -> Breaks:
    """Cut the series at each sudden change. A short stretch beside a longer one is a spike."""
    spikes, steps = np.zeros((2, count), bool)
    if count >= 4:
        stretch = np.concatenate([[0], sudden(~spikes).cumsum()])
        lengths = np.bincount(stretch)
        if lengths.max() > LONGEST_SPIKE:
            spikes = lengths[stretch] <= LONGEST_SPIKE
        if stretch[-1]:
            steps[np.flatnonzero(~spikes)[1:]] = sudden(~spikes)
    return Breaks(spikes, steps)


def running_median(values: np.ndarray, reach: int) -> np.ndarray:
    """The median of each value's window, which is moved inwards at the ends."""
    size = min(len(values), 2 * reach + 1)
    medians = np.median(np.lib.stride_tricks.sliding_window_view(values, size), axis=1)
    return medians[(np.arange(len(values)) - reach).clip(0, len(medians) - 1)]

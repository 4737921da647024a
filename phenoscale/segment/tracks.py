"""Fragments of boundaries as functions of the column, and the direction that they give the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from phenoscale.schema.compiled import compiled
from phenoscale.segment.tissue import runs
from phenoscale.segment.unrolling import Unrolled

STEEPEST = np.sin(np.radians(65))
CELL = (8, 50.0)
"""Of the field of slopes: columns, and µm of `v`."""


@dataclass(frozen=True)
class Fragment:
    """Points about 3 µm apart. `later` is a vector up to 1 long, towards the later year."""

    points: np.ndarray
    chances: np.ndarray
    later: np.ndarray
    drawn: bool = False  # and so one line, however it bends


@dataclass(frozen=True)
class Track:
    start: int  # its first column
    depths: np.ndarray
    chances: np.ndarray
    later: np.ndarray  # 1 where `v` surely grows towards the bark, and -1 towards the pith
    spacing: np.ndarray

    @property
    def support(self) -> float:
        """Its length in µm, discounted by doubt."""
        return float(self.chances @ self.spacing)


def to_tracks(frame: Unrolled, fragment: Fragment) -> list[Track]:
    """Its stretches that run along the rings rather than across them."""
    points, across = fragment.points, frame.across(fragment.points)
    u, v = frame.uv(points)
    column = frame.column(u)
    heading = gaussian_filter1d(np.gradient(points), 2, mode="nearest") / across
    along = np.sign(heading.imag) * (np.abs(heading.real) < STEEPEST * np.abs(heading))
    later = (fragment.later / across).real
    seams = (
        np.flatnonzero(np.abs(np.diff(u)) > np.pi) + 1
        if frame.centre is not None
        else np.zeros(0, int)
    )
    tracks = []
    for part in np.split(np.arange(len(points)), seams):
        if fragment.drawn:
            along[part] = np.sign(column[part[-1]] - column[part[0]])
        for sign in (1, -1):
            for run in runs(along[part] == sign):
                own = part[run][::sign]
                at = np.arange(round(column[own[0]]), round(column[own[-1]]) + 1)
                if len(at) > 1:
                    rising = np.maximum.accumulate(column[own])
                    depths, *rest = (
                        np.interp(at, rising, a[own]) for a in (v, fragment.chances, later)
                    )
                    steps = frame.gaps[at] * (1 if frame.centre is None else depths)
                    tracks.append(Track(int(at[0]), depths, rest[0], rest[1], steps))
    return tracks


class Flow:
    """The slope that a boundary would have anywhere. The nearest tracks count the most."""

    def __init__(self, frame: Unrolled, tracks: Sequence[Track]) -> None:
        self.frame, (self._least, most) = frame, frame.depths
        shape = (len(frame.columns) // CELL[0] + 2, int((most - self._least) / CELL[1]) + 2)
        sums = np.zeros((*shape, 2), np.float32)
        for track in tracks:
            weights = track.chances * min(1.0, track.support / 150) / CELL[0]
            slopes = np.clip(np.gradient(track.depths) / track.spacing, -2, 2)
            rows = np.rint((track.start + np.arange(len(slopes))) / CELL[0]).astype(int)
            cells = np.clip(np.rint((track.depths - self._least) / CELL[1]), 0, shape[1] - 1)
            np.add.at(sums, (rows, cells.astype(int)), np.column_stack([slopes * weights, weights]))
        self._slopes, self._steps = _spread(sums), np.diff(frame.columns)

    def follow(self, column: int, depth: float, to: int) -> tuple[np.ndarray, np.ndarray]:
        """The depth at each column from one to the other, and the µm travelled. About a centre,
        columns may count on beyond a full turn."""
        round_ = self.frame.centre is not None
        return _follow(self._slopes, self._steps, round_, self._least, column, float(depth), to)


def _spread(sums: np.ndarray) -> np.ndarray:
    """Weighted means, which wider and wider ones fill in."""
    wider: np.ndarray | float = 0.0
    if max(sums.shape[:2]) > 2:
        wider = cv2.resize(_spread(2 * cv2.pyrDown(sums)), sums.shape[1::-1])
    total, weight = cv2.split(cv2.GaussianBlur(sums, (5, 5), 0))
    prior = 0.2 if max(sums.shape[:2]) > 2 else 1e-6
    return (total + prior * wider) / (weight + prior)


@compiled
def _follow(
    slopes: np.ndarray, steps: np.ndarray, round_: bool, least: float, at: int, v: float, to: int
) -> tuple[np.ndarray, np.ndarray]:
    way = 1 if to > at else -1
    depths, travelled = np.full(abs(to - at) + 1, v), np.zeros(abs(to - at) + 1)
    for index in range(1, len(depths)):
        column = (at + way * index - (way > 0)) % len(steps)
        row = min(max((v - least) / CELL[1], 0.0), slopes.shape[1] - 1.001)
        near = slopes[int(column / CELL[0] + 0.5)]
        slope = near[int(row)] + (near[int(row) + 1] - near[int(row)]) * (row % 1)
        step = steps[column] * (v if round_ else 1.0)
        v = max(v + way * slope * step, 1.0 if round_ else -np.inf)
        depths[index], travelled[index] = v, travelled[index - 1] + step
    return depths, travelled

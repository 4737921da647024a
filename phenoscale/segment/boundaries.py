"""A section's ring boundaries: ordered, never crossing, and known at every column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from phenoscale.schema.compiled import compiled
from phenoscale.schema.scan import Box
from phenoscale.segment.tissue import runs
from phenoscale.segment.unrolling import STEP, Unrolled, densified

OUTSIDE, SEEN, BRIDGED = range(3)
"""Beyond the section; found in the image, or drawn; and inferred across a gap."""

SMOOTH = 71  # columns over which a boundary's direction is taken
KEPT_WITHIN = 0.4  # µm


@dataclass(frozen=True)
class Boundaries:
    """Rings are counted from 0, where `v` is least. A missing ring lies between equal rows."""

    frame: Unrolled
    depths: np.ndarray  # (boundary, column): `v`
    states: np.ndarray
    confidences: list[float | None]  # None for the user's own

    def __len__(self) -> int:
        return len(self.depths)

    @cached_property
    def slopes(self) -> np.ndarray:
        """The tangent of each boundary's angle to `u`, smoothed within the section."""
        slopes = np.gradient(self.depths, axis=1) / self.frame.spacing(self.depths)
        weights = np.where(self.states == OUTSIDE, 0.02, 1)
        mode = "nearest" if self.frame.centre is None else "wrap"
        total, weight = (
            uniform_filter1d(a, SMOOTH, mode=mode) for a in (slopes * weights, weights)
        )
        return total / weight

    def points(self, number: int) -> np.ndarray:
        return self.frame.xy(self.frame.columns, self.depths[number])

    def taken(self, numbers: list[int]) -> "Boundaries":
        confidences = [self.confidences[number] for number in numbers]
        return Boundaries(self.frame, self.depths[numbers], self.states[numbers], confidences)

    def reversed(self) -> "Boundaries":
        """The same lines of a strip, counted from its other end."""
        frame = replace(self.frame, axis=-self.frame.axis)
        depths, states = -self.depths[::-1, ::-1], self.states[::-1, ::-1]
        return Boundaries(frame, depths, states, self.confidences[::-1])

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each point's ring, its µm from the boundary before and after, and the unit vector across
        the ring. Where there is no such boundary, these are NaN."""
        u, v = self.frame.uv(points)
        column = np.minimum(self.frame.column(u), len(self.frame.columns) - 1.000001)
        at, share = column.astype(int), column % 1
        depths, slopes = (
            np.pad(
                own[:, at] * (1 - share) + own[:, at + 1] * share,
                ((1, 1), (0, 0)),
                constant_values=np.nan,
            )
            for own in (self.depths, self.slopes)
        )
        ring, each = (depths <= v).sum(0), np.arange(len(v))
        before, after = slopes[ring, each], slopes[ring + 1, each]
        tilt = np.arctan((np.fmin(before, after) + np.fmax(before, after)) / 2)
        inner, outer = v - depths[ring, each], depths[ring + 1, each] - v
        across = self.frame.across(points) * np.exp(-1j * tilt)
        return ring, inner * np.cos(tilt), outer * np.cos(tilt), across

    def paint(self, box: Box, pixel: float) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's ring, counted from 1, and the state of any boundary that passes through."""
        frame = self.frame
        round_, origin = frame.centre is not None, frame.centre or 0j
        rings, columns = _count_passed(
            box.grown(1),
            pixel,
            round_,
            origin,
            frame.axis,
            frame.columns,
            self.depths.T.copy(),
        )
        return rings[1:-1, 1:-1], _outline(rings, columns, self.states)

    def stretches(self, number: int, pixel: float) -> list[tuple[int, np.ndarray]]:
        """A boundary from end to end: each stretch's state, and its (x, y) vertices in pixels."""
        points, states = self.points(number), self.states[number]
        starts = [0, *(np.flatnonzero(np.diff(states)) + 1)]
        stretches = []
        for start, end in zip(starts, [*starts[1:], len(states)], strict=True):
            own = points[start : end + 1]
            xy = as_pairs(own - own[0]).astype(np.float32)
            halves = (xy[: len(xy) // 2 + 1], xy[len(xy) // 2 :])  # a loop's ends coincide
            first, second = (cv2.approxPolyDP(half, KEPT_WITHIN, False)[:, 0] for half in halves)
            kept = np.concatenate([first, second[1:]]) + as_pairs(own[:1])
            stretches.append((int(states[start]), (kept / pixel).round(2)))
        return stretches

    def to_note(self, pixel: float) -> dict[str, Any]:
        """As JSON, in pixels. docs/store.md gives the form."""
        axis, centre = self.frame.axis, self.frame.centre
        return {
            "axis": [axis.real, axis.imag],
            "centre": None if centre is None else [centre.real / pixel, centre.imag / pixel],
            "lines": [
                {
                    "confidence": confidence,
                    "stretches": [
                        [state, xy.tolist()] for state, xy in self.stretches(number, pixel)
                    ],
                }
                for number, confidence in enumerate(self.confidences)
            ],
        }

    @classmethod
    def from_note(cls, note: dict[str, Any], size: complex, pixel: float) -> "Boundaries":
        frame = frame_of(note, size, pixel)
        period = None if frame.centre is None else 2 * np.pi
        depths = np.zeros((len(note["lines"]), len(frame.columns)))
        states = np.zeros(depths.shape, np.uint8)
        for number, line in enumerate(note["lines"]):
            parts = [densified(as_points(xy) * pixel, STEP / 3) for _, xy in line["stretches"]]
            u, v = frame.uv(np.concatenate(parts))
            own = np.repeat([state for state, _ in line["stretches"]], list(map(len, parts)))
            u = np.maximum.accumulate(np.unwrap(u) if period else u)
            u -= period * round((u[0] + np.pi) / period) if period else 0
            depths[number] = np.interp(frame.columns, u, v)
            middles = frame.columns + frame.gaps / 2
            states[number] = own[np.maximum(np.searchsorted(u, middles) - 1, 0)]
        confidences = [line["confidence"] for line in note["lines"]]
        return cls(frame, np.maximum.accumulate(depths), states, confidences)


def frame_of(note: dict[str, Any], size: complex, pixel: float) -> Unrolled:
    centre = None if note["centre"] is None else complex(*note["centre"]) * pixel
    return Unrolled(size, complex(*note["axis"]), centre)


def as_points(xy: Any) -> np.ndarray:
    return np.asarray(xy, float).reshape(-1, 2) @ (1, 1j)


def as_pairs(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def drawn_lines(note: dict[str, Any]) -> list[list[np.ndarray]]:
    """For each boundary of a note, its (x, y) lines within the section. Most have one."""
    boundaries = []
    for line in note["lines"]:
        stretches = line["stretches"]
        within = runs(np.array([state != OUTSIDE for state, _ in stretches]))
        parts = [np.concatenate([xy for _, xy in stretches[run]]) for run in within]
        if len(parts) > 1 and np.abs(parts[0][0] - parts[-1][-1]).max() < 0.5:
            parts = [np.concatenate([parts[-1], parts[0]]), *parts[1:-1]]
        boundaries.append([xy[np.diff(xy, axis=0, prepend=np.inf).any(1)] for xy in parts])
    return boundaries


@compiled
def _count_passed(
    box: Box,
    pixel: float,
    round_: bool,
    origin: complex,
    axis: complex,
    columns: np.ndarray,
    depths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    top, left, bottom, right = box
    rings = np.empty((bottom - top, right - left), np.uint16)
    places = np.empty(rings.shape, np.int32)
    at, ring, count = 0, 0, depths.shape[1]
    for row in range(bottom - top):
        y = (top + row + 0.5) * pixel - origin.imag
        for column in range(right - left):
            x = (left + column + 0.5) * pixel - origin.real
            if round_:
                u, v = np.arctan2(y, x), np.sqrt(x * x + y * y)
            else:
                u, v = y * axis.real - x * axis.imag, x * axis.real + y * axis.imag
            while at < len(columns) - 2 and columns[at + 1] <= u:
                at += 1
            while at > 0 and columns[at] > u:
                at -= 1
            share = (u - columns[at]) / (columns[at + 1] - columns[at])
            while (
                ring < count and depths[at, ring] * (1 - share) + depths[at + 1, ring] * share <= v
            ):
                ring += 1
            while (
                ring and depths[at, ring - 1] * (1 - share) + depths[at + 1, ring - 1] * share > v
            ):
                ring -= 1
            rings[row, column], places[row, column] = ring + 1, at
    return rings, places


@compiled
def _outline(rings: np.ndarray, columns: np.ndarray, states: np.ndarray) -> np.ndarray:
    """A boundary takes the first pixels of the ring after it. The arrays have a rim of one."""
    lines = np.zeros((rings.shape[0] - 2, rings.shape[1] - 2), np.uint8)
    for y in range(1, rings.shape[0] - 1):
        for x in range(1, rings.shape[1] - 1):
            if (
                min(rings[y - 1, x], rings[y + 1, x], rings[y, x - 1], rings[y, x + 1])
                < rings[y, x]
            ):
                lines[y - 1, x - 1] = states[rings[y, x] - 2, columns[y, x]]
    return lines

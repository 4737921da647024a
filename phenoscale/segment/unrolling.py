"""Coordinates in which every ring boundary is a function: `v` across the rings, `u` along them.

Points are complex numbers, x + iy, in µm from the image's corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

STEP = 6.5
"""The most µm between two columns, which are the values of `u` that a boundary is known at."""

ASKEW = np.sin(np.radians(40))
SIDES = {"top": 1j, "left": 1 + 0j, "bottom": -1j, "right": -1 + 0j}
"""With the pith on each side, the way to the bark."""


@dataclass(frozen=True)
class Unrolled:
    """About a `centre`, `v` is the radius and `u` the angle. Otherwise `v` runs along `axis`."""

    size: complex  # of the image
    axis: complex = 1j
    centre: complex | None = None

    def uv(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.centre is not None:
            return np.angle(points - self.centre), np.abs(points - self.centre)
        turned = points / self.axis
        return turned.imag, turned.real

    def xy(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        if self.centre is not None:
            return self.centre + v * np.exp(1j * u)
        return (v + 1j * u) * self.axis

    def across(self, points: np.ndarray) -> np.ndarray:
        """The unit vectors along which `v` grows."""
        if self.centre is not None:
            return np.exp(1j * np.angle(points - self.centre))
        return np.full(points.shape, self.axis)

    def column(self, u: np.ndarray) -> np.ndarray:
        if self.centre is None:
            return np.clip((u - self.columns[0]) / self.gaps[0], 0, len(self.columns) - 1)
        return np.interp(u, self.columns, np.arange(len(self.columns)))

    def holds(self, points: np.ndarray) -> np.ndarray:
        x, y = points.real, points.imag
        return (x >= 0) & (y >= 0) & (x <= self.size.real) & (y <= self.size.imag)

    @cached_property
    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        return self.uv(np.array([0, self.size.real, self.size, 1j * self.size.imag]))

    @cached_property
    def depths(self) -> tuple[float, float]:
        """The range of `v`."""
        return 0.0 if self.centre is not None else self.corners[1].min(), self.corners[1].max()

    @cached_property
    def columns(self) -> np.ndarray:
        """About a centre, the last is the first again, and they are closest where the image
        reaches furthest."""
        if self.centre is None:
            u = self.corners[0]
            return np.linspace(u.min(), u.max(), int(np.ptp(u) / STEP) + 3)
        angles = np.linspace(-np.pi, np.pi, 20_001)
        way = np.exp(1j * (angles + 1e-9))
        ends = np.array([[-self.centre], [self.size - self.centre]])
        x, y = ends.real / way.real, ends.imag / way.imag
        enters, leaves = np.maximum(x.min(0), y.min(0)), np.minimum(x.max(0), y.max(0))
        girth = np.cumsum(np.maximum(leaves * (enters < leaves), 400)) * (angles[1] - angles[0])
        return np.interp(np.linspace(girth[0], girth[-1], int(girth[-1] / STEP)), girth, angles)

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.gradient(self.columns)

    def spacing(self, v: np.ndarray) -> np.ndarray:
        """For a boundary, the µm of `u` that each column stands for."""
        return self.gaps * (1 if self.centre is None else np.maximum(v, 1))


def densified(line: np.ndarray, step: float) -> np.ndarray:
    """Points along a line at even distances of at most `step`."""
    along = np.concatenate([[0], np.cumsum(np.abs(np.diff(line)))])
    return np.interp(np.linspace(0, along[-1], int(along[-1] / step) + 2), along, line)


def unroll(lines: Sequence[np.ndarray], size: complex) -> Unrolled:
    """Straight coordinates, unless the lines curve round a centre too much for them."""
    even = [densified(line, 60) for line in lines]
    steps = np.concatenate([np.diff(line) for line in even] or [np.zeros(0)])
    if not steps.any():
        return Unrolled(size, 1j if size.imag >= size.real else 1)
    points = np.concatenate([(line[1:] + line[:-1]) / 2 for line in even])
    points, steps = (own[steps != 0][:: 1 + len(steps) // 1500] for own in (points, steps))
    weights, tangents = np.abs(steps) / np.abs(steps).sum(), steps / np.abs(steps)
    axis = 1j * np.exp(0.5j * np.angle(weights @ tangents**2))
    axis *= np.sign(axis.real if abs(axis.real) > abs(axis.imag) else axis.imag)
    straight = weights @ (np.abs((tangents / axis).real) > ASKEW)
    if straight < 0.02:
        return Unrolled(size, complex(axis))

    def tilts(centres: np.ndarray) -> np.ndarray:
        radii = points - centres[..., None] + 1e-6
        return np.abs((tangents * radii.conj()).real) / np.abs(radii)

    centre, reach = size / 2, size / 2 + min(size.real, size.imag) * (1 + 1j)
    shares = weights
    for count in (33, 17, 9, 9, 9, 9, 9):
        x, y = np.meshgrid(*[np.linspace(-1, 1, count)] * 2)
        centres = centre + (x * reach.real + 1j * y * reach.imag).ravel()
        centre = centres[np.argmin((1 - np.exp(-(tilts(centres) ** 2) / 0.3)) @ shares)]
        shares = weights / (np.abs(points - centre) + 200) ** 1.5  # it must lie in the first ring
        reach *= 0.25 if count > 9 else 0.5
    round_ = weights @ (tilts(np.array(centre)) > ASKEW)
    curved = round_ < 0.5 * straight and np.abs(steps).sum() * straight > 200
    return Unrolled(size, complex(axis), complex(centre) if curved else None)

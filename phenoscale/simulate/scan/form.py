"""The shape of a leaf: outlines, main veins and petiole. Points are complex, x + iy.

The blade starts at 0 and is about 1 long, along the real axis.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import log_uniform

POINTS = 500


@dataclass
class Stroke:
    """A curve with a radius at each point."""

    points: np.ndarray
    radii: np.ndarray


@dataclass
class Form:
    outlines: list[np.ndarray] = field(default_factory=list)  # the blade is their union
    veins: list[Stroke] = field(default_factory=list)
    rachis: Stroke | None = None  # the part of a compound leaf's stalk that bears leaflets
    petiole: Stroke | None = None
    folded: bool = False


def wander(rng: Generator, count: int, knots: int) -> np.ndarray:
    """A smooth random series of about unit size."""
    t = np.linspace(0, np.pi, count)[:, None] * np.arange(1, knots + 1) + rng.uniform(0, 7, knots)
    return np.asarray(np.cos(t) @ rng.normal(0, (2 / knots) ** 0.5, knots))


def draw_form(rng: Generator) -> Form:
    """A simple, palmate or compound leaf."""
    form, kind = Form(), rng.random()
    rib = log_uniform(rng, 0.0035, 0.02)
    if kind < 0.62:
        width = log_uniform(rng, 0.025, 0.2) if rng.random() < 0.22 else rng.uniform(0.2, 0.55)
        rib = min(rib, width / 7)
        _Lamina(rng, width, lobed=rng.random() < 0.25).add(rng, form, 0, 1, rib)
    elif kind < 0.92:
        lamina = _Lamina(rng, rng.uniform(0.16, 0.42), lobed=rng.random() < 0.4, heart=False)
        pairs, shrink = int(rng.integers(1, 4)), rng.uniform(0.68, 0.92)
        apart = rng.uniform(0.55, min(1.0, 2.4 / pairs))
        for number in range(-pairs, pairs + 1):
            axis = shrink ** abs(number) * np.exp(1j * apart * (number + rng.normal(0, 0.06)))
            lamina.add(rng, form, -0.025, axis, rib * abs(axis), sector=apart / 2)
        turns = np.linspace(-1, 1, 60) * (apart * pairs + 0.3)
        web = rng.uniform(0.25, 0.7) * shrink ** np.abs(turns / apart) * np.exp(1j * turns)
        form.outlines.append(np.append(web, -0.03))
    else:
        rib, pairs = min(rib, 0.009), int(rng.integers(1, 7))
        lamina = _Lamina(rng, rng.uniform(0.13, 0.3), lobed=False, heart=False)
        size = rng.uniform(0.25, 0.3 + 0.25 / pairs)
        form.rachis = Stroke(np.linspace(0, 1 - size, 20) + 0j, np.linspace(rib, rib * 0.6, 20))
        lamina.add(rng, form, 0.98 - size, size, rib / 2)
        for at in np.linspace(0.01, 0.9 - size, pairs):
            for side in (-1, 1):
                axis = size * np.exp(rng.normal(0, 0.06) + 1j * side * rng.uniform(0.9, 1.25))
                lamina.add(rng, form, at, axis, rib / 2)
    if rng.random() < 0.8:
        length = rng.uniform(0.03, 0.15) if rng.random() < 0.35 else rng.uniform(0.15, 0.8)
        t = np.linspace(0, 1, 40)
        heading = np.pi + rng.normal(0, 0.2) + rng.normal(0, 0.5) * t + 0.1 * wander(rng, 40, 3)
        if rng.random() < 0.12:  # folded back over the blade
            form.folded, length = True, rng.uniform(0.4, 0.9)
            heading = heading + rng.choice([-1, 1]) * rng.uniform(1.3, 2.6) * np.clip(t * 6, 0, 1)
        flare = (
            1
            + rng.uniform(0, 1.5) * t ** log_uniform(rng, 5, 40)
            + rng.uniform(0, 0.3) * (1 - t) ** 4
        )
        points = np.cumsum(np.exp(1j * heading)) * (length + 0.04) / 40 + 0.04
        form.petiole = Stroke(points, rib * rng.uniform(1, 1.5) * flare)
    return form


class _Lamina:
    """The proportions that all lobes or leaflets of one leaf share."""

    def __init__(self, rng: Generator, width: float, *, lobed: bool, heart: bool = True) -> None:
        self.width, self.base, self.tip = width, rng.uniform(0.3, 1.1), rng.uniform(0.4, 1.4)
        self.drip = rng.uniform(0.2, 0.85) * (rng.random() < 0.5)
        self.heart = rng.uniform(0, 1.1) * (heart and width > 0.25 and rng.random() < 0.5)
        self.lobes, self.cut = rng.integers(2, 7), rng.uniform(0.15, 0.7) * lobed
        self.rounded = rng.uniform(0.5, 1.6)
        self.tooth = log_uniform(rng, 0.012, 0.13)
        self.jag = rng.uniform(0.12, 0.6) * (rng.random() < 0.65) * min(1, width / self.tooth / 3)
        self.lean, self.blunt = rng.uniform(0.5, 0.92), rng.choice([0.5, 1, 1, 1.5])
        self.side_veins, self.angle = int(rng.integers(4, 15)), rng.uniform(0.55, 1.25)
        self.arch, self.side_width = rng.uniform(0, 0.8), rng.uniform(0.2, 0.55)

    def add(
        self, rng: Generator, form: Form, at: complex, axis: complex, rib: float, sector: float = 4
    ) -> None:
        """Side veins keep within the angle `sector` of the axis, clear of the next lobe's."""
        bend, ripple = rng.normal(0, 0.07), rng.uniform(0, 0.004)

        def placed(points: np.ndarray) -> np.ndarray:
            sway = bend * points.real**2 + ripple * np.sin(points.real * 3 * self.side_veins)
            return np.asarray(at + axis * (points + 1j * sway))

        upper, lower = self._margin(rng), self._margin(rng).conj()
        form.outlines.append(placed(np.concatenate([upper, lower[::-1]])))
        t = np.linspace(0, 1, 60)
        form.veins.append(Stroke(placed(t + 0j), rib * (1 - 0.92 * t) ** rng.uniform(0.8, 1.3)))
        for side in (-1, 1):
            starts = (np.arange(self.side_veins) + rng.uniform(0, 0.6, self.side_veins)) * 0.9
            for start in starts / self.side_veins:
                heading = self.angle * (1.25 - 0.5 * start) * (1 - self.arch * t**1.5 * 0.8)
                heading += 0.08 * wander(rng, 60, 9) - 0.4 * np.exp(-25 * t)
                steps = np.exp(1j * side * heading) * self.width * rng.uniform(1, 1.8) / 60
                points = start + np.cumsum(steps) - steps[0]
                keep = np.logical_and.accumulate(np.abs(np.angle(points + 0.02)) < sector)
                radii = rib * self.side_width * (1 - 0.55 * start) * (1 - 0.75 * t)
                if keep.sum() > 3:
                    form.veins.append(Stroke(placed(points[keep]), radii[keep]))

    def _margin(self, rng: Generator) -> np.ndarray:
        t = (1 - np.cos(np.linspace(0, np.pi, POINTS))) / 2
        half = t**self.base * (1 - t) ** self.tip
        half *= self.width / half.max() * (1 - self.drip / (1 + np.exp((0.85 - t) * 25)))
        half *= 1 + 0.04 * wander(rng, POINTS, 5)
        phase = np.pi * (self.lobes + rng.normal(0, 0.15)) * t + rng.normal(0, 0.25)
        half *= 1 - self.cut * (1 - np.abs(np.sin(phase)) ** self.rounded)
        along = t + self.cut * half * 0.7 - self.heart * half * np.exp(-4 * t)
        points = along + 1j * half
        arc = np.cumsum(np.abs(np.gradient(points)))
        even = np.linspace(arc[0], arc[-1], 2 * POINTS)
        points = np.interp(even, arc, points)
        cycle = (even / self.tooth + 0.25 * wander(rng, len(even), 14)) % 1
        saw = np.minimum(cycle / self.lean, (1 - cycle) / (1 - self.lean)) ** self.blunt
        saw *= self.jag * self.tooth * (1 + 0.3 * wander(rng, len(even), 25))
        tangent = np.gradient(points)
        outward = (1j + self.lean - 0.5) * tangent / (np.abs(tangent) + 1e-12)
        return np.asarray(points + outward * saw * np.clip(points.imag / self.width * 4, 0, 1))

"""A tree's anatomy, and how its cells change along a radius from year to year."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from phenoscale.simulate.texture import log_uniform

Kind = Literal["conifer", "diffuse", "beech", "ring-porous"]
KINDS: tuple[Kind, ...] = ("conifer", "diffuse", "beech", "ring-porous")
SIZE, WALL, SOFT, TONE, BLUE = range(5)
"""A profile's columns: radial cell size, wall thickness, the chance that a cell is parenchyma,
depth of stain, and the share of it that is blue."""


@dataclass(frozen=True)
class Years:
    """`profile` has a row for each µm from the radius `start`, where the first ring begins."""

    start: float
    boundaries: np.ndarray  # radii, with `start` first and the end of the last ring last
    profile: np.ndarray


def ring_widths(rng: Generator, kind: Kind, length: float, mean: float | None) -> np.ndarray:
    """Whole µm that add up to `length` or a little more."""
    least = {"conifer": 28, "ring-porous": 220}.get(kind, 70)
    mean = mean or log_uniform(rng, max(3 * least, 130), 1700)
    count = int(length / least) + 2
    widths = np.maximum(mean * np.exp(rng.normal(0, rng.uniform(0.25, 0.7), count)), least)
    widths = widths.astype(int)
    return widths[: np.searchsorted(np.cumsum(widths), length) + 1]


def grow(rng: Generator, kind: Kind, start: float, widths: np.ndarray, bark: int) -> Years:
    """Rings of these widths, and then `bark` µm of bark."""
    rings = _softwood(rng, widths) if kind == "conifer" else _hardwood(rng, kind, widths)
    profile = np.concatenate([*rings, _bark(rng, bark)]).astype(np.float32)
    return Years(start, start + np.concatenate([[0], np.cumsum(widths)]), profile)


def _softwood(rng: Generator, widths: np.ndarray) -> list[np.ndarray]:
    size, wall = log_uniform(rng, 17, 68), rng.uniform(1.2, 3.2)
    late_wall = wall + log_uniform(rng, 0.3, 4.5)
    share, abrupt = log_uniform(rng, 0.08, 0.55), log_uniform(rng, 0.03, 0.2)
    tone, blue = rng.normal(0.08, 0.13), rng.normal(0, 0.07)
    false, resin = rng.uniform(0, 0.6), rng.uniform(0, 0.3) * (rng.random() < 0.2)
    rings = []
    for width in widths:
        at = np.arange(width)
        onset = 1 - min(0.65, share * np.exp(rng.normal(0, 0.4)))
        late = 0.5 + 0.5 * np.tanh((at / width - onset) / (2 * abrupt))
        if width > 350 and rng.random() < false:  # a dry spell, which ends gradually
            dry = _bump(at, width * rng.uniform(0.25, 0.75), rng.uniform(35, 90))
            late = np.maximum(late * (1 - dry), dry * rng.uniform(0.4, 0.9))
        last = np.exp(-(((width - at) / min(width * 0.4, log_uniform(rng, 18, 90))) ** 1.5))
        early = min(size * np.exp(rng.normal(0, 0.1)), 0.55 * width)
        sizes = early * (1 - rng.uniform(0, 0.3) * at / width) * (1 - rng.uniform(0.2, 0.5) * late)
        sizes += (min(0.42 * early, rng.uniform(6, 13)) - sizes) * last
        light = rng.uniform(0, 0.4) if rng.random() < 0.15 else rng.uniform(0.7, 1.1)
        late = np.maximum(late, last)
        walls = wall + (late_wall - wall) * late * light
        soft = resin * _bump(at, width * rng.uniform(0.4, 0.9), 25)
        unripe = rng.uniform(0.2, 0.8) * (rng.random() < 0.04)
        rings.append(np.stack([sizes, walls, soft, 1 + tone * late, (blue + unripe) * late], 1))
    return rings


def _hardwood(rng: Generator, kind: Kind, widths: np.ndarray) -> list[np.ndarray]:
    size = rng.uniform(9, 21)
    wall = size * (rng.uniform(0.27, 0.44) if kind == "beech" else rng.uniform(0.09, 0.42))
    band, flat = log_uniform(rng, 9, 60), rng.uniform(0.3, 0.62)
    tone = rng.uniform(0, 0.2) if kind == "beech" else rng.uniform(0.02, 0.45)
    marginal = rng.uniform(0.4, 1) * (kind != "beech" and rng.random() < 0.3)
    scattered, lines = rng.uniform(0, 0.18), rng.uniform(0.2, 0.8) * (rng.random() < 0.3)
    thicker, blue = rng.uniform(0, 0.5), rng.uniform(0, 0.3) * (rng.random() < 0.35)
    rings = []
    for width in widths:
        at = np.arange(width)
        last = np.exp(-(((width - at) / min(0.3 * width, band * rng.uniform(0.7, 1.4))) ** 2))
        sizes = size * (1.08 - 0.2 * at / width) * (1 - (1 - flat) * last)
        walls = wall * (1 + thicker * (at / width - 0.6))
        soft = scattered + marginal * (width - at < min(band, 25))
        for line in rng.uniform(0.25, 0.9, rng.poisson(width / 200)) if lines else ():
            soft = soft + lines * _bump(at, line * width, rng.uniform(5, 12))
        tones = 1 + tone * last + rng.normal(0, 0.04) * at / width
        if width > 400 and rng.random() < 0.4:  # a denser zone, with no edge
            dense = _bump(at, width * rng.uniform(0.3, 0.88), log_uniform(rng, 22, 120))
            tones, walls = tones + rng.uniform(0, 0.25) * dense, walls * (1 + 0.4 * dense)
        if kind == "ring-porous":
            early = np.exp(-((at / min(0.5 * width, 280)) ** 4))
            walls, soft = walls + (min(wall, 2.2) - walls) * early, soft + 0.15 * early
        rings.append(np.stack([sizes, walls, soft, tones, blue * last], 1))
    return rings


def _bark(rng: Generator, length: int) -> np.ndarray:
    """Flat cambium, and then soft phloem with bands of fibres."""
    at = np.arange(length + 1)
    period = log_uniform(rng, 40, 300)
    fibres = np.sin(2 * np.pi * at / period + np.sin(at / 170) * 2) > rng.uniform(-0.2, 1.2)
    fibres &= at > rng.uniform(30, 150)
    sizes = 6 + rng.uniform(5, 20) * np.minimum(1, at / rng.uniform(30, 120))
    walls = np.where(fibres, 6, 1.2)
    return np.stack([sizes, walls, ~fibres, np.full(len(at), 1.1), np.zeros(len(at))], 1)


def _bump(at: np.ndarray, centre: float, spread: float) -> np.ndarray:
    return np.exp(-0.5 * ((at - centre) / spread) ** 2)

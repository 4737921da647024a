"""Minor veins, grown order by order between those that are there, and how strokes are drawn."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree, Voronoi

from phenoscale.simulate.scan.form import Stroke
from phenoscale.simulate.texture import log_uniform

FINE = 2
"""Strokes are drawn this many times larger, so that their widths come in half pixels."""


def minor_orders(
    rng: Generator, blade: np.ndarray, main: Sequence[Stroke], length: float
) -> Iterator[np.ndarray]:
    """For each order, complex (vein, point) curves in pixels. The areoles shrink as they go."""
    there = np.concatenate([stroke.points for stroke in main])
    spacing, finest = length * rng.uniform(0.05, 0.13), log_uniform(rng, 8, 30)
    closed = rng.uniform(0.3, 1)
    while spacing > finest:
        last = spacing / 1.7 <= finest
        points = _scatter(rng, blade, spacing)
        if len(points) > 8 and last and rng.random() < 0.5:
            curves = _cells(rng, points, spacing)
        else:
            curves = _links(rng, points, there, spacing, closed)
        yield curves
        there = np.concatenate([there, curves.ravel()])
        spacing /= 1.7


def _scatter(rng: Generator, blade: np.ndarray, spacing: float) -> np.ndarray:
    y, x = np.mgrid[0 : len(blade) : spacing, 0 : blade.shape[1] : spacing].reshape(2, -1)
    y, x = (
        np.clip(v + rng.uniform(-0.5, 0.5, len(v)) * spacing, 0, n - 1)
        for v, n in zip((y, x), blade.shape, strict=True)
    )
    return np.asarray((x + 1j * y)[blade[y.astype(int), x.astype(int)] > 0])


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], -1)


def _links(
    rng: Generator, points: np.ndarray, there: np.ndarray, spacing: float, closed: float
) -> np.ndarray:
    """Join each point to the nearest vein. Most go on to a vein beyond, which closes a loop."""
    tree = KDTree(_pairs(there))
    nearest = there[tree.query(_pairs(points))[1]]
    clear = np.abs(points - nearest) > spacing / 5
    points, nearest = points[clear], nearest[clear]
    away = (points - nearest) / np.abs(points - nearest)
    curves = [_curves(rng, nearest, points)]
    for turn in (-0.7, 0.7):
        aim = points + away * spacing * np.exp(1j * rng.normal(turn, 0.3, len(points)))
        onward = there[tree.query(_pairs(aim))[1]]
        beyond = ((onward - points) / away).real > -0.2 * spacing
        curves.append(_curves(rng, points, onward)[beyond & (rng.random(len(aim)) < closed * 0.8)])
    return np.concatenate(curves)


def _cells(rng: Generator, points: np.ndarray, spacing: float) -> np.ndarray:
    cells = Voronoi(_pairs(points))
    ridges = np.array(cells.ridge_vertices)
    ends = (cells.vertices @ np.array([1, 1j]))[ridges[(ridges >= 0).all(1)]]
    keep = (np.abs(ends[:, 0] - ends[:, 1]) < 2 * spacing) & (rng.random(len(ends)) < 0.85)
    return _curves(rng, *ends[keep].T)


def _curves(rng: Generator, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    t = np.linspace(0, 1, 7)
    sway = rng.normal(0, 1, (len(starts), 3)) * (0.08, 0.04, 0.025)
    shape = t + 1j * sway @ np.sin(np.pi * np.arange(1, 4)[:, None] * t)
    return np.asarray(starts[:, None] + (ends - starts)[:, None] * shape)


def canvas(shape: tuple[int, ...]) -> np.ndarray:
    return np.zeros((shape[0] * FINE, shape[1] * FINE), np.uint8)


def _fixed(points: np.ndarray) -> np.ndarray:
    """Points on the canvas, in the eighths of a pixel that OpenCV takes."""
    return np.rint((_pairs(points) * FINE + (FINE - 1) / 2) * 8).astype(np.int32)


def fill(onto: np.ndarray, outline: np.ndarray, value: int = 255) -> None:
    cv2.fillPoly(onto, [_fixed(outline)], value, shift=3)


def draw_stroke(onto: np.ndarray, stroke: Stroke, thinnest: float = 0) -> None:
    tangent = np.gradient(stroke.points)
    across = 1j * tangent / np.abs(tangent) * np.maximum(stroke.radii, thinnest)
    fill(onto, np.concatenate([stroke.points + across, (stroke.points - across)[::-1]]))


def draw_curves(onto: np.ndarray, curves: np.ndarray, width: float, value: float = 255) -> None:
    thickness = max(1, 2 * round((width * FINE - 1) / 2))  # OpenCV adds one, and draws no odd ones
    cv2.polylines(onto, list(_fixed(curves)), False, float(value), thickness, shift=3)


def cover(drawn: np.ndarray) -> np.ndarray:
    """How much of each pixel a canvas covers, as float32 from 0 to 1."""
    small = cv2.resize(drawn, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA)
    return small * np.float32(1 / 255)

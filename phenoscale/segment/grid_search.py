"""Finding the pots of a tray.

Each axis is searched by itself, for the run of cells that repeats best and has its plants in the
middle of cells. Pots repeat whether or not anything grows in them, so a bare row is still counted.
"""

from typing import NamedTuple

import cv2
import numpy as np

from phenoscale.schema.errors import ImageError
from phenoscale.segment.grid import MOST_POTS, Grid
from phenoscale.segment.parts import Part
from phenoscale.segment.pot_count import SAMPLES, count_pots, features

SIDE = 480
"""The search works on a copy whose longer side has this many pixels."""

STEPS = 24
"""Samples in a cell, which is also how finely a tray is placed."""

MOST_TURN = 16
OVERHANG = 0.4
"""The share of an outer cell that may lie beyond the frame."""


class _Run(NamedTuple):
    """Cells along one axis."""

    score: float
    cells: int
    start: float
    pitch: float

    def numbers(self, at: np.ndarray) -> np.ndarray:
        return np.floor((at - self.start) / self.pitch).clip(-1, self.cells)

    def holds(self, at: np.ndarray) -> np.ndarray:
        return (at >= self.start) & (at < self.start + self.cells * self.pitch)


class _Fit(NamedTuple):
    """The scores of every pair of a run across and a run down."""

    runs: tuple[list[_Run], list[_Run]]
    scores: np.ndarray

    @classmethod
    def of(cls, across: list[_Run], down: list[_Run], counting: bool) -> "_Fit":
        """Pots are most often square. A cell twice as long as wide may be two of them."""
        x, y = np.array(across)[:, None], np.array(down)
        stretch = np.abs(np.log(x[..., 3] / y[:, 3]))
        cost = 0.4 * np.minimum(stretch, 0.3 + stretch / 4) + counting * (stretch > 0.5)
        return cls((across, down), x[..., 0] + y[:, 0] - cost)

    @property
    def best(self) -> tuple[_Run, _Run]:
        x, y = np.unravel_index(self.scores.argmax(), self.scores.shape)
        return self.runs[0][x], self.runs[1][y]

    def check_numbering(self, points: np.ndarray, weights: np.ndarray) -> None:
        """Refuse if another fit, about as good, would give the plants other numbers."""
        for axis, (runs, best) in enumerate(zip(self.runs, self.best, strict=True)):
            at = points[:, axis]
            for rival in np.flatnonzero(self.scores.max(1 - axis) > self.scores.max() - 0.03):
                if weights[runs[rival].numbers(at) != best.numbers(at)].sum() > weights.sum() / 2:
                    raise ImageError(
                        f"the tray's {('columns', 'rows')[axis]} could be numbered in two ways. "
                        "Check --grid, or give the tray's place with the setting tray_box."
                    )


def find_grid(image: np.ndarray, parts: list[Part], shape: tuple[int, int] | None) -> Grid:
    """Fit a grid of `shape` (rows, columns), or of any, to uint8 RGB and the plant parts in it."""
    shrink = max(image.shape[:2]) / SIDE
    size = np.maximum(np.rint(np.divide(image.shape[1::-1], shrink)), 2).astype(int)
    skip = max(1, int(shrink / 2))
    small = cv2.resize(image[::skip, ::skip], size.tolist(), interpolation=cv2.INTER_AREA)
    ground = np.log(small.astype(np.float32) + 12)
    points, weights = _plant_mass(parts, max(image.shape[:2]))
    middle = size / 2
    points = points / shrink - middle

    turn = cv2.getRotationMatrix2D(middle.tolist(), _angle(ground, points, weights), 1)
    ground = cv2.warpAffine(ground, turn, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    points = points @ turn[:, :2].T + middle
    profiles = [_profiles(plane) for plane in (ground, ground.transpose(1, 0, 2))]

    def fit(rows: int | None, cols: int | None) -> _Fit:
        counts = enumerate((cols, rows))
        across, down = (_runs(profiles[axis], points[:, axis], weights, n) for axis, n in counts)
        return _Fit.of(across, down, counting=rows is None)

    if shape is None:
        x, y = _whole_tray(ground, *fit(None, None).best, points, weights)
    else:
        found = fit(*shape)
        x, y = found.best
        lopsided = abs(np.log(x.pitch / y.pitch)) > 0.15
        left_out = weights[~(x.holds(points[:, 0]) & y.holds(points[:, 1]))].sum() > 0.05
        if (lopsided or left_out) and fit(*shape[::-1]).scores.max() > found.scores.max() + 0.15:
            raise ImageError(
                f"the tray has {shape[1]} rows and {shape[0]} columns, not the other way round. "
                "--grid is ROWSxCOLS, as the tray lies in the upright image."
            )
        found.check_numbering(points, weights)
    back = np.linalg.inv(turn[:, :2]).T
    first = (np.array([x.start + x.pitch / 2, y.start + y.pitch / 2]) - middle) @ back + middle
    return Grid(y.cells, x.cells, first * shrink, np.diag([x.pitch, y.pitch]) @ back * shrink)


def _plant_mass(parts: list[Part], side: int) -> tuple[np.ndarray, np.ndarray]:
    """Weighted points on the plants. The weights add up to nearly 1 when there are many plants."""
    if not parts:
        return np.empty((0, 2)), np.empty(0)
    parts = sorted(parts, key=lambda part: -part.area)[: 2 * MOST_POTS**2]
    roots = np.sqrt([part.area for part in parts])
    worth = roots / max(float(np.average(roots, weights=roots)), side / 120)
    worth *= np.minimum(1, 3 * worth)  # specks count for still less
    samples = [part.points[:: 1 + len(part.points) // 300] for part in parts]
    widths = np.array([min(part.inside.shape) for part in parts])
    typical = np.percentile(widths, 30, weights=roots**2, method="inverted_cdf")
    spread = 0.21 * min(typical, side / 6)  # a wider part is several plants
    weights = []
    for part, own, share in zip(parts, samples, worth, strict=True):
        cells = part.density(spread, max(1, spread / 4)).astype(float)
        y, x = ((own - part.corner)[:, ::-1] * cells.shape // part.inside.shape).T
        density = cells[y, x] ** 6 + 1e-12  # most of the weight lies at a rosette's centre
        weights.append(share * density / density.sum())
    return np.concatenate(samples) + 0.5, np.concatenate(weights) / (worth.sum() + 2)


def _angle(ground: np.ndarray, points: np.ndarray, weights: np.ndarray) -> float:
    """The turn, in degrees, under which edges and plants line up best."""
    grey = cv2.pyrDown(ground[..., 1])
    detail = np.tanh(4 * (grey - cv2.GaussianBlur(grey, (0, 0), 4)))
    height, width = detail.shape
    angles = np.arange(-MOST_TURN, MOST_TURN + 1.0)
    edges, plants = np.zeros((2, len(angles)))
    for index, angle in enumerate(angles):
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
        turned = cv2.warpAffine(detail, turn, (width, height))
        edges[index] = turned.mean(0).var() + turned.mean(1).var()
        for along in (points @ turn[:, :2].T).T:
            bins = ((along + SIDE) / 3).astype(int)
            plants[index] += np.square(np.convolve(np.bincount(bins, weights, 1), [1, 2, 1])).sum()
    score = edges / (np.median(edges) + 2e-3) + 6 * weights.sum() * plants / (plants.mean() + 1e-9)
    return float(angles[np.argmax(score - 0.005 * np.abs(angles))])


def _profiles(ground: np.ndarray) -> np.ndarray:
    """Along x: the mean of each colour, and how strong the lines that run along y are."""
    lines = np.abs(cv2.blur(cv2.Sobel(ground[..., 1], -1, 1, 0, scale=0.25), (1, 15)))
    return np.column_stack([ground.mean(0) / np.sqrt(3), 2 * lines.mean(0)]).T


def _runs(
    profiles: np.ndarray, at: np.ndarray, weights: np.ndarray, count: int | None
) -> list[_Run]:
    """For each pitch and each first cell, the best run of `count` cells, or of any number."""
    length = profiles.shape[1]
    fewest, most = (count, count) if count else (1, MOST_POTS)
    widest = length / max(fewest - 2 * OVERHANG, 1)
    narrowest = length / (most * (3.5 if count else 1.05))
    totals = np.column_stack([np.zeros(len(profiles)), profiles.cumsum(1)])
    runs, pitches = [], [widest]
    while pitches[-1] > narrowest:
        pitches.append(pitches[-1] * (1 - np.clip(0.2 * pitches[-1] / length, 0.012, 0.03)))
    for pitch in pitches:
        edges = np.arange(-OVERHANG * pitch, length + OVERHANG * pitch, pitch / STEPS)
        if len(edges) <= fewest * STEPS:
            continue
        repeats = _repeats(totals, edges)
        bins = ((at - edges[0]) * (STEPS / pitch) + 1).clip(0, len(edges)).astype(int)
        mass = np.bincount(bins, weights, len(edges) + 1)[1:-1]
        centred = np.correlate(mass, 0.7 - np.cos((np.arange(STEPS) + 0.5) * 2 * np.pi / STEPS))
        bare = np.correlate(mass, np.ones(STEPS)) < 1e-3
        cells = 1.5 * centred - (0 if count else 0.12 * weights.sum()) * bare
        score = np.zeros(len(cells))
        for n in range(1, min(most, (len(edges) - 1) // STEPS) + 1):
            last = (n - 1) * STEPS
            score = score[: len(cells) - last] + cells[last:]
            if n > 1:
                score += (repeats[last - STEPS :] - 0.3) * 2 * pitch / length
            if n >= fewest:
                fill = min(n * pitch / length, 0.9)
                off_centre = (edges[: len(score)] + n * pitch / 2) / length - 0.5
                total = score + 0.25 * np.log(fill) - 0.4 * np.abs(off_centre)
                if not count:  # only the pitch and the phase are kept, and the finer ones favoured
                    best = total.argmax()
                    runs.append(_Run(total[best] + 0.3 * np.log(n), n, edges[best], pitch))
                    continue
                padded = np.pad(total, (0, -len(total) % STEPS), constant_values=-9)
                bests = padded.reshape(-1, STEPS).argmax(1) + np.arange(0, len(total), STEPS)
                pairs = zip(total[bests].tolist(), edges[bests].tolist(), strict=True)
                runs += [_Run(value, n, start, pitch) for value, start in pairs]
    return sorted(runs, reverse=True)[:150]


def _repeats(totals: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For a cell that starts at each edge, how like the next cell it is: 1 at most."""
    if len(edges) <= 2 * STEPS:
        return np.empty(0)
    known = np.arange(totals.shape[1])
    samples = np.diff([np.interp(edges, known, total) for total in totals]) / (edges[1] - edges[0])
    inside = (edges[:-1] >= 0) & (edges[1:] <= known[-1])
    samples = np.pad(samples[:, inside], ((0, 0), (inside.argmax(), inside[::-1].argmax())), "edge")
    samples = cv2.blur(samples, (2, 1)) - cv2.blur(samples, (STEPS, 1))
    one, other, window = samples[:, :-STEPS], samples[:, STEPS:], np.ones(STEPS) / STEPS
    shared = np.correlate((one * other).sum(0), window)
    return shared / (np.correlate((one**2 + other**2).sum(0), window) / 2 + 3e-4)


def _whole_tray(
    ground: np.ndarray, x: _Run, y: _Run, points: np.ndarray, weights: np.ndarray
) -> tuple[_Run, _Run]:
    """Carry two runs to the frame's edges, then cut them down to the cells that look like pots."""
    (left, cols), (top, rows) = _across_frame(x, ground.shape[1]), _across_frame(y, len(ground))
    picture = features(ground)
    mapping = np.array([[x.pitch / STEPS, 0, left], [0, y.pitch / STEPS, top]])
    flags, size = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, (cols * STEPS, rows * STEPS)
    cells = cv2.warpAffine(picture, mapping, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    cells = cv2.resize(cells, (cols * SAMPLES, rows * SAMPLES), interpolation=cv2.INTER_AREA)
    rim = np.concatenate([picture[[0, -1]].reshape(-1, 4), picture[:, [0, -1]].reshape(-1, 4)])
    places = (points - (left, top)) / (x.pitch, y.pitch)
    (col, cols), (row, rows) = count_pots(cells, np.median(rim, 0), places, weights)
    if max(rows, cols) > MOST_POTS:
        raise ImageError(f"it seems to have over {MOST_POTS} pots a side, the limit.")
    return (
        x._replace(start=left + col * x.pitch, cells=cols),
        y._replace(start=top + row * y.pitch, cells=rows),
    )


def _across_frame(run: _Run, length: int) -> tuple[float, int]:
    """The start and the number of all cells in step with a run that lie in the frame."""
    slack = OVERHANG * run.pitch + 1e-6
    start = (run.start + slack) % run.pitch - slack
    return start, max(1, int((length + slack - start) / run.pitch))

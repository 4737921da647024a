"""The ground tissue: radial files of tracheids or fibres, the rays between them, and round cells.

What is drawn is how much each pixel absorbs of three stains: red, blue and a dark deposit.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from phenoscale.schema.compiled import compiled
from phenoscale.simulate.texture import log_uniform, noise
from phenoscale.simulate.wood.years import BLUE, SIZE, SOFT, TONE, WALL, Kind, Years

BIN = 16  # µm of radius between two rows of `edges`


class Look(NamedTuple):
    zigzag: float  # how far a cell bulges into the next file
    rounded: float
    lamella: float  # how much darker the layer between two cells is
    rim: float  # and the wall's inner edge
    shadow: float  # µm that the wall's refraction darkens of the lumen
    edge: float  # and how much
    film: float  # blue stain that is left in some tracheids
    pits: float
    soft_blue: float
    soft_fill: float
    ray_blue: float
    ray_fill: float
    ray_dark: float
    frayed: float
    ray_rim: float  # the deposit on a ray's walls


class Files(NamedTuple):
    edges: np.ndarray  # (radius / BIN, file + 1), from 0 to 1 across the sector
    walls: np.ndarray  # (file, cell + 1), in µm from the first ring's start
    ray: np.ndarray
    shift: np.ndarray  # µm by which a file's rings lie further in


def draw_look(rng: Generator, kind: Kind) -> Look:
    return Look(
        zigzag=rng.uniform(0.03, 0.24),
        rounded=rng.uniform(0.25, 0.95) if kind == "conifer" else rng.uniform(0.7, 1),
        lamella=rng.uniform(-0.2, 0.4),
        rim=rng.uniform(-0.05, 0.35),
        shadow=rng.uniform(0.25, 0.6),
        edge=rng.uniform(0, 0.6) * (rng.random() < 0.7),
        film=rng.uniform(0.1, 0.7) * (rng.random() < 0.4),
        pits=rng.uniform(0, 0.6) * (kind == "conifer"),
        soft_blue=rng.uniform(0, 1) ** 0.6,
        soft_fill=rng.uniform(0, 0.7),
        ray_blue=rng.uniform(0, 1) ** 1.5,
        ray_fill=rng.uniform(0, 0.9) ** (2 if kind == "conifer" else 1),
        ray_dark=rng.uniform(0, 1) ** 2,
        frayed=rng.uniform(0, 2.2) * (rng.random() < 0.4),
        ray_rim=rng.uniform(0, 0.6) * (rng.random() < 0.5),
    )


def lay_files(rng: Generator, kind: Kind, years: Years, angle: float) -> Files:
    """Files across a sector. New ones begin as the girth grows."""
    radii = years.start + BIN * np.arange(len(years.profile) // BIN + 3)
    early = float(np.quantile(years.profile[: int(years.boundaries[-1] - years.start), SIZE], 0.8))
    usual = max(early * rng.uniform(0.6, 1.1), 16 if kind == "conifer" else 9)
    between = log_uniform(rng, 4, 14) if kind == "conifer" else log_uniform(rng, 3, 16)
    broad = {"beech": 0.3, "conifer": 0.02}.get(kind, 0.25 * (rng.random() < 0.35))
    thin = 1 if kind == "conifer" else rng.integers(1, 4)
    widths, ray, shift, total, jog = [], [], [], 0.0, 0.0
    while total < angle * radii[-1]:
        count = int(rng.integers(1, thin + 1))
        if rng.random() < broad:
            count = int(log_uniform(rng, 2, 4 if kind == "conifer" else 22))
        cells = int(rng.uniform(2, 2 * between + 1))
        own = usual * np.exp(rng.normal(0, 0.17, cells))
        own[rng.random(cells) < 0.05] *= 0.45
        dip = np.hanning(count + 2)[1:-1] * count * rng.normal(0.5, 1.2)
        widths += [*rng.uniform(6, 14 if count > 1 else 19 + 7 * (kind == "conifer"), count), *own]
        ray += [True] * count + [False] * cells
        after = 0.5 * jog + float(rng.normal(0, 0.12 * usual + 0.5 * count))
        shift += [*(np.linspace(jog, after, count) + dip), *(after + rng.normal(0, 0.9, cells))]
        total, jog = sum(widths), after
    born = radii[-1] * (np.arange(len(widths)) * 0.6180339887 % 1) - 60
    open_ = np.clip((radii[:, None] - born) / 60, 1e-4, 1).astype(np.float32) * np.array(
        widths, np.float32
    )
    edges = np.pad(np.cumsum(open_, 1), ((0, 0), (1, 0)))
    wander = np.stack([noise(rng, (len(radii), 1), 9)[:, 0] for _ in range(32)], 1)
    swelling = np.where(np.array(ray[1:]) | ray[:-1], rng.uniform(0, 2.2), 1).astype(np.float32)
    free = swelling * np.minimum(open_[:, 1:], open_[:, :-1])
    edges[:, 1:-1] += wander[:, rng.integers(32, size=len(widths) - 1)] * free * 0.13
    edges = np.maximum.accumulate(edges, 1) / edges[:, -1:]
    limits = np.append(years.boundaries - years.start, len(years.profile))
    walls = _divide(years.profile, limits, np.array(ray), int(rng.integers(2**31)))
    return Files(edges, walls, np.array(ray), np.array(shift, np.float32))


@compiled
def _divide(profile: np.ndarray, limits: np.ndarray, ray: np.ndarray, seed: int) -> np.ndarray:
    """Cut each file into cells, so that a wall lies on every ring boundary."""
    np.random.seed(seed)
    most = int((1.4 / profile[:, SIZE]).sum()) + 3 * len(limits) + 20
    walls = np.full((len(ray), most), np.inf, np.float32)
    for file in range(len(ray)):
        count = 0
        for ring in range(len(limits) - 1):
            first, at, end = count, float(limits[ring]), limits[ring + 1]
            while count < most - 2 - (len(limits) - ring):
                step = profile[int(at), SIZE]
                step = profile[int(min(at + step / 2, end - 1)), SIZE]
                step *= np.exp(np.random.normal(0, 0.13)) * (
                    np.random.uniform(1.5, 8) if ray[file] else 1
                )
                if count > first and at + step / 2 > end:
                    break
                walls[file, count], count, at = at, count + 1, at + step
                if at >= end:
                    break
            own = walls[file, first:count]
            own[:] = limits[ring] + (own - limits[ring]) * (end - limits[ring]) / (
                at - limits[ring]
            )
        walls[file, count] = limits[-1]
    return walls


@compiled
def draw_files(
    across: np.ndarray,
    girth: np.ndarray,
    radial: np.ndarray,
    files: Files,
    profile: np.ndarray,
    look: Look,
    dice: np.ndarray,
    pixel: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stains, the conducting lumens' cover, and whether a pixel lies in a ray.

    `across` runs from 0 to 1 over `girth` µm. `radial`, in µm along the profile, gets its file's
    shift added in place. `dice` holds 65,536 random numbers.
    """
    edges, walls, ray, shift = files
    stains = np.zeros((*across.shape, 3), np.float32)
    lumens, rays = np.zeros(across.shape, np.float32), np.zeros(across.shape, np.uint8)
    latest, last, file = np.zeros(len(ray), np.int64), len(ray) - 1, 0

    def find(file: int, r: float) -> tuple[int, float, float]:
        r = min(max(r + shift[file], 0.0), len(profile) - 0.01)
        cell = latest[file]
        while walls[file, cell + 1] <= r:
            cell += 1
        while walls[file, cell] > r:
            cell -= 1
        latest[file] = cell
        return cell, r - walls[file, cell], walls[file, cell + 1] - r

    def edge(file: int, r: float) -> float:
        row = int(r / BIN)
        return edges[row, file] + (edges[row + 1, file] - edges[row, file]) * (r / BIN - row)

    def bulge(file: int, r: float, length: float) -> float:
        _, below, above = find(file, r)
        width = (edge(file + 1, r) - edge(file, r)) * length
        return look.zigzag * min(below + above, width) * 2 * min(below, above) / (below + above)

    for y in range(across.shape[0]):
        for x in range(across.shape[1]):
            r, t, length = radial[y, x], across[y, x], girth[y, x]
            if r < 0 or r >= len(profile):
                continue
            while file < last and edge(file + 1, r) <= t:
                file += 1
            while file > 0 and edge(file, r) > t:
                file -= 1
            left = right = 0.0
            for attempt in range(2):
                left, right = (t - edge(file, r)) * length, (edge(file + 1, r) - t) * length
                if not ray[file]:
                    own = bulge(file, r, length)
                    if file > 0 and not ray[file - 1]:
                        left += own - bulge(file - 1, r, length)
                    if file < last and not ray[file + 1]:
                        right += own - bulge(file + 1, r, length)
                if attempt or min(left, right) >= 0:
                    break
                file = min(max(file + (1 if right < 0 else -1), 0), last)
            cell, below, above = find(file, r)
            radial[y, x] = r + shift[file]
            row = profile[min(int(walls[file, cell] + (below + above) / 2), len(profile) - 1)]
            roll = (file * 7919 + cell * 104729) % 65532
            soft = ray[file] or dice[roll] < row[SOFT]
            wall, blue, fill, dark = row[WALL] * (0.88 + 0.24 * dice[roll + 1]), row[BLUE], 0.0, 0.0
            if soft:
                wall = min(wall, 0.8 + 2.2 * dice[file % 65536] if ray[file] else 1.5)
                blue = look.ray_blue if ray[file] else look.soft_blue
                fill = (look.ray_fill if ray[file] else look.soft_fill) * (0.4 + dice[roll + 2])
                dark = look.ray_dark * dice[roll + 3] ** 5
            if ray[file]:  # its contents are lumpy
                lump = (roll + int(r / 11)) % 65535
                lumpy = dice[lump] + (dice[lump + 1] - dice[lump]) * (r / 11 % 1)
                fill, dark = fill * (0.55 + 0.9 * lumpy), dark * 2.2 * lumpy**2
            side, end = min(left, right), min(below, above)
            pit = 0.0
            if look.pits and not soft and below + above > 18:
                seam = (file + (right < left)) * 31
                if (
                    dice[(seam + int(r / 31) * 977) % 65536]
                    < look.pits * 3 * dice[seam % 65536] ** 4
                ):
                    pit = max(0.0, 3.2 * (1 - ((r % 31 - 15) / 10) ** 2))
            a = side - max(wall * 1.08, min(wall, 1.6) + pit)
            flat = min(wall, 0.39 * (below + above))
            b = end - flat
            corner = look.rounded * max(
                0.0, min((left + right) / 2 - wall, (below + above) / 2 - flat)
            )
            inside = min(a, b)
            if a < corner and b < corner:
                inside = corner - math.sqrt((corner - a) ** 2 + (corner - b) ** 2)
            if ray[file]:  # its thin walls are frayed
                inside += look.frayed * (
                    dice[(roll + int(r / 4) * 31 + (right < left)) % 65536] - 0.5
                )
            lumen = 0.0 if soft else min(max(inside / pixel + 0.5, 0.0), 1.0)
            hollow = min(max((inside - look.shadow) / pixel + 0.5, 0.0), 1.0)
            line = min(max((inside + look.shadow) / pixel + 0.5, 0.0), 1.0) - hollow
            depth = row[TONE] * (0.95 + 0.1 * dice[roll + 2])
            depth += look.lamella * max(0.0, 1 - min(side, end) / (0.7 + pixel / 2))
            depth += look.rim * max(0.0, 1 + min(inside, 0.0) / (0.7 + pixel / 2))
            depth *= 1 - 0.7 * min(max((pit - side - 0.5) / pixel + 0.5, 0.0), 1.0) * (pit > 0)
            depth = depth * (1 - hollow) + fill * hollow
            stains[y, x, 0], stains[y, x, 1] = depth * (1 - blue), depth * blue
            stains[y, x, 2] = dark * hollow + ray[file] * look.ray_rim * dice[roll] * (1 - hollow)
            stains[y, x, 2] += look.edge * line
            stains[y, x, 1] += look.film * dice[roll + 3] ** 6 * hollow / (1 + max(inside, 0.0) / 3)
            lumens[y, x], rays[y, x] = lumen, ray[file]
    return stains, lumens, rays


@compiled
def draw_round_cells(
    stains: np.ndarray, where: np.ndarray, size: float, look: np.ndarray, dice: np.ndarray
) -> None:
    """Pith or cortex. `look` is the wall in pixels, its blue share, and how full the cells are."""
    wall, blue, full, deposits = look
    for y in range(where.shape[0]):
        for x in range(where.shape[1]):
            if not where[y, x]:
                continue
            first, second, own = 1e9, 1e9, 0
            for row in range(int(y / size) - 1, int(y / size) + 2):
                for column in range(int(x / size) - 1, int(x / size) + 2):
                    roll = (row * 7919 + column * 104729) % 65532
                    dy, dx = (row + dice[roll]) * size - y, (column + dice[roll + 1]) * size - x
                    distance = math.sqrt(dy * dy + dx * dx)
                    if distance < first:
                        first, second, own = distance, first, roll
                    else:
                        second = min(second, distance)
            hollow = min(max((second - first) / 2 - wall + 0.5, 0.0), 1.0)
            depth = 1 - hollow * (1 - full * dice[own + 2] ** 2)
            stains[y, x, 0], stains[y, x, 1] = depth * (1 - blue), depth * blue
            stains[y, x, 2] = hollow * 0.7 * (dice[own + 3] < deposits)

"""Which pot each plant pixel of a tray belongs to: that of its rosette's centre."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from phenoscale.schema.errors import ImageError
from phenoscale.segment.grid import Grid, settle
from phenoscale.segment.ownership import could_be_plant, gather, rooted_centres
from phenoscale.segment.parts import Part
from phenoscale.segment.rosette_maps import Maps
from phenoscale.segment.splitting import split

Cell = tuple[int, int]  # column and row; cells go on beyond the tray, for its neighbours' plants


@dataclass(frozen=True)
class Pots:
    numbers: np.ndarray  # uint16 (y, x): each plant pixel's position, and 0 elsewhere
    touching: list[int]  # the positions whose plants were split from another
    boxes: list[list[int]]  # by position: top, bottom, left and right, round the pot and its plant


@dataclass(frozen=True, eq=False)
class _Seed:
    """A point that may be a rosette's centre."""

    point: np.ndarray
    part: Part
    merit: float


def assign_pots(grid: Grid, parts: list[Part], shape: tuple[int, ...], maps: Maps | None) -> Pots:
    """Without `maps` the parts are a user's mask, and every one within the tray is kept."""
    candidates = _candidates(parts, grid.pitch, maps)
    if seeds := _one_a_cell(grid, candidates, maps):
        inside = [seed.point for cell, seed in seeds.items() if grid.position(*cell)]
        grid = settle(grid, np.reshape(inside, (-1, 2)))
        seeds = _one_a_cell(grid, candidates, maps)
    _check_fit(grid, seeds, candidates)
    rooted: dict[Part, list[Cell]] = defaultdict(list)
    for cell, seed in seeds.items():
        rooted[seed.part].append(cell)

    owned: dict[Cell, list[Part]] = defaultdict(list)
    touching = []
    for part, cells in rooted.items():
        if len(cells) == 1:
            owned[cells[0]].append(part)
            continue
        owners = split(part, np.array([seeds[cell].point for cell in cells]), grid.pitch, maps)
        touching += [grid.position(*cell) for cell in cells]
        for index, cell in enumerate(cells):
            owned[cell] += part.pieces(owners == index)
    reaches = {
        cell: max((part.distances(seed.point).max() for part in owned[cell]), default=0) + 1
        for cell, seed in seeds.items()
    }
    for part in parts if seeds else ():
        if part not in rooted and (home := _adopter(part, seeds, reaches, grid.pitch, maps)):
            owned[home].append(part)

    numbers = np.zeros(shape, np.uint16)
    boxes = []
    for row, col in np.ndindex(grid.rows, grid.cols):
        own = owned[col, row]
        corners = list(grid.points((col, row) + np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)]) / 2))
        for part in gather(maps, own, seeds[col, row].point) if maps and own else own:
            numbers[part.window][part.inside] = grid.position(col, row)
            corners += [part.corner, np.add(part.corner, part.inside.shape[::-1])]
        left, top = np.rint(np.min(corners, 0)).clip(0, np.subtract(shape[::-1], 1))
        right, bottom = np.rint(np.max(corners, 0)).clip((left + 1, top + 1), shape[::-1])
        boxes.append([int(top), int(bottom), int(left), int(right)])
    return Pots(numbers, sorted(filter(None, touching)), boxes)


def _candidates(parts: list[Part], pitch: float, maps: Maps | None) -> list[_Seed]:
    """The centres that the network sees, and the densest points of each part."""
    seeds = [
        _Seed(point, part, (0.6 + sure) * _mass(part, point, pitch))
        for point, sure, part in (rooted_centres(maps, parts) if maps else ())
        if sure > 0.3 or part.span < pitch
    ]
    for part in parts:
        if maps and not could_be_plant(maps, part):
            continue
        for point in _densest(part, pitch):
            near = part.points[part.distances(point) < 0.45 * pitch]
            if maps and part.span > pitch and not maps.agreement(near, point).sum() > len(near) / 4:
                continue
            seeds.append(_Seed(point, part, 0.4 * _mass(part, point, pitch)))
    return seeds


def _mass(part: Part, point: np.ndarray, pitch: float) -> float:
    """The side of a square with as much tissue as the part has about this point."""
    return float(
        np.sqrt(part.area * np.exp(-((part.distances(point) / (0.4 * pitch)) ** 2)).mean())
    )


def _densest(part: Part, pitch: float) -> np.ndarray:
    if part.span < 0.3 * pitch:
        return part.points.mean(0, keepdims=True)
    density = part.density(0.17 * min(pitch, 1.2 * part.span), max(1.0, pitch / 40))
    highest = cv2.dilate(density, np.ones((9, 9), np.uint8))
    peaks = np.argwhere((density >= highest) & (density > 0.4 * density.max()))
    return ((peaks + 0.5) * part.inside.shape / density.shape)[:, ::-1] + part.corner


def _one_a_cell(grid: Grid, candidates: list[_Seed], maps: Maps | None) -> dict[Cell, _Seed]:
    """The best seed of each cell, unless it is only a leaf of a better one."""
    places = grid.places(np.reshape([seed.point for seed in candidates], (-1, 2)))
    offsets = np.abs(places - np.rint(places)).max(1)
    merits = np.array([seed.merit for seed in candidates]) * np.exp(-((offsets / 0.4) ** 2))
    seeds: dict[Cell, _Seed] = {}
    for index in np.argsort(-merits, kind="stable"):
        seed, (col, row) = candidates[index], np.rint(places[index]).astype(int).tolist()
        around = ((col + x, row + y) for x in (-1, 0, 1) for y in (-1, 0, 1))
        if (col, row) not in seeds and not any(
            _is_leaf_of(seed, seeds[cell], offsets[index], grid.pitch, maps)
            for cell in around
            if cell in seeds
        ):
            seeds[col, row] = seed
    return seeds


def _is_leaf_of(seed: _Seed, other: _Seed, offset: float, pitch: float, maps: Maps | None) -> bool:
    distance = np.hypot(*(seed.point - other.point))
    if seed.part is other.part:
        return bool(distance < 0.55 * pitch or (offset > 0.3 and seed.merit < 0.6 * other.merit))
    reach = min(other.part.distances(other.point).max(), pitch)
    if (
        seed.part.distances(other.point).min() > 1.15 * reach
        or seed.part.area > other.part.area / 3
    ):
        return False
    return bool(
        maps.agreement(seed.part.points, other.point).mean() > 0.6 if maps else offset > 0.25
    )


def _adopter(
    part: Part,
    seeds: dict[Cell, _Seed],
    reaches: dict[Cell, float],
    pitch: float,
    maps: Maps | None,
) -> Cell | None:
    """The plant that a loose leaf has come from."""
    middle = part.points.mean(0)
    costs = {}
    for cell, seed in seeds.items():
        if (distance := np.hypot(*(middle - seed.point))) < 1.2 * pitch:
            costs[cell] = distance / (min(reaches[cell], pitch) + 0.2 * pitch)
            costs[cell] -= maps.agreement(part.points, seed.point).mean() if maps else 0
    return min(costs, key=costs.__getitem__) if costs else None


def _check_fit(grid: Grid, seeds: dict[Cell, _Seed], candidates: list[_Seed]) -> None:
    """A wrong --grid leaves whole plants over in cells that have one already."""
    chosen = [seed for cell, seed in seeds.items() if grid.position(*cell)]
    if len(chosen) < 2:
        return
    typical, parts = (
        np.median([seed.part.area for seed in chosen]),
        {s.part for s in seeds.values()},
    )
    over = {
        seed.part
        for seed in candidates
        if seed.part not in parts
        and seed.part.area > 0.5 * typical
        and grid.position(*np.rint(grid.places(seed.point)).astype(int).tolist())
        and min(np.hypot(*(seed.point - own.point)) for own in chosen)
        > max(0.4 * grid.pitch, 1.5 * seed.part.span)
    }
    if len(over) > max(1, 0.18 * len(chosen)):
        raise ImageError(
            f"its plants do not fit a grid of {grid.rows} rows and {grid.cols} columns: "
            f"{len(over)} pots would hold two. Check --grid, which is ROWSxCOLS."
        )

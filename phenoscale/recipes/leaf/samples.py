"""Which scans show the two sides of one sample, and the table that joins them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from phenoscale.measure.imagej import COLOUR_TRAITS
from phenoscale.recipes.leaf.traits import FLAGS, ORGANS, SAMPLES, SIZES, VEINS
from phenoscale.schema.recipe import Naming, Row, SeriesStage
from phenoscale.schema.traits import Trait

Columns = Mapping[str, np.ndarray]

WORDS = {
    **dict.fromkeys(("top", "upper", "adaxial", "front"), "top"),
    **dict.fromkeys(("bottom", "bot", "lower", "abaxial", "back", "under"), "bottom"),
}
ENDING = re.compile(r"(.+?)[ _.-]+(top|bot|bottom|adaxial|abaxial)", re.IGNORECASE)
"""In a name, `upper` and `lower` may as well tell where on the plant the leaf grew."""

COLOURS = [(organ, trait.name) for organ in ORGANS for trait in COLOUR_TRAITS]
LIKENESS = (
    "blade_filled_area_px",
    "blade_major_axis_px",
    "blade_minor_axis_px",
    "blade_max_feret_px",
)
MOST_UNLIKE = 0.15
"""Two sides whose areas differ by more than this share are not of one leaf."""


def name_sample(path: str, fields: Mapping[str, Any]) -> dict[str, str | None]:
    stem = posixpath.splitext(path)[0]
    match = ENDING.fullmatch(stem)
    side = fields.get("side") or (match[2] if match else None)
    return {
        "sample": fields.get("sample") or fields.get("plant") or (match[1] if match else stem),
        "side": side and WORDS.get(side.lower(), side),
    }


def join_sides(columns: Columns) -> dict[str, list[Row]]:
    """A sample that has several scans of a side is joined day by day."""
    scans: dict[str, list[int]] = defaultdict(list)
    for index, (source, side) in enumerate(zip(columns["source"], columns["side"], strict=True)):
        if side in ("top", "bottom"):
            scans[source].append(index)
    sides = [columns["side"][rows[0]] for rows in scans.values()]
    visits: dict[str, dict[str, list[list[int]]]] = defaultdict(lambda: {"top": [], "bottom": []})
    for rows, side in zip(scans.values(), sides, strict=True):
        visits[columns["date"][rows[0]] if len(set(sides)) < len(sides) else ""][side].append(rows)
    pairs = (pair for visit in visits.values() for pair in _pairs(columns, **visit))
    return {"leaf_samples": [_row(columns, *pair) for pair in pairs]}


def _pairs(
    columns: Columns, top: list[list[int]], bottom: list[list[int]]
) -> Iterator[tuple[int | None, int | None, str | None]]:
    partners: dict[int, int] = {}
    if len(top) == len(bottom) == 1:
        why, partners = "no leaf on the other side is like it", _match(columns, top[0], bottom[0])
    elif top and bottom:
        why = "the sample has several scans of one side; give each pair its own `sample`"
    else:
        why = f"the sample has no {'bottom' if top else 'top'} scan with a leaf"
    for index in (index for scan in bottom for index in scan):
        yield partners.get(index), index, None if index in partners else why
    joined = set(partners.values())
    yield from ((index, None, why) for scan in top for index in scan if index not in joined)


def _match(columns: Columns, top: list[int], bottom: list[int]) -> dict[int, int]:
    """Leaves are paired in reading order, unless their shapes show that they were moved."""
    from scipy.optimize import linear_sum_assignment

    scales = columns["um_per_px"].astype(float)
    scales = scales if np.isfinite(scales[top + bottom]).all() else np.ones(len(scales))
    shapes = np.log(np.column_stack([columns[name].astype(float) for name in LIKENESS]))
    shapes += np.log(scales)[:, None] * (2, 1, 1, 1)
    differences = np.abs(shapes[bottom][:, None] - shapes[top])
    costs = differences.sum(2)
    rows, cols = linear_sum_assignment(costs)
    if len(top) == len(bottom) and np.trace(costs) <= 1.2 * costs[rows, cols].sum():
        cols = rows
    alike = differences[rows, cols, 0] < np.log1p(MOST_UNLIKE)
    return {bottom[row]: top[col] for row, col in zip(rows[alike], cols[alike], strict=True)}


def _row(columns: Columns, top: int | None, bottom: int | None, why: str | None) -> Row:
    def value(name: str, index: int | None) -> Any:
        cell = None if index is None else columns[name][index]
        cell = cell.item() if isinstance(cell, np.generic) else cell
        return None if cell != cell else cell

    main = top if bottom is None else bottom
    row: Row = {"frame": main, "leaf": value("leaf", main), "top_leaf": value("leaf", top)}
    row |= {"unjoined": why} | {trait.name: value(trait.name, main) for trait in SIZES}
    row |= {trait.name: value(trait.name, bottom) for trait in VEINS}
    for flag in FLAGS:
        known = {value(flag.name, index) for index in (top, bottom)} - {None}
        row[flag.name] = any(known) if known else None
    for side, index in (("top", top), ("bottom", bottom)):
        row[f"{side}_source"] = value("source", index)
        row |= {f"{o}_{side}_{name}": value(f"{o}_{name}", index) for o, name in COLOURS}
    return row


NAMING = Naming(
    (
        Trait(
            "sample",
            "text",
            "",
            "The field `sample`; else `plant`; else the path without its side.",
        ),
        Trait(
            "side",
            "text",
            "",
            "top or bottom, from the field `side` or the end of the file's name.",
        ),
    ),
    name_sample,
)
SERIES = SeriesStage(
    version=1,
    source="leaves",
    columns=(
        "leaf",
        *(trait.name for trait in (*FLAGS, *SIZES, *VEINS)),
        *(f"{organ}_{name}" for organ, name in COLOURS),
    ),
    tables={"leaf_samples": SAMPLES},
    summaries=("leaf_samples",),
    run=join_sides,
    by="sample",
    dated=False,
)

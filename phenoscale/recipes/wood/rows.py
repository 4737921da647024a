"""The tables `rings` and `vessels`, from what was measured in the chunks."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from phenoscale.measure import anatomy
from phenoscale.recipes.wood import section
from phenoscale.recipes.wood.traits import VESSELS
from phenoscale.schema.recipe import Row, Rows
from phenoscale.schema.scan import Sheet
from phenoscale.schema.traits import arrow_schema
from phenoscale.schema.wood import COARSEST_FOR_LUMENS

NARROWEST = 6
"""If lumens under this many pixels wide hold most of the area, many smaller ones are lost."""

CONIFER_WALL = 20
"""µm between tracheids, on average. Vessels have fibres between them, and so much more."""


class Lumens(NamedTuple):
    """Lengths are in pixels, and what is unknown is NaN."""

    name: np.ndarray
    x: np.ndarray
    y: np.ndarray
    area: np.ndarray
    cut: np.ndarray
    ring: np.ndarray  # from 0
    inner: np.ndarray  # from the boundary before it
    outer: np.ndarray
    aspect: np.ndarray
    radial: np.ndarray  # its radial extent over its tangential one


def tables(
    sheet: Sheet, rings: list[Row], areas: np.ndarray, found: np.ndarray, pairs: np.ndarray
) -> dict[str, Rows]:
    note, pixel = sheet.notes["boundaries"], section.scale(sheet)
    lumens = Lumens(*found[:, np.argsort(found[0])])
    too_fine = lumens.area[lumens.area < np.pi / 4 * NARROWEST**2].sum() > lumens.area.sum() / 2
    resolved = sheet.masked or not (pixel > COARSEST_FOR_LUMENS or too_fine)
    if not resolved:
        lumens, pairs = Lumens(*found[:, :0]), pairs[:0]
    kind = _anatomy(sheet, lumens, float(areas.sum()))
    if kind == "hardwood" and not sheet.masked:
        large = lumens.area * pixel**2 >= sheet.settings.smallest_vessel_um2
        lumens = Lumens(*(column[large] for column in lumens))
        pairs = pairs[np.isin(pairs, lumens.name).all(1)]
    outside = np.arange(len(rings))[::-1] * (np.nan if note["doubt"] else 1)
    vessels = _vessels(lumens, np.searchsorted(lumens.name, pairs), pixel, outside, kind)
    order = np.argsort(lumens.ring, kind="stable")
    members = np.split(order, np.searchsorted(lumens.ring[order], np.arange(1, len(rings))))
    shared = {name: note[name] for name in ("pith", "pith_from", "doubt")}
    shared |= {"anatomy": kind, "corrected": bool(sheet.correction)}
    rows = []
    for number, (ring, area, own) in enumerate(zip(rings, areas.tolist(), members, strict=True)):
        widths = {"width_px": "mean", "min_width_px": "least", "max_width_px": "most"}
        row = (
            ring | shared | {name: ring[key] and ring[key] / pixel for name, key in widths.items()}
        )
        row |= {"ring": number + 1, "area_px": area, "incomplete": not ring["complete"]}
        row |= {"rings_outside": None if note["doubt"] else int(outside[number])}
        if ring["missing"]:
            row |= dict.fromkeys(widths, 0.0) | {"incomplete": False}
        rows.append(row | (_totals(vessels, own, area, pixel) if resolved else {}))
    schema = arrow_schema(VESSELS)
    columns = [pa.array(vessels[f.name], from_pandas=True).cast(f.type) for f in schema]
    return {"rings": rows, "vessels": pa.table(columns, schema)}


def _anatomy(sheet: Sheet, lumens: Lumens, wood: float) -> str | None:
    if sheet.settings.anatomy != "auto":
        return sheet.settings.anatomy
    if not len(lumens.area):
        return None
    wall = 2 * (wood - lumens.area.sum()) / anatomy.perimeter(lumens.area, lumens.aspect).sum()
    return "conifer" if wall * section.scale(sheet) < CONIFER_WALL else "hardwood"


def _vessels(
    lumens: Lumens, pairs: np.ndarray, pixel: float, outside: np.ndarray, kind: str | None
) -> dict[str, np.ndarray]:
    ring, unknown = lumens.ring.astype(int), np.full(len(lumens.ring), np.nan)
    diameter = 2 * np.sqrt(lumens.area / np.pi)
    inner = np.where(np.isnan(outside[ring]), np.nan, lumens.inner)
    group = size = unknown
    if kind == "hardwood":
        group = anatomy.groups(len(ring), pairs[ring[pairs[:, 0]] == ring[pairs[:, 1]]])
        size = np.bincount(group)[group]
    return {
        "vessel": np.arange(1, len(ring) + 1),
        "ring": ring + 1,
        "year": unknown,
        "rings_outside": outside[ring],
        "centre_x": lumens.x,
        "centre_y": lumens.y,
        "cut_by_edge": lumens.cut > 0,
        "radial_distance_px": inner,
        "radial_percent": 100 * inner / (inner + lumens.outer),
        "area_px": lumens.area,
        "aspect_ratio": lumens.aspect,
        "diameter_px": diameter,
        "radial_diameter_px": diameter * np.sqrt(lumens.radial),
        "tangential_diameter_px": diameter / np.sqrt(lumens.radial),
        "hydraulic_diameter_px": anatomy.hydraulic_diameter(lumens.area, lumens.aspect),
        "conductivity": anatomy.conductivity(lumens.area * pixel**2, lumens.aspect),
        "group": group + 1,
        "group_size": size,
    }


def _totals(vessels: dict[str, np.ndarray], own: np.ndarray, area: int, pixel: float) -> Row:
    """Sums take in every lumen. Sizes leave out those that are cut."""
    total, flow = int(vessels["area_px"][own].sum()), float(vessels["conductivity"][own].sum())
    row: dict[str, Any] = {"vessel_count": len(own), "lumen_area_px": total, "conductivity": flow}
    if area:
        row |= anatomy.densities(area * pixel**2 / 1e6, len(own), total * pixel**2 / 1e6, flow)
    if len(whole := own[~vessels["cut_by_edge"][own]]):
        for name in ("mean", "median", "min", "max"):
            row[f"{name}_lumen_area_px"] = float(getattr(np, name)(vessels["area_px"][whole]))
        diameters = vessels["hydraulic_diameter_px"][whole]
        row["weighted_hydraulic_diameter_px"] = anatomy.weighted_diameter(diameters)
        row["mean_hydraulic_diameter_px"] = anatomy.mean_diameter(diameters)
    if len(own) and not np.isnan(vessels["group"][own[0]]):
        row |= anatomy.grouping(vessels["group"][own])
    return row

"""A harvest table: which of its columns is what, and which visit of a store each row belongs to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from phenoscale.schema.errors import UsageError
from phenoscale.schema.units import UNITS, split_unit
from phenoscale.sources.measurements import Measurements
from phenoscale.store.results import Results

NAMES = {
    "weight": ("dry_weight", "shoot_dry_weight", "sdw", "dw", "dry_mass", "biomass"),
    "area": ("projected_area", "projected_shoot_area", "psa", "shoot_area", "area"),
    "age": ("age", "plant_age", "dap", "das", "days_after_planting", "days_after_sowing"),
    "plant": ("plant", "shoot", "barcode", "id"),
    "treatment": ("treatment",),
    "genotype": ("genotype", "accession", "variety", "cultivar", "line"),
}
"""The usual names for each role, without their units."""

KEYS = ["dry_weight_g", "area_mm2", "plant", "age"]
KEYS += [n + u for own in NAMES.values() for n in own for u in ("", *map("_".__add__, UNITS))]
TRAITS = ("height", "width", "top_area", "compactness", "green_strength", "yellow_share")
DAYS_APART = 3
"""A plant's weight goes with its last visit, if that was at most so many days before."""


def column_for(table: Measurements, role: str, given: str | None = None) -> str | None:
    if given:
        return table.find(given)
    for name in NAMES[role]:
        if found := named(table.columns, [name]):
            if len(found) > 1:
                raise UsageError(f"{' or '.join(found)} could be the {role}. Give --{role}.")
            return found[0]
    metric = [n for n in table.columns if UNITS.get(split_unit(n)[1] or "", ("",))[0] == "area"]
    return metric[0] if role == "area" and len(metric) == 1 else None


def named(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    return [column for column in columns if split_unit(column)[0] in names]


def visits_of(results: Results) -> Measurements:
    if "shoots" not in results.tables:
        raise UsageError(f"{results.url} has no table shoots. Give a store of the shoot recipe.")
    return Measurements.of(f"{results.url}, table shoots", results.table("shoots"))


def joined(
    harvest: Measurements, plant: str, visits: Measurements, leave_out: Callable[[str, int], None]
) -> Measurements:
    """Each row with the columns of its plant's visit. Where both have one, the table's counts."""
    by_plant, ages = defaultdict(list), visits.numbers("age")
    days = np.array([time[:10] for time in visits.columns["time"]], "datetime64[D]")
    for row in np.argsort(visits.columns["time"], kind="stable"):
        by_plant[visits.columns["shoot"][row]].append(row)
    age = column_for(harvest, "age")
    own_ages = harvest.numbers(age, 0) * UNITS[split_unit(age)[1] or "d"][1] if age else None
    pairs = []
    for row, name in enumerate(harvest.columns[plant]):
        own = np.array(by_plant[name], int)
        if not len(own):
            leave_out("the store has no such plant", row)
            continue
        before = np.zeros(len(own))
        if day := harvest.columns.get("time", [""] * (row + 1))[row][:10]:
            before = (np.datetime64(day) - days[own]) / np.timedelta64(1, "D")
        elif own_ages is not None:
            before = own_ages[row] - np.floor(ages[own])
        own = own[np.isnan(before) | (before >= 0) & (before <= DAYS_APART)]
        if len(own):
            pairs.append((row, own[-1]))
        else:
            leave_out(f"no visit lies within {DAYS_APART} days before the harvest", row)
    if not pairs:
        ours, theirs = (
            ", ".join(own[:3]) for own in (harvest.columns[plant], visits.columns["shoot"])
        )
        raise UsageError(
            f"No row of {harvest.name} fits a visit. It has the plants {ours}, and the store has "
            f"{theirs or 'none'}. Identifiers are text: 007 is not 7."
        )
    left, right = (
        table.taken(rows) for table, rows in zip((harvest, visits), np.array(pairs).T, strict=True)
    )
    added = {name: cells for name, cells in right.columns.items() if any(cells)}
    if age:
        added.pop("age", None)
    return Measurements(harvest.name, added | left.columns, left.lines)

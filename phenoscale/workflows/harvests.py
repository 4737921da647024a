"""A harvest table: which of its columns is what, and which of its rows can be fitted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phenoscale.schema.errors import UsageError
from phenoscale.schema.units import UNITS, split_unit
from phenoscale.sources.describe import Mismatches
from phenoscale.sources.measurements import Measurements
from phenoscale.stats.biomass import AGE, AREA, FEWEST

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
MOST_AGES = 12
"""More ages than this are put in so many classes for the bias."""


@dataclass(frozen=True)
class Harvest:
    weight: str  # its column
    columns: dict[str, str]  # of each variable
    weights: np.ndarray
    variables: dict[str, np.ndarray]
    plants: np.ndarray  # numbered from 0
    groups: dict[str, np.ndarray]  # treatments, genotypes and classes of age
    labels: dict[str, Sequence[object]]  # what tells the user which row is which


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


def to_harvest(
    table: Measurements,
    given: Mapping[str, str | None],
    traits: Sequence[str] | None,
    notices: Mismatches,
) -> Harvest:
    roles = {role: column_for(table, role, given.get(role)) for role in NAMES}
    weight, area, age = roles["weight"], roles[AREA], roles[AGE]
    if not (weight and area):
        role = "area" if weight else "weight"
        raise UsageError(f"Name the {role}'s column with --{role}: {', '.join(table.columns)}.")
    columns = {AREA: area} | ({AGE: age} if age and not np.isnan(table.numbers(age)).all() else {})
    for name in (weight, *columns.values()):
        lacking = np.isnan(table.numbers(name, 0))
        for row in np.flatnonzero(lacking):
            notices.add(f"Left out, with no {name}", f"line {table.lines[row]}")
        table = table.taken(np.flatnonzero(~lacking))
    plants = _plants(table, roles["plant"])
    columns |= {name: name for name in _traits(table, traits, {weight, *columns.values()}, notices)}
    variables = {name: table.numbers(column) for name, column in columns.items()}
    texts = {role: table.columns[column] for role, column in roles.items() if column}
    groups: dict[str, np.ndarray] = {
        role: np.array(texts[role], str) for role in ("treatment", "genotype") if role in texts
    }
    groups |= {AGE: _age_classes(variables[AGE])} if AGE in variables else {}
    labels: dict[str, Sequence[object]] = {"line": table.lines}
    labels |= {"plant": texts["plant"]} if "plant" in texts else {}
    return Harvest(weight, columns, table.numbers(weight), variables, plants, groups, labels)


def _plants(table: Measurements, column: str | None) -> np.ndarray:
    """Each row's plant, from 0. A row that names none is a plant of its own."""
    cells = table.columns[column] if column else [""] * len(table.lines)
    plants = np.unique([cell or f"\n{row}" for row, cell in enumerate(cells)], return_inverse=True)[
        1
    ]
    if (count := plants.max(initial=-1) + 1) < FEWEST:
        raise UsageError(f"{table.name} has {count} usable plants, and a fit needs {FEWEST}.")
    return plants


def _traits(
    table: Measurements, given: Sequence[str] | None, used: set[str], notices: Mismatches
) -> Iterator[str]:
    usual = named(table.columns, TRAITS)
    for name in usual if given is None else map(table.find, given):
        if np.isnan(table.numbers(name)).any():
            notices.add("Traits that are not tried, as some plants lack them", name)
        elif name not in used:
            yield name


def _age_classes(ages: np.ndarray) -> np.ndarray:
    """Each row's whole days, or the middle of its class."""
    days = np.floor(ages)
    if len(np.unique(days)) <= MOST_AGES:
        return days
    width = np.ceil((np.ptp(days) + 1) / MOST_AGES)
    return days - (days - days.min()) % width + (width - 1) / 2

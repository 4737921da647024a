"""Which of a store's visits each row of a harvest belongs to."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from phenoscale.schema.errors import UsageError
from phenoscale.schema.units import conversion, split_unit
from phenoscale.sources.describe import Mismatches
from phenoscale.sources.measurements import Measurements
from phenoscale.store.results import Results
from phenoscale.workflows.harvests import column_for

DAYS_APART = 3
"""A plant's weight goes with its last visit, if that was at most so many days before."""


def visits_of(results: Results) -> Measurements:
    if "shoots" not in results.tables:
        raise UsageError(f"{results.url} has no table shoots. Give a store of the shoot recipe.")
    return Measurements.of(f"{results.url}, table shoots", results.table("shoots"))


def join_visits(
    harvest: Measurements,
    given: Mapping[str, str | None],
    visits: Measurements,
    notices: Mismatches,
) -> Measurements:
    """Each row with the columns of its plant's visit. Where both have one, the table's counts."""
    if not (plant := column_for(harvest, "plant", given.get("plant"))):
        raise UsageError(f"{harvest.name} names no plants. Give their column with --plant.")
    by_plant, pairs = defaultdict(list), []
    for row in np.argsort(visits.columns["time"], kind="stable"):
        by_plant[visits.columns["shoot"][row]].append(row)
    age = column_for(harvest, "age", given.get("age") if given.get("age") != "age" else None)
    (dates, ages), (visit_dates, visit_ages) = _clocks(harvest, age), _clocks(visits, "age")
    for row, name in enumerate(harvest.columns[plant]):
        own = np.array(by_plant[name], int)
        before = (dates[row] - visit_dates[own]) / np.timedelta64(1, "D")
        before = np.where(np.isnan(before), ages[row] - np.floor(visit_ages[own]), before)
        near = own[np.isnan(before) | (before >= 0) & (before <= DAYS_APART)]
        if not len(own):
            notices.add("Left out, as the store has no such plant", name)
        elif not len(near):
            notices.add(f"Left out, with no visit in the {DAYS_APART} days to its harvest", name)
        elif visits.columns["cut_by_frame"][near[-1]] == "true":
            notices.add("Left out, as the frame cuts the plant", name)
        else:
            pairs.append((row, near[-1]))
    if not pairs:
        ours, theirs = ", ".join(harvest.columns[plant][:3]), ", ".join(visits.columns["shoot"][:3])
        raise UsageError(
            f"No row of {harvest.name} fits a visit. {next(iter(notices), '')}. It has the plants "
            f"{ours}, and the store has {theirs or 'none'}. Identifiers are text: 007 is not 7."
        )
    left, right = harvest.taken(np.array(pairs)[:, 0]), visits.taken(np.array(pairs)[:, 1])
    added = {
        n: cells for n, cells in right.columns.items() if any(cells) and (n != "age" or not age)
    }
    return Measurements(harvest.name, added | left.columns, left.lines)


def _clocks(table: Measurements, age: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's date, and its age in days, as far as they are known."""
    times = table.columns.get("time", [""] * len(table.lines))
    ages = np.full(len(times), np.nan)
    if age:
        ages = table.numbers(age) * (conversion(split_unit(age)[1] or "d", "d") or np.nan)
    return np.array([time[:10] for time in times], "datetime64[D]"), ages

"""From one shoot's views to a row for each visit to the cabinet."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from phenoscale.recipes.shoot.traits import SHOOTS
from phenoscale.schema.recipe import Row, SeriesStage
from phenoscale.stats.breaks import area_breaks
from phenoscale.stats.growth import smooth_stretches
from phenoscale.stats.timeline import DAY, Timeline, number

Columns = Mapping[str, np.ndarray]

VISIT = np.timedelta64(15, "m")
"""The views of one visit are taken within this time of its first."""

MEANS = ("height_mm", "width_mm", "compactness", "green_strength", "yellow_share")
COLUMNS = ("area_px", "area_mm2", "cut_by_frame", *MEANS)


def derive(columns: Columns) -> dict[str, list[Row]]:
    visits = _visits(columns)
    sides = Counter(int((columns["view"][own] == "side").sum()) for own in visits)
    usual = max(sides, key=lambda count: (sides[count], -count))
    rows = [_shared(columns, own) | _sum(columns, own, usual) for own in visits]
    dated = [row for row in rows if not np.isnat(columns["time"][row["frame"]])]
    if dated:
        frames = [row["frame"] for row in dated]
        line = Timeline({name: column[frames] for name, column in columns.items()})
        for index, row in enumerate(dated):
            row |= {name: age for name, age in line.ages(index).items() if age is not None}
        _add_growth(dated, line.days)
    return {"shoots": rows}


def _visits(columns: Columns) -> list[list[int]]:
    """By snapshot, and else by time. A view that comes again later begins a new visit."""
    times, by_snapshot = columns["time"], defaultdict[object, list[list[int]]](list)
    snapshots = columns.get("snapshot", np.full(len(times), None))
    places = list(zip(columns["view"], columns["angle"], strict=True))
    for index, time in enumerate(times):
        visits = by_snapshot[snapshots[index]]
        first = times[visits[-1][0]] if visits else None
        if first is None or np.isnat(first) != np.isnat(time):
            same = False
        elif snapshots[index]:
            same = not time - first > DAY / 2
        else:
            again = places[index][0] == "top" or places[index][1]
            again = again and any(
                places[i] == places[index] and times[i] < time for i in visits[-1]
            )
            same = not (time - first > VISIT or again)
        if same:
            visits[-1].append(index)
        else:
            visits.append([index])
    return sorted(visit for visits in by_snapshot.values() for visit in visits)


def _shared(columns: Columns, own: list[int]) -> Row:
    """A field that differs between the views says nothing of the visit."""
    texts = (name for name, column in columns.items() if column.dtype == object)
    differing = [name for name in texts if len(set(columns[name][own])) > 1]
    facts = dict.fromkeys(["view", "angle", "um_per_px", "scale_source", *differing])
    row: Row = {"frame": own[0], "facts": facts}
    try:
        row["age"] = number(float(columns["age_days"][own[0]]))
    except (KeyError, TypeError, ValueError):
        row["age"] = None
    return row


def _sum(columns: Columns, own: list[int], usual: int) -> Row:
    areas = columns["area_mm2"].astype(float)
    sound = [i for i in own if not np.isnan(columns["area_px"][i])]
    sides, tops = ([i for i in sound if columns["view"][i] == view] for view in ("side", "top"))
    row: Row = {"side_views": len(sides), "cut_by_frame": any(columns["cut_by_frame"][sound])}
    for name, column in {
        "side_area_mm2": "area_mm2",
        **dict(zip(MEANS, MEANS, strict=True)),
    }.items():
        row[name] = number(columns[column][sides].astype(float).mean()) if sides else None
    row["top_area_mm2"] = number(areas[tops[0]]) if len(tops) == 1 else None
    if reason := _problem(columns, own, sound, sides, tops, usual):
        return row | {"reason": reason}
    formula = "side + side + top" if len(sides) == 2 else f"2 x mean of {len(sides)} sides + top"
    return row | {
        "projected_area_mm2": 2 * row["side_area_mm2"] + row["top_area_mm2"],
        "formula": formula,
    }


def _problem(
    columns: Columns,
    own: list[int],
    sound: list[int],
    sides: list[int],
    tops: list[int],
    usual: int,
) -> str | None:
    def names(indices: list[int]) -> str:
        return ", ".join(columns["source"][index].rpartition("/")[2] for index in indices)

    angles = Counter(columns["angle"][sides].tolist())
    if failed := [index for index in own if index not in sound]:
        return f"{names(failed)} could not be measured; see the images table."
    if unknown := [index for index in own if not columns["view"][index]]:
        return f"{names(unknown)} is not known to be a side or a top view. Give it a `view`."
    if len(tops) > 1 or any(angle and count > 1 for angle, count in angles.items()):
        return "it has the same view twice. Give its images their `time` or `snapshot`."
    if not tops:
        return "its top view is missing."
    if len(sides) < max(2, usual):
        return f"it has {len(sides)} of {max(2, usual)} side views."
    if unscaled := [i for i in own if np.isnan(columns["um_per_px"].astype(float)[i])]:
        return f"{names(unscaled)} has no scale. Give its camera and zoom a --calibration."
    return None


def _add_growth(rows: list[Row], days: np.ndarray) -> None:
    order = [i for i in np.argsort(days, kind="stable") if rows[i].get("projected_area_mm2")]
    areas = np.array([rows[i]["projected_area_mm2"] for i in order])
    spikes, steps = area_breaks(days[order], areas)
    smoothed, rates = np.full((2, len(order)), np.nan)
    smoothed[~spikes], rates[~spikes] = smooth_stretches(
        days[order][~spikes], areas[~spikes], steps[~spikes]
    )
    for index, jump, area, rate in zip(order, spikes | steps, smoothed, rates, strict=True):
        rows[index] |= {"jump": bool(jump), "smoothed_area_mm2": number(area), "rgr": number(rate)}
        rows[index]["agr_mm2"] = number(rate * area)


SERIES = SeriesStage(
    version=1,
    source="views",
    columns=COLUMNS,
    tables={"shoots": SHOOTS},
    summaries=("shoots",),
    run=derive,
    by="shoot",
    dated=False,
    failures=True,
)

"""From one plant's rows over time to its flags, its daily growth and its summary."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from phenoscale.recipes.rosette.traits import FRAMES, GROWTH, PLANTS
from phenoscale.schema.recipe import Row, SeriesStage
from phenoscale.stats.breaks import area_breaks, place_breaks, running_median
from phenoscale.stats.growth import fit_logistic, onset, smooth_stretches
from phenoscale.stats.timeline import DAY, Timeline, number

Columns = Mapping[str, np.ndarray]

AREA = "plant_region_area"
SHARES = {"senescent_share": "class_senesc_share", "anthocyanin_share": "class_antho_share"}
WARNINGS = ("cut_by_frame", "touches_neighbour")
SENESCENCE_SHARE = 0.05
BLURRED = 0.7
"""A frame is blurred if it has less than this share of the sharpness of those around it."""


def derive(columns: Columns) -> dict[str, list[Row]]:
    line = Timeline(columns)
    areas = columns[AREA].astype(float) * line.area_factors
    flags, steps = _flags(columns, line, areas)
    used = np.flatnonzero(flags["used"])
    used = used[np.argsort(line.days[used], kind="stable")]
    smoothed, rates = np.where(areas == 0, 0, np.nan), np.full(len(areas), np.nan)
    living = used[areas[used] > 0]
    smoothed[living], rates[living] = smooth_stretches(
        line.days[living], areas[living], steps[living]
    )

    growth = []
    dates = columns["date"]
    starts = [0, *(np.flatnonzero(dates[1:] != dates[:-1]) + 1).tolist(), len(dates)]
    shares = {name: columns[column].astype(float).tolist() for name, column in SHARES.items()}
    for start, stop in pairwise(starts):
        own = [index for index in range(start, stop) if flags["used"][index]]
        frame = own[len(own) // 2] if own else start
        row = {"frame": frame, "frames": len(own), "facts": line.scale, **line.ages(frame)}
        if own:
            row["area_px"], row["rgr"] = float(smoothed[frame]), number(rates[frame])
            row["agr_px"] = number(rates[frame] * smoothed[frame])
            row["measured_area_px"] = _median(areas[own].tolist())
            row |= {name: _median([values[i] for i in own]) for name, values in shares.items()}
            row |= {name: any(columns[name][own]) for name in WARNINGS}
        growth.append(row)

    whole = living[:0] if steps.any() else living[~columns["cut_by_frame"][living].astype(bool)]
    whole = (
        whole[: np.argmax(smoothed[whole] >= smoothed[whole].max()) + 1] if len(whole) else whole
    )
    plant = _summary(growth, line, fit_logistic(line.days[whole], areas[whole]))
    listed = {name: flag.tolist() for name, flag in flags.items()}
    frames = [
        {"frame": frame, **dict(zip(listed, values, strict=True))}
        for frame, values in enumerate(zip(*listed.values(), strict=True))
    ]
    return {"frames": frames, "growth": growth, "plants": [plant | {"frames": len(used)}]}


def _flags(columns: Columns, line: Timeline, areas: np.ndarray) -> tuple[dict, np.ndarray]:
    """Each frame's flags, and the frames at which the area steps to a new level."""
    count = len(areas)
    dark = columns["too_dark"].astype(bool)
    usual_grid = Counter(columns["grid"][~dark].tolist() or [None]).most_common(1)[0][0]
    unlike = ~dark & (np.isnan(areas) | (columns["grid"] != usual_grid) | line.side_views)
    duplicate = line.duplicates(np.where(dark | unlike, np.nan, areas))
    order = np.argsort(line.days, kind="stable")
    sound = order[~(dark | unlike | duplicate)[order]]
    living = sound[areas[sound] > 0]

    jump, spike, steps, shifted, blurred = np.zeros((5, count), bool)
    if len(living):
        between = (line.days > line.days[living[0]]) & (line.days < line.days[living[-1]])
        spike[sound] = between[sound] & (areas[sound] == 0)
        spike[living], steps[living] = area_breaks(line.days[living], areas[living])
        jump = spike | steps
        jump[sound[np.flatnonzero(sound == living[-1])[0] + 1 :][:1]] = True  # the plant has gone
        centres = np.column_stack([columns["centre_x"], columns["centre_y"]]).astype(float)
        diameters = np.sqrt(columns[AREA][living].astype(float) * 4 / np.pi)
        shifted[living] = place_breaks(centres[living], diameters).any
        sharpness = np.nan_to_num(columns["sharpness"][living].astype(float))
        blurred[living] = sharpness < BLURRED * running_median(sharpness, 3)
    used = ~(dark | unlike | duplicate | spike)
    flags = {"dark": dark, "blurred": blurred, "shifted": shifted, "jump": jump}
    return flags | {"duplicate": duplicate, "unlike": unlike, "used": used}, steps


def _median(values: list[float]) -> float | None:
    known = sorted(value for value in values if value == value)
    return (known[len(known) // 2] + known[~(len(known) // 2)]) / 2 if known else None


def _summary(growth: list[Row], line: Timeline, logistic: tuple[float, ...] | None) -> Row:
    plant: Row = {"frame": 0, "facts": line.scale}
    if logistic:
        limit, rate, midpoint, error = logistic
        first = line.ages(0)["age"]
        plant |= {"logistic_limit_px": limit, "logistic_rate": rate, "logistic_error": error}
        plant["logistic_midpoint"] = (line.times[0] + midpoint * DAY).item()
        plant["logistic_midpoint_age"] = None if first is None else first + midpoint
    judged = [row for row in growth if row.get("senescent_share") is not None]
    first_day = onset(np.array([row["senescent_share"] for row in judged]), SENESCENCE_SHARE)
    if first_day is not None:
        plant["senescence_onset"] = line.times[judged[first_day]["frame"]].item()
        plant["senescence_onset_age"] = judged[first_day]["age"]
    return plant


SERIES = SeriesStage(
    version=1,
    source="rosettes",
    columns=(
        *(AREA, *SHARES.values(), *WARNINGS),
        *("too_dark", "sharpness", "centre_x", "centre_y", "grid"),
    ),
    tables={"frames": FRAMES, "growth": GROWTH, "plants": PLANTS},
    summaries=("growth", "plants"),
    run=derive,
)

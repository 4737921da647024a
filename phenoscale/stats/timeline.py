"""The times and scales of one plant's frames, brought to one clock and one pixel size."""

import math
from collections.abc import Mapping

import numpy as np

DAY = np.timedelta64(86_400_000_000, "us")


def number(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


class Timeline:
    """Takes a plant's columns of metadata, in the order of their local time."""

    def __init__(self, columns: Mapping[str, np.ndarray]) -> None:
        self.times, utc = columns["time"], columns["time_utc"]
        clock = self.times if np.isnat(utc).any() else utc
        self.days = (clock - clock[0]) / DAY
        self._ages = (self.times - columns["sowing_date"]) / DAY
        cameras = columns.get("camera", np.full(len(clock), None))
        self.side_views = cameras == "SV"

        scales = columns["um_per_px"].astype(float)
        known = np.flatnonzero(~np.isnan(scales))
        self.area_factors = np.ones(len(clock))  # not a number where an area cannot be compared
        self.scale: dict[str, object] = {"um_per_px": None, "scale_source": None}
        if len(known) and (len(known) == len(scales) or np.ptp(scales[known])):
            usual = known[np.argsort(scales[known], kind="stable")[len(known) // 2]]
            self.area_factors = (scales / scales[usual]) ** 2
            self.scale = {
                "um_per_px": scales[usual],
                "scale_source": columns["scale_source"][usual],
            }

    def ages(self, frame: int) -> dict[str, float | None]:
        return {"age": number(self._ages[frame]), "days": float(self.days[frame])}

    def duplicates(self, values: np.ndarray) -> np.ndarray:
        """All frames but one of each moment. That one has the middle of their distinct values."""
        duplicate = np.zeros(len(values), bool)
        moments, counts = np.unique(self.days, return_counts=True)
        for moment in moments[counts > 1]:
            frames = np.flatnonzero(self.days == moment)
            distinct, firsts = np.unique(values[frames], return_index=True)  # NaN comes last
            duplicate[frames] = True
            duplicate[frames[firsts[np.count_nonzero(~np.isnan(distinct)) // 2]]] = False
        return duplicate

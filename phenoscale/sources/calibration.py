"""Scales for a cabinet's cameras, each of which has its own at each zoom."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from phenoscale.schema.errors import UsageError
from phenoscale.sources.describe import Mismatches
from phenoscale.sources.discover import Found
from phenoscale.sources.spreadsheet import read_sheet
from phenoscale.sources.values import SCALES, take_scale, typed_rows

Camera = tuple[str | None, str | None]
"""A view and a zoom."""

Namer = Callable[[str, Mapping[str, str]], Camera]
"""From an image's relative path and fields."""


def read_calibration(address: str, name: Namer) -> dict[Camera, float]:
    """A row with no zoom is for images that have none."""
    sheet, scales = read_sheet(address, ("view", "camera")), dict[Camera, float]()
    if not sheet.columns.keys() & SCALES.keys():
        raise UsageError(f"{address} has no column of scales. Expected one of {', '.join(SCALES)}.")
    for row, fields in enumerate(typed_rows(sheet, None)):
        scale, camera = take_scale(fields), name("", fields)
        if not camera[0] or not scale:
            raise sheet.error(row, "expected a view, side or top, and its scale.")
        if scales.setdefault(camera, scale) != scale:
            raise sheet.error(row, f"{_shown(camera)} has another scale in an earlier row.")
    return scales


def calibrate(
    files: Iterable[Found], scales: Mapping[Camera, float], name: Namer, mismatches: Mismatches
) -> None:
    """An image's own scale comes first."""
    for found in files:
        if not found.scale and not found.problem:
            camera = name(found.relative, found.fields or {})
            if camera in scales:
                found.scale = (scales[camera], "calibration")
            else:
                mismatches.add(f"No calibration for {_shown(camera)}", found.relative)


def check_one_scale(files: Iterable[Found], name: Namer, mismatches: Mismatches) -> None:
    """One number for a whole run cannot be right at two zooms, and seldom is for two cameras."""
    zooms = defaultdict(set)
    for found in files:
        if not found.scale and not found.problem:
            view, zoom = name(found.relative, found.fields or {})
            zooms[view].add(zoom)
    for view, own in zooms.items():
        if len(own) > 1:
            raise UsageError(
                f"One scale is given for {view or 'all'} views at {len(own)} zooms. Give each its "
                "own, in a table for --calibration."
            )
    if zooms.keys() >= {"side", "top"}:
        mismatches.add("One scale is taken for both cameras", "give --calibration if they differ")


def _shown(camera: Camera) -> str:
    return f"the {camera[0] or 'unknown'} view" + (f" at zoom {camera[1]}" if camera[1] else "")

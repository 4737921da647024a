"""What an image file says about itself: when it was taken, and the size of its pixels."""

import contextlib
import re
from datetime import datetime

import pyvips

from phenoscale.schema.errors import ImageError
from phenoscale.schema.options import MICRONS_PER_INCH

SCANNER_DPI = (100, 150, 200, 300, 400, 500, 600, 720, 800, 900, 1000, 1200, 1600, 2400, 3200, 4800)
LARGEST_BED_MM = (320, 450)
CAMERA_TAGS = ("ExposureTime", "FNumber", "FocalLength", "ISOSpeedRatings")
MICRONS = {
    "nm": 1e-3,
    "um": 1,
    "micron": 1,
    "\N{MICRO SIGN}m": 1,
    r"\u00B5m": 1,
    "mm": 1e3,
    "cm": 1e4,
}


def read_tags(image: pyvips.Image, *, flatbed: bool) -> dict[str, str | float]:
    """`time` in ISO 8601, and `um_per_px` where someone calibrated the image in ImageJ.

    Cameras and editors write 72, 180 or 300 DPI on anything. So a bare resolution counts only if
    the recipe is for `flatbed` scans, and the file looks like one.
    """
    if abs(image.xres / image.yres - 1) > 0.02 if image.xres and image.yres else False:
        raise ImageError(
            f"its pixels are not square: the file says {image.xres * 25.4:.0f} by "
            f"{image.yres * 25.4:.0f} DPI. Resample it, or correct the tag."
        )
    tags: dict[str, str | float] = {}
    with contextlib.suppress(ValueError):  # absent, or zeros from a camera with no clock
        taken = datetime.strptime(
            _text(image, "exif-ifd2-DateTimeOriginal")[:19], "%Y:%m:%d %H:%M:%S"
        )
        offset = re.match(r"[+-][01]\d:[0-5]\d|", _text(image, "exif-ifd2-OffsetTimeOriginal"))
        tags["time"] = taken.isoformat() + (offset[0] if offset else "")
    unit = re.search(r"^ImageJ=.*^unit=(\S+)", _text(image, "image-description"), re.M | re.S)
    if unit and unit[1] in MICRONS and image.xres:
        # libvips reports the stored pixels-per-unit as if the unit were the tag's own.
        per_unit = image.xres * {"in": 25.4, "cm": 10}.get(_text(image, "resolution-unit"), 1)
        tags["um_per_px"] = MICRONS[unit[1]] / per_unit
    elif flatbed and (dpi := _scanner_dpi(image)):
        tags["um_per_px"] = MICRONS_PER_INCH / dpi
    return tags


def _scanner_dpi(image: pyvips.Image) -> int | None:
    """A scanner's resolution, on an image that fits its bed, had no lens and was not resized."""
    dpi, sides = round(image.xres * 25.4), sorted((image.width, image.height))
    if dpi not in SCANNER_DPI or any(_text(image, f"exif-ifd2-{tag}") for tag in CAMERA_TAGS):
        return None
    recorded = [re.match(r"\d*", _text(image, f"exif-ifd2-Pixel{a}Dimension")) for a in "XY"]
    before = sorted(int(match[0]) for match in recorded if match and match[0])
    resized = len(before) == 2 and before != sides and before[0] > 0
    if resized and abs(before[1] / before[0] * sides[0] / sides[1] - 1) < 0.01:
        return None
    fits = all(n / dpi * 25.4 <= most for n, most in zip(sides, LARGEST_BED_MM, strict=True))
    return dpi if fits else None


def _text(image: pyvips.Image, name: str) -> str:
    try:
        return str(image.get(name)) if image.get_typeof(name) else ""
    except UnicodeDecodeError:
        return ""

"""What an image file says about itself: when it was taken, and the size of its pixels."""

import contextlib
import re
from datetime import datetime

import pyvips

from phenoscale.schema.errors import ImageError

MICRONS = {
    "nm": 1e-3,
    "um": 1,
    "micron": 1,
    "\N{MICRO SIGN}m": 1,
    r"\u00B5m": 1,
    "mm": 1e3,
    "cm": 1e4,
}


def read_tags(image: pyvips.Image) -> dict[str, str | float]:
    """`time` in ISO 8601, and `um_per_px` where someone calibrated the image in ImageJ.

    A bare resolution is left out: cameras and editors write 72, 180 or 300 DPI on anything.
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
    return tags


def _text(image: pyvips.Image, name: str) -> str:
    try:
        return str(image.get(name)) if image.get_typeof(name) else ""
    except UnicodeDecodeError:
        return ""

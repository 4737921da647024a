"""Decoding a large file a strip at a time, straight from its storage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyvips

from phenoscale.files import access
from phenoscale.schema.errors import ImageError, StoreError
from phenoscale.sources import decode
from phenoscale.sources.tags import read_tags

T = TypeVar("T")

MOST_PIXELS, LONGEST_SIDE = 4_000_000_000, 100_000


@dataclass(frozen=True)
class Header:
    shape: tuple[int, int]  # upright
    tags: dict[str, str | float]


def stream(
    address: str,
    consume: Callable[[Header, Iterator[np.ndarray]], T],
    rows: int,
    *,
    bits: int | None,
    flatbed: bool,
) -> T:
    """Give `consume` the pixels that `decode` would give, `rows` at a time. It may be called twice.

    A file with alpha or 16 bits is read twice, as their meaning follows from their extremes.
    """
    faults: list[Exception] = []

    def run(fail_on: str) -> T:
        image, upright = _open(address, fail_on, faults)
        levels = None
        if upright.format != "uchar" or upright.bands in (2, 4):
            ranges = np.array([decode.extremes(strip) for strip in _strips(upright, rows)])
            levels = decode.Extremes(ranges[:, 0].max(), ranges[:, 1].max(), ranges[:, 2].min())
            image, upright = _open(address, fail_on, faults)
        header = Header((upright.height, upright.width), read_tags(image, flatbed=flatbed))
        return consume(header, (decode.to_rgb(s, bits, levels) for s in _strips(upright, rows)))

    try:
        return decode.guarded(run, access.read(address, 0, 2))
    except ImageError:
        if faults:  # the storage is to blame, not the image
            raise faults[0] from None
        raise


def _open(address: str, fail_on: str, faults: list[Exception]) -> tuple[pyvips.Image, pyvips.Image]:
    if access.read(address, 0, 2) == b"BM":
        return decode.open_image(access.read(address), fail_on)
    file = access.Reader(address)

    def read(size: int) -> bytes:
        try:
            return file.read(size)
        except (StoreError, FileNotFoundError) as error:  # which could not pass through libvips
            faults.append(error)
            return b""

    source = pyvips.SourceCustom()
    source.on_read(read)
    source.on_seek(file.seek)
    image = pyvips.Image.new_from_source(source, "", access="sequential", fail_on=fail_on)
    if image.width * image.height > MOST_PIXELS or max(image.width, image.height) > LONGEST_SIDE:
        raise ImageError(
            f"it is {image.width}x{image.height}, over the limit of {MOST_PIXELS // 10**6:,} "
            f"megapixels or {LONGEST_SIDE:,} pixels a side. Crop it or scale it down."
        )
    if image.get_typeof("interlaced") or image.get("vips-loader").startswith("webp"):
        decode.check_size(image.width, image.height, "Save it as a TIFF, which can be streamed.")
    return image, decode.upright(image)


def _strips(image: pyvips.Image, rows: int) -> Iterator[np.ndarray]:
    region, dtype = pyvips.Region.new(image), pyvips.vimage.FORMAT_TO_TYPESTR[image.format]
    for top in range(0, image.height, rows):
        strip = np.empty((min(rows, image.height - top), image.width, image.bands), dtype)
        for start in range(0, len(strip), 64):
            part = strip[start : start + 64]
            content = region.fetch(0, top + start, image.width, len(part))
            part[:] = np.frombuffer(content, dtype).reshape(part.shape)
        yield strip

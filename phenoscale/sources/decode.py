"""From the bytes of an image file to upright 8-bit RGB, or to the reason why not."""

import io
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
import pyvips
from PIL import BmpImagePlugin

from phenoscale.schema.errors import ImageError
from phenoscale.sources.tags import read_tags

T = TypeVar("T")

MOST_PIXELS = 250_000_000
LARGEST_FILE = 2**31
LOADERS = ("pngload", "jpegload", "uhdrload", "tiffload", "webpload")
HARMLESS = ("extraneous bytes before marker", "Invalid SOS parameters", "unknown JFIF revision")
"""What libjpeg says about sound files from webcams and phones."""

pyvips.cache_set_max(0)  # no image is opened twice
pyvips.concurrency_set(1)  # the cores belong to the workers
logging.getLogger("pyvips").setLevel(logging.ERROR)


class DamagedImageError(ImageError):
    """The bytes are not a whole image. A file that is still being copied looks like this."""


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray
    tags: dict[str, str | float] = field(default_factory=dict)


class Extremes(NamedTuple):
    """Over a whole image: its highest 16-bit colour value, and its highest and lowest alpha."""

    highest: int
    opaque: int
    clear: int


def decode(content: bytes, *, bits: int | None = None, flatbed: bool = False) -> Decoded:
    """Decode a colour photo. `bits` says how much of a 16-bit file's range the camera fills.

    `flatbed` says that the image may be a scan, whose resolution tag can be believed.
    """
    image, array = read_array(content)
    return Decoded(to_rgb(array, bits), read_tags(image, flatbed=flatbed))


def count_pixels(content: bytes) -> int:
    """From the header alone. It is 0 for what libvips cannot open."""
    try:
        image = pyvips.Image.new_from_buffer(content, "", access="sequential")
    except pyvips.Error:
        return 0
    return image.width * image.height


def extremes(array: np.ndarray) -> Extremes:
    alpha = array[..., -1] if array.shape[2] in (2, 4) else np.zeros(1)
    colour = _colour(array)
    highest = int(colour.max()) if array.dtype == np.uint16 else 255
    return Extremes(highest, int(alpha.max()), int(alpha.min()))


def _colour(array: np.ndarray) -> np.ndarray:
    if array.dtype not in (np.uint8, np.uint16):
        raise ImageError(f"its samples are {array.dtype}. Save it with 8 or 16 bits a channel.")
    if array.shape[2] > 4:
        raise ImageError(f"it has {array.shape[2]} channels. Save it as RGB.")
    return array[..., :3] if array.shape[2] >= 3 else array[..., [0, 0, 0]]


def to_rgb(array: np.ndarray, bits: int | None, whole: Extremes | None = None) -> np.ndarray:
    """Samples as uint8 RGB. If they are only part of an image, `whole` describes all of it."""
    pixels = _colour(array)
    if array.dtype == np.uint16 or array.shape[2] in (2, 4):
        highest, opaque, clear = whole or extremes(array)
        if array.dtype == np.uint16:
            pixels = _to_8_bits(pixels, bits, highest)
        if opaque > clear:
            pixels = (pixels * (array[..., -1:] / np.float32(opaque)) + 0.5).astype(np.uint8)
    return np.ascontiguousarray(pixels)


def read_array(content: bytes) -> tuple[pyvips.Image, np.ndarray]:
    """A file's header, and its samples as an upright (y, x, channel) array."""

    def load(fail_on: str) -> tuple[pyvips.Image, np.ndarray]:
        image, turned = open_image(content, fail_on)
        return image, turned.numpy().reshape(turned.height, turned.width, turned.bands)

    return guarded(load, content)


def guarded(load: Callable[[str], T], start: bytes) -> T:
    """Call `load(fail_on)` for a file that begins with `start`, and name the damage if it fails."""
    try:
        try:
            return load("warning" if start.startswith(b"\xff\xd8") else "error")
        except pyvips.Error as error:
            # Only a warning tells of a JPEG with a hole in it, but some warnings mean nothing.
            if not any(words in error.detail for words in HARMLESS):
                raise
            return load("truncated")
    except FileNotFoundError:
        raise
    except (pyvips.Error, OSError, SyntaxError, ValueError) as error:
        lines = getattr(error, "detail", str(error)).strip().splitlines()
        cause = lines[0].rpartition(": ")[2] if lines and start else "no data"
        raise DamagedImageError(f"it is truncated, damaged or not an image ({cause}).") from None


def open_image(content: bytes, fail_on: str) -> tuple[pyvips.Image, pyvips.Image]:
    """An image as it is stored, and upright."""
    if content.startswith(b"BM"):  # the one usual format that libvips lacks
        bitmap = BmpImagePlugin.BmpImageFile(io.BytesIO(content))
        check_size(*bitmap.size)
        image = pyvips.Image.new_from_array(np.asarray(bitmap.convert("RGB")))
        return image, image
    image = pyvips.Image.new_from_buffer(content, "", access="sequential", fail_on=fail_on)
    check_size(image.width, image.height)
    return image, upright(image)


def upright(image: pyvips.Image) -> pyvips.Image:
    if not image.get("vips-loader").startswith(LOADERS):
        raise ImageError("it is not a PNG, JPEG, TIFF, BMP or WebP file. Convert it to one.")
    if image.interpretation in ("cmyk", "lab", "labq", "labs"):
        image = image.colourspace("srgb")
    if image.get_typeof("orientation") and image.get("orientation") != 1:
        check_size(image.width, image.height, "Save it upright, with no orientation tag.")
        image = image.copy_memory().autorot()
    return image


def check_size(width: int, height: int, remedy: str = "Crop it or scale it down.") -> None:
    """For an image that has to be held whole."""
    if width * height > MOST_PIXELS:
        raise ImageError(
            f"it is {width}x{height}, over the limit of {MOST_PIXELS // 10**6} megapixels. {remedy}"
        )


def _to_8_bits(samples: np.ndarray, bits: int | None, highest: int) -> np.ndarray:
    if bits is None and 0 < highest < 2**14:
        raise ImageError(
            f"it is a 16-bit file whose highest value is {highest}: either a very dark frame, or "
            "10 to 14 bits from the camera. Set `bits` to the camera's depth, as in --set bits=12."
        )
    if bits and highest >= 2**bits:
        raise ImageError(f"it holds the value {highest}, too high for the setting bits={bits}.")
    levels = np.arange(2 ** (bits or 16))
    return np.rint(levels * (255 / levels[-1])).astype(np.uint8)[samples]

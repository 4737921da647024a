"""From the bytes of an image file to upright 8-bit RGB, or to the reason why not."""

import io
import logging
from dataclasses import dataclass, field

import numpy as np
import pyvips
from PIL import BmpImagePlugin

from phenoscale.schema.errors import ImageError
from phenoscale.sources.tags import read_tags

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


def decode(content: bytes, *, bits: int | None = None) -> Decoded:
    """Decode a colour photo. `bits` says how much of a 16-bit file's range the camera fills."""
    image, array = read_array(content)
    if array.dtype not in (np.uint8, np.uint16):
        raise ImageError(f"its samples are {array.dtype}. Save it with 8 or 16 bits a channel.")
    if array.shape[2] > 4:
        raise ImageError(f"it has {array.shape[2]} channels. Save it as RGB.")
    colour = array[..., :3] if array.shape[2] >= 3 else array[..., [0, 0, 0]]
    pixels = _to_8_bits(colour, bits) if array.dtype == np.uint16 else colour
    if array.shape[2] in (2, 4) and 0 < (opaque := array[..., -1].max()) > array[..., -1].min():
        pixels = (pixels * (array[..., -1:] / np.float32(opaque)) + 0.5).astype(np.uint8)
    return Decoded(np.ascontiguousarray(pixels), read_tags(image))


def read_array(content: bytes) -> tuple[pyvips.Image, np.ndarray]:
    """A file's header, and its samples as an upright (y, x, channel) array."""
    try:
        try:
            return _load(content, "warning" if content.startswith(b"\xff\xd8") else "error")
        except pyvips.Error as error:
            # Only a warning tells of a JPEG with a hole in it, but some warnings mean nothing.
            if not any(words in error.detail for words in HARMLESS):
                raise
            return _load(content, "truncated")
    except (pyvips.Error, OSError, SyntaxError, ValueError) as error:
        lines = getattr(error, "detail", str(error)).strip().splitlines()
        cause = lines[0].rpartition(": ")[2] if lines and content else "no data"
        raise DamagedImageError(f"it is truncated, damaged or not an image ({cause}).") from None


def _load(content: bytes, fail_on: str) -> tuple[pyvips.Image, np.ndarray]:
    if content.startswith(b"BM"):  # the one usual format that libvips lacks
        bitmap = BmpImagePlugin.BmpImageFile(io.BytesIO(content))
        _check_size(*bitmap.size)
        image = pyvips.Image.new_from_array(np.asarray(bitmap.convert("RGB")))
    else:
        image = pyvips.Image.new_from_buffer(content, "", access="sequential", fail_on=fail_on)
        if not image.get("vips-loader").startswith(LOADERS):
            raise ImageError("it is not a PNG, JPEG, TIFF, BMP or WebP file. Convert it to one.")
        _check_size(image.width, image.height)
    upright = image
    if image.interpretation in ("cmyk", "lab", "labq", "labs"):
        upright = upright.colourspace("srgb")
    if image.get_typeof("orientation") and image.get("orientation") != 1:
        upright = upright.copy_memory().autorot()
    return image, upright.numpy().reshape(upright.height, upright.width, upright.bands)


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ImageError(
            f"it is {width}x{height}, over the limit of {MOST_PIXELS // 10**6} megapixels. "
            "Crop it or scale it down."
        )


def _to_8_bits(samples: np.ndarray, bits: int | None) -> np.ndarray:
    highest = int(samples.max())
    if bits is None and 0 < highest < 2**14:
        raise ImageError(
            f"it is a 16-bit file whose highest value is {highest}: either a very dark frame, or "
            "10 to 14 bits from the camera. Set `bits` to the camera's depth, as in --set bits=12."
        )
    if bits and highest >= 2**bits:
        raise ImageError(f"it holds the value {highest}, too high for the setting bits={bits}.")
    levels = np.arange(2 ** (bits or 16))
    return np.rint(levels * (255 / levels[-1])).astype(np.uint8)[samples]

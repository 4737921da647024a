"""Boxes of an image at another scale. A pixel's value does not depend on the box it is read in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from phenoscale.schema.scan import Box, Scan
from phenoscale.segment.pyramid import count_levels

Reader = Callable[[Box], np.ndarray]


@dataclass(frozen=True)
class Grid:
    """Pixels that are each `step` pixels of an image wide, from the same corner."""

    shape: Sequence[int]  # of the image
    step: float

    @property
    def bounds(self) -> Box:
        return Box.of([max(1, round(n / self.step)) for n in self.shape])

    @property
    def level(self) -> int:
        """The smallest level of the image's pyramid that is at least as fine."""
        return min(max(0, math.floor(math.log2(self.step) + 1e-6)), count_levels(self.shape) - 1)

    def chunks(self, side: int) -> list[Box]:
        return [cell.clipped(self.bounds) for cell in self.bounds.cells(side)]

    def pixels(self, scan: Scan, box: Box) -> np.ndarray:
        level = self.level
        return resample(
            lambda own: scan.pixels(own, level), scan.bounds(level), box, self.step / 2**level
        )

    def restored(self, read: Reader, box: Box) -> np.ndarray:
        """A box of the image's own pixels, from a map on this grid."""
        return resample(read, self.bounds, box, 1 / self.step)

    def covering(self, box: Box, margin: int = 0) -> Box:
        """What `restored` reads for a box."""
        return _source(box, 1 / self.step).grown(margin).clipped(self.bounds)


def reader(array: np.ndarray) -> Reader:
    return lambda box: array[box.within()]


def resample(read: Reader, bounds: Box, box: Box, step: float) -> np.ndarray:
    """A box of pixels that are `step` of the source's wide. Beyond `bounds`, its edge goes on."""
    if math.isclose(step, 1) and box.clipped(bounds) == box:
        return read(box)
    seen = _source(box, step).clipped(bounds)
    source = read(seen)
    if step > 1.3:
        reach = 2 * math.ceil(step) - 1
        source = cv2.GaussianBlur(source, (reach, reach), math.sqrt((step**2 - 1) / 12 - 0.05))
    y, x = (  # in 64ths, so that the arithmetic is exact
        (np.rint(((np.arange(start, end) + 0.5) * step - 0.5) * 64) / 64 - corner).astype(
            np.float32
        )
        for start, end, corner in zip(box[:2], box[2:], seen[:2], strict=True)
    )
    return cv2.remap(source, *np.meshgrid(x, y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _source(box: Box, step: float) -> Box:
    return Box(*(int(n * step) for n in box)).grown(math.ceil(step) + 2)

"""The first look at a scan: its leaves and their rough masks, on a small level of the pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from phenoscale.measure.exposure import is_grey
from phenoscale.schema.errors import ImageError
from phenoscale.schema.recipe import Predictor
from phenoscale.schema.scan import Box, Scan
from phenoscale.segment.leaf_layout import Leaf, lay_out
from phenoscale.segment.parts import away_from, cut_out, grown
from phenoscale.segment.stalks import blades_and_stalks
from phenoscale.segment.trace_tiles import Hint

MARGIN = 8  # rough pixels around a leaf
LARGEST_LEAF = 120_000_000
CONTEXT = 64


def rough_level(shape: Sequence[int]) -> int:
    """About a megapixel, and more for a very large scan, whose leaves may be many and small."""
    level = 0
    while shape[0] * shape[1] / 4**level > 2**20 * max(1, 2**level / 4):
        level += 1
    return level


def chances(scan: Scan, box: Box, level: int = 0) -> np.ndarray:
    """From 0 to 255, the U-Net's (3, y, x) probabilities of blade, stalk and seam within a box."""
    return chances_within(scan, scan.network("blade"), box, box.grown(CONTEXT), level)


def chances_within(
    scan: Scan, network: Predictor, box: Box, around: Box, level: int = 0
) -> np.ndarray:
    """A network's probabilities within a box, when it sees what the image has of `around`."""
    seen = around.clipped(scan.bounds(level))
    below, right = (-n % network.stride for n in seen.shape)
    image = cv2.copyMakeBorder(scan.pixels(seen, level), 0, below, 0, right, cv2.BORDER_REPLICATE)
    return network.chances(image)[:, *box.within(seen)]


def find_leaves(scan: Scan, _: object) -> list[dict[str, Any]]:
    """Each leaf's rough masks are kept as one piece; `Rough` reads it."""
    level = rough_level(scan.sheet.shape)
    bounds = scan.bounds(level)
    blade, stalk, seam = chances(scan, bounds, level)
    smallest = max(40, scan.sheet.settings.smallest_leaf * bounds.area)
    blades, stalks = blades_and_stalks(blade, stalk)
    leaves = lay_out(blades, stalks, seam, smallest)
    if not leaves and is_grey(whole := scan.pixels(bounds, level)) and whole.std() > 20:
        raise ImageError(
            "it is a grey image in which no leaf was found, and the leaf model needs colour. "
            "Scan it in colour, or measure it with --masks."
        )
    taken = cut_out([part for leaf in leaves for part in leaf.blade + leaf.stalks], bounds)
    pixels = scan.pixels(bounds, level)[::4, ::4]
    ground = np.median(pixels[~taken[::4, ::4]], 0) if not taken[::4, ::4].all() else np.zeros(3)
    found, tissue = [], cv2.add(blade, stalk)
    sure = tissue > 127
    for leaf in leaves:
        box = check_size(whole_box(leaf).grown(MARGIN).clipped(bounds), level)
        own, stalks = cut_out(leaf.blade, box), cut_out(leaf.stalks, box)
        zone = away_from(own | stalks) < away_from(taken[box.within()] & ~own & ~stalks)
        close = grown(own, 2) & zone
        chance = np.where(own, tissue[box.within()], np.minimum(blade[box.within()], 127))
        planes = (
            chance * (close & ~(stalks & sure[box.within()])),
            tissue[box.within()] * stalks,
            zone,
        )
        found.append(
            {
                "box": box,
                "level": level,
                "piece": scan.keep(np.stack(planes)),
                "ground": ground.astype(int).tolist(),
                "flags": flags(leaf),
            }
        )
    return found


def flags(leaf: Leaf) -> dict[str, bool]:
    return {"touches_leaf": leaf.touches, "may_be_several": leaf.necked}


def whole_box(leaf: Leaf) -> Box:
    return Box.around(part.box for part in leaf.blade + leaf.stalks)


def check_size(box: Box, level: int) -> Box:
    if box.area * 4**level > LARGEST_LEAF:
        raise ImageError(
            f"one leaf spans over {LARGEST_LEAF // 10**6} megapixels, the limit. Scale it down."
        )
    return box


@dataclass(frozen=True)
class Rough:
    """One leaf as `find_leaves` saw it. The masks cover `small`, a box on its level."""

    scan: Scan
    found: dict[str, Any]

    @property
    def step(self) -> int:
        return 2 ** self.found["level"]

    @property
    def small(self) -> Box:
        return Box(*self.found["box"])

    @cached_property
    def box(self) -> Box:
        return self.small.times(self.step).clipped(self.scan.bounds())

    @property
    def blade(self) -> np.ndarray:
        """Its probability, from 0 to 255."""
        return self.scan.piece(self.found["piece"])[0]

    @property
    def stalk(self) -> np.ndarray:
        """Likewise."""
        return self.scan.piece(self.found["piece"])[1]

    @property
    def zone(self) -> np.ndarray:
        """Where no other leaf is nearer."""
        return self.scan.piece(self.found["piece"])[2].view(bool)

    def enlarged(self, mask: np.ndarray) -> np.ndarray:
        """A rough mask or probability as a boolean mask that covers `box`."""
        chance = mask * np.uint8(255) if mask.dtype == bool else mask
        large = cv2.resize(chance, None, fx=self.step, fy=self.step)
        return large[: self.box.shape[0], : self.box.shape[1]] > 127

    def hint(self, level: int) -> Hint:
        """For a trace on this level. An empty rim closes the outline where the frame cuts it."""
        step = self.step / 2**level
        corner = complex(self.small.left - MARGIN, self.small.top - MARGIN) * step
        return Hint(np.pad(self.blade, MARGIN), corner + (step - 1) / 2 * (1 + 1j), step)

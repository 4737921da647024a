"""The first look at a scan: its leaves and their rough masks, on a small level of the pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box, Scan
from phenoscale.segment.leaf_layout import Leaf, cut_out, lay_out
from phenoscale.segment.parts import Part, away_from, find_parts, grown, paint
from phenoscale.segment.tiling import to_chances
from phenoscale.segment.trace_tiles import Hint

SURE = 0.8
"""A blade on which the network's mean probability is lower is something else."""

FAINT_STALK = 60
MARGIN = 8  # rough pixels around a leaf
LARGEST_LEAF = 120_000_000
CONTEXT = 48


def rough_level(shape: Sequence[int]) -> int:
    """About a megapixel, and more for a very large scan, whose leaves may be many and small."""
    level = 0
    while shape[0] * shape[1] / 4**level > 2**20 * max(1, 2**level / 4):
        level += 1
    return level


def chances(scan: Scan, box: Box, level: int = 0) -> np.ndarray:
    """From 0 to 255, the U-Net's (3, y, x) probabilities of blade, stalk and seam within a box."""
    network = scan.network("blade")
    seen = box.grown(CONTEXT).clipped(scan.bounds(level))
    below, right = (-n % network.stride for n in seen.shape)
    image = cv2.copyMakeBorder(scan.pixels(seen, level), 0, below, 0, right, cv2.BORDER_REPLICATE)
    return to_chances(network(image[None])[0][0][:, *box.within(seen)])


def find_leaves(scan: Scan, _: object) -> list[dict[str, Any]]:
    """Each leaf's rough masks are kept as one piece; `Rough` reads it."""
    level = rough_level(scan.sheet.shape)
    bounds = scan.bounds(level)
    blade, stalk, seam = chances(scan, bounds, level)
    smallest = max(40, scan.sheet.settings.smallest_leaf * bounds.area)
    blades, stalks = _blades_and_stalks(blade, stalk)
    leaves = lay_out(blades, stalks, seam > 100, smallest)
    taken = cut_out([part for leaf in leaves for part in leaf.blade + leaf.stalks], bounds)
    pixels = scan.pixels(bounds, level)[::4, ::4]
    ground = np.median(pixels[~taken[::4, ::4]], 0) if not taken[::4, ::4].all() else np.zeros(3)
    found = []
    for leaf in leaves:
        box = check_size(whole_box(leaf).grown(MARGIN).clipped(bounds), level)
        own, stalks = cut_out(leaf.blade, box), cut_out(leaf.stalks, box)
        zone = away_from(own | stalks) < away_from(taken[box.within()] & ~own & ~stalks)
        close = grown(own, 2) & zone
        planes = (np.maximum(blade[box.within()], own * np.uint8(128)) * close, stalks, zone)
        found.append(
            {
                "box": box,
                "level": level,
                "piece": scan.keep(np.stack(planes)),
                "ground": ground.astype(int).tolist(),
                "touches": leaf.touches,
            }
        )
    return found


def _blades_and_stalks(blade: np.ndarray, stalk: np.ndarray) -> tuple[list[Part], np.ndarray]:
    """Stalks are taken generously, since a close look follows. They include small parts that
    were taken for blade, such as a petiole's foot."""
    either = cv2.add(blade, stalk)
    broad, blades = (either > 127) & (blade >= stalk), []
    stalks = (either > 127) | (stalk > FAINT_STALK)
    for whole in find_parts(stalks, 20):
        own = whole.pieces(broad[whole.window])
        largest = max((part.area for part in own), default=0)
        blades += [
            part
            for part in own
            if part.area > 0.03 * largest and either[part.window][part.inside].mean() > SURE * 255
        ]
    return blades, stalks & ~paint(blades, blade.shape)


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
        return self.scan.piece(self.found["piece"])[1]

    @property
    def zone(self) -> np.ndarray:
        """Where no other leaf is nearer."""
        return self.scan.piece(self.found["piece"])[2]

    def enlarged(self, mask: np.ndarray) -> np.ndarray:
        """A rough mask as a boolean one that covers `box`."""
        large = cv2.resize(
            mask.view(np.uint8), None, fx=self.step, fy=self.step, interpolation=cv2.INTER_NEAREST
        )
        return large[: self.box.shape[0], : self.box.shape[1]].view(bool)

    def hint(self, level: int) -> Hint:
        """For a trace on this level. An empty rim closes the outline where the frame cuts it."""
        step = self.step / 2**level
        corner = complex(self.small.left - MARGIN, self.small.top - MARGIN) * step
        return Hint(np.pad(self.blade, MARGIN), corner + (step - 1) / 2 * (1 + 1j), step)

"""Which leaves an image holds, and whose each piece of blade and stalk is."""

from dataclasses import dataclass

import numpy as np

from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box
from phenoscale.segment.parts import Part, cut_out, find_parts, grown
from phenoscale.segment.touching import part_blades

MOST_LEAVES = 5000
SPECK = 0.01
"""A blade with less than this share of the largest one's area is debris."""


@dataclass
class Leaf:
    """Its parts are those of the masks that it was found in."""

    blade: list[Part]
    stalks: list[Part]
    touches: bool
    necked: bool  # it may be several leaves

    @property
    def area(self) -> int:
        return sum(part.area for part in self.blade)

    @property
    def box(self) -> Box:
        return Box.around(part.box for part in self.blade)

    @property
    def centre(self) -> np.ndarray:
        centres = [part.points.mean(0) for part in self.blade]
        return np.average(centres, 0, [part.area for part in self.blade])


def lay_out(
    blades: list[Part], stalk: np.ndarray, seam: np.ndarray | None, smallest: float
) -> list[Leaf]:
    """The leaves in reading order, from parts of blade, a mask of stalks and seams' chances."""
    if sum(part.area >= smallest for part in blades) > MOST_LEAVES:
        raise ImageError(f"it has over {MOST_LEAVES:,} leaves, the limit. Raise `smallest_leaf`.")
    leaves = []
    for blade in (part for part in blades if part.area >= smallest / 4):
        pieces = [(blade, False)] if seam is None else part_blades(blade, seam, stalk)
        leaves += [Leaf([piece], [], len(pieces) > 1, necked) for piece, necked in pieces]
    numbers = np.zeros(stalk.shape, np.uint16)
    for number, leaf in enumerate(leaves, 1):
        numbers[leaf.blade[0].window][leaf.blade[0].inside] = number
    largest = max((leaf.area for leaf in leaves), default=0)
    for part in find_parts(stalk, 3):
        _attach(part, numbers, leaves, max(smallest, SPECK * largest))
    largest = max((leaf.area for leaf in leaves), default=0)
    return _in_reading_order(
        [leaf for leaf in leaves if leaf.area >= max(smallest, SPECK * largest)]
    )


def _attach(stalk: Part, numbers: np.ndarray, leaves: list[Leaf], smallest: float) -> None:
    """A stalk belongs to the blade that it leads into.

    One that bears three blades, or is a short link in line with two, makes them a compound leaf.
    """
    box = stalk.box.grown(2).clipped(Box.of(numbers.shape))
    beside = numbers[box.within()] * grown(cut_out([stalk], box), 2)
    touched = {int(n): leaves[n - 1] for n in np.unique(beside) if n}
    owners = {number: leaf for number, leaf in touched.items() if leaf.area >= smallest}
    if len(touched) >= 3:
        owners = touched
    elif len(owners) == 2:
        contacts = {n: np.argwhere(beside == n).mean(0)[::-1] + box[1::-1] for n in owners}
        owners = {n: leaf for n, leaf in owners.items() if _leads_into(stalk, contacts[n], leaf)}
        if len(owners) < 2 or stalk.span > max(max(leaf.box.shape) for leaf in owners.values()) / 3:
            owners = owners if len(owners) == 1 else {}
            for leaf in touched.values():
                leaf.touches = True
    if not owners:
        return
    number, whole = owners.popitem()
    whole.stalks.append(stalk)
    for other in owners.values():
        for part in other.blade:
            numbers[part.window][part.inside] = number
        whole.blade += other.blade
        whole.stalks += other.stalks
        other.blade, whole.necked = [], True


def _leads_into(stalk: Part, contact: np.ndarray, leaf: Leaf) -> bool:
    distances = stalk.distances(contact)
    arriving = contact - stalk.points[distances <= np.median(distances)].mean(0)
    onward = leaf.centre - contact
    return bool(arriving @ onward > 0.8 * np.linalg.norm(arriving) * np.linalg.norm(onward))


def _in_reading_order(leaves: list[Leaf]) -> list[Leaf]:
    """A leaf is in the row of the highest leaf that is left, if half of the shorter is level."""
    waiting, ordered = sorted(leaves, key=lambda leaf: leaf.box.top + leaf.box.bottom), []
    while waiting:
        row = [waiting.pop(0)]
        while waiting and any(_are_level(leaf.box, waiting[0].box) for leaf in row):
            if any(_are_level(*(_flipped(n.box) for n in (leaf, waiting[0]))) for leaf in row):
                break  # it lies below one of them
            row.append(waiting.pop(0))
        ordered += sorted(row, key=lambda leaf: leaf.box.left + leaf.box.right)
    return ordered


def _are_level(one: Box, other: Box) -> bool:
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared > min(one.shape[0], other.shape[0]) / 2


def _flipped(box: Box) -> Box:
    return Box(box.left, box.top, box.right, box.bottom)

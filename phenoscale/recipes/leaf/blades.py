"""From each leaf's rough mask to its blade and its petiole at full resolution."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from phenoscale.recipes.leaf.finding import Rough, chances, check_size, flags, whole_box
from phenoscale.schema.errors import ImageError
from phenoscale.schema.scan import Box, Scan
from phenoscale.schema.states import ANY_STATE, UNLABELLED
from phenoscale.segment import tracing
from phenoscale.segment.leaf_layout import lay_out
from phenoscale.segment.parts import (
    Part,
    away_from,
    cut_out,
    extent,
    filled,
    find_parts,
    grown,
    paint,
)

BLADE, VEIN, PETIOLE = 1, 2, 3
"""The classes of a user's mask."""

TILE = 512
COARSEST_HINT = 3
"""The tracer has learnt from rough masks up to this many levels above its own."""

Reply = dict[str, Any]


def trace(pairs: Sequence[tuple[Scan, dict[str, Any]]]) -> list[Reply]:
    """Trace all these leaves together. Each gets an `outline`, or a `fault`."""
    traces, factors = [], []
    for scan, found in pairs:
        level = max(0, found["level"] - COARSEST_HINT)
        read = partial(_window, scan, level, found["ground"])
        traces.append(tracing.Trace(read, Rough(scan, found).hint(level)))
        factors.append(2**level)
    tracing.follow(pairs[0][0].network("tracer"), traces)
    return [
        {"fault": own.fault}
        if own.outline is None
        else {"outline": scan.keep(own.outline * factor + (factor - 1) / 2 * (1 + 1j))}
        for (scan, _), own, factor in zip(pairs, traces, factors, strict=True)
    ]


def _window(
    scan: Scan, level: int, ground: list[int], top: int, left: int, height: int, width: int
) -> np.ndarray:
    """Beyond the frame lies plain ground, so a leaf that it cuts is traced along the cut."""
    box = Box(top, left, top + height, left + width)
    seen = box.clipped(scan.bounds(level))
    if seen == box:
        return scan.pixels(box, level)
    window = np.full((height, width, 3), ground, np.uint8)
    if seen.area:
        window[seen.within(box)] = scan.pixels(seen, level)
    return window


def cut_leaf(scan: Scan, unit: list[Any]) -> Reply | None:
    """A leaf's masks, from its trace if that is sound and else from the U-Net."""
    rough, traced = Rough(scan, unit[0]), unit[1]
    fault, whole = traced.get("fault"), None
    if "outline" in traced:
        whole = tracing.fill(scan.piece(traced["outline"]), rough.box)
        if _misses_part(rough, whole):
            fault, whole = "the trace missed part of the rough mask", None
    method = "unet" if whole is None else "tracer"
    if whole is None:
        whole = filled(_by_unet(rough))
    blade = whole & ~_holes(rough, whole)
    if not rough.zone.all():
        blade &= rough.enlarged(rough.zone)
    if not blade.any():
        return None
    note = {"method": method, "fault": fault, "flags": rough.found["flags"]}
    return _kept(scan, rough.box, note, blade=blade, petiole=_petiole(_stalk(rough, whole), blade))


def _reduced(rough: Rough, mask: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(mask[:: rough.step, :: rough.step])


def _misses_part(rough: Rough, whole: np.ndarray) -> bool:
    sure = rough.blade > 200
    missed = sure & ~grown(_reduced(rough, whole), 2)
    return bool(np.count_nonzero(missed) > 0.002 * np.count_nonzero(sure))


def _look(rough: Rough, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The U-Net on overlapping tiles, only `where` a rough mask says: tissue, and stalk."""
    tissue, stalk = np.zeros((2, *rough.box.shape), bool)
    for cell in Box.of(where.shape).cells(max(8, TILE // rough.step)):
        if (own := extent(where[cell.within()])).area:
            own = own.moved(*cell[:2]).times(rough.step).clipped(Box.of(tissue.shape))
            blades, stalks, _ = chances(rough.scan, own.moved(*rough.box[:2]))
            tissue[own.within()] = cv2.add(blades, stalks) > 127
            stalk[own.within()] = stalks > blades
    return tissue, stalk & tissue


def _holes(rough: Rough, whole: np.ndarray) -> np.ndarray:
    """Ground within the outline. It is looked for only where the rough mask has its doubts.

    A hole shows the ground. A patch that is nearer to the leaf in colour is a lesion.
    """
    where = grown((rough.blade < 160) & grown(_reduced(rough, whole), -2), 4)
    if not where.any():
        return np.zeros(whole.shape, bool)
    small = rough.scan.pixels(rough.small, rough.found["level"])
    ground, leaf = rough.found["ground"], np.median(small[rough.blade > 127], 0)

    def shows_ground(part: Part) -> bool:
        colours = rough.scan.pixels(part.box.moved(*rough.box[:2]))[part.inside]
        colours = colours[:: 1 + len(colours) // 2000].astype(float)
        near, far = (np.linalg.norm(colours - own, axis=1) for own in (ground, leaf))
        return bool(np.mean(near < far) > 0.25)

    parts = find_parts(whole & rough.enlarged(where) & ~_look(rough, where)[0])
    return paint(list(filter(shows_ground, parts)), whole.shape)


def _by_unet(rough: Rough) -> np.ndarray:
    inside = rough.blade > 127
    reach = 3 + 4 // rough.step
    where = grown(inside, reach) & ~grown(rough.blade >= 160, -reach)
    tissue, stalk = _look(rough, where)
    # Only the whole leaf shows where the blade ends and the petiole begins.
    at_stalk = rough.enlarged(grown(rough.stalk > 0, reach))
    core = rough.enlarged(inside)
    stalk &= ~core
    blade = np.where(rough.enlarged(where), tissue & ~stalk & (core | ~at_stalk), core)
    return paint([p for p in find_parts(blade, 9) if core[p.window][p.inside].any()], blade.shape)


def _stalk(rough: Rough, blade: np.ndarray) -> np.ndarray:
    """The vein pixels outside the blade, without the slivers that its edge leaves."""
    if not rough.stalk.any():
        return np.zeros(0, bool)
    left_over = (rough.blade > 127) & ~grown(_reduced(rough, blade), 2)
    where = grown((rough.stalk > 0) | left_over, 3) & rough.zone
    tissue, stalk = _look(rough, where)
    # Close up, a straight stalk may be taken for clutter. There the rough mask stands in.
    sure = rough.stalk > 127
    seen, there = (
        cv2.blur(mask.astype(np.float32), (9, 9)) for mask in (sure & _reduced(rough, tissue), sure)
    )
    lost = rough.enlarged(rough.stalk * grown(seen < 0.6 * there - 1e-3, 3))
    outside = (tissue & rough.enlarged(where) | lost) & ~blade
    return outside & (stalk | lost | grown(grown(outside, -2), 2))


def _petiole(outside: np.ndarray, blade: np.ndarray) -> np.ndarray | None:
    """The largest component, unless that is a mere stub, hardly longer than it is wide."""
    part = max(find_parts(outside, 20) if outside.size else [], key=lambda p: p.area, default=None)
    if part is None:
        return None
    box = part.box.grown(3).clipped(Box.of(blade.shape))
    own = cut_out([part], box)
    thickness = 2 * away_from(~np.pad(own, 1)).max()
    reach = away_from(blade[box.within()])[own].max()
    return paint([part], blade.shape) if reach > thickness else None


def _kept(scan: Scan, box: Box, note: Reply, **masks: np.ndarray | None) -> Reply:
    """Keep each mask as a patch of its own extent. The reply's `boxes` say where they lie."""
    boxes, pieces = {}, {}
    for name, mask in masks.items():
        if mask is not None and mask.any():
            own = extent(mask)
            boxes[name], pieces[name] = own.moved(*box[:2]), scan.keep(mask[own.within()])
    return {"note": note | {"boxes": boxes}, "pieces": pieces}


def cut_given(scan: Scan, _: object) -> list[Reply]:
    """The leaves of a user's mask."""
    given = scan.given
    assert given is not None
    if given.max() == UNLABELLED:
        raise ImageError("its mask is partly unlabelled, so it can be trained on but not measured.")
    blade = (given == BLADE) | (given == VEIN) | (given == ANY_STATE)
    smallest = scan.sheet.settings.smallest_leaf * given.size
    veined, replies = bool((given == VEIN).any()), []
    for leaf in lay_out(find_parts(blade), given == PETIOLE, None, smallest):
        box = check_size(whole_box(leaf), 0)
        own = cut_out(leaf.blade, box)
        note = {"method": "mask", "fault": None, "flags": flags(leaf), "veined": veined}
        petiole = _petiole(cut_out(leaf.stalks, box), own)
        veins = own & (given[box.within()] == VEIN)
        replies.append(_kept(scan, box, note, blade=own, veins=veins, petiole=petiole))
    return replies

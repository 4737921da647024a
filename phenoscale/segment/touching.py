"""Parting blades that touch, at a neck or along the seam that the network sees."""

from collections.abc import Iterator

import numpy as np

from phenoscale.segment.parts import Part, away_from, cut_out, filled, grown

CLEAR_SEAM, FAINT_SEAM = 100, 25
"""The chances, out of 255, at which a seam is enough, and at which it backs up a neck."""

NARROW, WIDE = 0.25, 0.6
"""A neck's width over that of the slimmer side: enough by itself, and enough with a faint seam.
Lobes have necks too."""

LEAST_SHARE = 0.15
"""A side with less than this share of the other's area is a lobe."""


def part_blades(blade: Part, seams: np.ndarray, stalks: np.ndarray) -> list[tuple[Part, bool]]:
    """The leaves in a connected blade, each with whether it has a neck that was left uncut.

    Leaflets, which meet at a stalk, stay together.
    """
    seam, stalk, necked = seams[blade.window], stalks[blade.window], False
    for core, others, needed in _sides(blade, seam):
        nearer = away_from(cut_out([core], blade.box)) < away_from(cut_out(others, blade.box))
        own, rest = blade.inside & nearer, blade.inside & ~nearer
        smaller, larger = sorted(map(np.count_nonzero, (own, rest)))
        if smaller * len(others) < LEAST_SHARE * larger:
            continue
        cut, necked = grown(own, 4) & grown(rest, 4), True
        at_stalk = needed < CLEAR_SEAM and stalk[grown(cut, 3)].any()
        if seam[cut].max(initial=0) >= needed and not at_stalk:
            pieces = _large(blade.pieces(own) + blade.pieces(rest), 0.1 * smaller / larger)
            return [leaf for piece in pieces for leaf in part_blades(piece, seams, stalks)]
    return [(blade, necked)]


def _large(parts: list[Part], share: float) -> list[Part]:
    largest = max((part.area for part in parts), default=0)
    return [part for part in parts if part.area > share * largest]


def _sides(blade: Part, seam: np.ndarray) -> Iterator[tuple[Part, list[Part], int]]:
    """The core of what may be a leaf, the other cores, and the seam needed between them."""
    cores = _large(blade.pieces(seam < CLEAR_SEAM), LEAST_SHARE)
    if len(cores) > 1:
        yield cores[0], cores[1:], CLEAR_SEAM
    depth = away_from(~np.pad(filled(blade.inside), 1))[1:-1, 1:-1]
    for neck in depth.max() * np.geomspace(0.04, WIDE, 13):
        cores = blade.pieces(depth > neck)
        ratios = [neck / depth[core.box.within(blade.box)][core.inside].max() for core in cores]
        broad = sorted(
            (p for p in zip(ratios, cores, strict=True) if p[0] < WIDE), key=lambda p: p[0]
        )
        for ratio, core in broad[1:]:
            others = [other for _, other in broad if other is not core]
            yield core, others, 0 if ratio < NARROW else FAINT_SEAM

"""Where a blade ends and its stalk begins, given the network's rough probabilities of each."""

import cv2
import numpy as np

from phenoscale.segment.parts import Part, away_from, cut_out, find_parts, grown, paint

SURE = 0.8
"""A blade on which the mean probability of tissue is lower is something else."""

FAINT_STALK = 60
"""Stalks are taken generously, out of 255, since a close look follows."""


def blades_and_stalks(blade: np.ndarray, stalk: np.ndarray) -> tuple[list[Part], np.ndarray]:
    """Parts of blade, and a boolean mask of the stalks."""
    either = cv2.add(blade, stalk)
    tissue = either > 127
    broad, taken, blades = tissue & (blade >= stalk), tissue | (stalk > FAINT_STALK), []
    for whole in find_parts(taken, 20):
        own = _large(whole.pieces(broad[whole.window]), either)
        if own:
            mask = cut_out(own, whole.box)
            thin = whole.inside & tissue[whole.window] & ~mask
            blades += _large(whole.pieces(_corrected(mask, thin)), either)
    return blades, taken & ~paint(blades, blade.shape)


def _large(parts: list[Part], either: np.ndarray) -> list[Part]:
    """Without the small parts of the same object, such as a petiole's foot."""
    largest = max((part.area for part in parts), default=0)
    return [
        part
        for part in parts
        if part.area > 0.03 * largest and either[part.window][part.inside].mean() > SURE * 255
    ]


def _corrected(blade: np.ndarray, thin: np.ndarray) -> np.ndarray:
    """A short stalk that tapers to a point is the blade's tip. A stretch of blade that leads into
    a stalk, and is hardly wider, is part of that stalk."""
    stalks = find_parts(thin, 8)
    if not stalks:
        return blade
    result, rim = blade.copy(), grown(blade, 1)
    depth = away_from(~np.pad(blade | thin, 1))[1:-1, 1:-1]
    for stalk in stalks:
        root = stalk.inside & rim[stalk.window]
        if not root.any():
            continue
        along, depths = away_from(root)[stalk.inside], depth[stalk.window][stalk.inside]
        thirds = np.histogram(along, 3, (0, along.max()))[0]
        if thirds[2] < 0.6 * thirds[0] and along.max() < 10 * depths.max():
            result[stalk.window] |= stalk.inside
            continue
        radius = 1.4 * np.quantile(depths, 0.9)
        narrow = blade & (away_from(blade & (depth > radius)) > radius + 1)
        beside = grown(paint([stalk], blade.shape), 1)
        for part in find_parts(narrow, 8):
            if beside[part.window][part.inside].any() and part.area < 0.05 * blade.sum():
                result[part.window] &= ~part.inside
    return result

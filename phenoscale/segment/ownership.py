"""Which of the plant pixels in a frame belong to the pot's own plant.

Every leaf points at the centre of its rosette, and the network predicts that direction. A leaf that
points elsewhere is a neighbour's, and a speck far from the plant is moss or a weed.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from phenoscale.segment.parts import Part, find_parts, paint
from phenoscale.segment.rosette_maps import Maps

SMALLEST_PART = 6
SURE = 1.5
"""The median logit that a part needs when nothing but its own look speaks for it."""

SEEDLING, SURE_SEEDLING = 400, 2.5
"""A part of fewer pixels needs more to be a whole plant: training favours small things."""


@dataclass(frozen=True)
class Owned:
    mask: np.ndarray
    touches_neighbour: bool = False


def own_plant(maps: Maps, parts: list[Part]) -> Owned:
    """Pick the plant nearest the middle of the frame from the parts of its plant mask."""
    shape = maps.logits.shape
    centres = rooted_centres(maps, parts)
    centre = _own_centre(maps, parts, centres)
    if centre is None:
        return Owned(np.zeros(shape, bool))
    kept, touches = [], False
    for part in parts:
        others = [
            at for at, sure, root in centres if root is part and sure > 0.5 and at is not centre
        ]
        foreign = _foreign_leaves(maps, part, centre, others) if part.at_edge or others else None
        if foreign is None:
            kept.append(part)
        else:
            rest = find_parts(paint([part], shape) & ~foreign, SMALLEST_PART)
            kept += rest
            touches |= bool(part.distances(centre).min() < 2 * maps.cell)
    return Owned(paint(gather(maps, kept, centre), shape), touches)


def rooted_centres(maps: Maps, parts: list[Part]) -> list[tuple[np.ndarray, float, Part]]:
    """The centres that have plant tissue close by, each with that part."""
    rooted = []
    parts = [part for part in parts if part.area >= SEEDLING or could_be_plant(maps, part)]
    boxes = np.array([[(side.start, side.stop) for side in part.window[::-1]] for part in parts])
    slack = 2 * maps.cell + 0.3 * np.sqrt([part.area for part in parts])
    for centre, probability in maps.centres() if parts else []:
        outside = np.maximum(boxes[:, :, 0] - centre, centre - boxes[:, :, 1]).max(1)
        near = np.flatnonzero(outside < slack)
        gaps = [parts[index].distances(centre).min() - slack[index] for index in near]
        if min(gaps, default=0) < 0:
            rooted.append((centre, probability, parts[near[np.argmin(gaps)]]))
    return rooted


def _own_centre(
    maps: Maps, parts: list[Part], centres: list[tuple[np.ndarray, float, Part]]
) -> np.ndarray | None:
    """The most plant-like, most central candidate. A part with no centre stands for itself."""
    size = np.array(maps.logits.shape[::-1])
    candidates = []
    for part in parts:
        inside = not part.at_edge or np.abs(part.points / size - 0.5).max(1).min() < 0.15
        # Leaves that come from beyond the frame seem to meet right on its edge.
        rooted = [
            (centre, 0.5 + sure, part)
            for centre, sure, root in centres
            if root is part and (inside or np.minimum(centre, size - centre).min() > 4 * maps.cell)
        ]
        candidates += rooted
        if inside and not rooted and part.area >= 20 and could_be_plant(maps, part):
            candidates.append((part.points.mean(0), 0.2, part))

    def plausible(centre: np.ndarray, weight: float, part: Part) -> bool:
        """Near the rim, a small part with no clear centre is a weed or a neighbour's leaf."""
        offset = np.abs(centre / size - 0.5).max()
        if offset > 0.15 and part.area < (size.max() / 200) ** 2:  # a crumb of dirt
            return False
        return weight > 0.8 or offset < 0.3 or part.area > size.prod() / 50

    candidates = [candidate for candidate in candidates if plausible(*candidate)]

    def merit(candidate: tuple[np.ndarray, float, Part]) -> float:
        centre, weight, part = candidate
        offset = np.abs(centre / size - 0.5)
        marginal = part.at_edge and offset.max() > 0.3
        return weight * np.sqrt(part.area) * np.exp(-(offset**2).sum() / 0.08) / (1 + 5 * marginal)

    return max(candidates, key=merit)[0] if candidates else None


def _foreign_leaves(
    maps: Maps, part: Part, centre: np.ndarray, others: list[np.ndarray]
) -> np.ndarray | None:
    """Regions of a part that point away from `centre` and come from outside or from `others`."""
    height, width = maps.logits.shape
    grid = (maps.cells(width), maps.cells(height))
    whole = paint([part], (height, width)).view(np.uint8)
    cells = cv2.resize(whole * 255, grid, interpolation=cv2.INTER_AREA) > 0
    to_pixels = np.array([width, height]) / grid
    points = (np.argwhere(cells)[:, ::-1] + 0.5) * to_pixels
    agreement = np.ones(cells.shape, np.float32)
    agreement[cells] = maps.agreement(points, centre)
    agreement[cells] += 2 * (np.hypot(*(points - centre).T) < 4 * maps.cell)
    astray = agreement < 0.45
    for other in others:
        astray[cells] |= maps.agreement(points, other) > agreement[cells] + 0.1

    regions = [
        region
        for region in find_parts(astray, 3)
        if (region.at_edge and agreement[region.window][region.inside].mean() < 0)
        or any(
            region.distances(other / to_pixels).min() < 3
            and maps.agreement((region.points + 0.5) * to_pixels, centre).mean() < 0.3
            and np.hypot(*(other - centre)) > 0.2 * min(height, width)
            for other in others
        )
    ]
    if not regions:
        return None
    foreign = paint(regions, cells.shape).view(np.uint8)
    foreign |= (cv2.dilate(foreign, np.ones((3, 3), np.uint8)) > 0) & ~cells
    return cv2.resize(foreign * 255, (width, height)) > 100


def gather(maps: Maps, parts: list[Part], centre: np.ndarray) -> list[Part]:
    """Working outwards, keep the parts that are within the plant's reach and point at its centre.

    A leaf comes loose where its petiole is hidden or too thin to see.
    """
    kept: list[Part] = []
    reach, area = 0.0, 0
    for part in sorted(parts, key=lambda part: part.distances(centre).min()):
        distances = part.distances(centre)
        at_centre = distances.min() < max(2 * maps.cell, 0.3 * np.sqrt(part.area))
        if kept and not at_centre:
            near = distances.min() < 1.1 * reach + 1.5 * np.sqrt(part.area)
            if not near or part.area <= area / 1000:
                continue
            # A leaf-sized part that lies wholly in the frame has the benefit of the doubt.
            leafy = part.area > area / 20 and not part.at_edge
            agreement = maps.agreement(part.points, centre).mean()
            if is_sure(maps, part):
                belongs = agreement > (-0.3 if leafy else 0.4)
            else:
                belongs = leafy and agreement > 0.6 and distances.min() < reach
            if not belongs:
                continue
        kept.append(part)
        reach, area = max(reach, distances.max()), area + part.area
    return kept


def could_be_plant(maps: Maps, part: Part) -> bool:
    return part.area >= 12 and is_sure(maps, part, SURE if part.area >= SEEDLING else SURE_SEEDLING)


def is_sure(maps: Maps, part: Part, logit: float = SURE) -> bool:
    return bool(np.median(maps.logits[part.points[:, 1], part.points[:, 0]]) > logit)

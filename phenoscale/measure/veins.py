"""The traits of a vein network: those of RhizoVision Explorer, and counts of its parts."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from phenoscale.measure.colour import ratio
from phenoscale.measure.skeleton import Skeleton, skeletonise
from phenoscale.schema.traits import Trait

CLASSES = ("thin", "medium", "thick")
PINHOLE = 4
"""A gap of up to this many pixels within a vein is no areole, and the skeleton passes over it."""

_SUMS = (
    Trait("length_px", "float", "px", "Length of the centre lines"),
    Trait("surface_area_px", "float", "px2", "Length times circumference, summed"),
    Trait("volume_px", "float", "px3", "Length times cross-section, summed"),
)
_BY_CLASS = (
    Trait("area_px", "float", "px2", "Length times diameter, summed"),
    *_SUMS,
    Trait("share", "float", "", "Share of the whole length"),
)
VEIN_TRAITS = (
    Trait("area_px", "int", "px2", "Number of vein pixels within the blade"),
    Trait("density", "float", "", "Vein area over blade area"),
    *_SUMS,
    Trait("stepwise_length_px", "float", "px", "Length in steps of 1 and sqrt 2, as RhizoVision's"),
    Trait("length_to_area_per_px", "float", "1/px", "Vein length over blade area"),
    Trait("mean_diameter_px", "float", "px", "Diameter, averaged over the length"),
    Trait("max_diameter_px", "float", "px", "The greatest diameter that holds for five pixels"),
    Trait("perimeter_px", "float", "px", "Length of all outlines, through border pixels' centres"),
    Trait("convex_area_px", "float", "px2", "Area of the convex hull"),
    Trait("solidity", "float", "", "Area over convex area"),
    Trait("max_width_px", "int", "px", "Extent across the image, however the leaf lies"),
    Trait("max_depth_px", "int", "px", "Extent down the image, however the leaf lies"),
    Trait("width_to_depth", "float", "", "Their ratio"),
    *(
        Trait(f"{name}_{t.name}", t.kind, t.unit, f"{t.definition}, of {name} veins")
        for name in CLASSES
        for t in _BY_CLASS
    ),
    Trait("components", "int", "", "Number of separate pieces"),
    Trait("branch_points", "int", "", "Number of junctions; a crossing is one"),
    Trait("free_ends", "int", "", "Number of ends, those at the margin included"),
    Trait("areoles", "int", "", "Number of regions that veins enclose all round"),
    Trait("areole_mean_area_px", "float", "px2", "Their mean area"),
    Trait("areole_median_area_px", "float", "px2", "Their median area"),
)


def measure_veins(
    veins: np.ndarray, blade: np.ndarray, limits: Sequence[float] | None
) -> dict[str, float | None]:
    """The `VEIN_TRAITS` of boolean masks. `limits` are the diameters between the classes."""
    drawn, blade_area = veins.view(np.uint8), int(np.count_nonzero(blade))
    area = int(np.count_nonzero(veins))
    areoles, solid = _areoles(veins, blade)
    skeleton = skeletonise(solid)
    lengths, widths = skeleton.lengths, skeleton.widths
    length = float(lengths.sum())
    row = _sums(lengths, widths) | _counts(skeleton) | _extent(drawn, area)
    row |= {
        "area_px": area,
        "density": area / blade_area,
        "stepwise_length_px": skeleton.stepwise,
        "length_to_area_per_px": length / blade_area,
        "areoles": len(areoles),
    }
    if len(areoles):
        row["areole_mean_area_px"] = float(areoles.mean())
        row["areole_median_area_px"] = float(np.median(areoles))
    if length:
        row["mean_diameter_px"] = float(lengths @ widths / length)
        row["max_diameter_px"] = float(cv2.erode(widths[None], np.ones((1, 5), np.uint8)).max())
    classes = np.searchsorted(limits, widths, "right") if limits else None
    for number, name in enumerate(CLASSES if limits else ()):
        own = _sums(lengths * (classes == number), widths)
        own["share"] = ratio(own["length_px"] or 0, length)
        row |= {f"{name}_{trait}": value for trait, value in own.items()}
    return row


def _sums(lengths: np.ndarray, widths: np.ndarray) -> dict[str, float | None]:
    return {
        "length_px": float(lengths.sum()),
        "area_px": float(lengths @ widths),
        "surface_area_px": math.pi * float(lengths @ widths),
        "volume_px": math.pi / 4 * float(lengths @ widths**2),
    }


def _extent(drawn: np.ndarray, area: int) -> dict[str, float | None]:
    borders, nesting = cv2.findContours(drawn, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not borders:
        return {"perimeter_px": 0, "components": 0}
    hull = cv2.convexHull(np.concatenate(borders))
    corners = hull + np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.int32)
    convex = cv2.contourArea(cv2.convexHull(corners.reshape(-1, 2)))
    width, depth = cv2.boundingRect(hull)[2:]
    return {
        "perimeter_px": sum(cv2.arcLength(border, closed=True) for border in borders),
        "components": int(np.count_nonzero(nesting[0, :, 3] < 0)),
        "convex_area_px": convex,
        "solidity": area / convex,
        "max_width_px": width,
        "max_depth_px": depth,
        "width_to_depth": width / depth,
    }


def _areoles(veins: np.ndarray, blade: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The area of each areole, and the veins with their pinholes filled."""
    gaps = np.pad(~veins, 1, constant_values=True).view(np.uint8)
    cv2.floodFill(gaps, None, (0, 0), (0,), flags=4)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(gaps[1:-1, 1:-1], connectivity=4)
    areas, solid = stats[:, cv2.CC_STAT_AREA], veins.copy()
    for number in np.flatnonzero(areas[1:] <= PINHOLE) + 1:
        x, y, width, height = stats[number, :4]
        solid[y : y + height, x : x + width] |= labels[y : y + height, x : x + width] == number
    whole = areas > PINHOLE
    holed: np.ndarray = labels[gaps[1:-1, 1:-1].view(bool) > blade]
    whole[0] = whole[holed] = False
    return areas[whole], solid


def _counts(skeleton: Skeleton) -> dict[str, float | None]:
    """Thinning draws a crossing as two junctions. Those whose discs overlap are taken as one."""
    from scipy.sparse import coo_array, csgraph

    forks = skeleton.forks
    junctions, numbers = np.unique(skeleton.nodes[forks > 0], return_inverse=True)
    ends = np.zeros(forks.shape, int)
    ends[forks > 0] = numbers
    close = (forks > 0).all(1) & (skeleton.branch_lengths < forks.sum(1) + 1)
    graph = coo_array((np.ones(close.sum()), ends[close].T), shape=(len(junctions),) * 2)
    loops = skeleton.nodes[:, 0] == skeleton.nodes[:, 1]
    return {
        "branch_points": int(csgraph.connected_components(graph, directed=False)[0]),
        "free_ends": int(np.count_nonzero(forks[~loops] == 0)),
    }

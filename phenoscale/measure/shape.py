"""The shape of a region, by scikit-image's `regionprops` definitions but many times faster.

A region is all the true pixels of a mask, connected or not.
"""

import math

import cv2
import numpy as np

from phenoscale.schema.traits import Trait

SHAPE_TRAITS = (
    Trait("area", "int", "px2", "Number of pixels"),
    Trait("filled_area", "int", "px2", "Area with enclosed holes filled"),
    Trait("convex_area", "int", "px2", "Area of the convex hull"),
    Trait("equivalent_diameter", "float", "px", "Diameter of a circle of the same area"),
    Trait("major_axis_length", "float", "px", "Long axis of the ellipse with the same moments"),
    Trait("minor_axis_length", "float", "px", "Short axis of the ellipse with the same moments"),
    Trait("perimeter", "float", "px", "Length of all outlines, through border pixels' centres"),
    Trait("eccentricity", "float", "", "Eccentricity of that ellipse, 0 for a circle"),
    Trait("extent", "float", "", "Area over the area of the upright bounding box"),
    Trait("solidity", "float", "", "Area over convex area"),
    Trait("aspect_ratio", "float", "", "Major over minor axis length"),
)

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_NEIGHBOUR_CODES = np.array([[10, 2, 10], [2, 1, 2], [10, 2, 10]], np.float32)
_STEP_LENGTHS = np.zeros(50)
_STEP_LENGTHS[[5, 7, 15, 17, 25, 27]] = 1
_STEP_LENGTHS[[21, 33]] = math.sqrt(2)
_STEP_LENGTHS[[13, 23]] = (1 + math.sqrt(2)) / 2


def measure_shape(mask: np.ndarray) -> dict[str, float | None]:
    """The `SHAPE_TRAITS` of a boolean (y, x) mask. An empty one has its three areas alone."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return {"area": 0, "filled_area": 0, "convex_area": 0}
    region = np.zeros((height + 2, width + 2), np.uint8)
    region[1:-1, 1:-1] = mask[y : y + height, x : x + width]
    moments = cv2.moments(region, binaryImage=True)
    area = round(moments["m00"])
    major, minor = ellipse_axes(moments)
    convex = convex_area(region[1:-1])
    return {
        "area": area,
        "filled_area": _filled_area(region),
        "convex_area": convex,
        "equivalent_diameter": math.sqrt(4 * area / math.pi),
        "major_axis_length": major,
        "minor_axis_length": minor,
        "perimeter": _perimeter(region),
        "eccentricity": math.sqrt(1 - (minor / major) ** 2) if major else None,
        "extent": area / (width * height),
        "solidity": area / convex,
        "aspect_ratio": major / minor if minor else None,
    }


def ellipse_axes(moments: dict[str, float]) -> tuple[float, float]:
    """The long and the short axis of the ellipse that has these moments, as OpenCV names them."""
    mean, area = (moments["mu20"] + moments["mu02"]) / 2, moments["m00"]
    spread = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"])
    minor = 4 * math.sqrt((mean - spread) / area) if spread < mean * (1 - 1e-12) else 0.0
    return 4 * math.sqrt((mean + spread) / area), minor


def _filled_area(region: np.ndarray) -> int:
    outside, *_ = cv2.floodFill(region.copy(), None, (0, 0), (1,), flags=8)
    return region.size - outside


def _perimeter(region: np.ndarray) -> float:
    """Benkrid and Crookes's estimate: each border pixel adds a length set by its neighbours."""
    border = cv2.subtract(region, cv2.erode(region, _CROSS))
    codes = cv2.filter2D(border, -1, _NEIGHBOUR_CODES, borderType=cv2.BORDER_CONSTANT)
    return float(np.bincount(codes[border.view(bool)], minlength=50) @ _STEP_LENGTHS)


def convex_area(region: np.ndarray) -> int:
    """Count pixel centres in the hull of the pixels' edge midpoints, in half-pixel integers."""
    rows = np.flatnonzero(region.any(1))
    left = region.argmax(1)[rows]
    right = region.shape[1] - 1 - cv2.flip(region, 1).argmax(1)[rows]
    ends = 2 * np.column_stack([np.concatenate([left, right]), np.tile(rows, 2)])
    midpoints = ends[:, None] + np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    hull = cv2.convexHull(midpoints.reshape(-1, 2).astype(np.int32))[:, 0].astype(np.int64)

    (x0, y0), (dx, dy) = hull.T, (np.roll(hull, -1, 0) - hull).T
    y = 2 * np.arange(len(region))[:, None]
    crossing = (x0 * dy + (y - y0) * dx) / np.where(dy, 2 * dy, 1)
    first = np.ceil(crossing[:, dy < 0].max(1))
    last = np.floor(crossing[:, dy > 0].min(1))
    return int((last - first + 1).clip(0).sum())

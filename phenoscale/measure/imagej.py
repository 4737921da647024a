"""The shape and colour of a region, as ImageJ's Analyze Particles defines them.

A region is all the true pixels of a mask. Its outlines run along the pixels' edges.
"""

import math

import cv2
import numpy as np

from phenoscale.measure.colour import ratio
from phenoscale.measure.shape import ellipse_axes
from phenoscale.schema.compiled import compiled
from phenoscale.schema.traits import Trait

SHAPE_TRAITS = (
    Trait("area_px", "int", "px2", "Number of pixels, without holes"),
    Trait("perimeter_px", "float", "px", "Length of the outer outline"),
    Trait("major_axis_px", "float", "px", "Long axis of the best-fitting ellipse of equal area"),
    Trait("minor_axis_px", "float", "px", "Short axis of that ellipse"),
    Trait("max_feret_px", "float", "px", "The greatest distance between two points"),
    Trait("min_feret_px", "float", "px", "The narrowest gap between parallel tangents"),
    Trait("convex_area_px", "float", "px2", "Area of the convex hull"),
    Trait("aspect_ratio", "float", "", "Major over minor axis"),
    Trait("circularity", "float", "", "4 pi area / perimeter^2"),
    Trait("roundness", "float", "", "4 area / (pi major axis^2)"),
    Trait("solidity", "float", "", "Area over convex area"),
)
COLOUR_TRAITS = (
    Trait("red", "float", "0-255", "Mean red"),
    Trait("green", "float", "0-255", "Mean green"),
    Trait("blue", "float", "0-255", "Mean blue"),
    Trait("hue", "float", "0-255", "Circular mean of hue; 255 is the full circle, and 85 green"),
    Trait("saturation", "float", "0-255", "Mean saturation"),
    Trait("brightness", "float", "0-255", "Mean of the highest channel"),
)


def outer_outlines(mask: np.ndarray) -> list[np.ndarray]:
    """For each 8-connected part, its (n, 2) corners x and y, clockwise from the top."""
    padded = np.pad(mask.view(np.uint8), 1)
    borders, _ = cv2.findContours(padded, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [_walk(padded, *border[0, 0].tolist()) - 1 for border in borders]


@compiled
def _walk(mask: np.ndarray, left: int, top: int) -> np.ndarray:
    """Go round a part, with it on the right hand, from the top left corner of its first pixel."""
    x, y, dx, dy = left, top, 1, 0
    corners = [(x, y)]
    while True:
        x, y = x + dx, y + dy
        if x == left and y == top:
            return np.array(corners)
        if mask[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2]:  # ahead, on the left
            dx, dy = dy, -dx
        elif not mask[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2]:
            dx, dy = -dy, dx
        else:
            continue
        corners.append((x, y))


def measure_shape(mask: np.ndarray, outlines: list[np.ndarray]) -> dict[str, float | None]:
    """The `SHAPE_TRAITS` of a boolean mask that is not empty, given its `outer_outlines`."""
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    area = round(moments["m00"])
    long, short = ellipse_axes(moments | {n: moments[n] + area / 12 for n in ("mu20", "mu02")})
    major = math.sqrt(4 * area / math.pi * long / short)
    perimeter = sum(map(_traced_length, outlines))
    hull = cv2.convexHull(np.concatenate(outlines).astype(np.int32))[:, 0]
    convex, points = cv2.contourArea(hull), hull @ np.array([1, 1j])
    offsets, sides = points - points[:, None], np.roll(points, -1) - points
    return {
        "area_px": area,
        "perimeter_px": perimeter,
        "major_axis_px": major,
        "minor_axis_px": major * short / long,
        "max_feret_px": float(np.abs(offsets).max()),
        "min_feret_px": float(np.abs((offsets * (abs(sides) / sides)[:, None]).imag).max(1).min()),
        "convex_area_px": convex,
        "aspect_ratio": long / short,
        "circularity": min(1.0, 4 * math.pi * area / perimeter**2),
        "roundness": short / long,
        "solidity": ratio(area, convex),
    }


def _traced_length(corners: np.ndarray) -> float:
    """The length of the pixels' edges, with corners cut: on a staircase, every other one."""
    sides = np.abs(corners - np.roll(corners, 1, 0)).sum(1)
    index = np.arange(len(sides))
    last_long = np.maximum.accumulate(np.where(sides > 1, index, 0))
    return float(sides.sum() - np.count_nonzero((index - last_long) % 2 == 0) * (2 - math.sqrt(2)))


def measure_colour(image: np.ndarray, mask: np.ndarray) -> dict[str, float | None]:
    """The `COLOUR_TRAITS` of uint8 RGB pixels under a boolean mask that is not empty."""
    where = mask.view(np.uint8)
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
    hues = cv2.calcHist([hsv], [0], where, [256], [0, 256]).ravel()
    turn = np.angle(hues @ np.exp(2j * np.pi * np.arange(256) / 256)) / (2 * np.pi)
    count = int(np.count_nonzero(where))  # the last bit of OpenCV's means depends on its threads
    rgb, (_, saturation, brightness) = (
        [round(mean * count) / count for mean in cv2.mean(planes, where)[:3]]
        for planes in (image, hsv)
    )
    hue = float(255 * (turn % 1)) if saturation else None
    means = (*rgb, hue, saturation, brightness)
    return {trait.name: mean for trait, mean in zip(COLOUR_TRAITS, means, strict=True)}

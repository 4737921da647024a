"""The length, width and volume of a petiole, which may be curved."""

import math

import cv2
import numpy as np

from phenoscale.measure.skeleton import Skeleton, skeletonise
from phenoscale.schema.traits import Trait

PETIOLE_TRAITS = (
    Trait("length_px", "float", "px", "Long side of the smallest rectangle around it"),
    Trait("curve_length_px", "float", "px", "Length along its centre line"),
    Trait("width_px", "float", "px", "Mean diameter over the middle fifth of that line"),
    Trait("volume_px", "float", "px3", "Length times cross-section, summed along that line"),
)


def measure_petiole(mask: np.ndarray, outlines: list[np.ndarray]) -> dict[str, float | None]:
    """The `PETIOLE_TRAITS` of a connected boolean mask, given its outer outline."""
    from scipy import ndimage

    corners = np.concatenate(outlines).astype(np.int32)
    solid = ndimage.binary_fill_holes(mask)
    short, long = sorted(cv2.minAreaRect(corners)[1])
    line, widths = _centre_line(solid, skeletonise(solid))
    if len(line) < 2:  # a stub
        line, widths = np.array([0, long]), np.full(2, np.count_nonzero(solid) / long)
    arc = np.concatenate([[0], np.abs(np.diff(line)).cumsum()])
    along = np.interp(np.linspace(0, arc[-1], 501), arc, widths)
    return {
        "length_px": long,
        "curve_length_px": float(arc[-1]),
        "width_px": float(min(short, along[200:301].mean())),
        "volume_px": float(math.pi / 4 * arc[-1] * np.mean(along**2)),
    }


def _centre_line(mask: np.ndarray, skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """Complex points and widths. A skeleton veers near a cut end, so there it is drawn straight."""
    path = _longest_path(skeleton)
    line, widths = skeleton.points[path] @ np.array([1j, 1]), skeleton.widths[path]
    margin = int(np.median(widths) * 0.7) + 2 if len(path) else 0
    if len(path) < 2 * margin + 5:
        return line[:0], widths[:0]
    line, widths = line[margin:-margin], widths[margin:-margin]
    reach = min(len(line) - 1, 2 * margin)
    tips = [_tip(mask, ends[0], ends[0] - ends[reach]) for ends in (line, line[::-1])]
    return np.concatenate([tips[:1], line, tips[1:]]), np.pad(widths, 1, "edge")


def _tip(mask: np.ndarray, start: complex, heading: complex) -> complex:
    ray = start + heading / abs(heading) * np.arange(0, max(mask.shape) + 2, 0.25)
    y, x = (
        np.rint(v).astype(int).clip(-1, n) + 1
        for v, n in zip((ray.imag, ray.real), mask.shape, strict=True)
    )
    return complex(ray[np.pad(mask, 1)[y, x].argmin()])


def _longest_path(skeleton: Skeleton) -> np.ndarray:
    """The indices of the points between the two that lie furthest apart along the skeleton."""
    from scipy.sparse import coo_array, csgraph

    count = len(skeleton.points)
    if not count:
        return np.zeros(0, int)
    names = np.arange(count)  # the ends of branches that meet take one name
    ends = np.column_stack([skeleton.starts[:-1], skeleton.starts[1:] - 1]).ravel()
    _, first, same = np.unique(skeleton.nodes.ravel(), return_index=True, return_inverse=True)
    names[ends] = ends[first][same]
    steps = np.delete(np.arange(count - 1), skeleton.starts[1:-1] - 1)
    graph = coo_array((np.ones(len(steps)), (names[steps], names[steps + 1])), shape=(count, count))
    at = int(names[0])
    for _ in range(2):
        distances, before = csgraph.dijkstra(graph, False, at, return_predecessors=True)
        at = int(np.nan_to_num(distances, posinf=-1).argmax())
    path = [at]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    return np.array(path)

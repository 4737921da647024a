"""Sharing out the tissue of plants that touch.

Leaves grow outwards. So a pixel goes to the centre from which it can be reached, within the tissue,
with the fewest steps sideways or back, and against what the network says of each leaf's direction.
"""

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from phenoscale.segment.parts import Part
from phenoscale.segment.rosette_maps import Maps

CELLS = 80
"""The paths run on a grid with about this many cells from one pot to the next."""

MOVES = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])


def split(part: Part, centres: np.ndarray, pitch: float, maps: Maps | None) -> np.ndarray:
    """For each pixel in the part's window, the index of its owner among (n, 2) `centres`."""
    height, width = part.inside.shape
    cell = max(1, round(pitch / CELLS))
    padded = np.pad(part.inside, ((cell, cell + -height % cell), (cell, cell + -width % cell)))
    size = (padded.shape[1] // cell, len(padded) // cell)
    cover = cv2.resize(padded.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    y, x = np.nonzero(cover)
    points = (np.column_stack([x, y]) - 0.5) * cell + part.corner
    nodes = np.full(cover.shape, -1)
    nodes[y, x] = np.arange(len(x))
    neighbours = nodes[y[:, None] + MOVES[:, 1], x[:, None] + MOVES[:, 0]]

    distances = np.hypot(*(points[:, None] - centres).T)
    costs = np.full(distances.shape, np.inf)
    for cost, centre, distance in zip(costs, centres, distances, strict=True):
        near = np.flatnonzero(distance < max(1.3 * pitch, distance.min() + cell))
        outwards = (points[near] - centre) / (distance[near, None] + 1e-6)
        lengths = np.hypot(*MOVES.T)
        astray = (lengths - outwards @ MOVES.T) * np.minimum(1, distance[near, None] / (pitch / 6))
        toll = 0.3 + 2 * (1 - cover[y[near], x[near]])
        if maps:
            toll = toll + 3 * np.clip(0.8 - maps.agreement(points[near], centre), 0, None)
        local = np.full(len(x) + 1, -1)  # its last entry answers for a missing neighbour
        local[near] = np.arange(len(near))
        targets = local[neighbours[near]]
        valid = targets >= 0
        steps = (toll[:, None] * lengths + 2 * astray.clip(0))[valid]
        starts = np.concatenate([[0], valid.sum(1).cumsum()])
        graph = csr_array((steps, targets[valid], starts), (len(near), len(near)))
        cost[near] = dijkstra(graph, indices=distance[near].argmin())

    costs = np.minimum(costs, 1e6 + distances)  # what no path reaches goes to the nearest
    owners = costs.argmin(0)
    for _ in range(2):  # a larger plant reaches further
        radii = [np.percentile([*own[owners == i], cell], 90) for i, own in enumerate(distances)]
        owners = (costs / np.reshape(radii, (-1, 1))).argmin(0)
    coarse = np.zeros(cover.shape, np.uint16)
    coarse[y, x] = owners
    return coarse[1:, 1:].repeat(cell, 0).repeat(cell, 1)[:height, :width]

"""A mask's centre lines, pruned by discrete skeleton evolution (Bai and Latecki 2007)."""

import heapq
from collections import defaultdict

import cv2
import numpy as np

from phenoscale.measure.skeleton import branches, thin
from phenoscale.schema.compiled import compiled


def pruned_lines(mask: np.ndarray, least: float) -> list[np.ndarray]:
    """The (y, x) pixels of each line between junctions and ends.

    The discs about a skeleton's pixels rebuild the mask. The end branch whose discs add the least
    to that is removed, again and again, until each adds at least `least` pixels.
    """
    skeleton = thin(mask)
    radii = cv2.distanceTransform(np.pad(mask.view(np.uint8), 1), cv2.DIST_L2, 5)
    path, starts, _ = branches(skeleton, np.flatnonzero(skeleton))
    lines = dict(enumerate(np.split(path, starts[1:-1]) if len(path) else []))
    meeting = defaultdict[int, list[int]](list)
    for number, line in lines.items():
        meeting[line[0]].append(number)
        meeting[line[-1]].append(number)
    cover = np.zeros(skeleton.shape, np.int16)
    _add_discs(cover, radii, np.unique(path), 1)

    def own(number: int) -> np.ndarray | None:
        """The pixels of an end branch, without its junction."""
        line = lines[number]
        first, last = (len(meeting[end]) > 1 for end in line[[0, -1]])
        return None if first and last else line[first : len(line) - last]

    def weight(pixels: np.ndarray) -> int:
        lost = _add_discs(cover, radii, pixels, -1)
        _add_discs(cover, radii, pixels, 1)
        return lost

    queue = [(0, number) for number in lines]  # a weight only grows, so each is a lower bound
    while queue and queue[0][0] < least:
        bound, number = heapq.heappop(queue)
        if number not in lines or (pixels := own(number)) is None:
            continue
        if (now := weight(pixels)) > bound:
            heapq.heappush(queue, (now, number))
            continue
        _add_discs(cover, radii, pixels, -1)
        for end in lines.pop(number)[[0, -1]]:
            meeting[end].remove(number)
            if len(set(meeting[end])) == len(meeting[end]) == 2:  # no junction any more
                kept, other = meeting.pop(end)
                head, tail = lines[kept], lines.pop(other)
                head, tail = (
                    head[:: 1 if head[-1] == end else -1],
                    tail[:: 1 if tail[0] == end else -1],
                )
                lines[kept] = np.concatenate([head, tail[1:]])
                meeting[tail[-1]][meeting[tail[-1]].index(other)] = kept
                heapq.heappush(queue, (0, kept))
    return [np.column_stack(np.divmod(line, skeleton.shape[1])) - 1 for line in lines.values()]


@compiled
def _add_discs(cover: np.ndarray, radii: np.ndarray, pixels: np.ndarray, amount: int) -> int:
    """Count the discs over each pixel. Returns how many pixels are left with none."""
    height, width = cover.shape
    bare = 0
    for at in pixels:
        cy, cx = divmod(at, width)
        radius = radii[cy, cx]
        reach = int(radius)
        for y in range(max(0, cy - reach), min(height, cy + reach + 1)):
            for x in range(max(0, cx - reach), min(width, cx + reach + 1)):
                if (y - cy) ** 2 + (x - cx) ** 2 < radius**2:
                    cover[y, x] += amount
                    bare += cover[y, x] == 0
    return bare

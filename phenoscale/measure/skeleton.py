"""The centre lines of a mask, as branches between junctions and ends, with their widths."""

from dataclasses import dataclass

import numpy as np

from phenoscale.schema.compiled import compiled

_RING = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
"""A pixel's neighbours (y, x), anticlockwise from the east."""


def _removable() -> np.ndarray:
    """Guo and Hall's (1989) two passes: for each, the neighbourhoods whose centre may go."""
    x = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    sides, after, beyond = x[:, ::2], x[:, 1::2], np.roll(x, -2, 1)[:, ::2]
    simple = (~sides & (after | beyond)).sum(1) == 1
    thick = np.isin(np.minimum((sides | after).sum(1), (after | beyond).sum(1)), (2, 3))
    facing = [~((y[:, 1] | y[:, 2] | ~y[:, 7]) & y[:, 0]) for y in (x, np.roll(x, 4, 1))]
    return simple & thick & np.array(facing)


_REMOVABLE = _removable()


@dataclass(frozen=True)
class Skeleton:
    """Branch `b` has the points `starts[b]` to `starts[b + 1]`, which include both its ends."""

    points: np.ndarray  # (n, 2) y and x, smoothed
    starts: np.ndarray
    lengths: np.ndarray  # each point's share of its branch
    widths: np.ndarray
    nodes: np.ndarray  # (branch, 2): the same number where branches meet
    forks: np.ndarray  # (branch, 2): the mask's radius at a junction, and 0 at a free end
    stepwise: float  # the whole length in steps of 1 and the root of 2

    @property
    def branch_lengths(self) -> np.ndarray:
        return np.add.reduceat(self.lengths, self.starts[:-1]) if len(self.nodes) else np.zeros(0)


def thin(mask: np.ndarray) -> np.ndarray:
    """scikit-image's `thin` of a boolean mask, as uint8 with a rim of one empty pixel."""
    lines = np.pad(mask.view(np.uint8), 1)
    _peel(lines.ravel(), np.flatnonzero(lines), _RING @ (lines.shape[1], 1))
    return lines


@compiled
def _peel(image: np.ndarray, pixels: np.ndarray, ring: np.ndarray) -> None:
    """Only pixels beside a change are looked at again, so the time follows the area."""
    due = np.zeros(len(image), np.uint8)  # for how many more passes
    active = [
        at
        for at in pixels
        if not (image[at - 1] & image[at + 1] & image[at + ring[2]] & image[at + ring[6]])
    ]
    for at in active:
        due[at] = 2
    turn = 0
    while active:
        gone, kept = active[:0], active[:0]
        for at in active:
            code = 0
            for bit in range(8):
                code |= image[at + ring[bit]] << bit
            due[at] -= 1
            if _REMOVABLE[turn, code]:
                gone.append(at)
            elif due[at]:
                kept.append(at)
        for at in gone:
            image[at] = 0
        for at in gone:
            for step in ring:
                if image[at + step]:
                    if not due[at + step]:
                        kept.append(at + step)
                    due[at + step] = 2
        active, turn = kept, 1 - turn


def skeletonise(mask: np.ndarray) -> Skeleton:
    """Spurs that hardly leave the vein which they branch from are removed."""
    lines, body = thin(mask), np.pad(mask.view(np.uint8), 1)
    flat, width = lines.ravel(), lines.shape[1]
    ring, pixels = _RING @ (width, 1), np.flatnonzero(lines)
    for last in (False, False, True):
        pixels = pixels[flat[pixels] > 0]
        path, starts, degrees = branches(lines, pixels)
        nodes = np.column_stack([path[starts[:-1]], path[starts[1:] - 1]])
        radii = _radii(body, nodes.ravel()).reshape(-1, 2)
        forks = radii * (degrees > 2)
        if not last:
            chords = np.hypot(*np.diff(np.divmod(nodes, width), axis=2)[..., 0])
            sticks_out = chords + (radii * (degrees == 1)).sum(1) - forks.sum(1)
            spurs = (degrees.min(1) == 1) & (sticks_out < 2 + 0.7 * forks.sum(1))
            flat[path[np.repeat(spurs & (degrees.max(1) > 2), np.diff(starts))]] = 0
            flat[nodes[degrees > 2]] = 1
            _peel(flat, nodes[spurs[:, None] & (degrees > 2)], ring)
    steps = np.column_stack(np.divmod(path, width)).astype(float)
    points, lengths, widths = _follow(body, steps, starts, forks)
    stepwise = np.delete(np.hypot(*np.diff(steps, axis=0).T), starts[1:-1] - 1).sum()
    return Skeleton(points - 1, starts, lengths, widths, nodes, forks, float(stepwise))


def branches(lines: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From what `thin` gives and its flat indices: those of every branch in turn, where each
    branch starts, and the degree of its ends."""
    return _branches(lines.ravel(), pixels, _RING @ (lines.shape[1], 1))


@compiled
def _branches(
    image: np.ndarray, pixels: np.ndarray, ring: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    links = np.zeros(len(image), np.uint8)
    degree = np.zeros(len(image), np.uint8)
    for at in pixels:
        for bit in range(8):  # a diagonal is no link if there is a way round its corner
            cut = bit % 2 and (image[at + ring[bit - 1]] or image[at + ring[(bit + 1) % 8]])
            if image[at + ring[bit]] and not cut:
                links[at] |= 1 << bit
                degree[at] += 1
    path, starts, ends = [0][:0], [0], [0][:0]
    for loops in (False, True):
        for first in pixels:
            while links[first] and (loops or degree[first] != 2):
                at = first
                path.append(at)
                while links[at]:
                    bit = 0
                    while not links[at] >> bit & 1:
                        bit += 1
                    links[at] ^= 1 << bit
                    at += ring[bit]
                    links[at] ^= 1 << (bit + 4) % 8
                    path.append(at)
                    if degree[at] != 2:
                        break
                starts.append(len(path))
                ends.append(first)
                ends.append(at)
    return np.array(path), np.array(starts), degree[np.array(ends)].reshape(-1, 2)


@compiled
def _radii(body: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """How far each pixel is from the mask's edge. The mask has an empty rim."""
    radii = np.empty(len(pixels))
    for index, at in enumerate(pixels):
        y, x = divmod(at, body.shape[1])
        nearest, reach = np.inf, 1
        while reach * reach < nearest:
            for side in range(-reach, reach + 1):
                for v, u in ((-reach, side), (reach, side), (side, -reach), (side, reach)):
                    if not body[y + v, x + u]:
                        nearest = min(nearest, v * v + u * u)
            reach += 1
        radii[index] = np.sqrt(nearest) - 0.3
    return radii


@compiled
def _follow(
    body: np.ndarray, steps: np.ndarray, starts: np.ndarray, forks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Smooth away the pixel staircase, and measure the mask straight across each point.

    Within a junction a branch keeps the width that it has just outside.
    """
    points, lengths, widths = steps.copy(), np.zeros(len(steps)), np.zeros(len(steps))
    for branch in range(len(forks)):
        first, last = starts[branch], starts[branch + 1] - 1
        for i in range(first + 1, last):
            reach = min(3, i - first, last - i)
            for axis in range(2):
                total = 0.0
                for j in range(-reach, reach + 1):
                    total += (reach + 1 - abs(j)) * steps[i + j, axis]
                points[i, axis] = total / (reach + 1) ** 2
        for i in range(first, last):
            half = np.hypot(points[i + 1, 0] - points[i, 0], points[i + 1, 1] - points[i, 1]) / 2
            lengths[i] += half
            lengths[i + 1] += half
        low = first + int(np.ceil(forks[branch, 0] * 1.2))
        high = last - int(np.ceil(forks[branch, 1] * 1.2))
        widest = np.inf
        if low > high:
            low = high = (first + last) // 2
            widest = 2 * max(forks[branch, 0], forks[branch, 1])
        for i in range(low, high + 1):
            before, after = max(first, i - 3), min(last, i + 3)
            v, u = points[before, 1] - points[after, 1], points[after, 0] - points[before, 0]
            norm = np.hypot(v, u)
            v, u = (v / norm, u / norm) if norm else (1.0, 0.0)
            near, far = np.inf, 0.0
            for sign in (-1, 1):
                out, cover, earlier = -0.5, 1.0, 1.0
                while cover >= 0.5 and out < near + 3:
                    out += 0.5
                    y, x = points[i, 0] + sign * out * v, points[i, 1] + sign * out * u
                    row, col = int(y), int(x)
                    y, x = y - row, x - col
                    below, right = min(row + 1, len(body) - 1), min(col + 1, body.shape[1] - 1)
                    earlier = cover
                    cover = (1 - y) * ((1 - x) * body[row, col] + x * body[row, right])
                    cover += y * ((1 - x) * body[below, col] + x * body[below, right])
                if cover < 0.5:
                    out -= 0.5 * (0.5 - cover) / (earlier - cover)
                near, far = (min(near, out), max(near, out)) if sign > 0 else (out, 0.0)
            # A ray that goes much further than the other has run into a side branch.
            widths[i] = min(widest, max(1.0, near + (far if far < near + 2 else near)))
        widths[first:low], widths[high + 1 : last + 1] = widths[low], widths[high]
    return points, lengths, widths

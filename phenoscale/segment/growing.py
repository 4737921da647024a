"""Growing veins over cached predictions (Lagergren et al. 2023, section 2.3).

The grower votes, at each pixel, on that pixel and its eight neighbours. Votes are uint8
(9, y, x), the neighbours row by row. Only pixels that the frontier reaches cast theirs.
"""

import cv2
import numpy as np

from phenoscale.schema.compiled import compiled
from phenoscale.schema.scan import Box

CENTRE = 4
START, ACCEPT = 105, 90
"""The votes, out of 255, that a seed needs from itself, and a neighbour from the frontier."""

THRESHOLDS = range(86, 119, 8)
"""Focal loss draws votes towards the middle, so that even odds lie at about 105."""

ONE_VOTER = 1 << 12
"""A pixel's tally is the sum of its votes, and this much for each. Tallies can be added up."""


def seeds(box: Box, spacing: int) -> np.ndarray:
    """The (y, x) within a box of one seed in each square of a grid, placed by a hash."""
    row, col = np.mgrid[
        box.top // spacing : -(-box.bottom // spacing),
        box.left // spacing : -(-box.right // spacing),
    ].reshape(2, -1)
    mixed = (row * 0x9E3779B1 + col * 0x85EBCA77) & 0x7FFFFFFF
    for _ in range(2):
        mixed = ((mixed ^ mixed >> 15) * 0x2C1B3C6D) & 0x7FFFFFFF
    y, x = row * spacing + (mixed >> 6) % spacing, col * spacing + (mixed >> 18) % spacing
    return np.column_stack([y, x])[is_within(box, y, x)]


def is_within(box: Box, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return (y >= box.top) & (y < box.bottom) & (x >= box.left) & (x < box.right)


@compiled
def link(votes: np.ndarray, blade: np.ndarray) -> np.ndarray:
    """For each pixel, a bit for every neighbour that it accepts. `blade` has a rim of one pixel."""
    _, height, width = votes.shape
    links = np.zeros((height, width), np.uint8)
    for bit in range(8):
        k = bit + (bit >= CENTRE)
        for y in range(height):
            own, row, beside = links[y], votes[k, y], blade[y + k // 3, k % 3 :]
            for x in range(width):
                own[x] |= np.uint8((row[x] >= ACCEPT) & (beside[x] != 0)) << bit
    return links


@compiled
def spread(links: np.ndarray, reached: np.ndarray, starts: np.ndarray) -> None:
    """Mark all that the frontier reaches from the (y, x) `starts`.

    `reached` has a rim of one pixel. A mark there says that the frontier has left the chunk.
    """
    height, width = links.shape
    frontier = [(int(y), int(x)) for y, x in starts if not reached[y + 1, x + 1]]
    for y, x in frontier:
        reached[y + 1, x + 1] = 1
    while frontier:
        y, x = frontier.pop()
        for bit in range(8):
            k = bit + (bit >= CENTRE)
            v, u = y + k // 3 - 1, x + k % 3 - 1
            if links[y, x] >> bit & 1 and not reached[v + 1, u + 1]:
                reached[v + 1, u + 1] = 1
                if 0 <= v < height and 0 <= u < width:
                    frontier.append((v, u))


@compiled
def tally(votes: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """The tallies of the votes that reached pixels cast. They have a rim, as `reached` has."""
    _, height, width = votes.shape
    tallies = np.zeros((height + 2, width + 2), np.uint16)
    for k in range(9):
        for y in range(height):
            own, row, voters = tallies[y + k // 3, k % 3 :], votes[k, y], reached[y + 1, 1:]
            for x in range(width):
                own[x] += np.uint16(voters[x]) * np.uint16(row[x] + ONE_VOTER)
    return tallies


def mean_votes(tallies: np.ndarray) -> np.ndarray:
    """Rounded down, and 0 where nobody voted."""
    voters, total = np.divmod(np.arange(10 * ONE_VOTER), ONE_VOTER)
    return (total // np.maximum(voters, 1)).astype(np.uint8)[tallies]


def best_threshold(means: np.ndarray, blade_area: int) -> int:
    """The threshold that leaves the fewest components, short of an empty or an all-vein answer.

    One may keep no less than half of what the middle threshold keeps, and may mark no more than
    half of the blade. If each marks more, the highest is taken.
    """
    above = (
        cv2.calcHist([means], [0], None, [256], [0, 256]).ravel()[::-1].cumsum(dtype=float)[::-1]
    )
    middle = THRESHOLDS[len(THRESHOLDS) // 2]
    allowed = [t for t in THRESHOLDS if above[middle] / 2 <= above[t] <= blade_area / 2]
    return min(
        allowed or THRESHOLDS[-1:],
        key=lambda t: (count_components(means >= t), abs(t - middle)),
    )


def count_components(mask: np.ndarray) -> int:
    return cv2.connectedComponents(mask.view(np.uint8))[0] - 1

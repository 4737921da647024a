"""Training tiles for the tracer, cut along the outlines of a labelled crop."""

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.segment.trace_tiles import AHEAD, BEHIND, REACH, Hint, evenly, make_tile, outlines
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan.leaf import BLADE, STALK, VEIN
from phenoscale.simulate.texture import log_uniform, noise, to_uint8

SPAN = BEHIND + AHEAD + 12


def stretches(rng: Generator, crop: Labelled, most: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Tiles whose path is a little off, or astray, each with the true points that lie ahead.

    Places where a stalk or a thick vein meets the outline are chosen more often.
    """
    blade, size = np.ascontiguousarray(crop.targets[..., BLADE]), len(crop.image)
    square = np.ones((5, 5), np.uint8)
    unknown = cv2.dilate(255 - crop.known[..., BLADE], square) > 0
    ribs = cv2.erode(cv2.add(crop.targets[..., STALK], crop.targets[..., VEIN]), square)
    hard = cv2.dilate(ribs, square, iterations=3) > 127
    lines, weights = [], []
    for line in outlines(cv2.GaussianBlur(blade, (0, 0), 0.6)):
        if len(line) > 150 and abs(line[0] - line[-1]) < 2:
            line = np.concatenate([line, line[:SPAN]])
        rows, columns = line.imag.astype(int), line.real.astype(int)
        for start in range(rng.integers(3), len(line) - SPAN, 3):
            y, x = rows[start + BEHIND :][:AHEAD], columns[start + BEHIND :][:AHEAD]
            if min(y[0], x[0], size - y[0], size - x[0]) > REACH + 8 and not unknown[y, x].any():
                lines.append(line[start : start + SPAN])
                weights.append(1 + 6 * hard[y, x].any())
    hint, examples = _rough(rng, blade), []
    padded = np.pad(crop.image, ((BEHIND, BEHIND), (BEHIND, BEHIND), (0, 0)), "edge")
    order = np.argsort(rng.exponential(size=len(lines)) / np.array(weights))
    for index in order[: min(most, int(sum(weights)) // 2)]:
        behind, ahead = (_astray if rng.random() < 0.12 else _slipped)(rng, lines[index])
        behind += rng.normal(0, 0.15, (BEHIND, 2)) @ np.array([1, 1j])
        tile, heading = make_tile(
            lambda y, x, h, w: padded[y + BEHIND :, x + BEHIND :][:h, :w], hint, behind
        )
        examples.append((tile, ((ahead - behind[-1]) / heading).astype("c8")[:, None].view("f4")))
    return examples


def _slipped(rng: Generator, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slip = complex(*rng.normal(0, 0.5 if rng.random() < 0.85 else 2, 2).clip(-5, 5))
    return line[:BEHIND] + slip * np.linspace(rng.uniform(-2, 1), 1, BEHIND), line[BEHIND:][:AHEAD]


def _astray(rng: Generator, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A path that has left the outline, most often into the leaf, and the way back."""
    left = BEHIND - int(rng.integers(4, 18))
    turn = rng.uniform(0.4, 1.8) * (-1 if rng.random() < 0.75 else 1)
    heading = np.exp(1j * (np.angle(line[left] - line[left - 3]) + turn))
    behind = np.concatenate([line[:left], line[left] + heading * np.arange(BEHIND - left)])
    nearest = left + int(np.abs(line[left : BEHIND + 4] - behind[-1]).argmin())
    ahead = evenly(np.append(behind[-1], line[nearest + 4 :]))[1 : AHEAD + 1]
    return behind, np.pad(ahead, (0, AHEAD - len(ahead)), "edge")


def _rough(rng: Generator, blade: np.ndarray) -> Hint:
    """What a look at a reduced scan might make of this mask."""
    step = int(rng.choice([1, 2, 4, 4, 4, 8]))
    y, x = np.indices(blade.shape, np.float32)
    error = (0.7 + step / 3) * log_uniform(rng, 0.3, 1.6)
    y, x = (v + noise(rng, blade.shape, log_uniform(rng, 10, 80)) * error for v in (y, x))
    moved = cv2.remap(blade, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    small = cv2.resize(moved, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    soft = cv2.GaussianBlur(small.astype(np.float32), (0, 0), rng.uniform(0.4, 1.2))
    mask = to_uint8((soft - rng.normal(128, 18)) * rng.uniform(1.3, 4) + 128)
    return Hint(mask, (step - 1) / 2 * (1 + 1j), step)

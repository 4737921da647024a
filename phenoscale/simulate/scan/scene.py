"""Leaves laid on a bed and recorded: training crops, and whole scans for the demo and tests."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.camera import photograph
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan.bed import render_bed
from phenoscale.simulate.scan.leaf import BLADE, STALK, VEIN, render_leaf
from phenoscale.simulate.surfaces import plain
from phenoscale.simulate.texture import blur, log_uniform, pick, shade

SEAM = 3
"""A scene has one plane more than a leaf: where two blades meet."""


def bare(image: np.ndarray) -> Labelled:
    planes = (*image.shape[:2], 4)
    return Labelled(image, np.zeros(planes, np.uint8), np.full(planes, 255, np.uint8))


def lay(rng: Generator, scene: Labelled, leaf: Labelled, shadow: float) -> None:
    """Put a view of a leaf on top of the scene. Its shadow reaches about `shadow` pixels."""
    blade, stalk, veins = cv2.split(leaf.targets)
    alpha = cv2.add(blade, stalk) * np.float32(1 / 255)
    if shadow:
        move = np.hstack([np.eye(2), rng.normal(0, shadow * 0.7, (2, 1))])
        cast = blur(cv2.warpAffine(alpha, move, alpha.shape[::-1]), shadow)
        scene.image = shade(scene.image, 1 - cast * np.float32(rng.uniform(0.15, 0.8)))
    scene.image = cv2.blendLinear(leaf.image, scene.image, alpha, 1 - alpha)
    seam = np.zeros_like(blade)
    under = np.ascontiguousarray(scene.targets[..., BLADE])
    if under.any():
        reach = np.ones((5, 5), np.uint8)
        seam = cv2.min(cv2.dilate(blade, reach), cv2.dilate(cv2.subtract(under, blade), reach))
    kept = cv2.multiply(scene.targets, cv2.merge([1 - alpha] * 4), dtype=cv2.CV_8U)
    scene.targets = cv2.add(kept, cv2.merge([blade, stalk, veins, seam]))
    scene.known[..., VEIN] = np.where(alpha > 0.5, leaf.known[..., VEIN], scene.known[..., VEIN])


def scanner_line(rng: Generator, image: np.ndarray) -> None:
    """The streak of a dead sensor element."""
    at = rng.integers(min(image.shape[:2]))
    line = np.rot90(image, int(rng.integers(2)))[:, at : at + rng.integers(1, 4)]
    line += ((255 - line) * rng.uniform(0.4, 1) * (rng.random(3) < 0.85)).astype(np.uint8)


class ScanCrops:
    """An endless supply of labelled crops. Real `cutouts` are mixed in with simulated leaves."""

    def __init__(
        self, rng: Generator, size: int, *, cutouts: Sequence[Labelled] = (), pool: int = 60
    ) -> None:
        self.rng, self.size, self.cutouts = rng, size, cutouts
        self.leaves: deque[Labelled] = deque(maxlen=pool)
        self.beds: deque[np.ndarray] = deque(maxlen=3 * pool)

    def whole(self) -> Labelled:
        """Leaves as they look when a scan is reduced, some of them touching."""
        rng, scene = self.rng, self._bed()
        length = log_uniform(rng, 22, 150) if rng.random() < 0.3 else log_uniform(rng, 120, 900)
        first = self._leaf()
        for index in range(rng.choice(4, p=[0.08, 0.42, 0.35, 0.15])):
            leaf = first if rng.random() < 0.4 else self._leaf()
            zoom = min(1.5, length * rng.uniform(0.8, 1.25) / max(leaf.image.shape))
            at = leaf.spot(rng, STALK if rng.random() < 0.25 else BLADE, edge=True)
            touching = index > 0 and rng.random() < 0.5
            edge = Labelled(*scene.planes).spot(rng, BLADE, edge=True)
            for _ in range(6):  # people let leaves touch, but seldom pile them up
                to = edge if touching else rng.normal(0.5, 0.22, 2) * self.size
                view = leaf.view(rng, scene.image.shape[:2], zoom, at, to)
                blade, under = (s.targets[::4, ::4, BLADE] > 127 for s in (view, scene))
                if not index or (blade & under).sum() < 0.12 * min(blade.sum(), under.sum()):
                    lay(rng, scene, view, self._shadow(length / 150))
                    break
        return self._recorded(scene, 0.5)

    def close(self, target: int, *, edge: bool) -> Labelled:
        """One leaf at full resolution, about a point of its plane `target`."""
        rng, scene, leaf = self.rng, self._bed(), self._leaf()
        zoom = log_uniform(rng, 0.7, 1.7) if rng.random() < 0.8 else log_uniform(rng, 1.7, 4.5)
        to = rng.normal(0.5, 0.12, 2) * self.size
        view = leaf.view(rng, scene.image.shape[:2], zoom, leaf.spot(rng, target, edge=edge), to)
        lay(rng, scene, view, self._shadow(zoom * 5))
        return self._recorded(scene, 0.55 if target == VEIN else 0.9)

    def _shadow(self, usual: float) -> float:
        return max(0.6, usual * log_uniform(self.rng, 0.25, 2.5)) * (self.rng.random() < 0.65)

    def _leaf(self) -> Labelled:
        rng = self.rng
        if len(self.leaves) < 12 or rng.random() < 0.012:
            self.leaves.append(render_leaf(rng, log_uniform(rng, 330, 1000)))
        return pick(rng, self.cutouts if self.cutouts and rng.random() < 0.15 else self.leaves)

    def _bed(self) -> Labelled:
        rng, size = self.rng, self.size
        if len(self.beds) < 30 or rng.random() < 0.05:
            self.beds.append(render_bed(rng, size * 3 // 2))
        y, x = rng.integers(0, size // 2, 2)
        turned = np.rot90(pick(rng, self.beds), int(rng.integers(4)))
        return bare(turned[y : y + size, x : x + size].copy())

    def _recorded(self, scene: Labelled, strength: float) -> Labelled:
        rng = self.rng
        if rng.random() < 0.08:
            scanner_line(rng, scene.image)
        scene.image = photograph(rng, scene.image, strength * rng.uniform(0.2, 1))
        if rng.random() < 0.03:
            scene.image[:] = cv2.cvtColor(scene.image, cv2.COLOR_RGB2GRAY)[..., None]
        return scene


def photo_crop(
    rng: Generator, photo: Labelled, size: int, zoom: float, at: np.ndarray, strength: float
) -> Labelled:
    """A crop of a real image near `at`, varied in look by `strength`."""
    crop = photo.view(rng, (size, size), zoom, at, rng.normal(0.5, 0.12, 2) * size)
    crop.image = photograph(rng, crop.image, strength * rng.random())
    return crop


def render_scan(rng: Generator, shape: tuple[int, int], grid: tuple[int, int]) -> Labelled:
    """A whole scan on white, with a leaf at any angle in each cell of a grid."""
    ground = plain(rng, max(shape), np.array([240, 238, 234], np.float32))
    scan = bare(np.ascontiguousarray(ground[: shape[0], : shape[1]]))
    height, width = shape[0] // grid[0], shape[1] // grid[1]
    for row, col in np.ndindex(grid):
        window = np.s_[row * height : (row + 1) * height, col * width : (col + 1) * width]
        cell = Labelled(*(plane[window].copy() for plane in scan.planes))
        leaf = render_leaf(rng, min(height, width) * 0.6)
        sides = np.array(leaf.image.shape[1::-1])
        zoom = min(1.0, 0.97 * min(height, width) / float(np.hypot(*sides)))
        view = leaf.view(rng, (height, width), zoom, sides / 2, np.array([width, height]) / 2)
        lay(rng, cell, view, 2)
        for whole, part in zip(scan.planes, cell.planes, strict=True):
            whole[window] = part
    scan.image = photograph(rng, scan.image, 0.15)
    return scan

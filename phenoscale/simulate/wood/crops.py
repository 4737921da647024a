"""An endless supply of labelled crops of wood, for the two networks."""

from collections import deque

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.camera import photograph
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.texture import log_uniform, noise, pick, ramp, shade, to_uint8
from phenoscale.simulate.wood.section import Section, Stem, render_section, stained
from phenoscale.simulate.wood.years import KINDS

BOUNDARY, LATER, WOOD, SOFT = range(4)
"""The planes of `rings`: the boundary, which side of the nearest one is the later year, wood, and
bark or pith."""

HALF_WIDTH, SIDES = 6.5, 45
"""In µm from a boundary: how far its label reaches, and how far the two sides are labelled."""


class WoodCrops:
    """`rings` are at `scale` µm a pixel. `lumens` are at that or up to five times coarser."""

    def __init__(self, rng: Generator, task: str, size: int, scale: float, pool: int = 30) -> None:
        self.rng, self.task, self.size, self.scale = rng, task, size, scale
        self.sections: deque[Labelled] = deque(maxlen=pool)

    def __call__(self) -> Labelled:
        rng, size, rings = self.rng, self.size, self.task == "rings"
        if len(self.sections) < 4 or rng.random() < max(0.012, 0.5 / len(self.sections)):
            self.sections.append(self._rings() if rings else self._lumens())
        at = rng.uniform(0.33, 0.67, 2) * 2 * size
        zoom = log_uniform(rng, 0.92, 1.25)
        crop = pick(rng, self.sections).view(rng, (size, size), zoom, at, np.full(2, size / 2))
        beyond = crop.known[..., 0] < 255
        if rng.random() < 0.04:  # the bare slide, with its dirt
            dirt = ramp(noise(rng, (size, size), log_uniform(rng, 4, 60)) - rng.uniform(2, 4))
            crop.image = cv2.merge([(dirt * rng.uniform(0, 90)).astype(np.uint8) for _ in "rbd"])
            crop.targets[:], crop.known[..., LATER : LATER + 1] = 0, 0
        crop.image = stained(rng, crop.image)
        if rng.random() < 0.15:
            crop.image = _stitched(rng, crop.image)
        if rings and rng.random() < 0.3:
            coarsen(rng, crop, log_uniform(rng, 1.3, 5))
        else:
            crop.image = photograph(rng, crop.image, rng.uniform(0.1, 0.55 if rings else 0.8))
        if rng.random() < 0.04:
            crop.image[:] = cv2.cvtColor(crop.image, cv2.COLOR_RGB2GRAY)[..., None]
        frame(rng, crop, beyond)
        return crop

    def _section(self, side: int, pixel: float, stems: float) -> Section:
        rng, stem, length = self.rng, None, side * pixel
        kind = KINDS[rng.choice(4, p=[0.34, 0.3, 0.19, 0.17])]
        if rng.random() < stems:
            pith, wood = log_uniform(rng, 60, 700), log_uniform(rng, 300, 3500)
            bark = int(log_uniform(rng, 120, 1400))
            away = rng.uniform(0, pith + wood + bark / 2) * np.exp(7j * rng.random())
            stem = Stem((length / 2 + away.real, length / 2 + away.imag), pith, wood, bark)
        return render_section(rng, kind, (side, side), pixel, stem=stem, bark=rng.random() < 0.1)

    def _rings(self) -> Labelled:
        return _halved(ring_labels(self._section(4 * self.size, self.scale / 2, 0.2)))

    def _lumens(self) -> Labelled:
        rng = self.rng
        pixel = self.scale * (
            log_uniform(rng, 0.95, 2.6) if rng.random() < 0.8 else rng.uniform(2.6, 5.5)
        )
        section = self._section(3 * self.size, pixel / 1.5, 0.1)
        stains, lumens = (
            cv2.resize(plane, (2 * self.size,) * 2, interpolation=cv2.INTER_AREA)
            for plane in (section.stains, section.lumens)
        )
        return Labelled(stains, lumens[..., None], np.full_like(lumens, 255)[..., None])


def ring_labels(section: Section) -> Labelled:
    """The section's stains, with the targets of `rings`."""
    inner = np.concatenate([[-1e6], section.limits[1:-1], [1e7]])
    nearest = np.searchsorted((inner[1:] + inner[:-1]) / 2, np.arange(section.limits[-1] + 1))
    at = np.clip(section.radial, 0, section.limits[-1]).astype(np.int32)
    after = section.radial - inner.astype(np.float32)[nearest][at]
    return Labelled(section.stains, *ring_targets(after, section.wood, section.soft))


def ring_targets(
    after: np.ndarray, wood: np.ndarray, soft: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The targets, and where they are known. `after` is in µm past the nearest boundary."""
    line = ramp((HALF_WIDTH - np.abs(after)) / 4 + 0.5) * wood
    planes = (line, after > 0, wood, soft)
    targets = cv2.merge([(plane * np.float32(255)).astype(np.uint8) for plane in planes])
    known = np.full_like(targets, 255)
    known[..., LATER] = ((np.abs(after) < SIDES) & wood) * np.uint8(255)
    return targets, known


def _halved(labelled: Labelled) -> Labelled:
    return Labelled(*labelled.halved.planes)


def coarsen(rng: Generator, crop: Labelled, factor: float) -> None:
    """Record it with pixels so many times larger, and enlarge that again."""
    size = crop.image.shape[1::-1]
    method = cv2.INTER_AREA if rng.random() < 0.6 else cv2.INTER_LINEAR
    small = cv2.resize(crop.image, [round(n / factor) for n in size], interpolation=method)
    small = photograph(rng, small, rng.uniform(0.05, 0.4))
    if rng.random() < 0.4:  # reduced with no smoothing, and so grainy
        grain = rng.normal(0, rng.uniform(1, 6), (*small.shape[:2], rng.choice([1, 3])))
        small = to_uint8(small + grain)
    crop.image = cv2.resize(small, size)
    if factor > 2.2:  # a boundary cannot be placed as finely
        line = np.ascontiguousarray(crop.targets[..., BOUNDARY])
        crop.targets[..., BOUNDARY] = cv2.dilate(line, cv2.getStructuringElement(2, (3, 3)))


def frame(rng: Generator, crop: Labelled, beyond: np.ndarray) -> None:
    """Fill what lies `beyond` as a stitcher does, and now and then some margins too."""
    size = len(beyond)
    if rng.random() < 0.3:
        for turn in range(4):
            if rng.random() < 0.55:
                np.rot90(beyond, turn)[: int(size * 0.4 * rng.random() ** 1.5)] = True
    if rng.random() < 0.15:  # a strip that was turned
        slant = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(0, 90), 1)
        slant[:, 2] = slant[:, 2] + rng.normal(0, size / 8, 2)
        beyond = cv2.warpAffine(beyond.view(np.uint8), slant, (size, size), borderValue=1) > 0
    if beyond.any():
        fill = rng.choice([0, 255, int(rng.integers(256))], p=[0.55, 0.35, 0.1])
        share = cv2.GaussianBlur(beyond * np.float32(1), (3, 3), rng.uniform(0.1, 0.8))
        crop.image = cv2.blendLinear(np.full_like(crop.image, fill), crop.image, share, 1 - share)
        crop.targets[beyond], crop.known[beyond] = 0, 255
        if crop.known.shape[2] > LATER:
            crop.known[beyond, LATER] = 0


def _stitched(rng: Generator, image: np.ndarray) -> np.ndarray:
    """A seam between two exposures, one of which may be out of focus."""
    side = np.zeros(image.shape[:2], np.float32)
    np.rot90(side, int(rng.integers(4)))[: rng.integers(len(side))] = 1
    if rng.random() < 0.5:
        side = ramp(noise(rng, side.shape, len(side) / 2))
    soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.6))
    return shade(
        cv2.blendLinear(soft, image, side, 1 - side), 1 + side * np.float32(rng.normal(0, 0.08))
    )


def real_crop(rng: Generator, photo: Labelled, size: int) -> Labelled:
    """A crop of a real section, often on what it marks, varied in size and look."""
    at = photo.spot(rng, 0) if rng.random() < 0.4 else rng.random(2) * photo.image.shape[1::-1]
    if photo.targets.shape[2] > WOOD and photo.has(WOOD) and rng.random() < 0.5:
        at = photo.spot(rng, WOOD)
    to, zoom = rng.uniform(0.25, 0.75, 2) * size, log_uniform(rng, 0.8, 1.25)
    crop = photo.view(rng, (size, size), zoom, at, to, cv2.BORDER_CONSTANT)
    beyond = crop.image.max(2) == 0
    crop.image = photograph(rng, crop.image, rng.uniform(0, 0.5))
    frame(rng, crop, beyond)
    return crop

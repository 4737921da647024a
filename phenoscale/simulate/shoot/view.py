"""Whole views with their masks, and an endless supply of crops for the two networks."""

from collections import deque

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.camera import photograph
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.shoot import cabinet
from phenoscale.simulate.shoot.plant import grow_shoot
from phenoscale.simulate.texture import blur, log_uniform, noise, pick, shade

SIZE = 1536


def render_view(rng: Generator, height: float, *, above: bool, size: int = SIZE) -> Labelled:
    """A plant of this share of the frame, or with 0 an empty pot. Its edges are not smoothed."""
    image, mask = cabinet.walls(rng, size), np.zeros((size, size), np.uint8)
    base = size * complex(
        rng.normal(0.5, 0.03), rng.normal(0.5, 0.03) if above else rng.uniform(0.68, 0.85)
    )
    radius = size * log_uniform(rng, 0.03, 0.16)
    cabinet.pot(rng, image, base, radius, above=above)
    ribbons = grow_shoot(rng, base, height * size, above=above) if height else []
    wires = cabinet.supports(rng, base, radius, size * max(height, 0.3), above=above)
    layer, before = np.zeros_like(image), rng.random(len(wires)) < 0.4
    for ribbon in ribbons:
        ribbon.draw(layer, mask)
    if rng.random() < 0.5:
        move = np.hstack([np.eye(2), rng.normal(0, size / 40, (2, 1))])
        cast = blur(
            cv2.warpAffine(mask, move, (size, size)) / np.float32(255), log_uniform(rng, 4, 50)
        )
        image = shade(image, 1 - cast * np.float32(rng.uniform(0.1, 0.55)))
    for (points, width, tone), _ in filter(
        lambda pair: not pair[1], zip(wires, before, strict=True)
    ):
        cv2.polylines(image, [points], False, tone, width)
    grain = noise(rng, mask.shape, log_uniform(rng, 4, 40)) * rng.uniform(0.02, 0.14)
    cv2.copyTo(shade(layer, np.exp(grain)), mask, image)
    for (points, width, tone), _ in filter(lambda pair: pair[1], zip(wires, before, strict=True)):
        cv2.polylines(image, [points], False, tone, width)
        cv2.polylines(mask, [points], False, 0, width)
    return Labelled(image, mask[..., None], np.full((size, size, 1), 255, np.uint8))


def tidy_view(seed: int, height: float, *, above: bool = False, size: int = 800) -> Labelled:
    """A plant and its pot before a blue wall, as in the paper. The seed fixes all but its size."""
    rng, side = np.random.default_rng(seed), 2 * size
    image, mask = (
        np.full((side, side, 3), (70, 105, 190), np.uint8),
        np.zeros((side, side), np.uint8),
    )
    base = side * complex(0.5, 0.5 if above else 0.85)
    cabinet.pot(rng, image, base, side * 0.05, above=above)
    for ribbon in grow_shoot(rng, base, height * side, above=above) if height else ():
        ribbon.draw(image, mask)
    view = Labelled(image, mask[..., None], np.full((side, side, 1), 255, np.uint8)).halved
    view.image = photograph(rng, view.image, 0.1)
    return view


class ShootCrops:
    """`coarse` crops show much of a frame, and `fine` ones a little of a plant."""

    def __init__(self, rng: Generator, network: str, size: int, pool: int = 30) -> None:
        self.rng, self.coarse, self.size = rng, network == "coarse", size
        self.views: deque[Labelled] = deque(maxlen=pool)

    def __call__(self) -> Labelled:
        rng = self.rng
        if len(self.views) < 6 or rng.random() < (0.06 if self.coarse else 0.006):
            height = log_uniform(rng, 0.05, 0.35) if rng.random() < 0.3 else rng.uniform(0.35, 0.95)
            height *= not (self.coarse and rng.random() < 0.25)
            view = render_view(rng, height, above=rng.random() < 0.4)
            self.views.append(Labelled(*view.halved.planes) if self.coarse else view)
        zoom = log_uniform(rng, 0.42, 1) if self.coarse else log_uniform(rng, 0.35, 1.5)
        return shoot_crop(rng, pick(rng, self.views), self.size, zoom, self.coarse, 1)


def shoot_crop(
    rng: Generator, view: Labelled, size: int, zoom: float, coarse: bool, strength: float
) -> Labelled:
    """`strength`, from 0 to 1, says how far its look is varied."""
    at = view.spot(rng, 0, edge=rng.random() < 0.8)
    if rng.random() < (0.4 if coarse else 0.15) or not view.has(0):
        at = rng.normal((0.5, 0.6), 0.18).clip(0.1, 0.9) * view.image.shape[1::-1]
    crop = view.view(rng, (size, size), zoom, at, rng.normal(0.5, 0.2, 2) * size)
    crop.image = photograph(rng, crop.image, strength * rng.uniform(0.1, 0.6 if coarse else 0.9))
    return crop

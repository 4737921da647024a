"""An endless supply of labelled training crops, simulated or cut from real photos."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.schema.states import UNLABELLED
from phenoscale.simulate.camera import photograph
from phenoscale.simulate.ground import render_ground
from phenoscale.simulate.plants import Sprite, render_plant
from phenoscale.simulate.scene import Scene
from phenoscale.simulate.texture import log_uniform, pick

POOL = 1500
"""Plants and grounds kept for reuse. Rendering one costs ten times as much as placing it."""


class SimulatedCrops:
    """Simulated crops. Real `cutouts` and `photos` are mixed in as plants and as ground."""

    def __init__(
        self,
        rng: Generator,
        size: int,
        *,
        cutouts: Sequence[Sprite] = (),
        photos: Sequence[Scene] = (),
    ) -> None:
        self.rng, self.size, self.cutouts, self.photos = rng, size, cutouts, photos
        self.plants: deque[Sprite] = deque(maxlen=POOL)
        self.grounds: deque[Scene] = deque(maxlen=POOL)

    def __call__(self) -> Scene:
        rng, size = self.rng, self.size
        if len(self.plants) < 40 or rng.random() < 0.06:
            radius = log_uniform(rng, 7, 60) if rng.random() < 0.3 else log_uniform(rng, 50, 290)
            self.plants.append(
                render_plant(rng, radius, stressed=rng.random() < (0.4 if radius > 40 else 0.15))
            )
            self.grounds.append(Scene.of(render_ground(rng, size * 3 // 2)))
        real_ground = bool(self.photos) and rng.random() < 0.15
        grounds = self.photos if real_ground else self.grounds
        zoom = log_uniform(rng, 0.8, 1.5) if rng.random() < 0.88 else rng.uniform(1.5, 5)
        scene = crop(rng, pick(rng, grounds), size, zoom)
        for index in range(rng.choice(4, p=[0.05, 0.5, 0.3, 0.15])):
            plants = self.cutouts if self.cutouts and rng.random() < 0.12 else self.plants
            sprite = pick(rng, plants)
            scale = log_uniform(rng, 0.7, 1.4) if rng.random() < 0.9 else rng.uniform(1.4, 3)
            radius = sprite.radius * scale
            away = rng.uniform(0, max(0.7 * radius, 0.4 * size))
            if index:
                away = 0.35 * size + radius * rng.uniform(0.1, 0.7)
            at = away * np.exp(7j * rng.random()) + size / 2 * (1 + 1j)
            if not index and not real_ground and rng.random() < 0.55:
                beside = rng.normal((at.real, at.imag), 6)
                scene.add_plug(rng, (beside[0], beside[1]), int(log_uniform(rng, 18, 75)))
            scene.add_plant(rng, sprite, (at.real, at.imag), scale)
        scene.image = photograph(rng, scene.image, 1 if rng.random() < 0.88 else rng.random() ** 2)
        _edit(rng, scene)
        return scene


def photo_crop(rng: Generator, photos: Sequence[Scene], size: int, strength: float) -> Scene:
    """A crop of a real photo, most often on a plant, varied in size and look by `strength`."""
    photo = pick(rng, photos)
    coarse = photo.states[::4, ::4]
    plant = np.argwhere((coarse > 0) & (coarse != UNLABELLED)) * 4
    at = None
    if len(plant) and rng.random() < 0.8:
        at = plant[rng.integers(len(plant))][::-1] + rng.normal(0, size / 6, 2)
    scene = crop(rng, photo, size, np.exp(rng.uniform(-0.5, 0.5) * strength), at)
    scene.image = photograph(rng, scene.image, strength * rng.random())
    return scene


def crop(
    rng: Generator, scene: Scene, size: int, scale: float, at: np.ndarray | None = None
) -> Scene:
    """Cut out a square about `at` (x, y), or anywhere, turned and mirrored at random."""
    if at is None:
        at = rng.uniform(0.15, 0.85, 2) * scene.states.shape[::-1]
    angle = rng.uniform(0, 360) if rng.random() < 0.5 else 90.0 * rng.integers(4)
    turn = cv2.getRotationMatrix2D((0, 0), angle, scale)
    turn[:, 0] *= rng.choice([-1, 1])
    turn[:, 2] = size / 2 - turn[:, :2] @ at
    image, states = (
        cv2.warpAffine(plane, turn, (size, size), flags=method, borderMode=cv2.BORDER_REFLECT)
        for plane, method in ((scene.image, cv2.INTER_LINEAR), (scene.states, cv2.INTER_NEAREST))
    )
    return Scene.of(image, states)


def _edit(rng: Generator, scene: Scene) -> None:
    """Now and then, do what other software does to a photo: blank its ground, or pad it."""
    kind = rng.random()
    blank = np.zeros(scene.states.shape, bool)
    if kind < 0.04:
        blank = scene.states == 0
    elif kind < 0.09:
        np.rot90(blank, int(rng.integers(4)))[: rng.integers(8, len(blank) // 2)] = True
    else:
        return
    scene.image[blank] = 0 if rng.random() < 0.75 else 255
    scene.states[blank] = scene.owners[blank] = 0

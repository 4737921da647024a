"""A labelled top view, and how plants are placed in it."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from phenoscale.simulate.camera import photograph
from phenoscale.simulate.ground import render_plug
from phenoscale.simulate.plants import Sprite, render_plant
from phenoscale.simulate.surfaces import soil
from phenoscale.simulate.texture import shade


@dataclass
class Scene:
    """An image with its labels. `owners` counts into `centres` from 1, and is 0 where unknown."""

    image: np.ndarray  # (y, x, 3) uint8
    states: np.ndarray  # (y, x) uint8
    owners: np.ndarray  # (y, x) uint8
    centres: list[tuple[float, float]] = field(default_factory=list)  # (x, y)

    @classmethod
    def of(cls, image: np.ndarray, states: np.ndarray | None = None) -> "Scene":
        """A scene with no placed plant; it is bare ground unless `states` says otherwise."""
        blank = np.zeros(image.shape[:2], np.uint8)
        return cls(image, blank.copy() if states is None else states, blank)

    def add_plug(self, rng: Generator, centre: tuple[float, float], radius: int) -> None:
        """Put a plug of substrate on the ground, where a plant is about to go."""
        rgb, alpha = render_plug(rng, radius)
        move = np.array([[1, 0, centre[0] - radius], [0, 1, centre[1] - radius]], float)
        size = self.states.shape[::-1]
        alpha = cv2.warpAffine(alpha, move, size)
        rgb = cv2.warpAffine(rgb, move, size, borderMode=cv2.BORDER_REPLICATE)
        self.image = cv2.blendLinear(self.image, rgb, 1 - alpha, alpha)

    def add_plant(
        self, rng: Generator, sprite: Sprite, centre: tuple[float, float], scale: float = 1.0
    ) -> None:
        """Put a plant, turned at random, on top of everything else, with its shadow."""
        turn = cv2.getRotationMatrix2D((sprite.radius, sprite.radius), rng.uniform(0, 360), scale)
        turn[:, 2] += np.subtract(centre, sprite.radius)
        size = self.states.shape[::-1]
        rgba = cv2.warpAffine(sprite.rgba, turn, size)
        alpha = cv2.extractChannel(rgba, 3)
        self.centres.append(centre)

        reach = 1 + (20 + sprite.radius * scale) * rng.uniform(0.01, 0.13)
        offset = np.column_stack([np.eye(2), rng.normal(0, reach * 0.7, 2)])
        soft = 1 + 2 * int(reach)
        shadow = cv2.blur(cv2.warpAffine(alpha, offset, size), (soft, soft))
        showing = 1 - alpha * np.float32(1 / 255)
        ground = shade(self.image, showing * (1 - shadow * np.float32(rng.uniform(0, 0.8) / 255)))
        self.image = cv2.add(ground, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))

        covered = alpha >= 128
        states = cv2.warpAffine(sprite.states, turn, size, flags=cv2.INTER_NEAREST)
        np.copyto(self.states, states, where=covered)
        self.owners[covered] = len(self.centres) * sprite.centred


def rosette_scene(
    seed: int, *, size: int = 480, radius: float = 150, stressed: bool = False, neighbours: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A typical plant on soil: a uint8 RGB image, and the classes of the plant in its middle.

    A `radius` of 0 leaves the pot empty. `neighbours` (up to 4) reach in from outside the frame.
    """
    rng = np.random.default_rng(seed)
    scene = Scene.of(soil(rng, size))
    middle = size / 2
    for side in rng.permutation(4)[:neighbours]:
        at = size * 0.62 * np.exp(1j * (side * np.pi / 2 + rng.normal(0, 0.2)))
        neighbour = render_plant(rng, size * 0.36, typical=True)
        scene.add_plant(rng, neighbour, (middle + at.real, middle + at.imag))
    if radius:
        own = render_plant(rng, radius, stressed=stressed, typical=True)
        scene.add_plant(rng, own, (middle, middle))
    return photograph(rng, scene.image, 0.4), scene.states * (scene.owners == neighbours + 1)

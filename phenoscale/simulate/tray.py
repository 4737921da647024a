"""A tray of pots from above, with plants that grow from one frame to the next."""

from collections.abc import Mapping

import cv2
import numpy as np

from phenoscale.simulate import surfaces
from phenoscale.simulate.camera import photograph
from phenoscale.simulate.plants import render_plant
from phenoscale.simulate.scene import Scene
from phenoscale.simulate.texture import colour


def tray_scene(
    seed: int,
    shape: tuple[int, int],
    radii: Mapping[int, float],
    *,
    pitch: int = 160,
    margins: tuple[int, int, int, int] = (40, 40, 40, 40),
    turn: float = 0,
    algae: float = 0.2,
) -> tuple[np.ndarray, np.ndarray]:
    """A uint8 RGB image of a tray of (rows, columns), and each plant pixel's position.

    `radii` has the plants by position, from 1 in reading order; other pots are bare. `margins` are
    top, bottom, left and right, `turn` is in degrees, and `algae` is the share of pots that have
    some. One seed gives one tray and one set of plants, whatever their size.
    """
    rng = np.random.default_rng(seed)
    (rows, cols), (top, bottom, left, right) = shape, margins
    height, width = top + rows * pitch + bottom, left + cols * pitch + right
    side = max(height, width)
    image = surfaces.plain(rng, side, colour(rng, (20, 240), (0, 0.2), (0.2, 0.9)))[:height, :width]
    soil = surfaces.soil(rng, side)
    overgrown = surfaces.overgrow(rng, soil.copy())
    image[top : height - bottom, left : width - right] = colour(
        rng, (190, 250), (0, 0.3), (0.1, 0.6)
    )
    middles = [
        np.array([left, top]) + (np.array(at[::-1]) + 0.5) * pitch for at in np.ndindex(shape)
    ]
    half, round_pots = int(pitch * rng.uniform(0.38, 0.46)), rng.random() < 0.3
    for middle in middles:
        (x, y), pot = middle.astype(int).tolist(), np.zeros((2 * half, 2 * half), np.uint8)
        cv2.circle(pot, (half, half), half if round_pots else int(1.33 * half), (1,), -1)
        window = np.s_[y - half : y + half, x - half : x + half]
        image[window][pot > 0] = (overgrown if rng.random() < algae else soil)[window][pot > 0]
    mapping = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1)
    scene = Scene.of(
        cv2.warpAffine(image, mapping, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )

    for position, radius in radii.items():
        own = np.random.default_rng([seed, position])
        x, y = mapping @ [*(middles[position - 1] + own.normal(0, pitch / 20, 2)), 1]
        drawn = pitch / 2
        scene.add_plant(own, render_plant(own, drawn, typical=True), (x, y), radius / drawn)
    positions = np.array([0, *radii], np.uint16)[scene.owners]
    return photograph(np.random.default_rng(seed), scene.image, 0.3), positions

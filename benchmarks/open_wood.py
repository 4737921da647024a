"""The left half of the open stem, model-labelled, for training the boundary network.

Its right half is kept back. The boundaries are an early model's ridges; the wood's two edges were
read off an unrolled picture, and the bark is what a threshold leaves beyond them.
"""

import cv2
import numpy as np

from phenoscale.schema.wood import RING_SCALE
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.wood.crops import SOFT, WOOD, ring_targets

UM_PER_PX, CENTRE = 11.3, 505 + 440j
RADII = {  # in pixels, at even angles from straight down, by the left, to straight up
    "pith": "48 51 55 54 52 48 47 47 46",
    "first": """85.4 85.5 86.1 86 85 85.2 85.2 83.9 85.3 84.6 85.5 87 87.2 87.1 87 85.7 86 87.3
        87.5 87.2 88.2 90 91.8 92.5 92.5 92.6 91.7 91 89.7 89.8 91.4 91.3 89.3 86.5 87.1 85.6 86
        86 85.5 85 84.6 85 84 83.7 83.5 84""",
    "second": """176.3 175.2 176.8 178 179.2 180.8 180.9 182.1 183.2 186 188 191.2 194.8 196.5
        196.9 198.4 201.6 201.3 201 202 204.8 204 201.5 201.8 201.6 199.4 198.1 195.6 192.5 191.2
        189.5 187.3 188.1 184.5 181.4 180.4 180.1 178.4 179.5 178.8 177.4 179 180.1 182 182
        183.3""",
    "cambium": "322 323 320 315 311 308 294 288 295",
}


def stem(data):
    zoom = UM_PER_PX / RING_SCALE
    image = cv2.imread(str(data / "wood/stem/stem.png"))[:, : int(CENTRE.real), ::-1]
    image = cv2.resize(image, None, fx=zoom, fy=zoom)
    y, x = (np.indices(image.shape[:2], np.float32) + 0.5) / zoom - 0.5
    away = x + 1j * y - CENTRE
    turn = np.angle(away / 1j) % (2 * np.pi) / np.pi
    pith, first, second, cambium = (
        (np.abs(away) - np.interp(turn, np.linspace(0, 1, len(own)), own)) * UM_PER_PX
        for own in (np.array(text.split(), float) for text in RADII.values())
    )
    stained = cv2.blur(cv2.cvtColor(image, cv2.COLOR_RGB2HSV)[..., 1], (15, 15))
    wood = (pith > 0) & (cambium < 0)
    soft = (pith <= 0) | (cambium >= 0) & (stained > 25)
    after = np.where(first < -second, first, second).astype(np.float32)
    targets, known = ring_targets(after, wood, soft)
    unsure = (
        (np.abs(pith) < 35) | (np.abs(cambium) < 50) | (cambium > 0) & (abs(stained - 25.0) < 12)
    )
    known[unsure, WOOD], known[unsure, SOFT] = 0, 0
    return Labelled(image, targets, known)

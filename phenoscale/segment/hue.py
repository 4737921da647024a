"""The shoot paper's segmentation: a threshold on hue, which parts a plant from a blue ground."""

import cv2
import numpy as np
from skimage.filters import threshold_otsu

LIMITS = (140, 200)
"""An automatic threshold lies between these degrees: past any green, and short of blue."""

LEAST_CHROMA, SPECK = 14, 1e-5


def by_hue(
    image: np.ndarray, lowest: float, threshold: float | None, saturation: float
) -> tuple[np.ndarray, float]:
    """The uint8 mask of the hues from `lowest` to `threshold`, and that threshold.

    Grey and black have no hue, so they are never plant. Specks are left out.
    """
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)  # in steps of two degrees
    least = round(255 * saturation)
    if threshold is None:
        sample = hsv[::8, ::8].reshape(-1, 3).astype(int)
        hues = (
            2
            * sample[
                (sample[:, 1] >= least) & (sample[:, 1] * sample[:, 2] >= 255 * LEAST_CHROMA), 0
            ]
        )
        hues = hues[hues >= lowest]
        split = threshold_otsu(hues) if len(hues) else 0
        sides = hues[hues <= split], hues[hues > split]
        middle = np.mean([side.mean() for side in sides]) if all(map(len, sides)) else 0
        threshold = float(np.clip(round(middle), *LIMITS))
    mask = cv2.inRange(
        hsv,
        np.array([lowest / 2, least, LEAST_CHROMA], float),
        np.array([threshold // 2, 255, 255], float),
    )
    flat = np.bitwise_and(mask, 1, out=mask).ravel()
    places = np.flatnonzero(flat.view(bool))
    own = np.take(hsv.reshape(-1, 3), places, 0)
    flat[places] = coloured = own[:, 1] * own[:, 2].astype(np.uint16) >= 255 * LEAST_CHROMA
    places = places[coloured]
    labels = np.asarray(cv2.connectedComponents(mask)[1], np.int32).ravel()[places]
    flat[places[np.bincount(labels)[labels] < max(4, SPECK * mask.size)]] = 0
    return mask, threshold

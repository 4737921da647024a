"""The open rosette photos, with labels good enough to train on.

`latrobe` comes with tool-made masks. The others are model-labelled here, by a colour threshold
that is reliable on each of these few photos. A threshold puts an outline only roughly, so a band
along those outlines is left unlabelled.
"""

import cv2
import numpy as np
from scipy import ndimage

from phenoscale.schema.states import ANTHOCYANIN, GREEN, SENESCENT, UNLABELLED
from phenoscale.simulate.leaves import state_colour
from phenoscale.simulate.plants import Sprite, spread_states
from phenoscale.simulate.scene import Scene
from phenoscale.simulate.texture import to_uint8


def disc(radius):
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def threshold(image, smallest):
    """Split Lab a* at Otsu's level; keep large parts; fill small holes."""
    lab = cv2.cvtColor(cv2.GaussianBlur(image, (0, 0), 0.4 + len(image) / 2000), cv2.COLOR_RGB2LAB)
    plane = 255 - lab[..., 1]
    level, _ = cv2.threshold(plane[image.any(2)], 0, 1, cv2.THRESH_OTSU)
    green = plane > level
    parts, _ = ndimage.label(green)
    mask = green & (np.bincount(parts.ravel())[parts] >= smallest)
    holes, _ = ndimage.label(~mask)
    return mask | (np.bincount(holes.ravel())[holes] < smallest / 4)


def labelled(data):
    """Yield (weight, image, mask, outline is exact) for each photo. Weights even out the sets."""
    root = data / "rosette"
    for path in sorted((root / "latrobe/images").iterdir()):
        yield 4, read(path), read(root / "latrobe/masks" / path.name)[..., 0] > 0, True
    for photo in thresholded(root):
        yield *photo, False


def thresholded(root):
    for path in sorted((root / "zicola").glob("tn_*")):
        if path.stem == "tn_#1":  # the yellow plant, which no threshold separates
            continue
        image = read(path)
        mask = threshold(image, image.size / 3000)
        for factor in (1, 0.5, 0.25):
            yield 2, *shrunk(image, mask, factor)
    for path in sorted((root / "danforth/timelapse").iterdir()):
        image = read(path)
        yield 1, image, threshold(image, 60)
    image = read(root / "danforth/single_plant_overhead.jpg")
    yield 6, image, threshold(image, 2000)
    image = read(root / "danforth/arabidopsis_tray.jpg")[560:1800, 250:2500]
    mask = threshold(image, 350)
    for weight, factor in ((18, 1), (6, 0.5), (4, 0.25)):
        yield weight, *shrunk(image, mask, factor)
    image = read(root / "zicola/colour_card.JPG")[300:2600, 1400:3300]
    mask, pot = np.zeros(image.shape[:2], bool), np.s_[350:1150, 550:1300]
    mask[pot] = threshold(image[pot], 1500)
    for factor in (1, 0.5, 0.25):
        yield 3, *shrunk(image, mask, factor)
    image = read(root / "danforth/multiplant.jpg")[55:243]
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    yield 5, image, ndimage.binary_opening((lab[..., 1] < 123) & (lab[..., 2] > 150))


def shrunk(image, mask, factor):
    small, small_mask = (
        cv2.resize(plane, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        for plane in (image, mask.astype(np.float32))
    )
    return small, small_mask > 0.5


def photos_and_cutouts(data, rng):
    """Labelled photos, and their plants cut out, some recoloured as purple or dead."""
    photos, cutouts = [], []
    for weight, image, mask, exact in labelled(data):
        solid, band = mask.astype(np.uint8), disc(1 + (min(mask.shape) > 1250) * 2)
        states = solid * np.uint8(GREEN)
        if not exact:
            states[cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, band) > 0] = UNLABELLED
        photos += [Scene.of(image, states)] * weight
        if max(mask.shape) <= 1000 and mask.sum() > 1500 and np.ptp(mask.shape) < 150:
            for state in (GREEN, GREEN, GREEN, GREEN, ANTHOCYANIN, SENESCENT):
                cutouts.append(cut_out(image, solid, state, rng))
    return photos, cutouts


def cut_out(image, solid, state, rng):
    inner = cv2.erode(solid, disc(1))
    nearest = ndimage.distance_transform_edt(1 - inner, return_distances=False, return_indices=True)
    rgb = image[tuple(nearest)].astype(np.float32)  # no ground colour is left on the edge
    if state != GREEN or rng.random() < 0.6:
        rgb = rgb / rgb[solid > 0].mean(0) * 0.4 + rgb[..., 1:2] / rgb[solid > 0, 1].mean() * 0.6
        rgb *= state_colour(rng, state)
    alpha = cv2.GaussianBlur(solid.astype(np.float32), (0, 0), 0.6)[..., None]
    rgba = to_uint8(np.dstack([np.minimum(rgb, 255) * alpha, alpha * 255]))
    points = np.argwhere(solid)
    y, x = points.mean(0).astype(int)
    radius = int(np.abs(points - (y, x)).max()) + 3
    move, size = np.array([[1.0, 0, radius - x], [0, 1, radius - y]]), (2 * radius + 1,) * 2
    states = spread_states(cv2.warpAffine(solid * np.uint8(state), move, size))
    return Sprite(cv2.warpAffine(rgba, move, size), states, centred=False)

"""Trays with known answers: the separate Aberystwyth plants, pasted closer and closer.

python benchmarks/pasted_trays.py [MODEL]
"""

import sys

import cv2
import numpy as np
from harness import DATA
from PIL import Image
from scipy import ndimage

from phenoscale.models import predictor
from phenoscale.models.modelfile import find_model
from phenoscale.recipes.rosette import RosetteSettings, segment
from phenoscale.schema.recipe import Frame
from phenoscale.simulate.camera import photograph
from phenoscale.simulate.surfaces import soil

SHAPE = (3, 4)


def plants(data):
    """Twelve plants for each tray whose plants are apart, as leaf numbers about their centres."""
    for path in sorted((data / "rosette/aberystwyth").glob("*2016-01-0*")):
        leaves = np.asarray(Image.open(path).convert("RGB")).astype(int).sum(2)
        labels, _ = ndimage.label(ndimage.maximum_filter(leaves > 0, 15))
        crops = []
        for label, window in enumerate(ndimage.find_objects(labels), 1):
            crop = leaves[window] * (labels[window] == label)
            if np.count_nonzero(crop) > 20_000 and max(crop.shape) < 520:
                y, x = np.rint(ndimage.center_of_mass(crop > 0)).astype(int)
                crops.append(np.pad(crop, 320)[y : y + 640, x : x + 640])
        yield crops[:12]


def paste(crops, pitch):
    """Each pixel's position and leaf number. Later plants lie on top."""
    size = [(n - 1) * pitch + 640 for n in SHAPE]
    positions, leaves = np.zeros((2, *size), np.uint16)
    for position, ((row, col), crop) in enumerate(zip(np.ndindex(SHAPE), crops, strict=True), 1):
        window = np.s_[row * pitch : row * pitch + 640, col * pitch : col * pitch + 640]
        positions[window][crop > 0], leaves[window][crop > 0] = position, crop[crop > 0]
    return positions, leaves


def paint(positions, leaves):
    """Green leaves on soil, each in its own shade."""
    rng = np.random.default_rng(1)
    image = soil(rng, max(leaves.shape))[: len(leaves), : leaves.shape[1]]
    shades = rng.uniform(0.75, 1.15, 997)[(leaves + 31 * positions) % 997, None] * (75, 140, 50)
    return photograph(rng, np.where(leaves[..., None] > 0, shades, image).astype(np.uint8), 0.2)


def errors(positions, leaves, network):
    """Each plant's error in visible area, whether it touches another, and whether it is flagged."""
    frame = Frame(paint(positions, leaves), None if network else (positions > 0).view(np.uint8))
    segment([frame], RosetteSettings(grid="{}x{}".format(*SHAPE)), network)
    if frame.error:
        raise frame.error
    true, found = (
        np.bincount(p.ravel(), minlength=13)[1:] for p in (positions, frame.layers["pots"])
    )
    near = cv2.dilate(positions, np.ones((3, 3), np.uint8))
    meeting = (near != positions) & (positions > 0)
    numbers = np.arange(1, 13)
    touching = np.isin(numbers, [near[meeting], positions[meeting]])
    return found / true - 1, touching, np.isin(numbers, frame.notes["touching"])


def main():
    model = predictor.load(find_model([*sys.argv, "rosette"][1], "rosette"), "cpu")
    print("| Input | Pitch, px | Apart: plants, worst | Touching: plants, flagged, worst |")
    print("|---|---|---|---|")
    for name, network in (("masks", {}), ("painted", model)):
        for pitch in (520, 400, 350, 300):
            results = [errors(*paste(crops, pitch), network) for crops in plants(DATA)]
            error, touching, flagged = np.concatenate(results, axis=1)
            touching = touching.astype(bool)
            apart, close = (np.abs(error[own]) for own in (~touching, touching))
            print(
                f"| {name} | {pitch} | {len(apart)}, {apart.max(initial=0):.1%} "
                f"| {len(close)}, {flagged[touching].sum():.0f}, {close.max(initial=0):.1%} |"
            )


if __name__ == "__main__":
    main()

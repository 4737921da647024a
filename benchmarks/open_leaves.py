"""The open leaf images, with labels good enough to train on, and what is kept back from training.

The grapevine outlines and main veins are hand-traced, and the zelkova veins are another model's.
The rest is model-labelled here: blades on white by a threshold, and fine veins and lamina by local
contrast. What neither settles is left unlabelled.
"""

import json

import cv2
import numpy as np
from open_rosettes import disc, read
from scipy import ndimage

from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan.leaf import BLADE, STALK, VEIN
from phenoscale.simulate.scan.scene import SEAM, bare

HELD_GRAPEVINE = "303_AHMEUR BOU AHMEUR_ID04"
HELD_ZELKOVA = 2500
"""No training sees the zelkova from this column on."""


def grow(mask, radius):
    operation = cv2.dilate if radius > 0 else cv2.erode
    return operation(mask.astype(np.uint8), disc(abs(radius))) > 0


def blades_on_white(image):
    """Large parts with little blue in them, clear of the frame."""
    blue = cv2.GaussianBlur(image[..., 2], (0, 0), 0.7)
    level, dark = cv2.threshold(blue, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    ground = cv2.blur(cv2.dilate(blue, np.ones((25, 25), np.uint8)), (15, 15)).astype(float)
    leaf = cv2.blur(cv2.erode(blue, np.ones((9, 9), np.uint8)), (5, 5))
    dark = np.where(
        (ground - leaf > level / 2) & (ground > 1.3 * level), blue < (ground + leaf) / 2, dark > 0
    )
    parts, _ = ndimage.label(grow(grow(dark, -8), 8))
    keep = np.bincount(parts.ravel()) > 30_000
    keep[parts[-60:]] = keep[0] = False
    return large(dark & grow(keep[parts], 30), 30_000)


def large(mask, smallest):
    parts, _ = ndimage.label(mask)
    return mask & (np.bincount(parts.ravel()) > smallest)[parts]


def pale_lines(image, blade):
    """Long lines that are paler than their surroundings, and all that is darker than those."""
    grey = image[..., :2].mean(2, dtype=np.float32)
    inner = grow(blade, -4).astype(np.float32)
    around = cv2.GaussianBlur(grey * inner, (0, 0), 4) / (cv2.GaussianBlur(inner, (0, 0), 4) + 1e-6)
    excess = (cv2.GaussianBlur(grey, (0, 0), 0.6) - around) * inner
    lines = excess > 0.9 * excess[inner > 0].std()
    parts, _ = ndimage.label(lines, np.ones((3, 3)))
    return lines & (np.bincount(parts.ravel()) > 40)[parts], excess < 0


def labelled(image, blade, veins=None, lamina=None):
    photo = bare(image)
    photo.targets[..., BLADE] = blade * 255
    photo.known[..., VEIN] = 0
    if veins is not None:
        photo.targets[..., VEIN] = veins * 255
        photo.known[..., VEIN] = (veins | lamina) * 255
    photo.known[..., SEAM] = ~blade * 255
    return photo


def grapevine_scans(root):
    for path in sorted((root / "grapevine_scans/images").iterdir()):
        if path.stem != HELD_GRAPEVINE:
            image = read(path)
            blade, veins = (  # the traces lie a pixel above and to the left of the leaves
                np.roll(read(root / "grapevine_scans" / kind / f"{path.stem}.png"), 1, (0, 1))[
                    ..., 0
                ]
                > 0
                for kind in ("blade", "veins")
            )
            pale, dark = pale_lines(image, blade)
            beside = grow(veins, 8) & ~(pale & ~grow(veins, 3))
            lamina = (dark | beside | ~grow(blade, -5)) & ~veins
            photo = labelled(image, blade, veins & grow(grow(veins, -1), 1), lamina)
            lab = cv2.cvtColor(cv2.blur(image, (9, 9)), cv2.COLOR_RGB2LAB)
            photo.known[..., STALK][grow(lab[..., 0] < 185, 12) & ~blade] = 0
            petiole = large(grow(grow(grow((lab[..., 0] < 185) & ~blade, -9), 9), -4), 3000)
            petiole[:, :200] = False  # a mark on the paper
            photo.targets[petiole, STALK] = photo.known[petiole, STALK] = 255
            photo.known[..., SEAM] = 255
            yield photo


def backlit(root):
    traces = json.loads((root / "grapevine_backlit/traces.json").read_text())
    for name, leaves in traces.items():
        image = read(root / "grapevine_backlit/images" / name)
        blade, drawn = blades_on_white(image), np.zeros(image.shape[:2], np.uint8)
        for leaf in leaves.values():
            for key, line in leaf.items():
                if key[0] in "mdp" and key[1:] in ("", "1", "2", "3"):
                    cv2.polylines(drawn, [np.rint(line).astype(np.int32)], False, 1, 2)
        pale, dark = pale_lines(image, blade)
        photo = labelled(image, blade)
        if pale[drawn > 0].mean() > 0.4:  # red leaves have dark main veins
            lamina = (dark | ~grow(blade, -4)) & ~grow(drawn, 1)
            photo = labelled(image, blade, pale | (drawn > 0), lamina)
        photo.known[..., SEAM][grow(blade, -70)] = 255
        yield photo


def zelkova(root):
    image = read(root / "zelkova/image.jpg")[:, :HELD_ZELKOVA]
    veins = read(root / "zelkova/veins.png")[:, :HELD_ZELKOVA, 0] > 0
    blade = ndimage.binary_fill_holes(image[..., 2] < 175)
    photo = labelled(image, blade, veins, grow(blade, -6))
    photo.known[540:720, 1140:1340, VEIN] = 0  # the mask lacks the midrib's base
    petiole = np.zeros(blade.shape, np.uint8)
    cv2.fillConvexPoly(petiole, np.array([(1120, 590), (1200, 530), (1246, 635), (1198, 650)]), 1)
    photo.targets[blade & (petiole > 0)] = (0, 255, 0, 0)
    return photo


def ten_per_scan(root):
    for name in ("1_64.JPG", "3_70.JPG"):
        image = read(root / "ten_per_scan" / name)
        photo = labelled(image, grow(grow(blades_on_white(image), 1), -1))
        photo.known[..., SEAM] = 255
        yield photo


def cut_outs(photo):
    """Each leaf alone, with its own colour in place of the ground's along its edge."""
    parts, _ = ndimage.label(photo.targets[..., BLADE])
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        own = np.pad(parts[box] == number, 4)
        if (
            own.sum() > 30_000
            and own.sum() > 0.45 * own.size
            and max(own.shape) < 1.5 * min(own.shape)
        ):
            nearest = ndimage.distance_transform_edt(
                ~grow(own, -3), return_distances=False, return_indices=True
            )
            image = np.pad(photo.image[box], ((4, 4), (4, 4), (0, 0)))[tuple(nearest)]
            targets, known = np.zeros((2, *own.shape, 3), np.uint8)
            targets[..., BLADE] = cv2.GaussianBlur(own * np.uint8(255), (0, 0), 0.6)
            yield Labelled(image, targets, known)


def photos_and_cutouts(data, network):
    """Photos are repeated to even out the sets."""
    root = data / "leaf"
    scans, lit, elm = list(grapevine_scans(root)), list(backlit(root)), [zelkova(root)]
    if network == "veins":
        return scans * 3 + [photo for photo in lit if photo.has(VEIN)] + elm * 8, []
    tens = list(ten_per_scan(root))
    cutouts = [leaf for photo in scans + lit + tens for leaf in cut_outs(photo)]
    return scans * 5 + lit + tens * 4 + elm * 2, cutouts

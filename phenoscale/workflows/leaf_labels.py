"""What a user's mask says about a leaf's blade or its veins."""

from collections.abc import Sequence

import numpy as np

from phenoscale.recipes.leaf import RECIPE
from phenoscale.recipes.leaf.blades import PETIOLE, VEIN
from phenoscale.recipes.leaf.settings import LeafSettings
from phenoscale.schema.errors import UsageError
from phenoscale.schema.recipe import Networks
from phenoscale.schema.scan import Box
from phenoscale.schema.states import ANY_STATE, UNLABELLED
from phenoscale.segment.parts import extent, grown
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan import leaf as planes
from phenoscale.simulate.scan.scene import SEAM, bare
from phenoscale.workflows.labelled import Example, segmented


def marked(task: str, truth: np.ndarray) -> np.ndarray:
    """The blade or the veins, from class numbers or from a mask that marks nothing else."""
    known = truth != UNLABELLED
    if not ((truth >= VEIN) & (truth < ANY_STATE)).any():
        return known & (truth > 0)
    return truth == VEIN if task == "veins" else known & (truth > 0) & (truth != PETIOLE)


def leaf_photos(
    task: str, examples: Sequence[Example], networks: Networks, *, partial: bool
) -> list[Labelled]:
    """What a mask leaves open, such as the blade around the veins, comes from the start model."""
    settings = LeafSettings(blade="unet", veins="none")
    photos = []
    for example in examples:
        layers = segmented(RECIPE, example, settings, networks).layers
        if task == "blade":
            photos.append(_blade_photo(example, layers["petiole"] > 0))
        elif photo := _vein_photo(example, layers["blade"] > 0, partial):
            photos.append(photo)
    if not any(photo.has(planes.BLADE) for photo in photos) or (
        task == "blade" and not any(map(_has_outline, photos))
    ):
        raise UsageError(f"No mask marks the {task} of a leaf, with what lies beside it.")
    return photos


def _has_outline(photo: Labelled) -> bool:
    blade, known = photo.targets[..., planes.BLADE] > 0, photo.known[..., planes.BLADE] > 0
    return bool((grown(blade, 1) & ~blade & known).any())


def _blade_photo(example: Example, petiole: np.ndarray) -> Labelled:
    blade, given = marked("blade", example.truth), example.truth == PETIOLE
    photo = bare(example.pixels)
    photo.targets[..., planes.BLADE] = blade * np.uint8(255)
    photo.targets[..., planes.STALK] = (given if given.any() else petiole & ~blade) * np.uint8(255)
    if not given.any():  # a petiole that the start model missed must not be learnt as ground
        photo.known[~blade & ~petiole, planes.STALK] = 0
    photo.known[blade, SEAM] = 0
    photo.known[example.truth == UNLABELLED] = 0
    return photo


def _vein_photo(example: Example, blade: np.ndarray, partial: bool) -> Labelled | None:
    """Only the leaves are kept. A close-up with no ground in it is all blade."""
    veins, known = marked("veins", example.truth), example.truth != UNLABELLED
    if not veins.any():
        return None
    if np.count_nonzero(veins & blade) < np.count_nonzero(veins) / 2:
        blade = np.ones_like(blade)
    if partial:
        known &= veins | (grown(veins, 5) & ~grown(veins, 2))
    window = extent(veins).grown(100).clipped(Box.of(veins.shape)).within()
    photo = bare(example.pixels[window].copy())
    photo.targets[..., planes.BLADE] = (blade | veins)[window] * np.uint8(255)
    photo.targets[..., planes.VEIN] = veins[window] * np.uint8(255)
    photo.known[..., planes.VEIN] = known[window] * np.uint8(255)
    return photo

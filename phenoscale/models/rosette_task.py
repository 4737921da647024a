"""What the rosette network is asked to learn: its targets and its loss.

The fine output says whether a pixel is plant. The coarse outputs are the three leaf states, the
direction (x, y) to the centre of the pixel's own plant, and whether a centre is there.
Each is trained only where the label knows it, so plain plant masks leave the states alone.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phenoscale.schema.states import ANY_STATE, GREEN, UNLABELLED
from phenoscale.simulate.scene import Scene

ARCHITECTURE = {"widths": [16, 32, 64, 96, 128], "depths": [1, 1, 2, 1, 2], "fine": 1, "coarse": 6}
CENTRE_SPREAD = 7.0


def collate(scenes: Sequence[Scene]) -> list[Tensor]:
    """Stack scenes into images, states, directions and centre maps."""
    columns = zip(*((s.image, s.states, *_geometry(s)) for s in scenes), strict=True)
    return [torch.from_numpy(np.stack(column)) for column in columns]


def _geometry(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Unit directions (0 where unknown) and the centre map (-1 where unknown), at a quarter."""
    owners = scene.owners[2::4, 2::4]
    y, x = np.indices(owners.shape, np.float32) * 4 + 1.5
    directions = np.zeros((2, *owners.shape), np.float32)
    heat = np.zeros(owners.shape, np.float32)
    for number, (centre_x, centre_y) in enumerate(scene.centres, 1):
        offset = np.stack([centre_x - x, centre_y - y]).astype(np.float32)
        distance = np.hypot(*offset)
        np.copyto(directions, offset / (distance + 1), where=owners == number)
        heat = np.maximum(heat, np.exp(-0.5 * (distance / CENTRE_SPREAD) ** 2) * (owners == number))
    heat[(owners == 0) & (scene.states[2::4, 2::4] > 0)] = -1
    return directions, heat


def loss(fine: Tensor, coarse: Tensor, states: Tensor, directions: Tensor, heat: Tensor) -> Tensor:
    """Cross-entropy and soft IoU for the plant, with smaller terms for the coarse outputs."""
    known = (states != UNLABELLED).float()
    plant = (states > 0) * known
    logits = fine[:, 0]
    weights = known * (1 + 5 * _near_small(plant))
    total = 3 * functional.binary_cross_entropy_with_logits(logits, plant, weights)
    found = logits.sigmoid() * known
    shared = (found * plant).sum((1, 2))
    union = found.sum((1, 2)) + plant.sum((1, 2)) - shared
    total = total + (1 - (shared + 100) / (union + 100)).mean()

    state = states[:, 2::4, 2::4].long()
    stated = (state >= GREEN) & (state < ANY_STATE)
    entropy = functional.cross_entropy(coarse[:, :3], (state - GREEN) * stated, reduction="none")
    total = total + 0.4 * _mean(entropy, stated)

    pointed = directions.abs().sum(1) > 0
    total = total + 0.15 * _mean((coarse[:, 3:5] - directions).square().sum(1), pointed)
    centres = functional.binary_cross_entropy_with_logits(
        coarse[:, 5], heat.clamp(min=0), heat >= 0
    )
    return total + 5 * centres


def anchored_loss(fine: Tensor, coarse: Tensor, former: Tensor, *targets: Tensor) -> Tensor:
    """`loss`, and the drift of the leaf states from their `former` logits."""
    states = targets[0][:, 2::4, 2::4]
    now, before = (functional.log_softmax(logits[:, :3], 1) for logits in (coarse, former))
    drift = functional.kl_div(now, before, reduction="none", log_target=True).sum(1)
    return loss(fine, coarse, *targets) + 3 * _mean(drift, (states > 0) & (states != UNLABELLED))


def _near_small(plant: Tensor) -> Tensor:
    """1 on and around seedlings and thin stalks, which have too few pixels to count otherwise."""
    cover = functional.avg_pool2d(plant[:, None], 4)
    near = functional.max_pool2d(cover, 3, 1, 1) > 0
    small = (1 - 5 * functional.avg_pool2d(cover, 11, 1, 5)).clamp(min=0)
    return functional.interpolate(near * small, scale_factor=4)[:, 0]


def _mean(values: Tensor, where: Tensor) -> Tensor:
    return (values * where).sum() / (where.sum() + 100)

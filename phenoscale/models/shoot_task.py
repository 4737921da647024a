"""What the two shoot networks are asked to learn: their batches and their losses."""

from collections.abc import Callable, Sequence

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from phenoscale.models.fitting import mixed
from phenoscale.segment.shoots import reduction
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.shoot.view import ShootCrops, shoot_crop
from phenoscale.simulate.texture import log_uniform, pick

ARCHITECTURE = {
    "coarse": {"network": "unet", "widths": [16, 32, 48, 64, 96], "depths": [1] * 5, "fine": 2},
    "fine": {"network": "unet", "widths": [16, 32], "depths": [1, 0], "fine": 1},
}
"""On the reduced frame, `coarse` marks the pixels that have any plant, and those that are all
plant. `fine` marks the plant's own pixels near those."""

CROPS = {"coarse": (256, 6), "fine": (96, 24)}
"""The side of a crop, and how many make a batch."""


def batches(
    rng: Generator, network: str, photos: Sequence[Labelled], real: float, pool: int = 30
) -> Callable[[], list[Tensor]]:
    """The share `real` of the crops comes from the photos."""
    (size, count), coarse = CROPS[network], network == "coarse"
    simulated = ShootCrops(rng, network, size, pool)

    def from_photo() -> Labelled:
        photo = pick(rng, photos)
        zoom = log_uniform(rng, 0.8, 1.25) / (reduction(photo.image.shape) if coarse else 1)
        return shoot_crop(rng, photo, size, zoom, coarse, 0.4)

    return lambda: mixed(rng, count, real, from_photo, simulated)


def _loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy and soft IoU. Thin parts count for more."""
    thin = 1 - functional.avg_pool2d(targets, 5, 1, 2)
    entropy = functional.binary_cross_entropy_with_logits(
        logits, targets, known * (1 + 2 * thin * targets)
    )
    found, true = logits.sigmoid() * known, (targets > 0.5) * known
    shared = (found * true).sum()
    return 8 * entropy + 1 - (shared + 50) / ((found + true).sum() - shared + 50)


def fine_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    return _loss(logits, *(t.permute(0, 3, 1, 2) / 255 for t in (targets, known)))


def coarse_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    cover, known = (t.permute(0, 3, 1, 2) / 255 for t in (targets, known))
    return _loss(logits, torch.cat([(6 * cover).clamp(0, 1), cover], 1), known)


LOSSES: dict[str, Callable[..., Tensor]] = {"coarse": coarse_loss, "fine": fine_loss}

"""What the two wood networks are asked to learn: their batches and their losses."""

from collections.abc import Callable, Sequence

from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from phenoscale.models.fitting import mixed
from phenoscale.schema.wood import LUMEN_SCALE, RING_SCALE
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.texture import pick
from phenoscale.simulate.wood.crops import WoodCrops, real_crop

ARCHITECTURE = {
    "rings": {
        "network": "unet",
        "widths": [32, 48, 64, 96, 128],
        "depths": [0, 1, 1, 1, 2],
        "fine": 2,
        "coarse": 2,
    },
    "lumens": {"network": "unet", "widths": [16, 48, 64, 64, 96], "depths": [1] * 5, "fine": 1},
}
"""`rings` marks boundaries and their later side, and more coarsely wood, and bark or pith."""

CROPS = {"rings": (384, 4, RING_SCALE), "lumens": (256, 6, LUMEN_SCALE)}
"""The side of a crop, how many make a batch, and their scale."""

ALPHA, BETA, GAMMA = 0.7, 0.3, 0.75


def batches(
    rng: Generator, network: str, photos: Sequence[Labelled], real: float, pool: int = 30
) -> Callable[[], list[Tensor]]:
    """The share `real` of the crops comes from the photos, which are at the network's scale."""
    size, count, scale = CROPS[network]
    simulated = WoodCrops(rng, network, size, scale, pool)

    def from_photo() -> Labelled:
        return real_crop(rng, pick(rng, photos), size)

    return lambda: mixed(rng, count, real if photos else 0, from_photo, simulated)


def focal_tversky(chances: Tensor, true: Tensor, known: Tensor) -> Tensor:
    """The paper's loss (Abraham and Khan 2019): a miss costs more than a false mark."""
    hit = (chances * true * known).sum()
    missed, false = (true * known).sum() - hit, (chances * known).sum() - hit
    return (1 - (hit + 1) / (hit + ALPHA * missed + BETA * false + 1) + 1e-6) ** GAMMA


def rings_loss(fine: Tensor, coarse: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy beside the Tversky loss keeps a faint boundary's probability above zero."""
    targets, known = (t.permute(0, 3, 1, 2) / 255 for t in (targets, known))
    entropy = functional.binary_cross_entropy_with_logits
    line = fine[:, 0], targets[:, 0], known[:, 0]
    weights = known[:, 0] * (1 + 3 * targets[:, 0])
    tissue, sure = (functional.avg_pool2d(t[:, 2:], 4) for t in (targets, known))
    return (
        0.3 * focal_tversky(line[0].sigmoid(), *line[1:])
        + 6 * entropy(*line[:2], weights)
        + 2 * entropy(fine[:, 1], targets[:, 1], known[:, 1])
        + 2 * entropy(coarse, tissue, sure)
    )


def lumens_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy, with more weight on thin walls and small lumens."""
    targets, known = (t.permute(0, 3, 1, 2) / 255 for t in (targets, known))
    around = functional.avg_pool2d(targets, 7, 1, 3, count_include_pad=False)
    weights = known * (1 + 4 * (targets - around).square())
    return 4 * functional.binary_cross_entropy_with_logits(logits, targets, weights)


LOSSES: dict[str, Callable[..., Tensor]] = {"rings": rings_loss, "lumens": lumens_loss}

"""What the three leaf networks are asked to learn: their batches and their losses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from phenoscale.models.fitting import stack
from phenoscale.models.tracer_examples import stretches
from phenoscale.segment.trace_tiles import AHEAD
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan.leaf import BLADE, STALK, VEIN
from phenoscale.simulate.scan.scene import SEAM, ScanCrops, photo_crop
from phenoscale.simulate.texture import log_uniform, pick

ARCHITECTURE = {
    "blade": {"network": "unet", "widths": [16, 32, 48, 64, 96], "depths": [1] * 5, "fine": 3},
    "tracer": {"network": "tracer", "widths": [16, 32, 48, 64], "hidden": 64},
    "veins": {
        "network": "unet",
        "widths": [32, 48, 64, 64],
        "depths": [1] * 4,
        "fine": 9,
        "detail": True,
    },
}
"""`blade` marks blades, stalks and the seams between blades. `veins` is the grower: at each pixel
it classifies that pixel and its eight neighbours, row by row."""

CROPS = {"blade": 256, "tracer": 208, "veins": 160}
FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2


@dataclass
class Batches:
    """Batches for one network, of which the share `real` comes from the photos."""

    rng: Generator
    network: str
    photos: Sequence[Labelled]
    real: float
    strength: float  # how far the photos are varied in size and look, from 0 to 1
    simulated: ScanCrops
    tiles: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def __call__(self) -> list[Tensor]:
        if self.network == "tracer":
            return self._stretches()
        crops = [self._crop() for _ in range(6 if self.network == "blade" else 8)]
        planes = [BLADE, STALK, SEAM] if self.network == "blade" else [VEIN, BLADE]
        return stack([(c.image, c.targets[..., planes], c.known[..., planes]) for c in crops])

    def _crop(self) -> Labelled:
        rng, size = self.rng, self.simulated.size
        reduced = self.network == "blade" and rng.random() < 0.6
        target, edge = (VEIN, False) if self.network == "veins" else (BLADE, rng.random() < 0.9)
        if self.network != "veins" and rng.random() < 0.2:
            target = STALK
        if rng.random() >= self.real:
            if reduced:
                return self.simulated.whole()
            return self.simulated.close(target, edge=edge)
        photo = pick(rng, self.photos)
        target = BLADE if target == STALK and not photo.has(STALK) else target
        zoom, at = (
            np.exp(rng.uniform(-0.5, 0.7) * self.strength),
            photo.spot(rng, target, edge=edge),
        )
        if reduced:
            zoom = log_uniform(rng, 400, 1400) / max(photo.image.shape)
            at = at if rng.random() < 0.5 else rng.random(2) * photo.image.shape[1::-1]
        return photo_crop(rng, photo, size, zoom, at, self.strength)

    def _stretches(self) -> list[Tensor]:
        """A crop costs as much as twenty tiles, so it gives many, which are dealt out slowly."""
        while len(self.tiles) < 800:
            self.tiles += stretches(self.rng, self._crop(), 28)
        order = self.rng.permutation(len(self.tiles))
        dealt, self.tiles = ([self.tiles[i] for i in part] for part in np.split(order, [48]))
        return stack(dealt)


def blade_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy, mostly about outlines, and soft IoU for each of the three outputs."""
    targets, known = (t.permute(0, 3, 1, 2) / 255 for t in (targets, known))
    near = functional.avg_pool2d(targets[:, :1] + targets[:, 1:2], 4)
    near = functional.avg_pool2d(near, 3, 1, 1, count_include_pad=False)
    weights = known * functional.interpolate(1 + 12 * near * (1 - near).abs(), scale_factor=4)
    weights = weights * (1 + 3 * targets[:, 1:].amax(1, True))  # they have few pixels
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights)
    found, true = logits.sigmoid() * known, (targets > 0.5) * known
    shared = (found * true).sum((0, 2, 3))
    union = (found + true).sum((0, 2, 3)) - shared
    return 8 * entropy + (1 - (shared + 200) / (union + 200)) @ logits.new_tensor([1, 0.6, 0.3])


def grower_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Focal loss (the paper's equation 2) inside the blade. Thin veins count for more."""
    vein, blade = (targets / 255).unbind(3)
    thin = 1 - functional.avg_pool2d(vein[:, None], 5, 1, 2)[:, 0]
    weight = known[..., 0] / 255 * (blade > 0.5)
    height, width = vein.shape[1:]

    def neighbours(plane: Tensor) -> Tensor:
        padded = functional.pad(plane, (1, 1, 1, 1))
        return torch.stack(
            [padded[:, y : y + height, x : x + width] for y, x in np.ndindex(3, 3)], 1
        )

    yes = neighbours(FOCAL_ALPHA * weight * vein * (1 + 2 * thin * vein))
    no = neighbours((1 - FOCAL_ALPHA) * weight * (1 - vein))
    p, log_p = logits.sigmoid(), functional.logsigmoid(logits)
    focal = yes * (1 - p) ** FOCAL_GAMMA * log_p + no * p**FOCAL_GAMMA * (log_p - logits)
    return -20 * focal.mean()


def weighted_error(predicted: Tensor, true: Tensor) -> Tensor:
    """The paper's equation 1 for each tile: squared error, weighted from 2 near by to 1 far off."""
    count = true.shape[1]
    weights = 1 + (1 - torch.tanh(8 / count * torch.arange(1, count + 1) - 4)) / 2
    return ((predicted - true).square().sum(2) * weights.to(true.device)).mean(1)


def tracer_loss(first: Tensor, final: Tensor, true: Tensor) -> Tensor:
    """The root of the weighted error, so that an ambiguous tile does not drown the others, and
    the distance from the outline, which matters more than the pace along it."""
    error = sum((weighted_error(path, true) + 0.1).sqrt().mean() for path in (first, final))
    start, step = true[:, None, :-1], true.diff(dim=1)[:, None]
    offset = final[:, : AHEAD * 3 // 4, None] - start
    along = ((offset * step).sum(3, keepdim=True) / (step.square().sum(3, True) + 1e-6)).clamp(0, 1)
    apart = (offset - along * step).square().sum(3).amin(2)
    return 0.3 * error + (apart + 0.01).sqrt().mean()


LOSSES: dict[str, Callable[..., Tensor]] = {
    "blade": blade_loss,
    "tracer": tracer_loss,
    "veins": grower_loss,
}

"""Adapting a model to a user's few labelled photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from phenoscale.models import leaf_task, networks, predictor, rosette_task, shoot_task, wood_task
from phenoscale.models.devices import choose_device
from phenoscale.models.fitting import fit
from phenoscale.models.modelfile import ModelFile
from phenoscale.simulate.labelled import Labelled
from phenoscale.simulate.scan.scene import ScanCrops
from phenoscale.simulate.scene import Scene
from phenoscale.simulate.stream import SimulatedCrops, photo_crop

CROP, REAL, SIMULATED, RATE = 256, 4, 4, 1e-3
REAL_LEAVES = 0.6
LEAF_NETWORKS = {"blade": ("blade", "tracer"), "veins": ("veins",)}

Lesson = tuple[nn.Module, Callable[[], Sequence[Tensor]], Callable[..., Tensor]]
"""A network, its batches and its loss."""


@dataclass(frozen=True)
class Training:
    """What every task's fine-tuning is given."""

    start: ModelFile
    seconds: float
    device: str
    seed: int
    card: dict[str, object]
    on_step: Callable[[float, float], None]

    def run(self, network: nn.Module, lessons: Sequence[Lesson]) -> ModelFile:
        """Train parts of the network in turn, for equal times."""
        steps = 0
        for done, (part, batches, loss) in enumerate(lessons):
            steps += fit(
                part,
                batches,
                loss,
                seconds=self.seconds / len(lessons),
                rate=RATE,
                device=choose_device(self.device),
                on_step=partial(self._report, done, len(lessons)),
            )
        card = self.card | {"steps": steps}
        return networks.pack(network, self.start.description.model_copy(update={"card": card}))

    def _report(self, done: int, lessons: int, share: float, loss: float) -> None:
        self.on_step((done + share) / lessons, loss)


def finetune_rosette(
    training: Training, photos: Sequence[Scene], *, keep_states: bool
) -> ModelFile:
    """Half of every batch is simulated, so that the model keeps what the photos do not show.

    With `keep_states`, its leaf states are also held to those of the model that it starts from.
    """
    former = predictor.load(training.start, training.device)["rosette"] if keep_states else None
    rng = np.random.default_rng(training.seed)
    simulated = SimulatedCrops(rng, CROP, photos=photos)

    def batch() -> list[Tensor]:
        real = [photo_crop(rng, photos, CROP, 0.3) for _ in range(REAL)]
        images, *targets = rosette_task.collate(real + [simulated() for _ in range(SIMULATED)])
        anchors = [torch.from_numpy(former(images.numpy())[1])] if former else []
        return [images, *anchors, *targets]

    network = networks.build(training.start)
    loss = rosette_task.anchored_loss if keep_states else rosette_task.loss
    return training.run(network, [(network, batch, loss)])


def finetune_leaf(training: Training, photos: Sequence[Labelled], task: str) -> ModelFile:
    """Train the networks of one task, and keep the others as they are."""
    rng, bundle = np.random.default_rng(training.seed), networks.build(training.start)
    lessons = []
    for name in LEAF_NETWORKS[task]:
        simulated = ScanCrops(rng, leaf_task.CROPS[name])
        batches = leaf_task.Batches(rng, name, photos, REAL_LEAVES, 0.3, simulated)
        lessons.append((bundle.get_submodule(name), batches, leaf_task.LOSSES[name]))
    return training.run(bundle, lessons)


def finetune_wood(training: Training, photos: Sequence[Labelled], task: str) -> ModelFile:
    """Train one of the two networks, with half of every batch simulated."""
    rng, bundle = np.random.default_rng(training.seed), networks.build(training.start)
    batches = wood_task.batches(rng, task, photos, 0.5)
    return training.run(bundle, [(bundle.get_submodule(task), batches, wood_task.LOSSES[task])])


def finetune_shoot(training: Training, photos: Sequence[Labelled]) -> ModelFile:
    """Train both networks, with half of every batch simulated."""
    rng, bundle = np.random.default_rng(training.seed), networks.build(training.start)
    lessons = [
        (bundle.get_submodule(name), shoot_task.batches(rng, name, photos, 0.5), loss)
        for name, loss in shoot_task.LOSSES.items()
    ]
    return training.run(bundle, lessons)

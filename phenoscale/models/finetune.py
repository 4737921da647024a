"""Adapting a model to a user's few labelled photos."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from phenoscale.models import leaf_task, networks, predictor, rosette_task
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


def finetune_rosette(
    start: ModelFile,
    photos: Sequence[Scene],
    *,
    keep_states: bool,
    seconds: float,
    device: str,
    seed: int,
    card: dict[str, object],
    on_step: Callable[[float, float], None],
) -> ModelFile:
    """Half of every batch is simulated, so that the model keeps what the photos do not show.

    With `keep_states`, its leaf states are also held to those of the model that it starts from.
    """
    former = predictor.load(start, device)["rosette"] if keep_states else None
    rng = np.random.default_rng(seed)
    simulated = SimulatedCrops(rng, CROP, photos=photos)

    def batch() -> list[Tensor]:
        real = [photo_crop(rng, photos, CROP, 0.3) for _ in range(REAL)]
        images, *targets = rosette_task.collate(real + [simulated() for _ in range(SIMULATED)])
        anchors = [torch.from_numpy(former(images.numpy())[1])] if former else []
        return [images, *anchors, *targets]

    network = networks.build(start)
    steps = fit(
        network,
        batch,
        rosette_task.anchored_loss if keep_states else rosette_task.loss,
        seconds=seconds,
        rate=RATE,
        device=choose_device(device),
        on_step=on_step,
    )
    return _packed(network, start, card, steps)


def finetune_leaf(
    start: ModelFile,
    photos: Sequence[Labelled],
    *,
    task: str,
    seconds: float,
    device: str,
    seed: int,
    card: dict[str, object],
    on_step: Callable[[float, float], None],
) -> ModelFile:
    """Train the networks of one task in turn, and keep the others as they are."""
    rng, bundle, steps = np.random.default_rng(seed), networks.build(start), 0
    names = LEAF_NETWORKS[task]
    for done, name in enumerate(names):
        simulated = ScanCrops(rng, leaf_task.CROPS[name])
        steps += fit(
            bundle.get_submodule(name),
            leaf_task.Batches(rng, name, photos, REAL_LEAVES, 0.3, simulated),
            leaf_task.LOSSES[name],
            seconds=seconds / len(names),
            rate=RATE,
            device=choose_device(device),
            on_step=lambda share, loss: on_step((done + share) / len(names), loss),  # noqa: B023
        )
    return _packed(bundle, start, card, steps)


def _packed(network: nn.Module, start: ModelFile, card: dict[str, object], steps: int) -> ModelFile:
    description = start.description.model_copy(update={"card": card | {"steps": steps}})
    return networks.pack(network, description)

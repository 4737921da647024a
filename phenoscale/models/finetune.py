"""Adapting the rosette model to a user's few labelled photos."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from phenoscale.models import networks, predictor, rosette_task
from phenoscale.models.devices import choose_device
from phenoscale.models.fitting import fit
from phenoscale.models.modelfile import ModelFile
from phenoscale.simulate.scene import Scene
from phenoscale.simulate.stream import SimulatedCrops, photo_crop

CROP, REAL, SIMULATED, RATE = 256, 4, 4, 1e-3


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
    former = predictor.load(start, device) if keep_states else None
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
    description = start.description.model_copy(update={"card": card | {"steps": steps}})
    return networks.pack(network, description)

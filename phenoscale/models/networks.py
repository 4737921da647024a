"""From a model file to torch networks, and back.

A file holds one network, named after its task, or a `bundle` of several under names of their own.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from phenoscale.models.modelfile import Description, ModelFile
from phenoscale.models.tracer import Tracer
from phenoscale.models.unet import UNet
from phenoscale.schema.errors import UsageError

BUNDLE = "bundle"
KINDS = {"unet": UNet, "tracer": Tracer}


def create(network: str, architecture: Mapping[str, Any]) -> nn.Module:
    """A network with random weights."""
    if network == BUNDLE:
        return nn.ModuleDict(
            {
                name: create(part["network"], {k: v for k, v in part.items() if k != "network"})
                for name, part in architecture.items()
            }
        )
    if network not in KINDS:
        raise UsageError(f"This release has no {network!r} network. Upgrade phenoscale.")
    return KINDS[network](**architecture)


def build(model: ModelFile) -> nn.Module:
    """What a model file describes, with its weights, ready to be trained further."""
    weights = {name: torch.from_numpy(array.copy()) for name, array in model.weights().items()}
    try:
        network = create(model.description.network, model.description.architecture)
        network.load_state_dict(weights)
    except (TypeError, LookupError, RuntimeError) as error:
        raise UsageError(f"The model's weights do not fit its architecture: {error}") from error
    return network.eval()


def parts(model: ModelFile) -> dict[str, nn.Module]:
    network = build(model)
    if model.description.network == BUNDLE:
        return dict(network.named_children())
    return {model.description.task: network}


def pack(network: nn.Module, description: Description) -> ModelFile:
    """A model file for this network. Kernels are kept in 16 bits, which halves its size."""
    weights = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).contiguous().cpu().numpy()
        for name, tensor in network.state_dict().items()
    }
    return ModelFile.pack(weights, description)

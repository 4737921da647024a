"""From a model file to a torch network, and back."""

import torch

from phenoscale.models.modelfile import Description, ModelFile
from phenoscale.models.unet import UNet
from phenoscale.schema.errors import UsageError


def build(model: ModelFile) -> UNet:
    """The network that a model file describes, with its weights, ready to be trained further."""
    description = model.description
    if description.network != "unet":
        raise UsageError(
            f"This release has no {description.network!r} network. Upgrade phenoscale."
        )
    weights = {name: torch.from_numpy(array.copy()) for name, array in model.weights().items()}
    try:
        network = UNet(**description.architecture)
        network.load_state_dict(weights)
    except (TypeError, IndexError, RuntimeError) as error:
        raise UsageError(f"The model's weights do not fit its architecture: {error}") from error
    return network.eval()


def pack(network: UNet, description: Description) -> ModelFile:
    """A model file for this network. Kernels are kept in 16 bits, which halves its size."""
    weights = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).contiguous().numpy()
        for name, tensor in network.state_dict().items()
    }
    return ModelFile.pack(weights, description)

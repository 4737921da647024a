"""A network kept loaded on one device."""

from typing import Any

import cv2
import numpy as np
import torch

from phenoscale.models.devices import choose_device, half_precision
from phenoscale.models.modelfile import ModelFile
from phenoscale.models.networks import parts
from phenoscale.models.tracer import Tracer
from phenoscale.models.unet import folded
from phenoscale.schema.errors import DeviceError, RunError

PIXELS_AT_ONCE = {"cpu": 2**19, "cuda": 2**24}
"""A CPU is fastest on what fits its cache, and a GPU on much more."""

LEVELS_PER_LOGIT = 24
_CHANCES = np.rint(255 / (1 + np.exp((128 - np.arange(256)) / LEVELS_PER_LOGIT))).astype(np.uint8)


def _to_levels(logits: torch.Tensor) -> torch.Tensor:
    return logits.mul_(LEVELS_PER_LOGIT).add_(128).round_().clamp_(0, 255).to(torch.uint8)


class TorchPredictor:
    """Runs a network on as many images at once as suits the device and fits its memory."""

    def __init__(self, network: Any, device: torch.device, precision: str = "auto") -> None:
        self.device = device
        if isinstance(network, Tracer):  # its outputs are positions, which 16 bits cannot hold
            precision = "fp32"
        self.dtype = (half_precision(device) if precision == "auto" else None) or torch.float32
        self.network = folded(network).to(device, self.dtype)
        if isinstance(network, Tracer):
            network.steady()
        self.stride, self.halo = network.stride, network.halo
        self.pixels_at_once = PIXELS_AT_ONCE[device.type]
        self.description = f"{device}, {str(self.dtype).removeprefix('torch.')}"

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        return self._in_batches(images)

    def chances(self, image: np.ndarray) -> np.ndarray:
        return self.all_chances(image[None])[0][0]

    def all_chances(self, images: np.ndarray) -> list[np.ndarray]:
        """Logits become bytes at once, which quarters the memory that passes through the cache."""
        return [
            cv2.LUT(levels.reshape(-1, levels.shape[-1]), _CHANCES).reshape(levels.shape)
            for levels in self._in_batches(images, _to_levels)
        ]

    def _in_batches(self, images: np.ndarray, *finish: Any) -> list[np.ndarray]:
        pieces, done, pixels = [], 0, images.shape[1] * images.shape[2]
        while done < len(images):
            batch = images[done : done + max(1, self.pixels_at_once // pixels)]
            try:
                pieces.append(self._forward(batch, *finish))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise RunError(
                        f"The GPU has too little free memory for one tile of {pixels:,} pixels. "
                        "Use fewer --workers for each GPU, or a smaller `tile`."
                    ) from None
                self.pixels_at_once = len(batch) // 2 * pixels
            except torch.AcceleratorError as error:
                raise DeviceError(f"The GPU failed: {error}") from error
            else:
                done += len(batch)
        if len(pieces) == 1:
            return pieces[0]
        return [np.concatenate(outputs) for outputs in zip(*pieces, strict=True)]

    @torch.inference_mode()
    def _forward(self, images: np.ndarray, *finish: Any) -> list[np.ndarray]:
        pixels = torch.from_numpy(images)
        if self.device.type == "cuda":
            pixels = pixels.pin_memory().to(self.device, non_blocking=True)
        # Without this a GPU would round fp32 convolutions to 10 bits.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            outputs = self.network(pixels.permute(0, 3, 1, 2).to(self.dtype), *finish)
        return [(output if finish else output.float()).cpu().numpy() for output in outputs]


def load(model: ModelFile, device: str, precision: str = "auto") -> dict[str, TorchPredictor]:
    """The model's networks, by name."""
    chosen = choose_device(device)
    return {name: TorchPredictor(part, chosen, precision) for name, part in parts(model).items()}

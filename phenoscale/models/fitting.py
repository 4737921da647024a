"""The training loop: any network, any loss, for a given time."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from phenoscale.models.devices import half_precision
from phenoscale.simulate.labelled import Labelled

WARM_UP = 0.03
"""Share of the time over which the learning rate rises. It then falls linearly to zero."""


def stack(examples: Sequence[Sequence[np.ndarray]]) -> list[Tensor]:
    """A batch from its examples."""
    return [torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True)]


def mixed(
    rng: np.random.Generator,
    count: int,
    real: float,
    from_photo: Callable[[], Labelled],
    simulated: Callable[[], Labelled],
) -> list[Tensor]:
    """A batch of crops, of which the share `real` is from photos, as nearly as the count allows."""
    shares = (np.arange(count) + rng.random()) / count
    return stack([(from_photo() if share < real else simulated()).planes for share in shares])


def fit(
    network: nn.Module,
    batches: Callable[[], Sequence[Tensor]],
    loss: Callable[..., Tensor],
    *,
    seconds: float,
    rate: float,
    device: torch.device,
    freeze_at: float = 0,
    on_step: Callable[[float, float], None] = lambda share, loss: None,
) -> int:
    """Train in place, and return the number of steps taken.

    A batch is uint8 (n, y, x, 3) images followed by targets; `loss` gets the network's outputs
    and then those targets. `on_step` hears the share of the time that is spent, and the loss.

    Batches are small, so their statistics are noisy. From the share `freeze_at` of the time on, the
    network is trained as it will be used: with its normalisation fixed.
    """
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 0.005
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[-1] == 3]
    others = [p for p in network.parameters() if not any(p is k for k in kernels)]
    optimisers = [_Muon(kernels, {"lr": rate}), torch.optim.AdamW(others, rate, weight_decay=0)]
    in_half = half_precision(device) is not None
    start, steps = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < seconds:
        spent = elapsed / seconds
        network.train(spent < freeze_at)
        images, *targets = (tensor.to(device, non_blocking=True) for tensor in batches())
        with torch.autocast(device.type, torch.bfloat16, enabled=in_half):
            outputs = network(images.permute(0, 3, 1, 2).float())
        value = loss(*(output.float() for output in outputs), *targets)
        network.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(spent / WARM_UP, 1 - spent)
            optimiser.step()
        steps += 1
        on_step(spent, value.item())
    network.eval().cpu()
    return steps


class _Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each convolution kernel (Jordan et al. 2024).

    torch's own Muon always works in bfloat16, which halves the pace of a CPU that lacks it.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for kernel in self.param_groups[0]["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.05)
            update = kernel.grad.lerp(momentum, 0.95).flatten(1)
            update /= update.norm() + 1e-7
            for _ in range(5):  # Newton-Schulz steps, which take every singular value towards 1
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            size = 0.2 * update.shape[1] ** 0.5  # that of an AdamW step
            kernel.mul_(1 - 0.03 * rate).sub_(update.view(kernel.shape), alpha=rate * size)

"""The training loop: any network, any loss, for a given time."""

import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from phenoscale.models.devices import half_precision

WARM_UP = 0.03
"""Share of the time over which the learning rate rises. It then falls linearly to zero."""


def fit(
    network: nn.Module,
    batches: Callable[[], Sequence[Tensor]],
    loss: Callable[..., Tensor],
    *,
    seconds: float,
    rate: float,
    device: torch.device,
    on_step: Callable[[float, float], None] = lambda share, loss: None,
) -> int:
    """Train in place, and return the number of steps taken.

    A batch is uint8 (n, y, x, 3) images followed by targets; `loss` gets the network's outputs
    and then those targets. `on_step` hears the share of the time that is spent, and the loss.
    """
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[-1] == 3]
    others = [p for p in network.parameters() if not any(p is k for k in kernels)]
    matrices = [_as_matrix(kernel.data) for kernel in kernels]  # Muon takes only matrices
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    ]
    mixed = half_precision(device) is not None
    start, steps = time.monotonic(), 0
    while (spent := (time.monotonic() - start) / seconds) < 1:
        images, *targets = (tensor.to(device) for tensor in batches())
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            outputs = network(images.permute(0, 3, 1, 2).float())
        value = loss(*(output.float() for output in outputs), *targets)
        network.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for matrix, kernel in zip(matrices, kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(spent / WARM_UP, 1 - spent)
            optimiser.step()
        steps += 1
        on_step(spent, value.item())
    network.eval().cpu()
    return steps


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel with a row for each output channel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)

"""The compact U-Net that every recipe's segmentation model is built on."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Block(nn.Sequential):
    """Convolution, batch normalisation and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )

    def fold(self) -> None:
        """Merge the normalisation into the convolution. The block can no longer be trained."""
        convolution, normalisation, _ = self
        assert isinstance(convolution, nn.Conv2d)
        assert isinstance(normalisation, nn.BatchNorm2d)
        self[0] = _SteadyConvolution(nn.utils.fuse_conv_bn_eval(convolution, normalisation))
        del self[1]


class _SteadyConvolution(nn.Module):
    """torch gives small fp32 inputs to another CPU kernel, which rounds differently. This keeps to
    one, so that the last bit depends on neither the tile's size nor the batch's."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias, self.stride = (
            convolution.weight,
            convolution.bias,
            convolution.stride,
        )
        self.onednn = torch.backends.mkldnn.is_available()

    def forward(self, x: Tensor) -> Tensor:
        if self.onednn and x.is_cpu and x.dtype == torch.float32:
            return torch.mkldnn_convolution(
                x, self.weight, self.bias, (1, 1), self.stride, (1, 1), 1
            )
        return functional.conv2d(x, self.weight, self.bias, self.stride, 1)


class UNet(nn.Module):
    """A U-Net that starts at half resolution and has only local operations.

    `fine` outputs come at full resolution, through a pixel shuffle, and `coarse` ones at a quarter.
    With `detail` it also sees each pixel's difference from its surroundings, for faint lines.
    Input sides must be multiples of `stride`. No output depends on a pixel over `halo` away.
    """

    def __init__(
        self,
        widths: Sequence[int],
        depths: Sequence[int],
        fine: int,
        coarse: int = 0,
        detail: bool = False,
    ) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            nn.Sequential(
                Block(inputs, width, 3 if level else 4, stride=2),
                *(Block(width, width) for _ in range(depths[level])),
            )
            for level, (inputs, width) in enumerate(pairwise([6 if detail else 3, *widths]))
        )
        self.laterals = nn.ModuleList(nn.Conv2d(deep, wide, 1) for wide, deep in pairwise(widths))
        self.decoders = nn.ModuleList(Block(width, width) for width in widths[:-1])
        self.fine = nn.Conv2d(widths[0], 4 * fine, 1)
        self.coarse = nn.Conv2d(widths[1], coarse, 1) if coarse else None

        self.detail = detail
        self.stride = 2 ** len(widths)
        down = sum(2**level * (1 + 2 * depth) for level, depth in enumerate(depths))
        up = sum(2 * 2**level for level in range(1, len(widths)))
        self.halo = -(-(down + up + 2 + 5 * detail) // self.stride) * self.stride

    def forward(
        self, pixels: Tensor, finish: Callable[[Tensor], Tensor] = lambda x: x
    ) -> list[Tensor]:
        """Map (n, 3, y, x) pixels from 0 to 255 to the fine outputs, and any coarse ones.

        `finish` works on each value of the outputs, before they are put in their places.
        """
        x = (pixels - 128).mul_(1 / 64)  # exact in bfloat16
        if self.detail:
            smooth = functional.avg_pool2d(x, 4)
            smooth = functional.interpolate(smooth, scale_factor=4, mode="bilinear")
            x = torch.cat([x, (x - smooth).mul_(5).tanh_().mul_(3)], 1)
        skips, coarse = [], []
        for encoder in self.encoders:
            x = encoder(x)
            skips.append(x)
        skips.pop()
        for level in reversed(range(len(self.decoders))):
            x = functional.interpolate(self.laterals[level](x), scale_factor=2).add_(skips.pop())
            x = self.decoders[level](x)
            if level == 1 and self.coarse:
                coarse.append(finish(self.coarse(x)))
        return [_shuffle(finish(self.fine(x))), *coarse]


def folded(network: nn.Module) -> nn.Module:
    """Prepare a network for inference alone, in place."""
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        if isinstance(module, Block):
            module.fold()
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def _shuffle(x: Tensor) -> Tensor:
    """`pixel_shuffle` by 2, which itself is several times slower on a CPU with channels last."""
    out = x.new_empty(len(x), x.shape[1] // 4, 2 * x.shape[2], 2 * x.shape[3])
    for index in range(4):
        out[..., index // 2 :: 2, index % 2 :: 2] = x[:, index::4]
    return out

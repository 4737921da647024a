"""The compact U-Net that every recipe's segmentation model is built on."""

from collections.abc import Sequence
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
        self[0] = nn.utils.fuse_conv_bn_eval(convolution, normalisation)
        del self[1]


class UNet(nn.Module):
    """A U-Net that starts at half resolution and has only local operations.

    `fine` outputs come at full resolution, through a pixel shuffle, and `coarse` ones at a quarter.
    Input sides must be multiples of `stride`. No output depends on a pixel over `halo` away.
    """

    def __init__(
        self, widths: Sequence[int], depths: Sequence[int], fine: int, coarse: int
    ) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            nn.Sequential(
                Block(inputs, width, 3 if level else 4, stride=2),
                *(Block(width, width) for _ in range(depths[level])),
            )
            for level, (inputs, width) in enumerate(pairwise([3, *widths]))
        )
        self.laterals = nn.ModuleList(nn.Conv2d(deep, wide, 1) for wide, deep in pairwise(widths))
        self.decoders = nn.ModuleList(Block(width, width) for width in widths[:-1])
        self.fine = nn.Conv2d(widths[0], 4 * fine, 1)
        self.coarse = nn.Conv2d(widths[1], coarse, 1)

        self.stride = 2 ** len(widths)
        down = sum(2**level * (1 + 2 * depth) for level, depth in enumerate(depths))
        up = sum(2 * 2**level for level in range(1, len(widths)))
        self.halo = -(-(down + up + 2) // self.stride) * self.stride

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Map (n, 3, y, x) pixels from 0 to 255 to the fine and the coarse outputs."""
        x = (pixels - 128).mul_(1 / 64)  # exact in bfloat16
        skips = []
        for encoder in self.encoders:
            x = encoder(x)
            skips.append(x)
        skips.pop()
        for level in reversed(range(len(self.decoders))):
            x = functional.interpolate(self.laterals[level](x), scale_factor=2).add_(skips.pop())
            x = self.decoders[level](x)
            if level == 1:
                coarse = self.coarse(x)
        return _shuffle(self.fine(x)), coarse

    def folded(self) -> "UNet":
        """Prepare this network for inference alone, in place."""
        self.eval().requires_grad_(False)
        for module in list(self.modules()):
            if isinstance(module, Block):
                module.fold()
        return self.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def _shuffle(x: Tensor) -> Tensor:
    """`pixel_shuffle` by 2, which itself is several times slower on a CPU with channels last."""
    out = x.new_empty(len(x), x.shape[1] // 4, 2 * x.shape[2], 2 * x.shape[3])
    for index in range(4):
        out[..., index // 2 :: 2, index % 2 :: 2] = x[:, index::4]
    return out

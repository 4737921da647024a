"""The compact tracer: from a tile on a leaf's outline to the next stretch of that outline."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from phenoscale.models.unet import Block
from phenoscale.segment.trace_tiles import AHEAD, CHANNELS, TILE

ACROSS = (-4.0, -2.0, 0.0, 2.0, 4.0)
"""Where the second stage looks, in pixels to either side of the first stage's path."""


class Tracer(nn.Module):
    """An encoder predicts the path, as in Lagergren et al. (2023). A second stage then looks at
    the early features along that path and moves each point onto the edge.

    Both give (n, AHEAD, 2) steps (x, y) from the tile's centre, in pixels.
    """

    stride, halo = TILE, 0

    def __init__(self, widths: Sequence[int], hidden: int) -> None:
        super().__init__()
        self.early = nn.Sequential(Block(CHANNELS, widths[0], 4, 2), Block(widths[0], widths[0]))
        self.late = nn.Sequential(
            *(
                block
                for inputs, width in pairwise(widths)
                for block in (Block(inputs, width, stride=2), Block(width, width))
            )
        )
        self.summary = nn.Linear(widths[-1] * (TILE >> len(widths)) ** 2, 2 * hidden)
        self.path = nn.Linear(2 * hidden, 2 * AHEAD)
        self.context = nn.Linear(2 * hidden, hidden)
        self.look = nn.Linear(widths[0] * len(ACROSS) + 4, hidden)
        self.along = nn.ModuleList(nn.Linear(3 * hidden, hidden) for _ in range(3))
        self.move = nn.Linear(hidden, 2)
        for last in (self.path, self.move):
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)
        self.across: Tensor
        self.register_buffer("across", torch.tensor(ACROSS)[:, None], persistent=False)

    def steady(self) -> None:
        """Work out the path in 64 bits. A trace magnifies the last bit of each step, and in 32 bits
        that depends on how many leaves are stepped together."""
        self.double()
        self.early.float()
        self.late.float()

    def forward(self, tiles: Tensor) -> list[Tensor]:
        early = self.early((tiles - 128).mul_(1 / 64))
        late = self.late(early).permute(0, 2, 3, 1).flatten(1)
        with torch.autocast(tiles.device.type, enabled=False):  # positions need all their bits
            early, late = early.to(self.across.dtype), late.to(self.across.dtype)
            summary = self.summary(late).relu()
            steps = self.path(summary).view(-1, AHEAD, 2) + self.across.new_tensor([0.7, 0])
            first = steps.cumsum(1)
            tangent = functional.normalize(steps.detach(), dim=2)
            normal = tangent.flip(2) * self.across.new_tensor([-1, 1])
            probes = first.detach()[:, :, None] + normal[:, :, None] * self.across
            seen = functional.grid_sample(early, probes * (2 / TILE), align_corners=False)
            x = torch.cat([seen.permute(0, 2, 3, 1).flatten(2), tangent, first.detach() / 16], 2)
            x = (self.look(x) + self.context(summary)[:, None]).relu()
            for level, layer in enumerate(self.along):
                gap = 3**level
                padded = functional.pad(x, (0, 0, gap, gap))
                x = x + layer(torch.cat([padded[:, : -2 * gap], x, padded[:, 2 * gap :]], 2)).relu()
            move = self.move(x)
            return [first, first.detach() + tangent * move[..., :1] + normal * move[..., 1:]]

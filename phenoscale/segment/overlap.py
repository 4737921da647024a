"""A network's probabilities within one chunk of a large image, with the wood paper's tiles and
flips. They do not depend on the chunk: tiles lie on a grid that starts at the image's corner."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from phenoscale.schema.recipe import Predictor
from phenoscale.schema.scan import Box
from phenoscale.segment.resampling import Reader

TILES_AT_ONCE = 32
POSES = [(0, 1), (2, 1), (0, -1), (2, -1), (1, 1), (3, 1), (1, -1), (3, -1)]
"""Quarter turns, and whether the image is mirrored first."""


def chances_in(
    network: Predictor,
    read: Reader,
    bounds: Box,
    box: Box,
    *,
    tile: int | None = None,
    overlap: float = 0,
    flips: int = 1,
) -> list[np.ndarray]:
    """Each output as uint8 (channel, y / k, x / k), for a box that starts on the network's grid.

    Each `tile` gives only its centre. Without tiles, the network sees all that it can use.
    """
    box = box.grown(0, 8)
    if tile is None:
        whole = bounds.grown(0, network.stride)
        pairs = [(box, box.grown(network.halo, network.stride).clipped(whole))]
    else:
        step = max(8, round(tile * (1 - overlap) / 8) * 8)
        pairs = [(cell.clipped(box), cell.grown((tile - step) // 2)) for cell in box.cells(step)]
    around = Box.around(window for _, window in pairs)
    seen = around.clipped(bounds)
    pixels = np.zeros((*around.shape, 3), np.uint8)
    pixels[seen.within(around)] = read(seen)
    results: list[np.ndarray] = []
    waiting = iter(pairs)
    while some := list(islice(waiting, TILES_AT_ONCE)):
        images = np.stack([pixels[window.within(around)] for _, window in some])
        for index, outputs in enumerate(_posed(network, images, flips)):
            k = images.shape[1] // outputs.shape[2]
            if index == len(results):
                results.append(np.empty((outputs.shape[1], *box.over(k).shape), np.uint8))
            for (core, window), output in zip(some, outputs, strict=True):
                own = core.over(k)
                results[index][:, *own.within(box.over(k))] = output[:, *own.within(window.over(k))]
    return results


def _posed(network: Predictor, images: np.ndarray, flips: int) -> Sequence[np.ndarray]:
    """The first channel's maximum over the poses, as in the paper, and the others' means."""
    if flips == 1:
        return network.all_chances(images)
    totals: list[np.ndarray] = []
    highest = np.zeros(images.shape[:3], np.uint8)
    for turns, mirror in POSES[:flips]:
        posed = np.ascontiguousarray(np.rot90(images[:, ::mirror], turns, (1, 2)))
        outputs = [np.rot90(o, -turns, (2, 3))[:, :, ::mirror] for o in network.all_chances(posed)]
        np.maximum(highest, outputs[0][:, 0], out=highest)
        totals = list(map(np.add, totals, outputs)) or [o.astype(np.uint16) for o in outputs]
    means = [(total // flips).astype(np.uint8) for total in totals]
    means[0][:, 0] = highest
    return means

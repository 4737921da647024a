"""Overlap-tile inference, whose result does not depend on the size of the tiles."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from phenoscale.schema.recipe import Predictor


def predict(
    predictor: Predictor, images: Sequence[np.ndarray], *, tile: int, scales: Sequence[float] = (1,)
) -> list[list[np.ndarray]]:
    """Run a network over uint8 (y, x, 3) images of any size, and average over `scales`.

    Each image gets the network's (channel, y / k, x / k) outputs. They cover the image padded with
    black, below and to the right, to a multiple of the stride.
    """
    images = [_pad(image, predictor.stride) for image in images]
    if tuple(scales) == (1,):
        return _predict_padded(predictor, images, tile)
    totals: list[list[np.ndarray]] = [[] for _ in images]
    for scale in scales:
        for image, total in zip(images, totals, strict=True):
            height, width = image.shape[:2]
            size = [max(1, round(n * scale / predictor.stride)) for n in (width, height)]
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            scaled = cv2.resize(image, [n * predictor.stride for n in size], interpolation=method)
            outputs = []
            for output in _predict_padded(predictor, [scaled], tile)[0]:
                k = len(scaled) // output.shape[1]
                planes = [cv2.resize(plane, (width // k, height // k)) for plane in output]
                outputs.append(np.stack(planes) / len(scales))
            total[:] = map(np.add, total, outputs) if total else outputs
    return totals


def _pad(image: np.ndarray, stride: int) -> np.ndarray:
    below, right = (-n % stride for n in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(0, 0, 0))


def _predict_padded(
    predictor: Predictor, images: Sequence[np.ndarray], tile: int
) -> list[list[np.ndarray]]:
    """Images no larger than a tile with its halo are batched by size; the rest are tiled."""
    results: list[list[np.ndarray]] = [[] for _ in images]
    alike = defaultdict(list)
    for index, image in enumerate(images):
        if image.size // 3 <= (tile + 2 * predictor.halo) ** 2:
            alike[image.shape].append(index)
        else:
            results[index] = _predict_tiled(predictor, image, tile)
    for indices in alike.values():
        outputs = predictor(np.stack([images[index] for index in indices]))
        for position, index in enumerate(indices):
            results[index] = [output[position] for output in outputs]
    return results


def _predict_tiled(predictor: Predictor, image: np.ndarray, tile: int) -> list[np.ndarray]:
    height, width = image.shape[:2]
    whole: list[np.ndarray] = []
    for (top, bottom), (left, right) in product(
        _spans(height, tile, predictor.stride), _spans(width, tile, predictor.stride)
    ):
        y, x = max(0, top - predictor.halo), max(0, left - predictor.halo)
        window = image[y : bottom + predictor.halo, x : right + predictor.halo]
        for index, (output,) in enumerate(predictor(np.ascontiguousarray(window)[None])):
            k = len(window) // output.shape[1]
            if index == len(whole):
                whole.append(np.empty((len(output), height // k, width // k), np.float32))
            whole[index][:, top // k : bottom // k, left // k : right // k] = output[
                :, (top - y) // k : (bottom - y) // k, (left - x) // k : (right - x) // k
            ]
    return whole


def _spans(length: int, tile: int, stride: int) -> list[tuple[int, int]]:
    """Cut a side into even parts of at most about `tile`, on the network's grid."""
    step = -(-length // (-(-length // tile) * stride)) * stride
    return [(start, min(start + step, length)) for start in range(0, length, step)]

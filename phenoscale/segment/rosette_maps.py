"""The rosette network's outputs for one image, and what can be read from them directly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from phenoscale.schema.recipe import Predictor
from phenoscale.schema.states import GREEN
from phenoscale.segment.tiling import predict

CELL = 4
"""Pixels to a side of one cell of the network's coarse outputs."""

WIDEST_PLANT = 480
"""The network finds the centre of a plant up to about this many pixels across."""

WIDEST_POT = 800
"""In a pot wider than this, the middle of a leaf may be too far from its edge to be recognised."""

FAINTEST_CENTRE = -2.0


@dataclass(frozen=True)
class Maps:
    """Points are (x, y) in pixels. `directions` and `heat` have one value for each `cell`."""

    logits: np.ndarray  # (y, x), positive on any plant
    states: np.ndarray  # (3, y / CELL, x / CELL)
    directions: np.ndarray  # (2, y / cell, x / cell), towards the plant's centre
    heat: np.ndarray  # (y / cell, x / cell), the logit of there being a centre
    cell: float = CELL

    def centres(self) -> list[tuple[np.ndarray, float]]:
        """Each point that looks like the centre of a rosette, with its probability."""
        height, width = self.logits.shape
        heat = np.ascontiguousarray(self.heat[: self.cells(height), : self.cells(width)])
        peaks = (heat > FAINTEST_CENTRE) & (heat >= cv2.dilate(heat, np.ones((7, 7), np.uint8)))
        return [
            ((np.array([x, y]) + 0.5) * self.cell, float(_probability(heat[y, x])))
            for y, x in np.argwhere(peaks)
        ]

    def cells(self, pixels: int) -> int:
        return int(np.ceil(pixels / self.cell))

    def agreement(self, points: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """For (n, 2) points: near 1 if the leaf there points at `centre`, near -1 if away."""
        x, y = (points // self.cell).astype(int).T
        offset = centre - points
        direction = self.directions[
            :, y.clip(max=len(self.heat) - 1), x.clip(max=self.heat.shape[1] - 1)
        ]
        return (direction.T * offset).sum(1) / (np.hypot(*offset.T) + 1)

    def classes(self, mask: np.ndarray) -> np.ndarray:
        """The state of each pixel in a boolean mask, and 0 outside it."""
        classes = np.zeros(mask.shape, np.uint8)
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if not width:
            return classes
        top, left = max(0, y // CELL - 1), max(0, x // CELL - 1)
        coarse = self.states[:, top : (y + height) // CELL + 2, left : (x + width) // CELL + 2]
        window = np.s_[top * CELL : y + height, left * CELL : x + width]
        inside = mask[window]
        senescent, purple = (
            cv2.resize(plane - coarse[0], None, fx=CELL, fy=CELL)[: len(inside), : inside.shape[1]]
            for plane in coarse[1:]
        )
        stressed = (np.maximum(senescent, purple) > 0).view(np.uint8)
        classes[window] = inside * (GREEN + stressed + (stressed & (purple > senescent)))
        return classes

    def confidence(self, mask: np.ndarray, corner: tuple[int, int] = (0, 0)) -> float | None:
        """The mean probability of being plant, over a mask whose top left lies at `corner`."""
        logits = self.logits[corner[1] :, corner[0] :][: len(mask), : mask.shape[1]][mask]
        sample = logits[:: 1 + len(logits) // 4000]
        return round(float(_probability(sample).mean()), 4) if len(sample) else None


def _probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + np.tanh(logits / 2) / 2


def predict_maps(
    predictor: Predictor, images: Sequence[np.ndarray], *, tile: int, scales: Sequence[float]
) -> list[Maps]:
    outputs = predict(predictor, images, tile=tile, scales=scales)
    return [
        Maps(fine[0, : len(image), : image.shape[1]], coarse[:3], coarse[3:5], coarse[5])
        for image, (fine, coarse) in zip(images, outputs, strict=True)
    ]


def step_back(predictor: Predictor, image: np.ndarray, maps: Maps, span: float, tile: int) -> Maps:
    """Redo directions and centres on a smaller copy, if plants `span` pixels wide need that.

    Outlines and states stay those of the full-size image.
    """
    if span <= WIDEST_PLANT:
        return maps
    factor = max(0.7 * WIDEST_PLANT / span, 1 / min(image.shape[:2]))
    far = _from_afar(predictor, image, factor, tile)
    return replace(maps, directions=far.directions, heat=far.heat, cell=CELL / factor)


def fill_in(predictor: Predictor, image: np.ndarray, maps: Maps, pot: float, tile: int) -> Maps:
    """Add what a smaller copy is sure is plant, if pots are `pot` pixels wide and so need that.

    That copy is unsure along outlines and blind to fine parts, so it changes neither. The
    logits are changed in place, since they are large.
    """
    if pot <= WIDEST_POT:
        return maps
    factor = 0.65 * WIDEST_POT / pot
    far = _from_afar(predictor, image, factor, tile)

    def enlarged(plane: np.ndarray, like: np.ndarray) -> np.ndarray:
        mapping = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2]])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        size, border = like.shape[::-1], cv2.BORDER_REPLICATE
        return cv2.warpAffine(plane, mapping, size, flags=flags, borderMode=border)

    logits = np.maximum(maps.logits, -4, out=maps.logits)
    logits += enlarged(2.5 * np.maximum(far.logits - 1, 0), logits)
    seen = _probability(far.logits[CELL // 2 :: CELL, CELL // 2 :: CELL])
    states = [
        near + enlarged(plane[: len(seen), : seen.shape[1]] * seen, near)
        for near, plane in zip(maps.states, far.states, strict=True)
    ]
    return replace(maps, states=np.stack(states))


def _from_afar(predictor: Predictor, image: np.ndarray, factor: float, tile: int) -> Maps:
    small = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return predict_maps(predictor, [small], tile=tile, scales=(1,))[0]

"""An image with soft, partly known labels, and turned crops of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator


@dataclass
class Labelled:
    """`targets` says how much of each pixel a class covers, from 0 to 255.

    `known` is 255 where that is to be learnt and 0 where it is not. Both are uint8 (y, x, class).
    """

    image: np.ndarray
    targets: np.ndarray
    known: np.ndarray

    @property
    def planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.image, self.targets, self.known

    @cached_property
    def halved(self) -> "Labelled":
        size = (self.image.shape[1] // 2, len(self.image) // 2)
        even = (plane[: 2 * size[1], : 2 * size[0]] for plane in self.planes)
        return Labelled(*(_deep(cv2.resize(p, size, interpolation=cv2.INTER_AREA)) for p in even))

    @cached_property
    def _spots(self) -> dict[tuple[int, bool], np.ndarray]:
        return {}

    def spot(self, rng: Generator, target: int, *, edge: bool = False) -> np.ndarray:
        """A random (x, y) on a class, or on its outline; the centre if there is none."""
        points = self._points(target, edge)
        return rng.choice(points) if len(points) else np.array(self.image.shape[1::-1]) / 2

    def has(self, target: int) -> bool:
        return len(self._points(target, False)) > 0

    def _points(self, target: int, edge: bool) -> np.ndarray:
        if (target, edge) not in self._spots:
            mask = (self.targets[::3, ::3, target] > 127).astype(np.uint8)
            if edge:
                mask[cv2.erode(mask, np.ones((3, 3), np.uint8)) > 0] = 0
            points = np.argwhere(mask)[:, ::-1] * 3
            self._spots[target, edge] = points[:: 1 + len(points) // 4000].astype(np.float32)
        return self._spots[target, edge]

    def view(
        self,
        rng: Generator,
        shape: tuple[int, int],
        zoom: float,
        at: np.ndarray,
        to: np.ndarray,
        border: int = cv2.BORDER_REFLECT,
    ) -> "Labelled":
        """The point `at` moved to `to`, both (x, y), turned and mirrored at random.

        Beyond the image the pixels follow `border`, and the labels are 0 and unknown.
        """
        if zoom < 0.6 and min(self.image.shape[:2]) > 8:
            return self.halved.view(rng, shape, 2 * zoom, at / 2, to, border)
        angle = rng.uniform(0, 360) if rng.random() < 0.7 else 90.0 * rng.integers(4)
        turn = cv2.getRotationMatrix2D((0, 0), angle, zoom)
        turn[:, 0] *= rng.choice([-1, 1])
        turn[:, 2] = np.rint(to - turn[:, :2] @ at)
        borders = (border, cv2.BORDER_CONSTANT, cv2.BORDER_CONSTANT)
        return Labelled(
            *(
                _deep(cv2.warpAffine(plane, turn, shape[::-1], borderMode=own))
                for plane, own in zip(self.planes, borders, strict=True)
            )
        )


def _deep(plane: np.ndarray) -> np.ndarray:
    """OpenCV drops an axis of length one."""
    return plane.reshape(*plane.shape[:2], -1)

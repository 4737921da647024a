"""How a recipe for scans describes its work, so that it runs in one task or in many.

A program is a generator. It yields steps, and is sent their replies. It sees no pixels: those are
for the steps' functions, which pass arrays on to later steps as pieces. Units and replies are JSON.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")


class Box(NamedTuple):
    """The pixels from `top` and `left` up to, and without, `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, shape: Sequence[int]) -> "Box":
        return cls(0, 0, shape[0], shape[1])

    @classmethod
    def around(cls, boxes: Iterable[Sequence[int]]) -> "Box":
        tops, lefts, bottoms, rights = zip(*boxes, strict=True)
        return cls(min(tops), min(lefts), max(bottoms), max(rights))

    @property
    def shape(self) -> tuple[int, int]:
        return max(0, self.bottom - self.top), max(0, self.right - self.left)

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    def clipped(self, other: Sequence[int]) -> "Box":
        top, left = max(self.top, other[0]), max(self.left, other[1])
        return Box(
            top, left, max(top, min(self.bottom, other[2])), max(left, min(self.right, other[3]))
        )

    def grown(self, margin: int, grid: int = 1) -> "Box":
        """With a margin on each side, and on outwards to multiples of `grid`."""
        top, left = ((n - margin) // grid * grid for n in self[:2])
        bottom, right = (-(-(n + margin) // grid) * grid for n in self[2:])
        return Box(top, left, bottom, right)

    def moved(self, down: int, across: int) -> "Box":
        return Box(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def times(self, factor: int) -> "Box":
        return Box(*(n * factor for n in self))

    def over(self, factor: int) -> "Box":
        return Box(*(n // factor for n in self))

    def within(self, outer: Sequence[int] = (0, 0)) -> tuple[slice, slice]:
        """The slices that take this box out of an array that covers `outer`."""
        top, left, bottom, right = self.moved(-outer[0], -outer[1])
        return slice(top, bottom), slice(left, right)

    def cells(self, height: int, width: int | None = None) -> list["Box"]:
        """The cells that it touches, of a grid that starts at the image's corner."""
        width = width or height
        return [
            Box(top, left, top + height, left + width)
            for top in range(self.top // height * height, self.bottom, height)
            for left in range(self.left // width * width, self.right, width)
        ]


Patch = tuple[Sequence[int], str, int]
"""A box, the piece that covers it, and a factor for that piece's values."""


@dataclass(frozen=True)
class Sheet:
    """What a program knows of its image."""

    shape: tuple[int, int]
    settings: Any
    um_per_px: float | None
    notes: dict[str, Any]  # small JSON values, which the store keeps
    masked: bool = False  # the user has given a mask
    correction: Any = None  # the user's, as JSON


class Scan(ABC):
    """What a step's function works on."""

    sheet: Sheet
    given: np.ndarray | None = None  # the user's own mask, as class numbers

    @abstractmethod
    def network(self, name: str) -> Any:
        """The model's `Predictor` of this name."""

    @abstractmethod
    def pixels(self, box: Box, level: int = 0) -> np.ndarray:
        """The uint8 (y, x, 3) pixels of a box within a level, which is `2**level` times smaller."""

    @abstractmethod
    def layer(self, name: str, box: Box, level: int = 0) -> np.ndarray:
        """A box within a level of a layer that has been painted."""

    @abstractmethod
    def keep(self, array: np.ndarray) -> str:
        """Keep a piece for later steps, and return its name."""

    @abstractmethod
    def piece(self, name: str) -> np.ndarray:
        """A piece that an earlier step kept. It must not be changed."""

    def bounds(self, level: int = 0) -> Box:
        return Box.of([-(-n // 2**level) for n in self.sheet.shape])

    def mosaic(
        self, patches: Iterable[Patch], box: Box, dtype: Any, join: np.ufunc = np.maximum
    ) -> np.ndarray:
        """The patches within a box. `join` says what comes of those that overlap."""
        total = np.zeros(box.shape, dtype)
        for own, name, factor in patches:
            if (shared := box.clipped(own)).area:
                part, piece = total[shared.within(box)], self.piece(name)[shared.within(own)]
                join(part, piece if factor == 1 else piece * total.dtype.type(factor), out=part)
        return total


@dataclass(frozen=True)
class Step:
    """Call `function(scan, unit)` for each unit. The program is sent the list of replies.

    A function that works on units `together` takes a list of such pairs, and returns a list.
    """

    function: Callable[..., Any]
    units: Sequence[Any]
    together: bool = False

    def call(self, pairs: Sequence[tuple[Scan, Any]]) -> list[Any]:
        return self.function(pairs) if self.together else [self.function(*pair) for pair in pairs]


@dataclass(frozen=True)
class Paint:
    """Make each layer from its patches."""

    layers: Mapping[str, Sequence[Patch]]
    dtype: str


@dataclass(frozen=True)
class Fetch:
    """The program is sent these pieces: rows that are too many for JSON."""

    names: Sequence[str]


Steps = Generator[Step | Paint | Fetch, Any, T]
Program = Callable[[Sheet], Steps[T]]


def rounds(function: Callable[..., Any], units: Sequence[Any]) -> Steps[list[Any]]:
    """Call `function(scan, [unit, state, messages])` until no message is left.

    It returns its new state, and a list of [index of a unit, message]. Every unit starts with the
    state None, and runs again only when it has messages. The result is the last state of each.
    """
    states: list[Any] = [None] * len(units)
    inboxes: dict[int, list[Any]] = {index: [] for index in range(len(units))}
    while inboxes:
        due = sorted(inboxes)
        replies = yield Step(function, [[units[i], states[i], inboxes[i]] for i in due])
        inboxes = defaultdict(list)
        for index, (state, messages) in zip(due, replies, strict=True):
            states[index] = state
            for receiver, message in messages:
                inboxes[receiver].append(message)
    return states

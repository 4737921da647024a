"""The lattice of a tray's pots."""

from dataclasses import dataclass, replace

import numpy as np

MOST_POTS = 24
"""Along one side of a tray."""


@dataclass(frozen=True)
class Grid:
    """Points are (x, y) in pixels. Places are (column, row), with the first pot's middle at 0."""

    rows: int
    cols: int
    first: np.ndarray  # the middle of the top left pot
    steps: np.ndarray  # (2, 2): to the next column, and to the next row

    @classmethod
    def filling(cls, rows: int, cols: int, box: tuple[float, float, float, float]) -> "Grid":
        """The grid that fills a box given as left, top, right and bottom."""
        step = np.subtract(box[2:], box[:2]) / (cols, rows)
        return cls(rows, cols, box[:2] + step / 2, np.diag(step))

    @property
    def pitch(self) -> float:
        return float(np.hypot(*self.steps.T).min())

    def places(self, points: np.ndarray) -> np.ndarray:
        return (points - self.first) @ np.linalg.inv(self.steps)

    def points(self, places: np.ndarray) -> np.ndarray:
        return self.first + places @ self.steps

    def position(self, col: int, row: int) -> int:
        """A pot's number in reading order, from 1; 0 beyond the tray."""
        return row * self.cols + col + 1 if 0 <= row < self.rows and 0 <= col < self.cols else 0


def settle(grid: Grid, centres: np.ndarray) -> Grid:
    """Lean a grid towards the centres of its plants, which takes up a little perspective."""
    places = np.rint(grid.places(centres))
    design = np.column_stack([np.ones(len(places)), places - (grid.cols / 2, grid.rows / 2)])
    stiffness = np.diag([4.0, 12, 12])
    change = np.linalg.solve(
        design.T @ design + stiffness, design.T @ (centres - grid.points(places))
    )
    first = grid.first + change[0] - (grid.cols / 2, grid.rows / 2) @ change[1:]
    return replace(grid, first=first, steps=grid.steps + change[1:])

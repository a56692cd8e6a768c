"""The flow record."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DIRECTIONS = 12


class Grid(NamedTuple):
    """Where the cells lie, in the pixels of the source."""

    rows: int
    columns: int
    x: float
    y: float
    """The centre of the first cell."""
    step: float
    diagonal: float
    """The frame's."""


@dataclass(frozen=True, eq=False)
class Flow:
    """The cells of one frame that moved, with the camera's own motion taken out."""

    points: NDArray[np.float32]
    """N x 4: a cell's column and row, and its velocity in x and y in frame diagonals a second."""
    grid: Grid
    blind: bool = False
    """Nothing could be measured: this is the first frame, or follows a break, a cut or a hard knock."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def positions(self) -> NDArray[np.float32]:
        """N x 2, in the pixels of the source."""
        return self.points[:, :2] * np.float32(self.grid.step) + np.array(self.grid[2:4], np.float32)

    @property
    def velocities(self) -> NDArray[np.float32]:
        return self.points[:, 2:]


def direction_entropy(flow: Flow, boxes: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each box, the entropy from 0 to 1 of its 12 directions of flow, weighted by speed."""
    x, y = flow.velocities.T
    votes = np.zeros((len(flow), DIRECTIONS))
    sector = np.rint(np.arctan2(y, x) * (DIRECTIONS / (2 * np.pi))).astype(int) % DIRECTIONS
    votes[np.arange(len(flow)), sector] = np.hypot(x, y)
    offsets = flow.positions - boxes[:, None, :2]
    histograms = ((offsets >= 0) & (offsets < boxes[:, None, 2:])).all(axis=2) @ votes
    shares = histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1e-12)
    return (shares * -np.log(np.maximum(shares, 1e-12))).sum(axis=1) / np.log(DIRECTIONS)

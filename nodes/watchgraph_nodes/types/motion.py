"""What the `motion` nodes give: flow, the movers in it, and its agitation."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DIRECTIONS = 12
X, Y, VX, VY, SPEED, CELLS, BODY, LEFT, TOP, WIDTH, HEIGHT = range(11)
"""The columns of `Movers.rows`."""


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

    def positions(self, cells: NDArray[Any]) -> NDArray[np.float32]:
        """From columns and rows to the pixels of the source."""
        return np.asarray(cells * np.float32(self.step) + np.array(self[2:4], np.float32), np.float32)


@dataclass(frozen=True, eq=False)
class Flow:
    """The cells of one frame that moved, with the camera's own motion taken out."""

    points: NDArray[np.float32]
    """N x 4: a cell's column and row, and its velocity in x and y in frame diagonals a second."""
    grid: Grid
    blind: bool = False
    """Nothing could be measured: this is the first frame, or follows a break, a cut or a hard knock."""
    finer: "Flow | None" = None
    """The flow on a finer grid, around things that are too small for this one."""
    unmatched: NDArray[np.int16] = field(default_factory=lambda: np.zeros((0, 2), np.int16))
    """M x 2: the column and row of the cells that changed much, in a way that no shift explains."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def positions(self) -> NDArray[np.float32]:
        """N x 2, in the pixels of the source."""
        return self.grid.positions(self.points[:, :2])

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


@dataclass(frozen=True, eq=False)
class Movers:
    """The things in one frame that are going somewhere."""

    rows: NDArray[np.float32]
    """N x 11. X and Y are fractions of the frame; VX, VY and SPEED are in frame diagonals a second; CELLS
    counts the cells that agree on them. BODY numbers the connected region of motion, which several movers
    may share, and LEFT, TOP, WIDTH and HEIGHT are its box in fractions of the frame."""
    blind: bool = False
    """As for `Flow`."""


NO_MOVERS = Movers(np.zeros((0, 11), np.float32))


Spot = tuple[float, float, float, float]
"""A local peak of agitation: its x and y in fractions of the frame, its amount, and the side of the patch
that it stands for in the pixels of the source."""


class Agitation(NamedTuple):
    """Where motion is brisk and goes all ways at once."""

    spots: list[Spot]

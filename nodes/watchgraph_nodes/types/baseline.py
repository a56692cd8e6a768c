"""What was seen at each place of a view (`Survey`), and what is therefore usual there (`Usual`)."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.types.view import VIEW_SHAPE

Floats = NDArray[np.float64]

ROWS, COLUMNS = 9, 12
HEADINGS = 8
LEAST_BUSY_SECONDS = 15.0
"""A view with less movement than this teaches nothing."""
FIGHT = 0.029
"""The agitation that raises an event where nothing is known."""


class Bins(NamedTuple):
    """Bins of equal width on a log scale."""

    low: float
    high: float
    size: int

    def of(self, values: NDArray[np.floating]) -> NDArray[np.int64]:
        position = np.log(np.maximum(values, self.low) / self.low) / np.log(self.high / self.low)
        return np.minimum(position * self.size, self.size - 1).astype(np.int64)

    def quantile(self, histograms: Floats, share: float | Floats) -> Floats:
        """For each histogram along the last axis, the value that `share` of it lies below."""
        wanted = (share * histograms.sum(axis=-1))[..., None]
        below = histograms.cumsum(axis=-1) - histograms
        position = np.clip((wanted - below) / np.maximum(histograms, 1e-12), 0, 1).sum(axis=-1)
        return self.low * (self.high / self.low) ** (position / self.size)


SPEEDS = Bins(0.002, 2.0, 48)
SIZES = Bins(0.02, 1.0, 16)
AMOUNTS = Bins(1e-4, 1.0, 32)


def place_of(x: float, y: float) -> int:
    """The number of the place that holds a point given in fractions of the frame."""
    return min(int(y * ROWS), ROWS - 1) * COLUMNS + min(int(x * COLUMNS), COLUMNS - 1)


@dataclass(eq=False)
class Survey:
    """Each histogram counts seconds, by place."""

    speeds: Floats = field(default_factory=lambda: np.zeros((ROWS, COLUMNS, SPEEDS.size)))
    sizes: Floats = field(default_factory=lambda: np.zeros((ROWS, COLUMNS, SIZES.size)))
    headings: Floats = field(default_factory=lambda: np.zeros((ROWS, COLUMNS, HEADINGS)))
    agitation: Floats = field(default_factory=lambda: np.zeros((ROWS, COLUMNS, AMOUNTS.size)))
    view: Floats = field(default_factory=lambda: np.zeros(VIEW_SHAPE))
    seconds: Floats = field(default_factory=lambda: np.zeros(2))
    """Of footage analysed, and of footage in which something travelled."""

    def arrays(self) -> dict[str, Floats]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: array + getattr(other, name) for name, array in self.arrays().items()})

    @property
    def busy_seconds(self) -> float:
        return float(self.seconds[1])


class Place(NamedTuple):
    speed: float
    brisk: float
    """The speed that seven in ten movers keep below. Speeds are in frame diagonals a second."""
    alarming_speed: float
    trust: float
    """From 0 to 1: how far the speeds rest on evidence."""
    height: float
    """Of a mover, in frame heights."""
    company: list[float]
    """For each heading, the share of movers that do not go against it."""
    alarming_agitation: float


@dataclass(frozen=True)
class Usual:
    places: list[Place]
    learned: bool
    """From footage that the user calls normal, and not merely from the video that is being judged."""

    def at(self, x: float, y: float) -> Place:
        return self.places[place_of(x, y)]

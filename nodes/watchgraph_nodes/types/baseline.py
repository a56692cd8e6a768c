"""What was seen at each place of a view (`Survey`, `Baseline`), and what is therefore usual (`Usual`)."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.types.routes.dictionary import RouteDictionary
from watchgraph_nodes.types.view import SAME_VIEW, VIEW_SHAPE, likeness

Floats = NDArray[np.float64]

ROWS, COLUMNS = 9, 12
HEADINGS = 8
MOST_TURNED_VIEWS = 32
"""Of one video. A further view takes the place of the one that was seen least."""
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


@dataclass(eq=False)
class ViewSurvey:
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


def most_alike(survey: ViewSurvey, others: Sequence[ViewSurvey]) -> int | None:
    """Which of `others` is of the same view, if any."""
    score, place = max(
        ((likeness(other.view, survey.view), -n) for n, other in enumerate(others)), default=(0, 0)
    )
    return -place if score >= SAME_VIEW else None


@dataclass(frozen=True, eq=False)
class Survey:
    """The survey of each view of one video. There are several if the camera was turned."""

    views: list[ViewSurvey] = field(default_factory=list)
    turns: list[tuple[float, int]] = field(default_factory=list)
    """The time from which each view was seen, and its place in `views`."""

    @property
    def main(self) -> int:
        """The place of the view that was seen for longest."""
        return int(np.argmax([view.seconds[0] for view in self.views]))

    def __add__(self, later: Self) -> Self:
        views, places = list(self.views), []
        for view in later.views:
            place = most_alike(view, self.views)
            if place is None and len(views) < MOST_TURNED_VIEWS:
                place = len(views)
                views.append(view)
            elif place is None:
                place = int(np.argmin([other.seconds[0] for other in views]))
                views[place] = view
            else:
                views[place] += view
            places.append(place)
        turns = [turn for turn in self.turns if not later.turns or turn[0] < later.turns[0][0]]
        for since, number in later.turns:
            if not turns or turns[-1][1] != places[number]:
                turns.append((since, places[number]))
        return type(self)(views, turns)


class ViewBaseline(NamedTuple):
    survey: ViewSurvey
    routes: RouteDictionary


@dataclass(frozen=True, eq=False)
class Baseline:
    """What the videos of one camera have seen together, in the views that several of them show."""

    shared: dict[tuple[str, int], ViewBaseline] = field(default_factory=dict)

    def of(self, video: str, view: int) -> ViewBaseline | None:
        """For a video's name and the place of a view in its `Survey`."""
        return self.shared.get((video, view))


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
    """What is usual in a video's main view. Ask `during` for the view of any moment."""

    places: list[Place]
    learned: bool
    """From footage that the user calls normal, and not merely from that which is being judged."""
    established: bool = False
    """From enough other footage that the first seconds of a clip can be held against it."""
    turns: list[tuple[float, "Usual"]] = field(default_factory=list)

    def during(self, time: float) -> "Usual":
        if not self.turns:
            return self
        return self.turns[max(bisect_right(self.turns, time, key=lambda turn: turn[0]) - 1, 0)][1]

    def at(self, x: float, y: float) -> Place:
        """For a point given in fractions of the frame."""
        row = int(y * ROWS) if y < 1 else ROWS - 1
        return self.places[row * COLUMNS + (int(x * COLUMNS) if x < 1 else COLUMNS - 1)]

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph import Node, Stamp
from watchgraph_nodes.common.window import LONGEST_STEP
from watchgraph_nodes.types.baseline import (
    AMOUNTS,
    COLUMNS,
    HEADINGS,
    ROWS,
    SIZES,
    SPEEDS,
    Floats,
    Survey,
    ViewSurvey,
)
from watchgraph_nodes.types.motion import (
    CELLS,
    HEIGHT,
    NO_MOVERS,
    SPEED,
    VX,
    VY,
    Agitation,
    Movers,
    Spot,
    X,
    Y,
)
from watchgraph_nodes.types.sight import ViewChange
from watchgraph_nodes.types.view import View

BATCH = 512
"""Frames counted at once. As many are held back, since a turn of the camera is told many seconds late."""


class _Uncounted(NamedTuple):
    time: float
    elapsed: float
    movers: NDArray[np.float32]
    spots: list[Spot]
    view: View | None


class TakeSurvey(Node):
    """Count the speeds, sizes, directions and agitation seen at each place, apart for each view."""

    def start(self) -> None:
        self.earlier, self.survey = Survey(), ViewSurvey()
        self.since: float | None = None
        self.held: list[_Uncounted] = []

    def process(
        self,
        movers: Movers | None,
        agitation: Agitation | None,
        view: View | None,
        change: ViewChange | None,
        at: Stamp,
    ) -> None:
        if self.since is None:
            self.since = self.time = at.time
        elapsed, self.time = at.time - self.time, at.time
        if change:
            self._count(bisect_left(self.held, change.since, key=lambda seen: seen.time))
            self.earlier += Survey([self.survey], [(self.since, 0)])
            self.survey, self.since = ViewSurvey(), change.since
        elapsed = min(elapsed, LONGEST_STEP) if at.after_break else elapsed
        spots = agitation.spots if agitation else []
        self.held.append(_Uncounted(at.time, elapsed, (movers or NO_MOVERS).rows, spots, view))
        if len(self.held) == 2 * BATCH:
            self._count(BATCH)

    def finish(self) -> Survey:
        self._count(len(self.held))
        return self.earlier if self.since is None else self.earlier + Survey([self.survey], [(self.since, 0)])

    def merge_pieces(self, values: list[Survey]) -> Survey:
        return sum(values, Survey())

    def _count(self, frames: int) -> None:
        if not frames:
            return
        survey = self.survey
        _, elapsed, rows, spots, views = zip(*self.held[:frames], strict=True)
        del self.held[:frames]
        # A long step over still footage adds to the footage seen, but not to any movement.
        steps, counts = np.minimum(elapsed, LONGEST_STEP), np.array(list(map(len, rows)))
        survey.seconds += sum(elapsed), steps[counts > 0].sum()
        survey.view += sum(view.edges for view in views if view)

        movers = np.concatenate(rows).T
        seconds = steps.repeat(counts) * np.minimum(movers[CELLS] / 8, 1)
        headings = np.rint(np.arctan2(movers[VY], movers[VX]) * HEADINGS / (2 * np.pi)).astype(int) % HEADINGS
        _add(survey.speeds, movers[X], movers[Y], SPEEDS.of(movers[SPEED]), seconds)
        _add(survey.sizes, movers[X], movers[Y], SIZES.of(movers[HEIGHT]), seconds)
        _add(survey.headings, movers[X], movers[Y], headings, seconds)

        x, y, amounts = np.array([spot[:3] for frame in spots for spot in frame]).reshape(-1, 3).T
        _add(survey.agitation, x, y, AMOUNTS.of(amounts), steps.repeat(list(map(len, spots))))


def _add(histograms: Floats, x: Floats, y: Floats, bins: NDArray[np.int64], seconds: Floats) -> None:
    rows = np.minimum(y * ROWS, ROWS - 1).astype(int)
    columns = np.minimum(x * COLUMNS, COLUMNS - 1).astype(int)
    np.add.at(histograms, (rows, columns, bins), seconds)

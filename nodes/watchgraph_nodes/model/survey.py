import numpy as np
from numpy.typing import NDArray

from watchgraph import Node, Stamp
from watchgraph_nodes.common.window import LONGEST_STEP
from watchgraph_nodes.types.baseline import AMOUNTS, COLUMNS, HEADINGS, ROWS, SIZES, SPEEDS, Floats, Survey
from watchgraph_nodes.types.motion import CELLS, HEIGHT, NO_MOVERS, SPEED, VX, VY, Agitation, Movers, X, Y
from watchgraph_nodes.types.view import View

BATCH = 512


class TakeSurvey(Node):
    """Count the speeds, sizes, directions and agitation seen at each place of the view."""

    def start(self) -> None:
        self.survey = Survey()
        self.time: float | None = None
        self.movers: list[NDArray[np.float32]] = []
        self.steps: list[float] = []
        self.spots: list[tuple[float, ...]] = []

    def process(
        self, movers: Movers | None, agitation: Agitation | None, view: View | None, at: Stamp
    ) -> None:
        elapsed = 0.0 if self.time is None else at.time - self.time
        self.time, step = at.time, min(elapsed, LONGEST_STEP)
        # A long step over still footage adds to the footage seen, but not to any movement.
        self.survey.seconds[0] += step if at.after_break else elapsed
        self.movers.append((movers or NO_MOVERS).rows)
        self.steps.append(step)
        if agitation:
            self.spots += [(*spot[:3], step) for spot in agitation.spots]
        if view is not None:
            self.survey.view += view.edges
        if len(self.steps) == BATCH:
            self._count()

    def finish(self) -> Survey:
        if self.steps:
            self._count()
        return self.survey

    def _count(self) -> None:
        survey, steps = self.survey, np.array(self.steps)
        counts = np.array([len(rows) for rows in self.movers])
        survey.seconds[1] += steps[counts > 0].sum()

        movers = np.concatenate(self.movers).T
        seconds = steps.repeat(counts) * np.minimum(movers[CELLS] / 8, 1)
        headings = np.rint(np.arctan2(movers[VY], movers[VX]) * HEADINGS / (2 * np.pi)).astype(int) % HEADINGS
        _add(survey.speeds, movers[X], movers[Y], SPEEDS.of(movers[SPEED]), seconds)
        _add(survey.sizes, movers[X], movers[Y], SIZES.of(movers[HEIGHT]), seconds)
        _add(survey.headings, movers[X], movers[Y], headings, seconds)

        x, y, amounts, seconds = np.array(self.spots).reshape(-1, 4).T
        _add(survey.agitation, x, y, AMOUNTS.of(amounts), seconds)
        self.movers, self.steps, self.spots = [], [], []


def _add(histograms: Floats, x: Floats, y: Floats, bins: NDArray[np.int64], seconds: Floats) -> None:
    rows = np.minimum(y * ROWS, ROWS - 1).astype(int)
    columns = np.minimum(x * COLUMNS, COLUMNS - 1).astype(int)
    np.add.at(histograms, (rows, columns, bins), seconds)

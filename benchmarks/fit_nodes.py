"""Nodes that write down the measures behind a term, for fit.py."""

import pickle

import numpy as np
from numpy.typing import NDArray

from watchgraph import WHOLE_VIDEO
from watchgraph_nodes.motion.agitation import POWERS, MeasureAgitation
from watchgraph_nodes.score.agitation import clutter
from watchgraph_nodes.score.fall import MEASURES, Fall
from watchgraph_nodes.types.baseline import FIGHT
from watchgraph_nodes.types.motion import Grid, Spot

CANDIDATES = 12


class KeepAgitation(MeasureAgitation):
    memory, sink = WHOLE_VIDEO, True

    def start(self) -> None:
        super().start()
        self.kept: list[NDArray[np.float64]] = []

    def spots(self, grid: Grid, places: NDArray[np.int64], measures: NDArray[np.float64]) -> list[Spot]:
        """The last measure is the clutter around the highest spot, as the shipped powers have it."""
        spots = super().spots(grid, places, measures)
        if spots and grid == self.grid:
            rated = sorted(((spot[2] / FIGHT, spot) for spot in spots), reverse=True)
            best = measures[np.resize(np.argsort(-measures @ POWERS), CANDIDATES)]
            around = np.log1p(clutter(rated[0][1], rated, self.video))
            self.kept.append(np.column_stack([best, np.full(CANDIDATES, around)]))
        return []

    def finish(self) -> None:
        kept = np.reshape(self.kept, (-1, CANDIDATES, len(POWERS) + 1))
        self.output_path("measures", self.video.files[0]).write_bytes(pickle.dumps(kept))


class KeepDrops(Fall):
    memory, sink = WHOLE_VIDEO, True

    def start(self) -> None:
        super().start()
        self.kept: list[tuple[float, ...]] = []

    def ratio(self, measures: tuple[float, ...]) -> float:
        self.kept.append(measures)
        return 0.0

    def finish(self) -> None:
        kept = np.log(np.reshape(self.kept, (-1, 1, len(MEASURES))))
        self.output_path("measures", self.video.files[0]).write_bytes(pickle.dumps(kept))

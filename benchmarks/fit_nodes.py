"""Nodes that write down the measures behind a term, for fit.py."""

import pickle

import numpy as np
from numpy.typing import NDArray

from watchgraph import WHOLE_VIDEO
from watchgraph_nodes.motion.agitation import POWERS, MeasureAgitation
from watchgraph_nodes.score.fall import MEASURES, Fall
from watchgraph_nodes.types.motion import Grid, Spot

CANDIDATES = 12


class KeepAgitation(MeasureAgitation):
    memory, sink = WHOLE_VIDEO, True

    def start(self) -> None:
        super().start()
        self.kept: list[NDArray[np.float64]] = []

    def spots(self, grid: Grid, places: NDArray[np.int64], measures: NDArray[np.float64]) -> list[Spot]:
        if len(measures) and grid == self.grid:
            self.kept.append(measures[np.resize(np.argsort(-measures @ POWERS), CANDIDATES)])
        return []

    def finish(self) -> None:
        kept = np.reshape(self.kept, (-1, CANDIDATES, len(POWERS)))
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

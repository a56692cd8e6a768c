from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from watchgraph import Node, Stamp, kernel, warm_up
from watchgraph_nodes.common.window import LONGEST_STEP, Window
from watchgraph_nodes.motion._patches import RADIUS, Floats, Patches, measures_of
from watchgraph_nodes.types.motion import Agitation, Flow, Grid, Spot

REACH = 1.0
"""Seconds each way: time for a struggle to turn about, and for two walkers to pass each other."""
POWERS, FACTOR = np.array([1.0, 0.75, 2.0, 0.45, 0.65, -0.2, 0.45]), 0.7
"""Agitation is a product of powers of the measures. `benchmarks/fit.py` fits them."""
FINER = 0.7
"""On the finer grid, the limbs of one person can look like several people."""
FAINTEST = 3e-4


class MeasureAgitation(Node):
    """Measure the motion of a struggle: brisk, jerky, of high direction entropy, and along no one line.

    Swinging legs, and walkers who pass each other, have high entropy too, but over a second or so they keep
    to one line. A crowd goes all ways, but each in it goes smoothly. This needs no background, so it works on
    a clip that is all fight.
    """

    memory = warm_up(REACH + 0.25, ahead=REACH + 0.25)

    def answers_within(self) -> float:
        return REACH

    def start(self) -> None:
        self.window: Window[list[tuple[Grid, Floats]]] = Window(REACH)
        self.coarse, self.fine = Patches(), Patches()
        self.time = 0.0

    def process(self, flow: Flow, at: Stamp) -> Iterator[Agitation]:
        self.grid = flow.grid
        seconds, self.time = min(at.time - self.time, LONGEST_STEP), at.time
        levels = (flow, self.coarse.of(flow, seconds)), (flow.finer, self.fine.of(flow.finer, seconds))
        found = [(level.grid, patches) for level, patches in levels if level and patches is not None]
        for _, around in self.window.add(at.time, found):
            yield self._measure(around)

    def flush(self) -> Iterator[Agitation]:
        for _, around in self.window.flush():
            yield self._measure(around)

    def _measure(self, around: list[list[tuple[Grid, Floats]]]) -> Agitation:
        by_grid: dict[Grid, list[Floats]] = {}
        for frame in around:
            for grid, patches in frame:
                by_grid.setdefault(grid, []).append(patches)
        spots: list[Spot] = []
        for grid, frames in by_grid.items():
            spots += self.spots(grid, *measures_of(np.concatenate(frames), 2 * REACH))
        return Agitation(spots)

    def spots(self, grid: Grid, places: NDArray[np.int64], measures: NDArray[np.float64]) -> list[Spot]:
        amounts, is_peak = FACTOR * np.exp(measures @ POWERS), np.zeros(len(places), np.bool_)
        _mark_peaks(places, amounts, is_peak)
        amounts *= FINER if grid != self.grid else 1
        size, width, height = (2 * RADIUS + 1) * grid.step, self.video.width, self.video.height
        spots = []
        for peak in np.flatnonzero(is_peak).tolist():
            row, column = places[peak].tolist()
            x, y = grid.x + 2 * column * grid.step, grid.y + 2 * row * grid.step
            spots.append((x / width, y / height, float(amounts[peak]), size))
        return spots


@kernel
def _mark_peaks(places: NDArray[np.int64], amounts: NDArray[np.float64], is_peak: NDArray[np.bool_]) -> None:
    """The places come in order of their rows."""
    for i in range(len(places)):
        is_peak[i] = amounts[i] > FAINTEST
    for i in range(len(places)):
        for j in range(i + 1, len(places)):
            if places[j, 0] > places[i, 0] + 1:
                break
            if abs(places[j, 1] - places[i, 1]) <= 1:
                is_peak[i if amounts[i] < amounts[j] else j] = False

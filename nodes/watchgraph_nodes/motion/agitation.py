import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph import Node, Stamp, kernel, warm_up
from watchgraph_nodes.common.window import LONGEST_STEP, Window
from watchgraph_nodes.motion._patches import LONGEST_CLEAR, RADIUS, Floats, Patches, Totals
from watchgraph_nodes.types.motion import Agitation, Flow, Grid, Spot

REACH = 1.0
"""Seconds each way: time for a struggle to turn about, and for two walkers to pass each other."""
POWERS, FACTOR = np.array([1.0, 1.6, 2.6, 0.3, 0.55, -0.5, 0.45, 0.5]), 0.68
"""Agitation is a product of powers of the measures. `benchmarks/fit.py` fits them."""
FINER = 0.7
"""On the finer grid, the limbs of one person can look like several people."""
FAINTEST = 3e-4
MOST_BLIND = 0.6
"""Seconds of the window. Up to so many without flow, as while the camera shakes, do not count as calm."""


class _Summed(NamedTuple):
    """One frame's part in the window."""

    patches: list[tuple[Grid, Floats]]
    """On each grid that has any."""
    blind_seconds: float


class MeasureAgitation(Node):
    """Measure the motion of a struggle: brisk, jerky, of high direction entropy, and along no one line.

    Swinging legs, and walkers who pass each other, have high entropy too, but over a second or so they keep
    to one line. A crowd goes all ways, but each in it goes smoothly. A walker's region of motion is narrow,
    and that of a struggle is wide. This needs no background, so it works on a clip that is all fight.
    """

    memory = warm_up(REACH + 0.25, ahead=REACH + 0.25)

    def answers_within(self) -> float:
        return REACH

    def start(self) -> None:
        self.window: Window[_Summed] = Window(REACH)
        self.summed: deque[_Summed] = deque()
        self.totals: dict[Grid, Totals] = {}
        self.coarse, self.fine = Patches(), Patches()
        self.time = 0.0

    def process(self, flow: Flow, at: Stamp) -> Iterator[Agitation]:
        self.grid = flow.grid
        seconds, self.time = min(at.time - self.time, LONGEST_STEP), at.time
        levels = (flow, self.coarse.of(flow, seconds)), (flow.finer, self.fine.of(flow.finer, seconds))
        found = [(level.grid, patches) for level, patches in levels if level and patches is not None]
        for _, around in self.window.add(at.time, _Summed(found, flow.blind * min(seconds, LONGEST_CLEAR))):
            yield self._measure(around)

    def flush(self) -> Iterator[Agitation]:
        for _, around in self.window.flush():
            yield self._measure(around)

    def _measure(self, around: list[_Summed]) -> Agitation:
        while self.summed and self.summed[0] is not around[0]:
            for grid, patches in self.summed.popleft().patches:
                self.totals[grid].add(patches, -1)
        for frame in around[len(self.summed) :]:
            self.summed.append(frame)
            for grid, patches in frame.patches:
                if grid not in self.totals:
                    self.totals[grid] = Totals(grid)
                self.totals[grid].add(patches, 1)
        seconds = 2 * REACH - min(sum([frame.blind_seconds for frame in around]), MOST_BLIND)
        spots: list[Spot] = []
        for grid, totals in sorted(self.totals.items()):
            if totals.frames:
                spots += self.spots(grid, *totals.measures(seconds))
        return Agitation(spots)

    def spots(self, grid: Grid, places: NDArray[np.int64], measures: NDArray[np.float64]) -> list[Spot]:
        scale = FINER if grid != self.grid else 1
        size, width, height = (2 * RADIUS + 1) * grid.step, self.video.width, self.video.height
        spots = []
        for row, column, amount in _peaks(places, measures, POWERS).tolist():
            x, y = grid.x + 2 * column * grid.step, grid.y + 2 * row * grid.step
            spots.append((x / width, y / height, scale * amount, size))
        return spots


@kernel
def _peaks(
    places: NDArray[np.int64], measures: NDArray[np.float64], powers: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The row, column and amount of each place that tops those around. They come in order of their rows."""
    logs, is_peak = np.zeros(len(places)), np.empty(len(places), np.bool_)
    for i in range(len(places)):
        for part in range(len(powers)):
            logs[i] += powers[part] * measures[i, part]
        is_peak[i] = logs[i] > math.log(FAINTEST / FACTOR)
    peaks, count = np.empty((len(places), 3)), 0
    for i in range(len(places)):
        for j in range(i + 1, len(places)):
            if places[j, 0] > places[i, 0] + 1:
                break
            if abs(places[j, 1] - places[i, 1]) <= 1:
                is_peak[i if logs[i] < logs[j] else j] = False
        if is_peak[i]:
            peaks[count, 0], peaks[count, 1] = places[i, 0], places[i, 1]
            peaks[count, 2] = FACTOR * math.exp(logs[i])
            count += 1
    return peaks[:count]

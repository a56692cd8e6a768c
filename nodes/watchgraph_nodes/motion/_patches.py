"""What the flow is like in a patch around every second cell. Speeds are in cells a second."""

import math

import numpy as np
from numpy.typing import NDArray

from watchgraph import Mask, kernel
from watchgraph_nodes.common.regions import find_regions, labels_of
from watchgraph_nodes.types.motion import DIRECTIONS, Flow, Grid

Floats = NDArray[np.float32]

SLOW, BRISK = 1.0, 5.0
"""A cell counts from the first speed on, and in full from the second."""
RADIUS = 3
"""A patch reaches this many cells from its centre, the last at half weight."""
MASS, DISORDER, JERK, ROUGH, HEIGHT, WIDTH, UNMATCHED = range(7)
HEADING_X, HEADING_Y, AXIS_X, AXIS_Y, ROW, COLUMN = range(7, 13)
"""The sums of a patch, each weighted by mass, and its place."""
MEASURES = "mass", "entropy", "jerk", "roughness", "off line", "height", "unmatched", "width"
LEAST_DISORDER = 0.002
LONGEST_CLEAR = 0.125
"""Seconds. Frames that are further apart count for less, since their mismatches look like agitation."""
_QUANTUM = 2.0**-40
"""Multiples of this add up without rounding, so a frame that is taken out of a total leaves no trace."""


class Patches:
    """Sums up the flow of one grid, frame after frame."""

    def __init__(self) -> None:
        self.velocities: Floats | None = None

    def of(self, flow: Flow | None, seconds: float) -> Floats | None:
        """A row for each patch in which something is brisk."""
        earlier, self.velocities = self.velocities, None
        if not flow or seconds <= 0:
            return None
        grid = flow.grid
        # A border of one cell spares the kernels every test for the edge.
        velocities = self.velocities = np.zeros((grid.rows + 2, grid.columns + 2, 2), np.float32)
        moving = np.zeros(velocities.shape[:2], np.uint8)
        if not _lay_out(flow.points, grid.diagonal / grid.step, velocities, moving):
            return None
        sums = np.zeros((*_places_on(grid), ROW + DIRECTIONS), np.float32)
        earlier = np.zeros_like(velocities) if earlier is None else earlier
        _describe(flow.points, velocities, earlier, seconds, *find_regions(Mask(moving)), sums)
        _add_unmatched(flow.unmatched, sums)
        rows = np.empty((sums.shape[0] * sums.shape[1], COLUMN + 1), np.float32)
        weight = seconds * min(LONGEST_CLEAR / seconds, 1) ** 1.4
        return rows[: _list(sums, weight, rows)].copy()


class Totals:
    """The sums of one grid's patches over the frames of a sliding window."""

    def __init__(self, grid: Grid) -> None:
        self.frames = 0
        self._total = np.zeros((*_places_on(grid), ROW))
        self._places = np.empty((self._total.size // ROW, 2), np.int64)
        self._measures = np.empty((len(self._places), len(MEASURES)))

    def add(self, patches: Floats, sign: int) -> None:
        self.frames += sign
        _accumulate(patches, sign, self._total)

    def measures(self, seconds: float) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The row and column of each place, and the logs of `MEASURES`. The next call overwrites them."""
        count = _measure(self._total, seconds, self._places, self._measures)
        return self._places[:count], self._measures[:count]


def _places_on(grid: Grid) -> tuple[int, int]:
    return (grid.rows + 1) // 2, (grid.columns + 1) // 2


@kernel
def _lay_out(points: Floats, cells: float, velocities: Floats, moving: NDArray[np.uint8]) -> bool:
    """Returns whether any cell counts."""
    counts = False
    for i in range(len(points)):
        column, row = int(points[i, 0]) + 1, int(points[i, 1]) + 1
        vx, vy = points[i, 2] * cells, points[i, 3] * cells
        velocities[row, column, 0], velocities[row, column, 1] = vx, vy
        moving[row, column] = vx * vx + vy * vy > (SLOW / 2) ** 2
        counts |= vx * vx + vy * vy > SLOW**2
    return counts


@kernel
def _share(down: int, across: int) -> float:
    """A cell's part in a patch, by its distance from the centre."""
    return 1 / ((2 * RADIUS) ** 2 * (1 + (abs(down) == RADIUS)) * (1 + (abs(across) == RADIUS)))


@kernel
def _jerk(earlier: Floats, row: int, column: int, vx: float, vy: float, seconds: float) -> float:
    """How much a cell's velocity differs from that at the place it came from: 1 is by half or more."""
    left = int(min(max(column - vx * seconds, 0.0), earlier.shape[1] - 2.0))
    top = int(min(max(row - vy * seconds, 0.0), earlier.shape[0] - 2.0))
    least = math.inf
    for r in range(top, top + 2):
        for c in range(left, left + 2):
            if earlier[r, c, 0] != 0 or earlier[r, c, 1] != 0:
                least = min(least, (earlier[r, c, 0] - vx) ** 2 + (earlier[r, c, 1] - vy) ** 2)
    # What was not seen to move before may be either.
    return 0.5 if least == math.inf else min(2 * math.sqrt(least / (vx * vx + vy * vy)), 1.0)


@kernel
def _roughness(velocities: Floats, row: int, column: int) -> float:
    """How much a cell's velocity differs from the mean around it: 1 is by its whole speed or more."""
    x = y = count = 0.0
    for r in range(row - 1, row + 2):
        for c in range(column - 1, column + 2):
            if velocities[r, c, 0] != 0 or velocities[r, c, 1] != 0:
                x, y, count = x + velocities[r, c, 0], y + velocities[r, c, 1], count + 1
    vx, vy = velocities[row, column, 0], velocities[row, column, 1]
    return min(math.sqrt(((vx - x / count) ** 2 + (vy - y / count) ** 2) / (vx * vx + vy * vy)), 1.0)


@kernel
def _describe(
    points: Floats,
    velocities: Floats,
    earlier: Floats,
    seconds: float,
    runs: NDArray[np.int32],
    extents: NDArray[np.int32],
    sums: Floats,
) -> None:
    """Fill in each patch's sums, and after them its votes for each direction."""
    rows, columns = sums.shape[:2]
    bodies = labels_of(runs, velocities.shape[:2])
    for i in range(len(points)):
        column, row = int(points[i, 0]), int(points[i, 1])
        vx, vy = velocities[row + 1, column + 1, 0], velocities[row + 1, column + 1, 1]
        speed = math.sqrt(vx * vx + vy * vy)
        if speed <= SLOW:
            continue
        mass = min((speed - SLOW) / (BRISK - SLOW), 1.0)
        x, y = vx / speed, vy / speed
        sector = round(math.atan2(y, x) * DIRECTIONS / (2 * math.pi)) % DIRECTIONS
        jerk = _jerk(earlier, row + 1, column + 1, vx, vy, seconds)
        rough = _roughness(velocities, row + 1, column + 1)
        body = bodies[row + 1, column + 1]
        height = math.log(extents[body, 3] - extents[body, 1])
        width = math.log(extents[body, 2] - extents[body, 0])
        for r in range(max((row - RADIUS + 1) // 2, 0), min((row + RADIUS) // 2 + 1, rows)):
            for c in range(max((column - RADIUS + 1) // 2, 0), min((column + RADIUS) // 2 + 1, columns)):
                weight = mass * _share(2 * r - row, 2 * c - column)
                sums[r, c, ROW + sector] += weight
                sums[r, c, MASS] += weight
                sums[r, c, JERK] += weight * jerk
                sums[r, c, ROUGH] += weight * rough
                sums[r, c, HEIGHT] += weight * height
                sums[r, c, WIDTH] += weight * width
                sums[r, c, HEADING_X] += weight * x
                sums[r, c, HEADING_Y] += weight * y
                # Doubling the angle makes opposite directions alike.
                sums[r, c, AXIS_X] += weight * (x * x - y * y)
                sums[r, c, AXIS_Y] += weight * 2 * x * y


@kernel
def _add_unmatched(cells: NDArray[np.int16], sums: Floats) -> None:
    for i in range(len(cells)):
        column, row = cells[i, 0], cells[i, 1]
        for r in range(max((row - RADIUS + 1) // 2, 0), min((row + RADIUS) // 2 + 1, sums.shape[0])):
            for c in range(
                max((column - RADIUS + 1) // 2, 0), min((column + RADIUS) // 2 + 1, sums.shape[1])
            ):
                sums[r, c, UNMATCHED] += _share(2 * r - row, 2 * c - column)


@kernel
def _list(sums: Floats, seconds: float, rows: Floats) -> int:
    count = 0
    for r in range(sums.shape[0]):
        for c in range(sums.shape[1]):
            mass, entropy = sums[r, c, MASS], 0.0
            if mass > 0:
                for sector in range(DIRECTIONS):
                    share = sums[r, c, ROW + sector] / mass
                    if share > 0:
                        entropy -= share * math.log(share) / math.log(DIRECTIONS)
                sums[r, c, DISORDER] = mass * entropy * entropy
                for part in range(ROW):
                    rows[count, part] = sums[r, c, part] * seconds
                rows[count, ROW], rows[count, COLUMN] = r, c
                count += 1
    return count


@kernel
def _accumulate(patches: Floats, sign: int, total: NDArray[np.float64]) -> None:
    for i in range(len(patches)):
        row, column = int(patches[i, ROW]), int(patches[i, COLUMN])
        for part in range(ROW):
            total[row, column, part] += sign * _QUANTUM * np.rint(patches[i, part] / _QUANTUM)


@kernel
def _measure(
    total: NDArray[np.float64], seconds: float, places: NDArray[np.int64], measures: NDArray[np.float64]
) -> int:
    rows, columns = total.shape[:2]
    count = 0
    for row in range(rows):
        for column in range(columns):
            if total[row, column, DISORDER] < LEAST_DISORDER * seconds:
                continue
            mass = total[row, column, MASS]
            # The line is judged over a wider area: the wheels of a car go all ways, but not the car.
            around = x = y = 0.0
            for r in range(max(row - 2, 0), min(row + 3, rows)):
                for c in range(max(column - 2, 0), min(column + 3, columns)):
                    around += total[r, c, MASS]
                    x, y = x + total[r, c, AXIS_X], y + total[r, c, AXIS_Y]
            heading_x, heading_y = total[row, column, HEADING_X], total[row, column, HEADING_Y]
            heading = math.sqrt(heading_x * heading_x + heading_y * heading_y) / mass
            places[count, 0], places[count, 1] = row, column
            measures[count, 0] = math.log(mass / seconds)
            measures[count, 1] = math.log(total[row, column, DISORDER] / mass) / 2
            measures[count, 2] = math.log(max(total[row, column, JERK] / mass, 1e-3))
            measures[count, 3] = math.log(max(total[row, column, ROUGH] / mass, 1e-3))
            measures[count, 4] = math.log(max(1 - max(math.sqrt(x * x + y * y) / around, heading), 1e-3))
            measures[count, 5] = total[row, column, HEIGHT] / mass
            measures[count, 6] = math.log(total[row, column, UNMATCHED] / mass + 0.03)
            measures[count, 7] = total[row, column, WIDTH] / mass
            count += 1
    return count

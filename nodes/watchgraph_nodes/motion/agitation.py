import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from watchgraph import Node, Stamp, kernel, warm_up
from watchgraph_nodes.common.window import Window
from watchgraph_nodes.types.motion import DIRECTIONS, Agitation, Flow, Grid

REACH = 1.0
"""Seconds each way: time for a struggle to turn about, and for two walkers to pass each other."""
SLOW, BRISK = 0.02, 0.1
"""Diagonals a second. A cell counts from the first speed on, and in full from the second."""
RADIUS = 3
"""A patch reaches this many cells from its centre, the last at half weight."""
FAINTEST = 1e-4
MASS, DISORDER, HEADING_X, HEADING_Y, AXIS_X, AXIS_Y, JERK, COVER = range(8)


class MeasureAgitation(Node):
    """Measure the motion of a struggle: brisk, jerky, of high direction entropy, and along no one line.

    Swinging legs, and walkers who pass each other, have high entropy too, but over a second or so they keep
    to one line. A crowd goes all ways, but each in it goes smoothly. This needs no background, so it works on
    a clip that is all fight.
    """

    memory = warm_up(REACH + 0.25, ahead=REACH + 0.25)

    def start(self) -> None:
        self.window: Window[NDArray[np.float32] | None] = Window(REACH)
        self.velocities: NDArray[np.float32] | None = None
        self.time = 0.0

    def process(self, flow: Flow, at: Stamp) -> Iterator[Agitation]:
        self.grid: Grid = flow.grid
        seconds, self.time = at.time - self.time, at.time
        earlier, self.velocities, patches = self.velocities, None, None
        if len(flow):
            shape = (self.grid.rows + 1) // 2, (self.grid.columns + 1) // 2
            patches = np.zeros((*shape, 8), np.float32)
            self.velocities = np.zeros((self.grid.rows, self.grid.columns, 2), np.float32)
            earlier = self.velocities.copy() if earlier is None else earlier
            jerks = np.empty(len(flow))
            _jerks(
                flow.points, earlier, seconds * self.grid.diagonal / self.grid.step, self.velocities, jerks
            )
            _describe(flow.points, jerks, np.zeros((*shape, DIRECTIONS), np.float32), patches)
        for _, around in self.window.add(at.time, patches):
            yield self._measure(around)

    def flush(self) -> Iterator[Agitation]:
        for _, around in self.window.flush():
            yield self._measure(around)

    def _measure(self, around: list[NDArray[np.float32] | None]) -> Agitation:
        grid, spots = self.grid, []
        if moving := [patches for patches in around if patches is not None]:
            total = np.add.reduce(moving)
            amounts = np.zeros(total.shape[:2])
            peaks = np.empty((amounts.size, 3))
            for column, row, amount in peaks[: _peaks(total, len(around), amounts, peaks)].tolist():
                x, y = grid.x + 2 * column * grid.step, grid.y + 2 * row * grid.step
                spots.append((x / self.video.width, y / self.video.height, amount))
        return Agitation(spots, (2 * RADIUS + 1) * grid.step)


@kernel
def _jerks(
    points: NDArray[np.float32],
    earlier: NDArray[np.float32],
    cells_per_speed: float,
    velocities: NDArray[np.float32],
    jerks: NDArray[np.float64],
) -> None:
    """How much each cell's velocity differs from that at the place it came from: 1 is by half or more."""
    for i in range(len(points)):
        column, row, vx, vy = int(points[i, 0]), int(points[i, 1]), points[i, 2], points[i, 3]
        velocities[row, column, 0], velocities[row, column, 1] = vx, vy
        left = int(min(max(column - vx * cells_per_speed, 0.0), earlier.shape[1] - 2.0))
        top = int(min(max(row - vy * cells_per_speed, 0.0), earlier.shape[0] - 2.0))
        least = math.inf
        for r in range(top, top + 2):
            for c in range(left, left + 2):
                if earlier[r, c, 0] != 0 or earlier[r, c, 1] != 0:
                    least = min(least, (earlier[r, c, 0] - vx) ** 2 + (earlier[r, c, 1] - vy) ** 2)
        # What was not seen to move before may be either.
        jerks[i] = 0.5 if least == math.inf else min(2 * math.sqrt(least / (vx * vx + vy * vy)), 1.0)


@kernel
def _describe(
    points: NDArray[np.float32],
    jerks: NDArray[np.float64],
    votes: NDArray[np.float32],
    patches: NDArray[np.float32],
) -> None:
    """Sum up the flow in a patch around every second cell."""
    rows, columns = patches.shape[:2]
    for i in range(len(points)):
        column, row, vx, vy = int(points[i, 0]), int(points[i, 1]), points[i, 2], points[i, 3]
        speed = math.sqrt(vx * vx + vy * vy)
        patches[row // 2, column // 2, COVER] += 0.25
        if speed <= SLOW:
            continue
        mass = min((speed - SLOW) / (BRISK - SLOW), 1.0) / (2 * RADIUS) ** 2
        x, y = vx / speed, vy / speed
        sector = round(math.atan2(y, x) * DIRECTIONS / (2 * math.pi)) % DIRECTIONS
        for r in range(max((row - RADIUS + 1) // 2, 0), min((row + RADIUS) // 2 + 1, rows)):
            for c in range(max((column - RADIUS + 1) // 2, 0), min((column + RADIUS) // 2 + 1, columns)):
                weight = mass / (1 + (abs(2 * r - row) == RADIUS)) / (1 + (abs(2 * c - column) == RADIUS))
                votes[r, c, sector] += weight
                patches[r, c, MASS] += weight
                patches[r, c, JERK] += weight * jerks[i]
                patches[r, c, HEADING_X] += weight * x
                patches[r, c, HEADING_Y] += weight * y
                # Doubling the angle makes opposite directions alike.
                patches[r, c, AXIS_X] += weight * (x * x - y * y)
                patches[r, c, AXIS_Y] += weight * 2 * x * y
    for r in range(rows):
        for c in range(columns):
            mass, entropy = patches[r, c, MASS], 0.0
            if mass > 0:
                for sector in range(DIRECTIONS):
                    share = votes[r, c, sector] / mass
                    if share > 0:
                        entropy -= share * math.log(share) / math.log(DIRECTIONS)
                patches[r, c, DISORDER] = mass * entropy * entropy


@kernel
def _peaks(
    total: NDArray[np.float32], frames: int, amounts: NDArray[np.float64], peaks: NDArray[np.float64]
) -> int:
    rows, columns = amounts.shape
    for r in range(rows):
        for c in range(columns):
            if total[r, c, DISORDER] > FAINTEST * frames:
                heading = math.hypot(total[r, c, HEADING_X], total[r, c, HEADING_Y])
                axis = math.hypot(total[r, c, AXIS_X], total[r, c, AXIS_Y])
                off_line = 1 - max(heading, axis) / total[r, c, MASS]
                jerk = total[r, c, JERK] / total[r, c, MASS]
                cover = 0.0
                for near_row in range(max(r - RADIUS, 0), min(r + RADIUS + 1, rows)):
                    for near_column in range(max(c - RADIUS, 0), min(c + RADIUS + 1, columns)):
                        cover += total[near_row, near_column, COVER]
                # Someone close to the camera stirs more of the picture with less effort.
                nearness = frames + 5 * cover / (2 * RADIUS + 1) ** 2
                amounts[r, c] = total[r, c, DISORDER] * (off_line * jerk) ** 2 / nearness
    count = 0
    for row in range(rows):
        for column in range(columns):
            amount = highest = amounts[row, column]
            if amount > FAINTEST:
                for r in range(max(row - 1, 0), min(row + 2, rows)):
                    for c in range(max(column - 1, 0), min(column + 2, columns)):
                        highest = max(highest, amounts[r, c])
                if amount == highest:
                    peaks[count, 0], peaks[count, 1], peaks[count, 2] = column, row, amount
                    count += 1
    return count

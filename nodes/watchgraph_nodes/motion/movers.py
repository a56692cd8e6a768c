import math

import numpy as np
from numpy.typing import NDArray

from watchgraph import Mask, Node, Recording, Stamp, kernel, warm_up
from watchgraph_nodes.common.regions import find_regions, labels_of
from watchgraph_nodes.types.motion import (
    BODY,
    CELLS,
    HEIGHT,
    LEFT,
    NO_MOVERS,
    SPEED,
    TOP,
    VX,
    VY,
    WIDTH,
    Flow,
    Movers,
    X,
    Y,
)

MEMORY = 0.4
"""Seconds over which a velocity is averaged: about a step, so that the swing of limbs cancels."""
PATH_X, PATH_Y, PATH_LENGTH, AGE = range(4)
LEAST_CELLS = 4
SETTLED = 0.3
"""The age, which grows from 0 to 1, at which a path counts: after two frames."""


class FindMovers(Node):
    """Find what travels, and how fast, by following the flow over about a step.

    Limbs, leaves and water move to and fro and so cancel out. This needs no background and no tracker, so it
    works in a crowd and from the first frames of a clip.
    """

    memory = warm_up(2.0)

    def start(self) -> None:
        self.coarse, self.fine = _Paths(self.video), _Paths(self.video)
        self.time = 0.0

    def process(self, flow: Flow, at: Stamp) -> Movers:
        seconds, self.time = at.time - self.time, at.time
        rows, small = self.coarse.follow(flow, seconds), self.fine.follow(flow.finer, seconds)
        if len(small):
            reach = 1.5 * flow.grid.step / self.video.width, 1.5 * flow.grid.step / self.video.height
            small[:, BODY] *= -1
            rows = np.concatenate([rows[_are_apart(rows, small, *reach)], small])
        return Movers(rows, flow.blind)


class _Paths:
    """Where each cell of one grid has been going."""

    def __init__(self, video: Recording) -> None:
        self.video = video
        self.paths: NDArray[np.float32] | None = None

    def follow(self, flow: Flow | None, seconds: float) -> NDArray[np.float32]:
        if flow is None or len(flow) < LEAST_CELLS:
            self.paths = None
            return NO_MOVERS.rows
        grid = flow.grid
        # A border of two cells spares the kernels every test for the edge.
        paths = np.zeros((grid.rows + 4, grid.columns + 4, 4), np.float32)
        moving = np.zeros(paths.shape[:2], np.uint8)
        earlier = np.zeros_like(paths) if self.paths is None else self.paths
        blend = 1 - math.exp(-min(seconds, 0.15) / MEMORY)
        _extend(flow.points, earlier, seconds * grid.diagonal / grid.step, blend, paths, moving)
        self.paths = paths
        rows = np.empty((len(flow), 11), np.float32)
        step_x, step_y = grid.step / self.video.width, grid.step / self.video.height
        x, y = grid.x / self.video.width - 2 * step_x, grid.y / self.video.height - 2 * step_y
        count = _fastest(paths, *find_regions(Mask(moving)), x, y, step_x, step_y, rows)
        return rows[:count].copy()


@kernel
def _are_apart(
    rows: NDArray[np.float32], others: NDArray[np.float32], reach_x: float, reach_y: float
) -> NDArray[np.bool_]:
    apart = np.ones(len(rows), np.bool_)
    for i in range(len(rows)):
        for j in range(len(others)):
            if abs(rows[i, X] - others[j, X]) < reach_x and abs(rows[i, Y] - others[j, Y]) < reach_y:
                apart[i] = False
    return apart


@kernel
def _extend(
    points: NDArray[np.float32],
    earlier: NDArray[np.float32],
    cells_per_speed: float,
    blend: float,
    paths: NDArray[np.float32],
    moving: NDArray[np.uint8],
) -> None:
    """Each cell takes over the running means of the place that it came from, and adds its own velocity."""
    for i in range(len(points)):
        column, row, vx, vy = int(points[i, 0]) + 2, int(points[i, 1]) + 2, points[i, 2], points[i, 3]
        moving[row, column] = 1
        x = min(max(column - vx * cells_per_speed, 0.0), paths.shape[1] - 2.0)
        y = min(max(row - vy * cells_per_speed, 0.0), paths.shape[0] - 2.0)
        total = 1e-9
        for r in range(int(y), int(y) + 2):
            for c in range(int(x), int(x) + 2):
                if earlier[r, c, AGE] > 0:
                    weight = (1.01 - abs(r - y)) * (1.01 - abs(c - x))
                    total += weight
                    for layer in range(4):
                        paths[row, column, layer] += weight * earlier[r, c, layer]
        for layer in range(4):
            paths[row, column, layer] *= (1 - blend) / total
        paths[row, column, PATH_X] += blend * vx
        paths[row, column, PATH_Y] += blend * vy
        paths[row, column, PATH_LENGTH] += blend * math.sqrt(vx * vx + vy * vy)
        paths[row, column, AGE] += blend


@kernel
def _fastest(
    paths: NDArray[np.float32],
    runs: NDArray[np.int32],
    extents: NDArray[np.int32],
    x: float,
    y: float,
    step_x: float,
    step_y: float,
    rows: NDArray[np.float32],
) -> int:
    """Average the paths over 3 x 3 cells, and keep the straight ones that are the fastest around."""
    bodies = labels_of(runs, paths.shape[:2])
    travel = np.empty((paths.shape[0], paths.shape[1], 3), np.float32)
    for run in range(len(runs)):
        row = runs[run, 0]
        for column in range(runs[run, 1], runs[run, 2]):
            travel[row, column, 2] = 0
            if paths[row, column, AGE] < SETTLED:
                continue
            vx = vy = length = age = cells = 0.0
            for r in range(row - 1, row + 2):
                for c in range(column - 1, column + 2):
                    if paths[r, c, AGE] >= SETTLED:
                        vx += paths[r, c, PATH_X]
                        vy += paths[r, c, PATH_Y]
                        length += paths[r, c, PATH_LENGTH]
                        age += paths[r, c, AGE]
                        cells += 1
            distance = math.sqrt(vx * vx + vy * vy)
            if cells >= LEAST_CELLS and distance > 0.7 * length:
                vx, vy, scatter = vx / age, vy / age, 0.0
                for r in range(row - 1, row + 2):
                    for c in range(column - 1, column + 2):
                        weight = paths[r, c, AGE]
                        if weight >= SETTLED:
                            off_x, off_y = (
                                paths[r, c, PATH_X] - weight * vx,
                                paths[r, c, PATH_Y] - weight * vy,
                            )
                            scatter += math.sqrt(off_x * off_x + off_y * off_y)
                # Taking off the scatter leaves the speed of the body, not of a foot that swings ahead.
                travel[row, column, 2] = max(distance - scatter, 0.3 * distance) / age
                travel[row, column, 0], travel[row, column, 1] = vx, vy

    count = 0
    for run in range(len(runs)):
        row, body = runs[run, 0], runs[run, 3]
        left, top, right, bottom = extents[body, 0], extents[body, 1], extents[body, 2], extents[body, 3]
        for column in range(runs[run, 1], runs[run, 2]):
            speed = travel[row, column, 2]
            if speed == 0:
                continue
            fastest, cells = True, 0.0
            for r in range(row - 2, row + 3):
                for c in range(column - 2, column + 3):
                    if bodies[r, c] == body and travel[r, c, 2] > 0:
                        cells += 1
                        ahead = r < row or (r == row and c < column)
                        if travel[r, c, 2] > speed or (ahead and travel[r, c, 2] == speed):
                            fastest = False
            if fastest:
                rows[count, X], rows[count, Y] = x + column * step_x, y + row * step_y
                rows[count, VX], rows[count, VY] = travel[row, column, 0], travel[row, column, 1]
                rows[count, SPEED], rows[count, CELLS], rows[count, BODY] = speed, cells, body + 1
                rows[count, LEFT] = x + (left - 0.5) * step_x
                rows[count, TOP] = y + (top - 0.5) * step_y
                rows[count, WIDTH], rows[count, HEIGHT] = (right - left) * step_x, (bottom - top) * step_y
                count += 1
    return count

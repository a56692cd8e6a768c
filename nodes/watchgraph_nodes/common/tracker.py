"""Pairing each frame's boxes with those of the frames before."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from watchgraph import OTHER, kernel
from watchgraph_nodes.common import kalman
from watchgraph_nodes.common.kalman import VALUE, VARIANCE
from watchgraph_nodes.common.matching import assign, cheapest

Floats = NDArray[np.float64]
Classes = NDArray[np.int32]

# For centre x, centre y, width and height, in units of the object's size (the root of its box's area).
_ERROR = np.array([0.08, 0.08, 0.15, 0.15])
_FIRST_SPEED_ERROR = np.array([2.0, 2.0, 0.1, 0.1])
_WANDER = np.array([0.7, 0.5, 0.15, 0.15])
_COST_LIMIT = 14.0
_COST_OF_OTHER_CLASS = 6.0
_SUSPENDED = -2
"""In place of a track's class."""


class BoxTracker:
    """Predicts each track's box and pairs for the best overall fit. Its user says when a track ends."""

    def __init__(self) -> None:
        self.state = np.zeros((0, 4, 5))
        """A row per track, oldest first."""
        self.time = 0.0
        self._classes = np.zeros(0, np.int32)

    def update(
        self, boxes: NDArray[np.floating], time: float, classes: Classes | None = None
    ) -> NDArray[np.int64]:
        """The row of each box's track. A box that fits none begins one, in a new row at the end.

        A box and a track of different `classes` fit less well, unless one of them is `OTHER`.
        """
        classes = _unknown(len(boxes)) if classes is None else classes.astype(np.int32)
        values, seconds, self.time = boxes.astype(np.float64, order="C"), float(time - self.time), time
        rows, cost = np.empty(len(boxes), np.int64), np.empty((len(boxes), len(self.state)))
        errors = np.empty((len(self.state), 4))
        new = _step(self.state, self._classes, errors, values, classes, seconds, cost, rows)
        if new < 0:
            rows = assign(cost, _COST_LIMIT)
            new = _correct(self.state, self._classes, errors, values, classes, rows)
        if new:
            is_new = rows < 0
            self._begin(values[is_new], classes[is_new])
            rows[is_new] = np.arange(len(self.state) - new, len(self.state))
        return rows

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self.state, self._classes = self.state[rows], self._classes[rows]

    def suspend(self, row: int) -> None:
        """Go on predicting a track, but give it no more boxes."""
        self._classes[row] = _SUSPENDED

    def _begin(self, values: Floats, classes: Classes) -> None:
        sizes = np.sqrt(np.maximum(values[:, 2:3] * values[:, 3:], 1))
        state = kalman.begin(values, sizes * _ERROR, sizes * _FIRST_SPEED_ERROR)
        self.state = np.concatenate([self.state, state])
        self._classes = np.concatenate([self._classes, classes])


@lru_cache(32)
def _unknown(count: int) -> Classes:
    return np.full(count, OTHER, np.int32)


@kernel
def is_scrap(width: float, height: float, whole_width: float, whole_height: float) -> bool:
    """Too small to be the same object, even one that has fallen or is half behind a post."""
    return height < 0.6 * whole_height and width * height < 0.35 * whole_width * whole_height


@kernel
def _step(
    state: Floats,
    track_classes: Classes,
    errors: Floats,
    boxes: Floats,
    classes: Classes,
    seconds: float,
    cost: Floats,
    rows: NDArray[np.int64],
) -> int:
    """Centre the boxes, move the tracks on, and fill in `errors`, `cost` and `rows`.

    It ends as `_correct` does, or gives -1 if two boxes want one track. One call costs less than three.
    """
    for row in range(len(boxes)):
        for axis in range(2):
            boxes[row, axis] += boxes[row, axis + 2] / 2
    wander = np.empty((len(state), 4))
    for track in range(len(state)):
        size = np.sqrt(max(state[track, 2, VALUE] * state[track, 3, VALUE], 1.0))
        for axis in range(4):
            errors[track, axis], wander[track, axis] = size * _ERROR[axis], size * _WANDER[axis]
    kalman.predict(state, seconds, wander)
    _costs(boxes, classes, state, track_classes, errors, cost)
    return (
        _correct(state, track_classes, errors, boxes, classes, rows)
        if cheapest(cost, _COST_LIMIT, rows)
        else -1
    )


@kernel
def _correct(
    state: Floats,
    track_classes: Classes,
    errors: Floats,
    values: Floats,
    classes: Classes,
    rows: NDArray[np.int64],
) -> int:
    """Give each box to the track in its row, and count the boxes that have none."""
    alone = len(rows)
    for box, row in enumerate(rows):
        if row >= 0:
            kalman.correct(state[row : row + 1], values[box : box + 1], errors[row : row + 1])
            track_classes[row] = classes[box]
            alone -= 1
    return alone


@kernel
def _costs(
    values: Floats, classes: Classes, state: Floats, track_classes: Classes, errors: Floats, cost: Floats
) -> None:
    """The negative log likelihood of each detection under each track, with heavy tails."""
    for track in range(len(state)):
        vagueness = np.inf if track_classes[track] == _SUSPENDED else 0.0
        for axis in range(2):
            vagueness += 0.5 * np.log(1 + state[track, axis, VARIANCE] / errors[track, axis] ** 2)
        for row in range(len(values)):
            total = vagueness
            if classes[row] != track_classes[track]:
                if is_scrap(values[row, 2], values[row, 3], state[track, 2, VALUE], state[track, 3, VALUE]):
                    total += _COST_LIMIT
                elif classes[row] != OTHER != track_classes[track]:
                    total += _COST_OF_OTHER_CLASS
            for axis in range(4):
                surprise = values[row, axis] - state[track, axis, VALUE]
                spread = state[track, axis, VARIANCE] + errors[track, axis] ** 2
                total += (4.0 if axis < 2 else 2.0) * np.log(1 + surprise * surprise / (6 * spread))
                if total > _COST_LIMIT:
                    break
            cost[row, track] = total

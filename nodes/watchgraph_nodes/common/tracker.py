"""Pairing each frame's boxes with those of the frames before."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import OTHER, kernel
from watchgraph_nodes.common import kalman
from watchgraph_nodes.common.kalman import VALUE, VARIANCE
from watchgraph_nodes.common.matching import assign

# For centre x, centre y, width and height, in units of the object's size (the root of its box's area).
_ERROR = np.array([0.08, 0.08, 0.15, 0.15])
_FIRST_SPEED_ERROR = np.array([2.0, 2.0, 0.1, 0.1])
_WANDER = np.array([0.7, 0.5, 0.15, 0.15])
_COST_LIMIT = 14.0
_COST_OF_OTHER_CLASS = 6.0


class BoxTracker:
    """Predicts each track's box and pairs for the best overall fit. Its user says when a track ends."""

    def __init__(self) -> None:
        self.state = np.zeros((0, 4, 5))
        """A row per track, oldest first."""
        self.time = 0.0
        self._classes = np.zeros(0, np.int32)

    def update(
        self, boxes: NDArray[np.floating], time: float, classes: NDArray[np.int32] | None = None
    ) -> NDArray[np.int64]:
        """The row of each box's track. A box that fits none begins one, in a new row at the end.

        A box and a track of different `classes` fit less well, unless one of them is `OTHER`.
        """
        classes = np.full(len(boxes), OTHER, np.int32) if classes is None else classes.astype(np.int32)
        values = boxes.astype(np.float64, order="C")
        errors, cost = _expect(values, classes, self.state, self._classes, float(time - self.time))
        self.time = time
        rows = assign(cost, _COST_LIMIT)
        if _correct(self.state, values, rows, errors) < len(rows):
            new = rows < 0
            rows[new] = self._begin(values[new])
        self._classes[rows] = classes
        return rows

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self.state, self._classes = self.state[rows], self._classes[rows]

    def _begin(self, values: NDArray[np.float64]) -> NDArray[np.int64]:
        sizes = np.sqrt(np.maximum(values[:, 2:3] * values[:, 3:], 1))
        state = kalman.begin(values, sizes * _ERROR, sizes * _FIRST_SPEED_ERROR)
        self.state = np.concatenate([self.state, state])
        self._classes = np.concatenate([self._classes, np.zeros(len(values), np.int32)])
        return np.arange(len(self.state) - len(values), len(self.state))


@kernel
def is_scrap(width: float, height: float, whole_width: float, whole_height: float) -> bool:
    """Too small to be the same object, even one that has fallen or is half behind a post."""
    return height < 0.6 * whole_height and width * height < 0.35 * whole_width * whole_height


@kernel
def _expect(
    boxes: NDArray[np.float64],
    classes: NDArray[np.int32],
    state: NDArray[np.float64],
    track_classes: NDArray[np.int32],
    seconds: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Centre the boxes and move the tracks on, both in place. Gives each track's errors, and the costs."""
    for row in range(len(boxes)):
        for axis in range(2):
            boxes[row, axis] += boxes[row, axis + 2] / 2
    errors, wander = np.empty((len(state), 4)), np.empty((len(state), 4))
    for track in range(len(state)):
        size = np.sqrt(max(state[track, 2, VALUE] * state[track, 3, VALUE], 1.0))
        for axis in range(4):
            errors[track, axis], wander[track, axis] = size * _ERROR[axis], size * _WANDER[axis]
    kalman.predict(state, seconds, wander)
    cost = np.empty((len(boxes), len(state)))
    _costs(boxes, classes, state, track_classes, errors, cost)
    return errors, cost


@kernel
def _correct(
    state: NDArray[np.float64],
    values: NDArray[np.float64],
    tracks: NDArray[np.int64],
    errors: NDArray[np.float64],
) -> int:
    """Give each box to its track, if it has one, and count those that have."""
    paired = 0
    for row, track in enumerate(tracks):
        if track >= 0:
            kalman.correct(state[track : track + 1], values[row : row + 1], errors[track : track + 1])
            paired += 1
    return paired


@kernel
def _costs(
    values: NDArray[np.float64],
    classes: NDArray[np.int32],
    state: NDArray[np.float64],
    track_classes: NDArray[np.int32],
    errors: NDArray[np.float64],
    cost: NDArray[np.float64],
) -> None:
    """The negative log likelihood of each detection under each track, with heavy tails."""
    for track in range(len(state)):
        vagueness = 0.0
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

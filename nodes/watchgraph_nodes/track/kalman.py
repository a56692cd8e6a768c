from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Detections, Node, Stamp, Tracks, kernel
from watchgraph_nodes.common import kalman
from watchgraph_nodes.common.kalman import VALUE, VARIANCE
from watchgraph_nodes.common.limits import check_object_count
from watchgraph_nodes.common.matching import assign

# For centre x, centre y, width and height, in units of the object's size (the root of its box's area).
_ERROR = np.array([0.08, 0.08, 0.15, 0.15])
_FIRST_SPEED_ERROR = np.array([2.0, 2.0, 0.1, 0.1])
_WANDER = np.array([0.7, 0.5, 0.15, 0.15])
_COST_LIMIT = 14.0


class KalmanTracker(Node):
    """Give detections identities, by predicting each object's box and pairing for the best overall fit.

    A track's box, score, class and features are those of its detection. It is absent from the frames in
    which it has none.
    """

    confirm: float = Field(
        0.2,
        ge=0,
        le=10,
        description="Seconds that an object must be seen on end to be reported, from its start.",
    )
    patience: float = Field(1.0, ge=0, le=60, description="Seconds that a track waits for its object.")

    def start(self) -> None:
        self._state = np.zeros((0, 4, 5))
        self._born = np.zeros(0)
        self._seen = np.zeros(0)
        # Every track has a serial from its first detection. Its id is 0 until it is confirmed.
        self._serials = np.zeros(0, np.int64)
        self._ids = np.zeros(0, np.int64)
        self._next_serial, self._next_id = 0, 1
        self._time = 0.0
        self._held: deque[tuple[float, Detections, NDArray[np.int64], NDArray[np.int64]]] = deque()

    def process(self, detections: Detections, at: Stamp) -> Iterator[Tracks]:
        check_object_count(len(detections), at, "Have the detector report fewer.")
        if at.after_break or at.time - self._time > max(self.patience, 2 / self.video.rate, 2.0):
            self._keep(np.zeros(len(self._ids), bool))
        values = detections.boxes.astype(np.float64)
        values[:, :2] += values[:, 2:] / 2
        sizes = np.sqrt(np.maximum(self._state[:, 2, VALUE] * self._state[:, 3, VALUE], 1))[:, None]
        kalman.predict(self._state, at.time - self._time, sizes * _WANDER)
        self._time = at.time
        errors = sizes * _ERROR
        cost = np.empty((len(values), len(sizes)))
        _costs(values, self._state, errors, cost)
        rows = assign(cost, _COST_LIMIT)
        new = rows < 0
        measured = np.full((len(sizes) + 1, 4), np.nan)
        measured[rows] = values
        kalman.correct(self._state, measured, errors)
        if new.any():
            rows[new] = self._begin(values[new])
        self._seen[rows] = at.time
        if not self._ids.all():
            self._confirm()
        self._held.append((at.time, detections, self._serials[rows], self._ids[rows]))
        alive = at.time - self._seen <= (self._ids > 0) * self.patience
        if not alive.all():
            self._keep(alive)
        while self._held and at.time - self._held[0][0] >= self.confirm:
            yield self._release()

    def flush(self) -> Iterator[Tracks]:
        while self._held:
            yield self._release()

    def _begin(self, values: NDArray[np.float64]) -> NDArray[np.int64]:
        sizes = np.sqrt(np.maximum(values[:, 2:3] * values[:, 3:], 1))
        count, known = len(values), len(self._ids)
        state = kalman.begin(values, sizes * _ERROR, sizes * _FIRST_SPEED_ERROR)
        self._state = np.concatenate([self._state, state])
        self._born = np.concatenate([self._born, np.full(count, self._time)])
        self._seen = np.concatenate([self._seen, self._born[known:]])
        self._serials = np.concatenate([self._serials, self._next_serial + np.arange(count)])
        self._ids = np.concatenate([self._ids, np.zeros(count, np.int64)])
        self._next_serial += count
        return known + np.arange(count)

    def _confirm(self) -> None:
        for row in np.flatnonzero((self._ids == 0) & (self._seen - self._born >= self.confirm)):
            self._ids[row] = self._next_id
            for _, _, serials, ids in self._held:
                ids[serials == self._serials[row]] = self._next_id
            self._next_id += 1

    def _keep(self, rows: NDArray[np.bool_]) -> None:
        self._state, self._born, self._seen = self._state[rows], self._born[rows], self._seen[rows]
        self._serials, self._ids = self._serials[rows], self._ids[rows]

    def _release(self) -> Tracks:
        _, seen, _, ids = self._held.popleft()
        tracks = Tracks(seen.boxes, seen.scores, seen.classes, ids, features=seen.features)
        return tracks if ids.all() else tracks[ids > 0]


@kernel
def _costs(
    values: NDArray[np.float64],
    state: NDArray[np.float64],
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
            for axis in range(4):
                surprise = values[row, axis] - state[track, axis, VALUE]
                spread = state[track, axis, VARIANCE] + errors[track, axis] ** 2
                total += (4.0 if axis < 2 else 2.0) * np.log(1 + surprise * surprise / (6 * spread))
                if total > _COST_LIMIT:
                    break
            cost[row, track] = total

from collections import deque
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from watchgraph import Detections, Node, Stamp, Tracks
from watchgraph_nodes.common.limits import check_object_count
from watchgraph_nodes.common.tracker import BoxTracker

_LONGEST_STEP = 2.0


class KalmanTracker(Node):
    """Give detections identities, by predicting each object's box and pairing for the best overall fit.

    A track's box, score, class and features are those of its detection. It is absent from the frames in
    which it has none. A frame at which the detector did not look (`None`) counts against no track.
    """

    confirm: float = Field(
        0.2,
        ge=0,
        le=10,
        description="Seconds that an object must be seen on end to be reported, from its start.",
    )
    patience: float = Field(1.0, ge=0, le=60, description="Seconds that a track waits for its object.")

    def answers_within(self) -> float:
        return self.confirm

    def start(self) -> None:
        self._tracker = BoxTracker(self.patience, self.confirm)
        # An object has a serial from its first detection, and an id once it is confirmed.
        self._ids: dict[int, int] = {}
        self._next_id = 1
        self._time: float | None = None
        self._held: deque[tuple[float, Detections | None, list[int], list[int]]] = deque()

    def process(self, detections: Detections | None, at: Stamp) -> Iterator[Tracks | None]:
        step, self._time = 0.0 if self._time is None else at.time - self._time, at.time
        if at.after_break or step > max(self.patience, 2 / self.video.rate, _LONGEST_STEP):
            self._tracker.reset()
        serials = []
        if detections is not None:
            check_object_count(len(detections), at, "Have the detector report fewer.")
            serials = self._tracker.update(detections.boxes, at.time, detections.classes).tolist()
        alive = self._tracker.serials.tolist()
        if not all(serial in self._ids for serial in serials):
            for serial in self._tracker.serials[self._tracker.confirmed].tolist():
                if serial not in self._ids:
                    self._ids[serial] = self._next_id
                    self._next_id += 1
        self._held.append((at.time, detections, serials, alive))
        while self._held and at.time - self._held[0][0] >= self.confirm:
            yield self._release()

    def flush(self) -> Iterator[Tracks | None]:
        while self._held:
            yield self._release()

    def _release(self) -> Tracks | None:
        _, seen, serials, alive = self._held.popleft()
        if seen is None:
            return None
        ids = [self._ids.get(serial, 0) for serial in serials]
        hidden: tuple[int, ...] = ()
        if len(alive) > len(serials):
            hidden = tuple(self._ids[n] for n in sorted(set(alive).difference(serials)) if n in self._ids)
        if len(self._ids) > 2 * len(alive) + 64:
            wanted = set(alive).union(*(later for _, _, _, later in self._held))
            self._ids = {serial: n for serial, n in self._ids.items() if serial in wanted}
        numbers = np.array(ids, np.int64)
        if not all(ids):
            seen, numbers = seen[numbers > 0], numbers[numbers > 0]
        return Tracks(seen.boxes, seen.scores, seen.classes, numbers, features=seen.features, hidden=hidden)

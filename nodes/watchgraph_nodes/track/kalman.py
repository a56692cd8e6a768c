import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from pydantic import Field

from watchgraph import Detections, Node, Stamp, Tracks
from watchgraph_nodes.common.kalman import SPEED, VALUE
from watchgraph_nodes.common.limits import check_object_count
from watchgraph_nodes.common.tracker import BoxTracker, is_scrap
from watchgraph_nodes.track._cadence import Cadence

_LONGEST_STEP = 2.0
_PREDICTABLE = 1.0
"""Seconds. A track that is hidden for longer would take any box, so it can only return on its course."""
_NOTES, _NOTE_SECONDS = 4, 0.5
_NEAR, _STRAY, _LARGEST_GROWTH = 0.6, 0.4, 1.6


class _Course(NamedTuple):
    time: float
    place: complex
    velocity: complex
    width: float
    height: float

    @property
    def size(self) -> float:
        return math.sqrt(max(self.width * self.height, 1))

    def miss(self, later: "_Course") -> float:
        """How far a later sighting is from this course, where 1 is as far as it may be."""
        seconds = later.time - self.time
        if later.size > _LARGEST_GROWTH * self.size or is_scrap(*later[3:], *self[3:]):
            return math.inf
        allowed = _NEAR * self.size + _STRAY * abs(self.velocity) * seconds
        return abs(self.place + seconds * self.velocity - later.place) / allowed


@dataclass(eq=False, slots=True)
class _Track:
    born: float
    seen: float
    id: int = 0
    """0 until it is confirmed."""
    courses: tuple["_Course", ...] = ()
    """The last few that were noted. The largest is from before whatever hid it began to cut its box."""


class KalmanTracker(Node):
    """Give detections identities, by predicting each object's box and pairing for the best overall fit.

    A track's box, score, class and features are those of its detection. It is absent from the frames in
    which it has none. If boxes come only every so many frames, the frames between count against no track.
    A track ends early if its course leads out of the picture.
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
        self._tracker = BoxTracker()
        self._tracks: list[_Track] = []
        self._next_id, self._ids = 1, np.zeros(0, np.int64)
        self._cadence = Cadence()
        self._time, self._longest_step = 0.0, max(self.patience, 2 / self.video.rate, _LONGEST_STEP)
        self._held: deque[tuple[float, Detections, list[_Track], list[_Track]]] = deque()

    def process(self, detections: Detections, at: Stamp) -> Iterator[Tracks]:
        if at.after_break or at.time - self._time > self._longest_step:
            self._keep([False] * len(self._tracks))
        self._time = at.time
        count = len(detections)
        between_looks = self._cadence.is_between_looks(count > 0)
        present, waiting = [], []
        if count or self._tracks:
            check_object_count(count, at, "Have the detector report fewer.")
            present = self._pair(detections, at.time)
            if len(present) < len(self._tracks):
                if not between_looks:
                    self._keep([self._may_return(row, at.time) for row in range(len(self._tracks))])
                    self._suspend_hidden(at.time)
                waiting = [track for track in self._tracks if track.id and track.seen < at.time]
        self._held.append((at.time, detections, present, waiting))
        while self._held and at.time - self._held[0][0] >= self.confirm:
            yield self._release()

    def flush(self) -> Iterator[Tracks]:
        while self._held:
            yield self._release()

    def _pair(self, detections: Detections, time: float) -> list[_Track]:
        rows = self._tracker.update(detections.boxes, time, detections.classes).tolist()
        while len(self._tracks) < len(self._tracker.state):
            self._tracks.append(_Track(time, time))
        present = []
        for row in rows:
            present.append(track := self._tracks[row])
            track.seen = time
            if not track.courses or time - track.courses[-1].time >= _NOTE_SECONDS:
                x, y, width, height = self._tracker.state[row].tolist()
                place, velocity = complex(x[VALUE], y[VALUE]), complex(x[SPEED], y[SPEED])
                course = _Course(time, place, velocity, width[VALUE], height[VALUE])
                track.courses = (*track.courses[1 - _NOTES :], course)
        for track in present:
            if not track.id and time - track.born >= self.confirm:
                track.id = self._id_for(track)
        return present

    def _may_return(self, row: int, time: float) -> bool:
        """Not if it has walked out of the picture, or it would be taken for the next who walks in there."""
        track = self._tracks[row]
        if track.seen == time or not track.id or time - track.seen > self.patience:
            return track.seen == time
        x, y, width, height = self._tracker.state[row, :, VALUE].tolist()
        right, bottom, last = self.video.width, self.video.height, track.courses[-1].place
        is_out = abs(2 * x - right) > right + abs(width) or abs(2 * y - bottom) > bottom + abs(height)
        return not (is_out and 0 < last.real < right and 0 < last.imag < bottom)

    def _suspend_hidden(self, time: float) -> None:
        for row, track in enumerate(self._tracks):
            if time - track.seen > _PREDICTABLE:
                self._tracker.suspend(row)

    def _id_for(self, new: _Track) -> int:
        """That of a hidden track on whose course it came into view, even as a sliver, or else the next."""
        hidden = [track for track in self._tracks if track.id and track.seen < new.born]
        misses = [max(track.courses, key=lambda old: old.size).miss(new.courses[0]) for track in hidden]
        if misses and min(misses) < 1:
            old = hidden[misses.index(min(misses))]
            self._keep([track is not old for track in self._tracks])
            return old.id
        self._next_id += 1
        return self._next_id - 1

    def _keep(self, kept: list[bool]) -> None:
        if not all(kept):
            self._tracker.keep(np.array(kept))
            self._tracks = list(compress(self._tracks, kept))

    def _release(self) -> Tracks:
        _, seen, present, waiting = self._held.popleft()
        numbers, hidden = [track.id for track in present], tuple([track.id for track in waiting])
        if 0 in numbers:
            seen, numbers = seen[np.flatnonzero(numbers)], list(filter(None, numbers))
        if numbers != self._ids.tolist():
            # Frames that share an array are stored and read back sooner.
            self._ids = np.array(numbers, np.int64)
        return Tracks(seen.boxes, seen.scores, seen.classes, self._ids, features=seen.features, hidden=hidden)

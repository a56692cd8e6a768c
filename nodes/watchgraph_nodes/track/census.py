import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from watchgraph import CLASS_NUMBERS, OTHER, PEDESTRIAN, VEHICLE, Node, Stamp, Tracks, label_of
from watchgraph_nodes.common.votes import NameVotes, names_of
from watchgraph_nodes.track._census import DROPPED, Census

_FORGET_SECONDS = 300
_CUT_OFF_VOTE = 0.05
_SURE_SCORE, _BRIEFLY = 0.6, 0.05


@dataclass
class _Life:
    first_box: list[float]
    first_seen: float
    last_seen: float = 0.0
    score: float = 0.0
    frames: int = 0
    frames_away: int = 0
    is_away: bool = False
    """From where it began."""
    votes: NameVotes = field(default_factory=NameVotes)
    given: Counter[int] = field(default_factory=Counter)
    shapes: dict[int, float] = field(default_factory=lambda: dict.fromkeys((PEDESTRIAN, VEHICLE, OTHER), 0.0))


class TakeCensus(Node):
    """Give each track one class, by a vote over its life, for `track.classes` to apply.

    What no detector has recognised is classed by the usual shape of its box, and keeps the label `unknown`.
    """

    min_aspect: float = Field(
        1.5, gt=0, description="A pedestrian's box has more height per width than this."
    )
    vehicle_aspect: float = Field(
        1.2, ge=0, description="A vehicle's box has less height per width than this."
    )
    min_travel: float = Field(
        0.0,
        ge=0,
        description="Drop an unrecognised track that never moves this many times its shorter side.",
    )

    parked: float = Field(
        60.0,
        ge=0,
        description="Also drop a vehicle or a doubtful object that stays longer and never moves so far.",
    )

    def start(self) -> None:
        self._lives: dict[int, _Life] = {}
        self._classes: list[int] = []
        self._names: list[str] = []
        self._tidied = 0.0

    def process(self, tracks: Tracks, at: Stamp) -> None:
        if not len(tracks):
            return
        arrays = tracks.ids, tracks.boxes, tracks.classes, tracks.scores
        columns = *(array.tolist() for array in arrays), names_of(tracks)
        right, bottom = self.video.width - 1, self.video.height - 1
        for identity, box, kind, score, name in zip(*columns, strict=True):
            left, top, width, height = box
            life = self._lives.get(identity) or self._lives.setdefault(identity, _Life(box, at.time))
            life.last_seen = at.time
            life.is_away = _travel(life.first_box, box) >= self.min_travel * min(width, height)
            life.frames_away += life.is_away
            life.votes.add(name, score)
            life.frames += 1
            life.score += (score - life.score) / life.frames
            if kind != OTHER:
                life.given[kind] += 1
            whole = left > 1 and top > 1 and left + width < right and top + height < bottom
            life.shapes[self._shape(width, height)] += 1 if whole else _CUT_OFF_VOTE
        if at.time > self._tidied + _FORGET_SECONDS:
            self._close(at.time - _FORGET_SECONDS)
            self._tidied = at.time

    def finish(self) -> Census:
        self._close(math.inf)
        return Census(np.array(self._classes, np.int32), np.array(self._names, np.str_))

    def _shape(self, width: float, height: float) -> int:
        if height > self.min_aspect * width:
            return PEDESTRIAN
        return VEHICLE if height < self.vehicle_aspect * width else OTHER

    def _is_scenery(self, life: _Life) -> bool:
        """Whoever passes in front may drag its box away for a moment."""
        has_moved = life.is_away or life.frames_away > _BRIEFLY * life.frames
        if has_moved or life.last_seen - life.first_seen <= self.parked:
            return False
        return life.score < _SURE_SCORE or label_of(life.votes.name) == "vehicle"

    def _close(self, before: float) -> None:
        for identity in [identity for identity, life in self._lives.items() if life.last_seen < before]:
            life = self._lives.pop(identity)
            name, votes = life.votes.name, life.given or life.shapes
            missing = identity + 1 - len(self._classes)
            self._classes += [DROPPED] * missing
            self._names += [""] * missing
            if name and not self._is_scenery(life):
                self._classes[identity], self._names[identity] = CLASS_NUMBERS[label_of(name)], name
            elif life.frames_away and not self._names[identity]:
                self._classes[identity] = max(votes, key=votes.__getitem__)


def _travel(first: list[float], box: list[float]) -> float:
    """How far opposite sides have moved together. A patch that grows or shrinks has not travelled."""
    near = box[0] - first[0], box[1] - first[1]
    far = near[0] + box[2] - first[2], near[1] + box[3] - first[3]
    return math.hypot(*(min(abs(a), abs(b)) * (a * b > 0) for a, b in zip(near, far, strict=True)))

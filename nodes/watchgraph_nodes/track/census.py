import math
from array import array
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from watchgraph import OTHER, PEDESTRIAN, VEHICLE, Node, Stamp, Tracks
from watchgraph_nodes.track._census import DROPPED, Census

_FORGET_SECONDS = 300
_CUT_OFF_VOTE = 0.05


@dataclass
class _Life:
    x: float
    y: float
    last_seen: float = 0.0
    travelled: bool = False
    named: Counter[int] = field(default_factory=Counter)
    shapes: dict[int, float] = field(default_factory=lambda: dict.fromkeys((PEDESTRIAN, VEHICLE, OTHER), 0.0))


class TakeCensus(Node):
    """Class each track by the shape that its box has for most of its life, for `track.classes` to apply.

    Boxes cut off by the frame's edge count for little. A class that the detector gave is kept.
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
        description="Drop a track that never moves this many times its shorter side from where it began.",
    )

    def start(self) -> None:
        self._lives: dict[int, _Life] = {}
        self._classes = array("i")
        self._tidied = 0.0

    def process(self, tracks: Tracks, at: Stamp) -> None:
        columns = tracks.ids.tolist(), tracks.boxes.tolist(), tracks.classes.tolist()
        right, bottom = self.video.width - 1, self.video.height - 1
        for identity, (left, top, width, height), kind in zip(*columns, strict=True):
            x, y = left + width / 2, top + height / 2
            life = self._lives.get(identity) or self._lives.setdefault(identity, _Life(x, y))
            life.last_seen = at.time
            if not life.travelled:
                life.travelled = math.hypot(x - life.x, y - life.y) >= self.min_travel * min(width, height)
            if kind != OTHER:
                life.named[kind] += 1
            whole = left > 1 and top > 1 and left + width < right and top + height < bottom
            life.shapes[self._shape(width, height)] += 1 if whole else _CUT_OFF_VOTE
        if at.time > self._tidied + _FORGET_SECONDS:
            self._close(at.time - _FORGET_SECONDS)
            self._tidied = at.time

    def finish(self) -> Census:
        self._close(math.inf)
        return Census(np.array(self._classes, np.int32))

    def _shape(self, width: float, height: float) -> int:
        if height > self.min_aspect * width:
            return PEDESTRIAN
        return VEHICLE if height < self.vehicle_aspect * width else OTHER

    def _close(self, before: float) -> None:
        for identity in [identity for identity, life in self._lives.items() if life.last_seen < before]:
            life = self._lives.pop(identity)
            votes = life.named or life.shapes
            kind = max(votes, key=votes.__getitem__)
            self._classes.extend([DROPPED] * (identity + 1 - len(self._classes)))
            if life.travelled:
                self._classes[identity] = kind

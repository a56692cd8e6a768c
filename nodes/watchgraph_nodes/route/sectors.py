import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import Field

from watchgraph import Node, Stamp, Tracks

SECTORS = 8


@dataclass
class _Heading:
    x: float
    y: float
    moved: float
    visited: dict[int, float] = field(default_factory=dict)
    """When the track last headed into each sector."""


class Sectors(Node):
    """Count the eight 45-degree sectors into which each track heads around a frame, as the feature `sectors`.

    A walker keeps to two or three, and someone in a struggle visits most.
    """

    seconds: float = Field(3.0, gt=0, le=60, description="The window, centred on the frame.")
    min_step: float = Field(
        0.1,
        gt=0,
        description="A step shorter than this share of the box's height is sway, with no direction.",
    )

    def answers_within(self) -> float:
        return self.seconds / 2

    def start(self) -> None:
        self.headings: dict[int, _Heading] = {}
        self.waiting: deque[tuple[float, Tracks]] = deque()

    def process(self, tracks: Tracks, at: Stamp) -> Iterator[Tracks]:
        if at.after_break:
            yield from self.flush()
        while self.waiting and self.waiting[0][0] < at.time - self.seconds / 2:
            yield self._answer()
        self.waiting.append((at.time, tracks))
        self.headings = {track: h for track, h in self.headings.items() if h.moved > at.time - self.seconds}
        rows = zip(tracks.ids.tolist(), tracks.centres.tolist(), tracks.boxes[:, 3].tolist(), strict=True)
        for track, (x, y), height in rows:
            heading = self.headings.setdefault(track, _Heading(x, y, at.time))
            if math.hypot(x - heading.x, y - heading.y) > self.min_step * height:
                turn = math.atan2(y - heading.y, x - heading.x) / math.tau
                heading.visited[round(turn * SECTORS) % SECTORS] = at.time
                heading.x, heading.y, heading.moved = x, y, at.time

    def flush(self) -> Iterator[Tracks]:
        while self.waiting:
            yield self._answer()
        self.headings = {}

    def _answer(self) -> Tracks:
        time, tracks = self.waiting.popleft()
        visits = (
            self.headings[t].visited.values() if t in self.headings else () for t in tracks.ids.tolist()
        )
        counts = [sum(when > time - self.seconds / 2 for when in own) for own in visits]
        return replace(tracks, features={**tracks.features, "sectors": np.array(counts, np.int32)})

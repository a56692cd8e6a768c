import math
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
    """Count the eight 45-degree sectors into which each track has lately headed, as the feature `sectors`.

    A walker keeps to two or three, and someone in a struggle visits most.
    """

    seconds: float = Field(3.0, gt=0, description="How long a sector counts as visited.")
    min_step: float = Field(
        0.005, gt=0, description="A step shorter than this fraction of the longer side has no direction."
    )

    def start(self) -> None:
        self.headings: dict[int, _Heading] = {}

    def process(self, tracks: Tracks, at: Stamp) -> Tracks:
        since = math.inf if at.after_break else at.time - self.seconds
        self.headings = {track: heading for track, heading in self.headings.items() if heading.moved > since}
        centres = tracks.centres / max(self.video.width, self.video.height)
        counts = []
        for track, (x, y) in zip(tracks.ids.tolist(), centres.tolist(), strict=True):
            heading = self.headings.setdefault(track, _Heading(x, y, at.time))
            if math.hypot(x - heading.x, y - heading.y) >= self.min_step:
                turn = math.atan2(y - heading.y, x - heading.x) / math.tau
                heading.visited[round(turn * SECTORS) % SECTORS] = at.time
                heading.x, heading.y, heading.moved = x, y, at.time
            counts.append(sum(time > since for time in heading.visited.values()))
        return replace(tracks, features={**tracks.features, "sectors": np.array(counts, np.int32)})

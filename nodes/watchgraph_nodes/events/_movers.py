"""Tell boxes that move from boxes that flicker, sway, tick or fade."""

import math
from dataclasses import dataclass, replace

import numpy as np

from watchgraph import Stamp

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom, in parts of the frame's longer side."""

STEP = 0.004
"""An edge that has shifted by less is taken to be where it was."""
STEPS = 4
"""Steps in a row that prove movement."""
PATIENCE = 0.5
"""Seconds for which a box that vanished can be taken up again."""
RESTLESS_SECONDS = 0.3


@dataclass(slots=True)
class Mover:
    """A box, and what it inherited from the nearest box of the frames before."""

    edges: Edges
    anchor: Edges
    """Where it was at its last step."""
    since: Stamp
    """When its movement began."""
    stepped: Stamp
    seen: float
    travelled: complex = 0j
    strides: int = 0
    """Steps in a row that went the same way."""
    stirs: int = 0
    """Steps in quick succession that reached out anywhere."""
    proven: bool = False


class Movers:
    def __init__(self, travel: float, large: float, pause: float) -> None:
        """A box must `travel` steadily, or be `large` and restless. A `pause` does not end its movement."""
        self.travel, self.large, self.pause = travel, large, pause
        self.known: list[Mover] = []
        self.time = -math.inf

    def update(self, boxes: list[Edges], at: Stamp) -> list[Mover]:
        """Take one frame's boxes, and return those that are moving in it."""
        interval, self.time = min(at.time - self.time, 1.0), at.time
        if at.after_break:
            self.known = []
        if not boxes and not self.known:
            return []
        parents = self._nearest(boxes, interval)
        movers = [
            Mover(box, box, at, at, at.time) if i < 0 else self._follow(self.known[i], box, at, interval)
            for box, i in zip(boxes, parents, strict=True)
        ]
        taken = set(parents)
        missed = [old for i, old in enumerate(self.known) if i not in taken and at.time - old.seen < PATIENCE]
        self.known = movers + missed
        return [mover for mover in movers if mover.proven and mover.stepped is at]

    def _nearest(self, boxes: list[Edges], interval: float) -> list[int]:
        """For each box, the known one that it continues, or -1."""
        if not boxes or not self.known:
            return [-1] * len(boxes)
        old = [mover.edges for mover in self.known]
        nearest = np.abs(np.array(boxes)[:, None] - np.array(old)).sum(axis=2).argmin(axis=1).tolist()
        return [i if _near(box, old[i], interval) else -1 for box, i in zip(boxes, nearest, strict=True)]

    def _follow(self, old: Mover, edges: Edges, at: Stamp, interval: float) -> Mover:
        new = replace(old, edges=edges, seen=at.time)
        left, top, right, bottom = (now - then for now, then in zip(edges, old.anchor, strict=True))
        if max(abs(left), abs(top), abs(right), abs(bottom)) < STEP:
            return new
        new.anchor = edges
        rest = at.time - old.stepped.time
        lively = rest < max(PATIENCE, 1.5 * interval)
        if max(-left, -top, right, bottom) < STEP / 2:
            # Shrinking is how a mover leaves the frame, but also how a parked car fades into the background.
            if lively and old.proven:
                new.stepped = at
            return new

        new.stepped = at
        if rest > (self.pause if old.proven else 3.0):
            return Mover(edges, edges, at, at, at.time)
        new.stirs = old.stirs + 1 if lively else 1
        stride = complex(left + right, top + bottom) / 2
        if (stride * old.travelled.conjugate()).real >= 0.5 * abs(stride) * abs(old.travelled):
            new.strides, new.travelled = old.strides + 1, old.travelled + stride
        else:
            new.strides, new.travelled = old.strides // 2, old.travelled / 2 + stride
        steady = new.strides >= STEPS and abs(new.travelled) >= self.travel
        restless = new.stirs >= max(2, RESTLESS_SECONDS / max(interval, 0.01))
        new.proven = old.proven or steady or (restless and edges[3] - edges[1] >= self.large)
        if not new.proven and new.strides <= 1 and new.stirs <= 1:
            new.since = old.stepped if lively or not old.strides else at
        return new


def _near(a: Edges, b: Edges, interval: float) -> bool:
    """Whether the gap between two boxes could be crossed, at a sprint, by the smaller."""
    gap = max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])
    return gap <= 3 * interval * min(max(a[2] - a[0], a[3] - a[1]), max(b[2] - b[0], b[3] - b[1]))

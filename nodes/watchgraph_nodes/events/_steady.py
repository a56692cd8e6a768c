"""Tell boxes that move from boxes that flicker, sway, tick or fade.

Lengths are parts of the frame's longer side, and displacements are complex numbers.
"""

import math
from dataclasses import dataclass

import numpy as np

from watchgraph import Stamp

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""

STEP = 0.004
"""An edge that has shifted by less is taken to be where it was."""
JUMP = 2 * STEP
STRIDES = 3
PATIENCE = 0.5
"""Seconds for which a box that vanished can be taken up again."""
SLOWEST_STEP = 4.0
"""Seconds."""
FASTEST, FASTEST_LARGE = 20.0, 5.0
"""Sizes of the box a second."""
RESTLESS_SECONDS = 0.3
CHANCE_OVERLAP, SOLID, MAX_CREDIT = 0.3, 0.9, 2.0
"""A box gains credit by overlapping its forecast more than by chance, and is solid with that much credit."""
CLUTTER_CELL, CLUTTER_SECONDS, MAX_CLUTTER = 0.125, 10.0, 4.0


@dataclass(slots=True)
class Mover:
    """A box, and what it inherited from the nearest box of the frames before."""

    edges: Edges
    seen: float
    anchor: Edges
    """Where it was at its last step."""
    stepped: Stamp
    since: Stamp
    """When its movement began."""
    velocity: complex = 0j
    credit: float = 0.0
    travelled: complex = 0j
    strides: int = 0
    """Steps that went the same way."""
    stirs: int = 0
    """Steps in quick succession that reached out anywhere."""
    proven: bool = False

    def forecast(self, time: float) -> Edges:
        left, top, right, bottom = self.edges
        way = self.velocity * (time - self.seen)
        return left + way.real, top + way.imag, right + way.real, bottom + way.imag


class Movers:
    def __init__(self, travel: float, large: float, pause: float) -> None:
        """A box must `travel` steadily, or be `large` and restless. A `pause` does not end its movement."""
        self.travel, self.large, self.pause = travel, large, pause
        self.known: list[Mover] = []
        self.time, self.interval = -math.inf, 1.0
        self.clutter: dict[tuple[int, int], tuple[float, float]] = {}
        """By cell: how many boxes lately came to nothing there, and when that was counted."""

    def update(self, boxes: list[Edges], at: Stamp) -> list[Mover]:
        """Take one frame's boxes, and return those that are moving in it."""
        self.interval, self.time = min(max(at.time - self.time, 0.01), 2.0), at.time
        known = [] if at.after_break else self.known
        forecasts = [mover.forecast(at.time) for mover in known]
        movers, continued = [], set()
        for box, index in zip(boxes, _nearest(boxes, forecasts), strict=True):
            mover = Mover(box, at.time, box, at, at)
            if known and self._inherit(mover, known[index], forecasts[index]):
                continued.add(index)
            movers.append(mover)
        moving = [mover for mover in movers if mover.proven and mover.stepped is at]
        for index, old in enumerate(known):
            if index in continued:
                continue
            if at.time - old.seen < PATIENCE:
                movers.append(old)
            elif not old.proven:
                self.clutter[_cell(old.edges)] = self._clutter_at(old.edges) + 1, at.time
        self.known = movers
        return moving

    def _inherit(self, new: Mover, old: Mover, forecast: Edges) -> bool:
        """Let `new` carry on from `old`, and say whether it does."""
        elapsed = max(new.seen - old.seen, 0.01)
        jump = _way(old.edges, new.edges)
        overlap = max(_overlap(new.edges, forecast), _overlap(new.edges, old.edges))
        if old.proven:
            # A figure that the mask has thinned to a sliver, or missed once, is still the same mover.
            overlap = max(overlap, _overlap(_squared(new.edges), _squared(forecast)))
        large = all(min(_size(box), box[3] - box[1]) >= self.large for box in (new.edges, old.edges))
        if overlap < 0.1 and not (large and abs(jump) < FASTEST_LARGE * elapsed * _size(new.edges)):
            # Either a stranger, or faster than was thought. The next frame will tell.
            if elapsed < 1.5 * self.interval and abs(jump) < FASTEST * elapsed * _size(new.edges):
                new.velocity, new.since = (
                    jump / elapsed,
                    old.stepped if old.stepped.time == old.seen else new.since,
                )
            return False
        new.velocity = (old.velocity + jump / elapsed) / 2
        new.credit = min(max(old.credit + overlap - CHANCE_OVERLAP, 0), MAX_CREDIT)
        new.proven = old.proven and (large or new.credit > 0)
        self._step(new, old, large)
        return True

    def _step(self, new: Mover, old: Mover, large: bool) -> None:
        (left, top, right, bottom), anchor = new.edges, old.anchor
        outwards = anchor[0] - left, anchor[1] - top, right - anchor[2], bottom - anchor[3]
        rest = new.seen - old.stepped.time
        lively = rest < max(PATIENCE, 1.5 * self.interval)
        if max(outwards) < STEP:
            new.since, new.travelled, new.strides, new.stirs = (
                old.since,
                old.travelled,
                old.strides,
                old.stirs,
            )
            # Shrinking is how a mover leaves the frame, but also how a parked car fades into the background.
            if min(outwards) > -2 * STEP:
                new.anchor, new.stepped = anchor, old.stepped
            elif not (lively and old.proven):
                new.stepped = old.stepped
            return
        if rest > (self.pause if old.proven else SLOWEST_STEP):
            new.proven = False
            return

        stride = _way(anchor, new.edges)
        if not lively and abs(stride) > JUMP:
            # A digit changes all at once, whereas a mover gathers speed.
            new.strides = 0
        elif (stride * old.travelled.conjugate()).real >= 0.5 * abs(stride) * abs(old.travelled):
            new.strides, new.travelled = old.strides + 1, old.travelled + stride
        else:
            new.strides, new.travelled = old.strides // 2, old.travelled / 2 + stride
        new.stirs = old.stirs + 1 if lively else 1
        if new.proven or new.strides > 1 or new.stirs > 1 or not old.strides:
            new.since = old.since
        if not new.proven:
            doubt = 1 + min(self._clutter_at(new.edges), MAX_CLUTTER)
            steady = (
                new.credit >= SOLID and new.strides >= STRIDES and abs(new.travelled) >= self.travel * doubt
            )
            restless = large and new.stirs >= max(2, doubt * RESTLESS_SECONDS / self.interval)
            new.proven = steady or restless

    def _clutter_at(self, edges: Edges) -> float:
        count, time = self.clutter.get(_cell(edges), (0.0, self.time))
        return count * math.exp((time - self.time) / CLUTTER_SECONDS)


def _nearest(boxes: list[Edges], others: list[Edges]) -> list[int]:
    if not boxes or len(others) < 2:
        return [0] * len(boxes)
    return list(np.abs(np.array(boxes)[:, None] - np.array(others)).sum(axis=2).argmin(axis=1).tolist())


def _overlap(a: Edges, b: Edges) -> float:
    """`watchgraph.iou` for one pair, on which arrays would cost many times as much."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / (_size(a) ** 2 + _size(b) ** 2 - shared)


def _squared(edges: Edges) -> Edges:
    left, top, right, bottom = edges
    x, y, half = (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top) / 2
    return x - half, y - half, x + half, y + half


def _way(start: Edges, end: Edges) -> complex:
    return complex(end[0] + end[2] - start[0] - start[2], end[1] + end[3] - start[1] - start[3]) / 2


def _size(edges: Edges) -> float:
    return math.sqrt((edges[2] - edges[0]) * (edges[3] - edges[1]))


def _cell(edges: Edges) -> tuple[int, int]:
    return int((edges[0] + edges[2]) / 2 / CLUTTER_CELL), int((edges[1] + edges[3]) / 2 / CLUTTER_CELL)

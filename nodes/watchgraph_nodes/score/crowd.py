import math
from collections.abc import Iterator
from typing import NamedTuple

from watchgraph import Node, Score, Stamp
from watchgraph_nodes.model._usual import Usual
from watchgraph_nodes.motion._window import Window
from watchgraph_nodes.motion.movers import BODY, CELLS, SPEED, Movers, X, Y

from ._movers import REACH, Mover, box_of
from ._scale import on_scale

PANIC = 0.08
"""The mean excess of log speed that raises an event."""
AFTERGLOW, FADE = 0.6, 6.0
"""Stragglers after a rush are still worth a look: the score stays just below an event and fades in seconds."""


class _Tally(NamedTuple):
    time: float
    bodies: float
    excess: float
    """Summed over all bodies but the fastest, since one runner is no crowd."""
    hurried: list[tuple[float, Mover]]


class Crowd(Node):
    """Score several separate movers that are all faster than usual at once: the `crowd` term."""

    def start(self, usual: Usual) -> None:
        self.usual = usual
        self.window: Window[_Tally] = Window(REACH)
        self.glow = self.time = 0.0

    def process(self, movers: Movers, at: Stamp) -> Iterator[Score]:
        weights: dict[float, float] = {}
        fastest: dict[float, tuple[float, float, Mover]] = {}
        for mover in movers.rows.tolist():
            body, weight = mover[BODY], min(mover[CELLS] / 8, 1.0)
            weights[body] = max(weights.get(body, 0.0), weight)
            place = self.usual.at(mover[X], mover[Y])
            if mover[SPEED] > place.brisk:
                excess = min(math.log(mover[SPEED] / place.brisk), 1.0) * weight * place.trust
                entry = excess, mover[SPEED] / place.speed, mover
                fastest[body] = max(fastest.get(body, entry), entry)
        ranked = sorted(fastest.values())
        tally = _Tally(
            at.time, sum(weights.values()), sum(entry[0] for entry in ranked[:-1]), [e[1:] for e in ranked]
        )
        for own, around in self.window.add(at.time, tally):
            yield self._score(own, around)

    def flush(self) -> Iterator[Score]:
        for own, around in self.window.flush():
            yield self._score(own, around)

    def _score(self, own: _Tally, around: list[_Tally]) -> Score:
        excess = sum(tally.excess for tally in around) / sum(tally.bodies + 2 for tally in around)
        ratio = excess / PANIC
        self.glow = max(self.glow * math.exp((self.time - own.time) / FADE), min(ratio, AFTERGLOW))
        self.time = own.time
        value = on_scale(max(ratio, self.glow))
        hurried = own.hurried if len(own.hurried) > 2 else max((t.hurried for t in around), key=len)
        if len(hurried) < 2:
            return Score(value, reason="Just after several moved faster than usual.")
        boxes = [box_of(mover, self.video) for _, mover in hurried]
        left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
        right, bottom = max(box[0] + box[2] for box in boxes), max(box[1] + box[3] for box in boxes)
        times = sum(times for times, _ in hurried) / len(hurried)
        kind = "panic" if len(hurried) > 2 else "unusual_motion"
        reason = f"At least {len(hurried)} moving at once at {times:.1f} times the usual speed here."
        return Score(value, (left, top, right - left, bottom - top), (), kind, reason)

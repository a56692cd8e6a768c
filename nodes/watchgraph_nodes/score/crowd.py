import math
from collections.abc import Iterator
from typing import NamedTuple

from watchgraph import Node, Score, Stamp
from watchgraph_nodes.model._usual import Usual
from watchgraph_nodes.motion._window import Window
from watchgraph_nodes.motion.movers import BODY, CELLS, SPEED, VX, VY, Movers, X, Y

from ._movers import Mover, box_of
from ._scale import on_scale

REACH = 1.0
PANIC = 0.04
"""The mean excess of log speed that raises an event."""
BYSTANDERS = 4
"""Calm movers added to the mean, so that two or three must be much faster than ten need be."""
STROLL = 0.4
"""Usual heights a second. What is slower counts for less, however much faster than usual."""
AFTERGLOW, FADE = 0.6, 6.0
"""Stragglers after a rush are worth a look: the score stays just below an event, and fades in seconds."""


class _Party(NamedTuple):
    excess: float
    weight: float
    times_usual: float
    mover: Mover


class _Tally(NamedTuple):
    time: float
    parties: float
    excess: float
    """Summed over all parties but the fastest, since one runner is no crowd."""
    hurried: list[_Party]


class Crowd(Node):
    """Score several separate movers that are all faster than usual at once: the `crowd` term."""

    def start(self, usual: Usual) -> None:
        self.usual = usual
        self.window: Window[_Tally] = Window(REACH)
        self.diagonal = math.hypot(self.video.width / self.video.height, 1)
        self.glow = self.time = 0.0

    def process(self, movers: Movers, at: Stamp) -> Iterator[Score]:
        rated = []
        for mover in movers.rows.tolist():
            place, weight = self.usual.at(mover[X], mover[Y]), min(mover[CELLS] / 8, 1.0)
            excess = min(math.log(max(mover[SPEED] / place.brisk, 1.0)), 1.0) * weight * place.trust
            excess *= min(mover[SPEED] * self.diagonal / (STROLL * place.height), 1.0) ** 2
            rated.append(_Party(excess, weight, mover[SPEED] / place.speed, mover))
        bodies: dict[float, list[_Party]] = {}
        parties = []
        for party in sorted(rated, reverse=True):
            others = bodies.setdefault(party.mover[BODY], [])
            if not any(_together(party.mover, other.mover) for other in others):
                others.append(party)
                parties.append(party)
        hurried = [party for party in parties if party.excess]
        tally = _Tally(at.time, sum(p.weight for p in parties), sum(p.excess for p in hurried[1:]), hurried)
        for own, around in self.window.add(at.time, tally):
            yield self._score(own, around)

    def flush(self) -> Iterator[Score]:
        for own, around in self.window.flush():
            yield self._score(own, around)

    def _score(self, own: _Tally, around: list[_Tally]) -> Score:
        excess = sum(tally.excess for tally in around) / sum(tally.parties + BYSTANDERS for tally in around)
        ratio = excess / PANIC
        self.glow = max(self.glow * math.exp((self.time - own.time) / FADE), min(ratio, AFTERGLOW))
        self.time = own.time
        value = on_scale(max(ratio, self.glow))
        hurried = own.hurried if len(own.hurried) > 2 else max((t.hurried for t in around), key=len)
        if len(hurried) < 2:
            return Score(value, reason="Just after several moved faster than usual.")
        boxes = [box_of(party.mover, self.video) for party in hurried]
        left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
        right, bottom = max(box[0] + box[2] for box in boxes), max(box[1] + box[3] for box in boxes)
        times = sum(party.times_usual for party in hurried) / len(hurried)
        kind = "panic" if len(hurried) > 2 else "unusual_motion"
        reason = f"At least {len(hurried)} moving at once at {times:.1f} times the usual speed here."
        return Score(value, (left, top, right - left, bottom - top), (), kind, reason)


def _together(one: Mover, other: Mover) -> bool:
    """Whether two movers of one region may be the same thing. A dense crowd is one region, too."""
    return one[VX] * other[VX] + one[VY] * other[VY] > 0.5 * math.hypot(one[VX], one[VY]) * math.hypot(
        other[VX], other[VY]
    )

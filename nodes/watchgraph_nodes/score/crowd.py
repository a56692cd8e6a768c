import math
from collections.abc import Iterator
from operator import attrgetter, itemgetter
from typing import NamedTuple

from watchgraph import Node, Score, Stamp
from watchgraph_nodes.common.scale import WORTH_EXPLAINING, on_scale
from watchgraph_nodes.common.window import LONGEST_STEP, Window
from watchgraph_nodes.score._movers import Mover, Snow, box_of
from watchgraph_nodes.types.baseline import Usual
from watchgraph_nodes.types.motion import BODY, CELLS, SPEED, VX, VY, Movers, X, Y

REACH = 1.0
PANIC = 0.015
"""The mean excess of log speed that raises an event."""
HURRIED = 1.3
"""Times the speed that is brisk at the place, from which the excess is measured."""
MOST_EXCESS = 0.4
"""So that many who hurry count for more than two who race."""
STROLL = 0.4
"""Usual heights a second. What is slower counts for less, however much faster than usual."""
BYSTANDERS = 4
"""Calm movers added to the mean, so that two or three must be much faster than ten need be."""
SETTLING, LATELY = 7.0, 30.0
"""The least and the most seconds of movement that tell the present pace of a scene."""
VOUCHED = 0.55
"""How far a rush counts at the start of a clip, where only other clips tell the pace."""
CALM = 0.6
"""Only what stays below this share of the alarm level tells that pace."""


class _Party(NamedTuple):
    excess: float
    weight: float
    times_usual: float
    mover: Mover


class _Tally(NamedTuple):
    time: float
    blind: bool
    parties: float
    excess: float
    """Summed over all parties but the fastest, since one runner is no crowd."""
    hurried: list[_Party]


_BLIND, _EXCESS = attrgetter("blind"), attrgetter("excess")


class Crowd(Node):
    """Score several movers that are suddenly all faster than usual: the `crowd` term, which finds panic.

    The rush must also stand out from the last half minute, so a busy hour is none. Without a model, the term
    needs a few seconds of movement after a cut or a knock, and at the start unless other clips have them.
    """

    def answers_within(self) -> float:
        return REACH

    def start(self, usual: Usual) -> None:
        self.recalibrate(usual)
        # A distant crowd that runs towards the camera looks like snow too, but it starts all at once.
        self.snow = Snow(self.video, since=2 * REACH)
        self.opened, self.vouched = False, False
        self.window: Window[_Tally] = Window(REACH)
        self.diagonal = math.hypot(self.video.width / self.video.height, 1)
        self.time = self.watched = self.lately = 0.0

    def recalibrate(self, usual: Usual) -> None:
        self.views = self.usual = usual

    def process(self, movers: Movers, at: Stamp) -> Iterator[Score]:
        self.usual = self.views.during(at.time)
        if movers.blind:
            # After a cut the view may be another, but a clip opens on the one that the baseline knows.
            self.vouched = self.usual.established and (at.after_break or not self.opened)
        self.opened = self.opened or not movers.blind
        for own, around in self.window.add(at.time, self._tally(movers, at.time)):
            yield self._score(own, around)

    def flush(self) -> Iterator[Score]:
        for own, around in self.window.flush():
            yield self._score(own, around)

    def _tally(self, movers: Movers, time: float) -> _Tally:
        rows = movers.rows.tolist()
        if flakes := self.snow.flakes(rows, time):
            rows = [row for row in rows if row not in flakes]
        bodies: dict[float, list[Mover]] = {}
        weights, hurried = 0.0, []
        for mover in sorted(rows, key=itemgetter(SPEED), reverse=True):
            others = bodies.setdefault(mover[BODY], [])
            if not (others and any(_together(mover, other) for other in others)):
                others.append(mover)
                weights += (weight := min(mover[CELLS] / 3, 1.0))
                if party := self._hurrying(mover, weight):
                    hurried.append(party)
        hurried.sort()
        excess = sum(party.excess for party in hurried[:-1]) if len(hurried) > 1 else 0.0
        return _Tally(time, movers.blind, weights, excess, hurried)

    def _hurrying(self, mover: Mover, weight: float) -> _Party | None:
        place = self.usual.at(mover[X], mover[Y])
        # Limbs count here: people who start to run in a crowd are too close to be told apart.
        speed = math.hypot(mover[VX], mover[VY])
        times_brisk = speed / (HURRIED * place.brisk)
        if times_brisk <= 1 or not weight:
            return None
        pace = min(speed * self.diagonal / (STROLL * place.height), 1.0)
        excess = min(math.log(times_brisk), MOST_EXCESS) * weight * pace**2
        return _Party(excess, weight, mover[SPEED] / place.speed, mover)

    def _ratio(self, own: _Tally, around: list[_Tally]) -> float:
        seconds, self.time = own.time - self.time, own.time
        if any(map(_BLIND, around)):
            self.watched = self.lately = 0.0
        level = 0.0
        if any(map(_EXCESS, around)):
            # The highest frames are left out: someone who vanishes at a jump cut seems to fly apart.
            ranked = sorted([(tally.excess, tally.parties + BYSTANDERS) for tally in around])
            excess, parties = map(sum, zip(*ranked[: max(len(around) * 5 // 6, 1)], strict=True))
            level = excess / parties / PANIC
        least = 1.0 if self.usual.learned else VOUCHED * self.vouched
        settled = max(min(self.watched / SETTLING, 1.0) ** 2, least)
        ratio = level * settled / (1 + 2 * self.lately)
        if own.parties and ratio < CALM:
            step = min(seconds, LONGEST_STEP)
            self.watched = min(self.watched + step, LATELY)
            self.lately += (level - self.lately) * step / max(self.watched, 1e-9)
        return ratio

    def _score(self, own: _Tally, around: list[_Tally]) -> Score:
        value = on_scale(self._ratio(own, around))
        if value < WORTH_EXPLAINING:
            return Score(value)
        hurried = own.hurried if len(own.hurried) > 2 else max((t.hurried for t in around), key=len)
        boxes = [box_of(party.mover, self.video) for party in hurried]
        left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
        right, bottom = max(box[0] + box[2] for box in boxes), max(box[1] + box[3] for box in boxes)
        times = sum(party.times_usual for party in hurried) / len(hurried)
        kind = "panic" if len(hurried) > 2 and self._spread_out([party.mover for party in hurried]) else ""
        reason = f"At least {len(hurried)} moving at once at {times:.1f} times the usual speed here."
        return Score(value, (left, top, right - left, bottom - top), (), kind, reason)

    def _spread_out(self, movers: list[Mover]) -> bool:
        """The limbs of a fight are several fast movers too, but all in one place."""
        xs, ys = [mover[X] for mover in movers], [mover[Y] for mover in movers]
        span = math.hypot((max(xs) - min(xs)) * self.video.width / self.video.height, max(ys) - min(ys))
        return span > min(self.usual.at(mover[X], mover[Y]).height for mover in movers)


def _together(one: Mover, other: Mover) -> bool:
    """Whether two movers of one region may be the same thing. A dense crowd is one region, too."""
    along = one[VX] * other[VX] + one[VY] * other[VY]
    return along > 0.5 * math.hypot(one[VX], one[VY]) * math.hypot(other[VX], other[VY])

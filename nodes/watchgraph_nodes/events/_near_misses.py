"""The highest moments that raised no event."""

from collections import deque
from dataclasses import dataclass, field

from watchgraph import Event, Score, Stamp

MOST = 5
FAINTEST = 0.02
AROUND = 2.0
"""Seconds each side of its peak that a near miss spans at most."""
APART = 5.0
"""Seconds between a near miss and any higher one or event, so that each shows something else."""


@dataclass
class _Swell:
    """A stretch in which the score stays above half of its peak."""

    first: Stamp
    last: Stamp
    """These two bound the moment that is shown."""
    peak: Stamp
    score: Score
    recent: deque[Stamp] = field(default_factory=deque)
    highest: list[tuple[float, float]] = field(default_factory=list)
    """The highest values, each with its seconds."""


class NearMisses:
    """A near miss scores the level that it held for `min_seconds`: a threshold there would raise it."""

    def __init__(self, min_seconds: float, max_gap: float) -> None:
        self.min_seconds, self.max_gap = min_seconds - 1e-6, max_gap
        self.kept: list[Event] = []
        self.swell: _Swell | None = None
        self.quiet_from = float("-inf")

    def add(self, score: Score, at: Stamp, step: float) -> None:
        if score.value < FAINTEST or at.time < self.quiet_from:
            return
        if self.swell and at.time - self.swell.recent[-1].time > self.max_gap + step:
            self._close(self.swell)
        swell = self.swell = self.swell or _Swell(at, at, at, score)
        if score.value < swell.score.value / 2:
            return
        while swell.recent and (
            swell.recent[0].time < at.time - AROUND or score.value > 2 * swell.score.value
        ):
            swell.recent.popleft()
        swell.recent.append(at)
        if score.value > swell.score.value:
            swell.first, swell.peak, swell.score = swell.recent[0], at, score
        if at.time <= swell.peak.time + AROUND:
            swell.last = at
        swell.highest = sorted([*swell.highest, (score.value, step)], reverse=True)
        if sum(seconds for _, seconds in swell.highest[:-1]) >= max(self.min_seconds, 1e-9):
            swell.highest.pop()

    def yield_to(self, event: Event) -> None:
        """The rise to an event and its aftermath are part of it."""
        self.swell, self.quiet_from = None, event.last.time + APART
        self.kept = [miss for miss in self.kept if miss.last.time < event.first.time - APART]

    def highest(self) -> tuple[Event, ...]:
        if self.swell:
            self._close(self.swell)
        return tuple(self.kept[:MOST])

    def _close(self, swell: _Swell) -> None:
        self.swell = None
        if sum(seconds for _, seconds in swell.highest) < self.min_seconds:
            return
        level, score = swell.highest[-1][0], swell.score
        close = [miss for miss in self.kept if swell.first.time - miss.last.time < APART]
        if any(miss.score >= level for miss in close):
            return
        kind, reason = score.kind or "unusual_motion", score.reason or f"The score reached {level:.2f}."
        miss = Event(swell.first, swell.last, swell.peak, kind, level, reason, score.box, score.tracks)
        others = [other for other in self.kept if other not in close]
        # One more is kept, since the latest may yet turn out to lead into an event.
        self.kept = sorted([*others, miss], key=lambda each: -each.score)[: MOST + 1]

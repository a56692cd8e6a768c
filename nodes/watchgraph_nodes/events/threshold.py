import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pydantic import Field

from watchgraph import Event, EventChanges, EventLog, Events, InputError, Node, Score, Stamp
from watchgraph_nodes.common.window import LONGEST_STEP
from watchgraph_nodes.events._near_misses import NearMisses

LINGER = 0.7
"""An incident lasts while the odds of its score stay above this share of the threshold's."""
MOST_TRACKS = 32


@dataclass
class _Kind:
    """The frames above the threshold that claim one kind."""

    peak: Stamp
    score: Score
    seconds: float = 0.0
    highest: float = 0.0


@dataclass
class _Incident:
    first: Stamp
    last: Stamp
    kinds: dict[str, _Kind] = field(default_factory=dict)
    tracks: Counter[int] = field(default_factory=Counter)
    terms: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


def _telling(score: Score) -> float:
    """Of frames that are about as high, one that says who it was makes the better peak."""
    return score.value * (1 if score.tracks else 0.9)


class Threshold(Node):
    """Raise one event for each stretch in which the score stays high.

    The event takes the kind that its frames claim for the longest time, and the place and reason of the
    highest of those frames. The five highest moments that raise none are kept as near misses.
    """

    threshold: float = Field(0.5, gt=0, lt=1, description="The score that raises an event.")
    sensitivity: float = Field(
        1.0, gt=0, le=100, description="Divides the threshold's odds: 2 finds more, and 0.5 less."
    )
    min_seconds: float = Field(
        0.4, ge=0, description="How long the score must be above the threshold in all."
    )
    max_gap: float = Field(2.0, ge=0, description="A lull of up to this many seconds does not end an event.")

    def answers_within(self) -> float:
        return self.min_seconds

    def start(self) -> None:
        odds = self.threshold / (1 - self.threshold) / self.sensitivity
        self.high, self.low = odds / (1 + odds), LINGER * odds / (1 + LINGER * odds)
        self.log = EventLog()
        self.near_misses = NearMisses(self.min_seconds, self.max_gap)
        self.incident: _Incident | None = None
        self.time: float | None = None
        self.shortest = LONGEST_STEP

    def process(self, score: Score | None, at: Stamp) -> EventChanges | None:
        step = 1 / self.video.rate if self.time is None else min(at.time - self.time, LONGEST_STEP)
        self.time, self.shortest = at.time, min(self.shortest, step)
        if self.incident and at.time - self.incident.last.time > self.max_gap + min(step, 2 * self.shortest):
            self.log.close(None)
            self.incident = None
        if score is not None:
            if not math.isfinite(score.value):
                raise InputError(f"The score of frame {at.frame} is not a number. Mend its node.")
            self.near_misses.add(score, at, step)
            if score.value >= self.low:
                self._grow(score, at, step)
        return self.log.changes()

    def finish(self) -> Events:
        return Events(self.log.events(), self.high, self.near_misses.highest())

    def _grow(self, score: Score, at: Stamp, step: float) -> None:
        incident = self.incident = self.incident or _Incident(at, at)
        if not incident.kinds and at.time - incident.last.time > 1.5 * step:
            incident.first = at
        incident.last = at
        if score.value >= self.high:
            kind = incident.kinds.setdefault(score.kind or "unusual_motion", _Kind(at, score))
            kind.seconds += step
            kind.highest = max(kind.highest, score.value)
            if _telling(score) > _telling(kind.score):
                kind.peak, kind.score = at, score
            incident.tracks.update(score.tracks)
            for name, value in score.terms.items():
                incident.terms[name] += value * step if math.isfinite(value) else 0
        if (
            incident.kinds
            and sum(kind.seconds for kind in incident.kinds.values()) >= self.min_seconds - 1e-6
        ):
            event = self._event(incident)
            self.log.report(None, event)
            self.near_misses.yield_to(event)

    def _event(self, incident: _Incident) -> Event:
        name, kind = max(incident.kinds.items(), key=lambda item: item[1].seconds)
        score = max(kind.highest for kind in incident.kinds.values())
        tracks = tuple(sorted(track for track, _ in incident.tracks.most_common(MOST_TRACKS)))
        total = sum(incident.terms.values())
        shares = {term: value / total for term, value in incident.terms.items()} if total else {}
        first, last, peak = incident.first, incident.last, kind.score
        reason = peak.reason or f"The score reached {score:.2f}, and the threshold is {self.high:.2f}."
        return Event(first, last, kind.peak, name, score, reason, peak.box, tracks, shares)

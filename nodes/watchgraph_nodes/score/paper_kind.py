from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from watchgraph import Node, Score, Stamp, Tracks

CONTACT = 1.0
"""Two people are within reach of each other at this many of their heights."""
SIGHT = 3.0
"""A runner further off than this many heights has nothing to do with them."""
STRIDE = 0.5
"""Seconds over which a speed is measured."""


class _Body(NamedTuple):
    place: complex
    """The box's centre, as x + iy."""
    height: float


class _Sighting(NamedTuple):
    time: float
    bodies: dict[int, _Body]
    score: Score


class PaperKind(Node):
    """Tell a fight from a robbery by who runs at, passes and leaves whom.

    A score whose track has someone within reach is a `robbery` if one person ran up to that place shortly
    before and one runs on beyond it shortly after, and otherwise a `fight`. Others keep their kind.
    """

    seconds: float = Field(3.0, gt=0, le=30, description="How far to look before and after a frame.")
    run_speed: float = Field(1.8, gt=0, description="Running, in a person's own heights a second.")

    def answers_within(self) -> float:
        return self.seconds

    def start(self) -> None:
        self.past: deque[_Sighting] = deque()
        self.coming: deque[_Sighting] = deque()

    def process(self, score: Score, tracks: Tracks, at: Stamp) -> Iterator[Score]:
        if at.after_break:
            yield from self.flush()
        rows = zip(tracks.ids.tolist(), tracks.centres.tolist(), tracks.boxes[:, 3].tolist(), strict=True)
        bodies = {track: _Body(complex(*centre), height) for track, centre, height in rows}
        self.coming.append(_Sighting(at.time, bodies, score))
        while self.coming[0].time < at.time - self.seconds:
            yield self._answer()

    def flush(self) -> Iterator[Score]:
        while self.coming:
            yield self._answer()
        self.past.clear()

    def _answer(self) -> Score:
        now = self.coming.popleft()
        self.past.append(now)
        while self.past[0].time < now.time - self.seconds:
            self.past.popleft()
        if not now.score.tracks or (track := now.score.tracks[0]) not in now.bodies:
            return now.score
        here = now.bodies[track]
        # People in a clinch are often one box, so a partner counts who was near at any time in the window.
        partners = {
            other
            for moment in (*self.past, *self.coming)
            if track in moment.bodies
            for other, body in moment.bodies.items()
            if abs(body.place - moment.bodies[track].place) < CONTACT * max(body.height, here.height)
        } - {track}
        if not partners:
            return now.score
        arrivals = self._runs(here, reversed(self.past))
        departures = self._runs(here, self.coming)
        # A negative dot product: one leaves on the side opposite to that from which one came.
        if any((came * left.conjugate()).real < 0 for came in arrivals for left in departures):
            kind, what = "robbery", "One person runs at another, passes them and runs on."
        else:
            kind, what = "fight", "People are within reach of each other."
        tracks = (track, *sorted(partners))
        return replace(now.score, kind=kind, tracks=tracks, reason=f"{what} {now.score.reason}")

    def _runs(self, here: _Body, moments: Iterable[_Sighting]) -> list[complex]:
        """The directions from `here` in which someone runs straight away from it, in the order of `moments`.

        Identities do not outlast a clinch, so the one who comes need not have the id of the one who leaves.
        """
        trails: dict[int, deque[tuple[float, complex]]] = {}
        directions = []
        for moment in moments:
            for track, body in moment.bodies.items():
                offset = (body.place - here.place) / here.height
                trail = trails.setdefault(track, deque())
                trail.append((moment.time, offset))
                while abs(moment.time - trail[0][0]) > STRIDE:
                    trail.popleft()
                time, earlier = trail[0]
                seconds, gained = abs(moment.time - time), abs(offset) - abs(earlier)
                if (
                    CONTACT < abs(offset) < SIGHT
                    and gained > self.run_speed * max(seconds, STRIDE / 2)
                    and gained > 0.9 * abs(offset - earlier)
                ):
                    directions.append(offset)
        return directions

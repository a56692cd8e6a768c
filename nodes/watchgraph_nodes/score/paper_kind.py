from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from watchgraph import Node, Score, Stamp, Tracks

CONTACT = 0.8
"""Two people are within reach of each other at this many of their heights."""


class _Body(NamedTuple):
    place: complex
    height: float


class _Moment(NamedTuple):
    time: float
    bodies: dict[int, _Body]
    score: Score


class PaperKind(Node):
    """Tell a fight from a robbery by who runs at, passes and leaves whom.

    A score whose track has someone within reach is a `robbery` if one person ran up to that place shortly
    before and one runs on beyond it shortly after, and otherwise a `fight`. Others keep their kind.
    """

    seconds: float = Field(3.0, gt=0, le=30, description="How far to look before and after a frame.")
    run_speed: float = Field(1.6, gt=0, description="Running, in a person's own heights a second.")

    def start(self) -> None:
        self.past: deque[_Moment] = deque()
        self.coming: deque[_Moment] = deque()

    def process(self, score: Score, tracks: Tracks, at: Stamp) -> Iterator[Score]:
        if at.after_break:
            yield from self.flush()
        rows = zip(tracks.ids.tolist(), tracks.centres.tolist(), tracks.boxes[:, 3].tolist(), strict=True)
        bodies = {track: _Body(complex(*centre), height) for track, centre, height in rows}
        self.coming.append(_Moment(at.time, bodies, score))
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
        place, height = now.bodies[track]
        # People in a clinch are often one box, so a partner counts who was near at any time in the window.
        partners = {
            other
            for moment in (*self.past, *self.coming)
            if track in moment.bodies
            for other, body in moment.bodies.items()
            if abs(body.place - moment.bodies[track].place) < CONTACT * height
        } - {track}
        if not partners:
            return now.score
        arrivals = self._runs(place, height, list(reversed(self.past)))
        departures = self._runs(place, height, list(self.coming))
        if any((came * left.conjugate()).real < 0 for came in arrivals for left in departures):
            kind, what = "robbery", "One person runs at another, passes them and runs on."
        else:
            kind, what = "fight", "People are within reach of each other."
        tracks = (track, *sorted(partners))
        return replace(now.score, kind=kind, tracks=tracks, reason=f"{what} {now.score.reason}")

    def _runs(self, place: complex, height: float, moments: list[_Moment]) -> list[complex]:
        """The directions in which tracks get a height further from near `place` at a run, over `moments`.

        Identities do not outlast a clinch, so the one who comes need not have the id of the one who leaves.
        """
        last_near: dict[int, tuple[float, float]] = {}
        directions = []
        for moment in moments:
            for track, body in moment.bodies.items():
                distance = abs(body.place - place) / height
                if distance < CONTACT or (track not in last_near and distance < 2 * CONTACT):
                    last_near[track] = moment.time, distance
                elif track in last_near:
                    time, then = last_near[track]
                    if distance - then > max(1, self.run_speed * abs(moment.time - time)):
                        directions.append(body.place - place)
                        del last_near[track]
        return directions

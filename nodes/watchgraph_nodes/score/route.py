from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from watchgraph import Node, Score, Stamp, Tracks, warm_up
from watchgraph_nodes.common.scale import on_scale
from watchgraph_nodes.types.routes.dictionary import RouteDictionary
from watchgraph_nodes.types.routes.spline import Route, Routes, lead_somewhere

DELAY = 20.0
"""Seconds for which a frame waits for the routes through it to be completed."""
PATIENCE = 30.0
"""The most seconds from one route of a track to the next."""
USUAL_PERCENTILE = 95


@dataclass(slots=True)
class _HeldFrame:
    time: float
    tracks: Tracks | None
    score: Score


class UnusualRoute(Node):
    """Score tracks that go where, or in a direction in which, others do not: the `unusual_route` term.

    The measure is the distance of a route from its sparse reconstruction. Two successive routes of a track
    must both be far from the dictionary and both lead somewhere, so that neither the kink of a swapped
    identity nor a box that jitters in place counts. With an empty dictionary every score is 0.
    """

    memory = warm_up(PATIENCE, ahead=DELAY + 1)

    min_distance: float = Field(
        0.06, gt=0, description="The least distance that raises an event, as a fraction of the longer side."
    )
    margin: float = Field(
        2.0, ge=1, description="An event needs this many times the distance that 95% of usual routes keep to."
    )

    def start(self, dictionary: RouteDictionary | None = None) -> None:
        self.recalibrate(dictionary)
        self.waiting: deque[_HeldFrame] = deque()
        self.latest: dict[int, tuple[Route, float]] = {}

    def recalibrate(self, dictionary: RouteDictionary | None = None) -> None:
        self.dictionary = dictionary or RouteDictionary()
        self.alarm = max(
            self.min_distance, self.margin * float(self.dictionary.usual_distance[USUAL_PERCENTILE])
        )

    def process(self, tracks: Tracks | None, routes: Routes | None, at: Stamp) -> Iterator[Score]:
        if not self.dictionary.known:
            yield from self.flush()
            yield Score(0.0)
            return
        self.waiting.append(_HeldFrame(at.time, tracks, Score(0.0)))
        if routes:
            self._judge(routes, at.time)
        while self.waiting[0].time < at.time - DELAY:
            yield self.waiting.popleft().score

    def flush(self) -> Iterator[Score]:
        while self.waiting:
            yield self.waiting.popleft().score

    def _judge(self, routes: Routes, now: float) -> None:
        self.latest = {track: last for track, last in self.latest.items() if last[0].end > now - PATIENCE}
        points = np.array([route.points for route in routes.items])
        distances = self.dictionary.distance(points, self.alarm / 2)
        if distances.any():
            distances *= lead_somewhere(points)
        for route, distance in zip(routes.items, distances.tolist(), strict=True):
            before = self.latest.pop(route.track, None)
            if distance < self.alarm / 2:
                continue
            if before and before[0].end >= route.start:
                self._mark(route.track, before[0].start, min(distance, before[1]))
            self.latest[route.track] = route, distance

    def _mark(self, track: int, since: float, distance: float) -> None:
        value = on_scale(distance / self.alarm)
        reason = f"A route that others do not take: {distance:.0%} of the frame from the nearest usual one."
        for frame in reversed(self.waiting):
            if frame.time < since:
                break
            if value > frame.score.value and frame.tracks is not None:
                for box in frame.tracks.boxes[frame.tracks.ids == track].tolist():
                    frame.score = Score(value, tuple(box), (track,), "unusual_route", reason)

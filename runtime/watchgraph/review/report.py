"""Gathering a run's results for the page."""

from bisect import insort
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from watchgraph.core.events import Events
from watchgraph.core.recording import Recording
from watchgraph.core.score_timeline import Timeline
from watchgraph.core.status import RunStatus
from watchgraph.review.findings import Card, Findings, link
from watchgraph.review.lanes import Lanes, lane_key, lane_span, lane_time

MOST_EVENTS = 5000
MOST_NEAR_MISSES = 5


class Report:
    """Gathers each recording's results in a bounded space, and writes the page."""

    def __init__(self) -> None:
        self.lanes = Lanes()
        self._events: list[Card] = []
        self._near_misses: list[Card] = []
        self._event_count = 0

    def add(
        self,
        video: Recording,
        events: Events,
        *,
        clips: Sequence[tuple[str, float, float]] = (),
        thumbnails: Sequence[str] = (),
        scores: Timeline | None = None,
        movement: Events | None = None,
        routes: str = "",
    ) -> None:
        """Paths lie below the output folder. A clip is its path, start and end."""
        first = video.files[0]
        lane = self.lanes[lane_key(first.start_time, video.camera, video.name)]
        lane.movement += map(lane_span, movement or ())
        lane.threshold = float(events.threshold)
        if routes:
            lane.routes.append((lane_time(first, max(first.begin, first.offset)), link(routes)))
        if scores:
            begins = [max(file.begin, file.offset) for file in video.files]
            shifts = np.array([lane_time(file, file.offset) - file.offset for file in video.files])
            times = scores.times + shifts[np.searchsorted(begins[1:], scores.times)]
            self.lanes.add_scores(lane, times, scores.series, scores.step)
        for index, event in enumerate(events):
            card = Card.of(event, video.rate)
            card.thumbnail = thumbnails[index] if thumbnails else ""
            if clips and clips[index][0]:
                card.clip, start, end = clips[index]
                card.clip_span = lane_time(event.first.file, start), lane_time(event.first.file, end)
            self.add_card(card)
        for event in events.near_misses:
            self.add_card(Card.of(event, video.rate, near_miss=True))

    def add_card(self, card: Card) -> None:
        cards, most = (self._near_misses, MOST_NEAR_MISSES) if card.near_miss else (self._events, MOST_EVENTS)
        insort(cards, card, key=lambda card: -card.score)
        del cards[most:]
        self._event_count += not card.near_miss

    def findings(self, movement: str = "", graph_svg: str = "") -> Findings:
        lanes = {key: lane.content() for key, lane in self.lanes.items()}
        return Findings([*self._events, *self._near_misses], self._event_count, lanes, movement, graph_svg)

    def write(self, page: Path, data: Path, run: RunStatus, movement: str = "", graph_svg: str = "") -> None:
        from watchgraph.review.page import render

        findings = self.findings(movement, graph_svg)
        data.write_text(findings.to_json(), encoding="ascii")
        page.write_bytes(render(findings, run))

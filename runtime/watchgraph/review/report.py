"""What a run found, gathered for the page. It is kept as `report.json`, from which the server draws."""

import json
import os
from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import numpy as np

from watchgraph.core.events import Event, Events
from watchgraph.core.recording import Recording
from watchgraph.core.score_timeline import Timeline
from watchgraph.core.status import RunStatus
from watchgraph.review.lanes import LaneKey, Lanes, lane_key, lane_span, lane_time

FORMAT = 1
MOST_EVENTS = 5000
MOST_NEAR_MISSES = 5


def link(path: str) -> str:
    return quote(os.fsencode(path))


@dataclass
class Card:
    """An event or a near miss."""

    lane: LaneKey
    start: float
    end: float
    """On the lane."""
    video: str
    start_s: float
    first_frame: int
    last_frame: int
    """As in `events.csv`."""
    kind: str
    score: float
    reason: str
    shares: dict[str, float]
    box: list[float] | None
    tracks: list[int]
    peak: float
    near_miss: bool = False
    thumbnail: str = ""
    clip: str = ""
    clip_span: tuple[float, float] | None = None

    @classmethod
    def of(cls, event: Event, rate: float, near_miss: bool = False) -> Self:
        first, last, file = event.first, event.last, event.first.file
        start, end = lane_span(event)
        frames = last.frame - first.frame if last.file == file else round((end - start) * rate)
        return cls(
            lane_key(file.start_time, file.camera, file.name),
            start,
            end,
            file.name,
            round(first.time - file.offset, 3),
            int(first.frame),
            int(first.frame + frames),
            event.kind,
            round(float(event.score), 4),
            event.reason,
            {term: round(float(share), 3) for term, share in event.shares.items()},
            [round(float(side)) for side in event.box] if event.box else None,
            [int(track) for track in event.tracks],
            lane_time(file, event.peak.time),
            near_miss,
        )

    @property
    def id(self) -> str:
        return f"{self.video}|{self.start_s}|{self.kind}|{self.tracks[:3]}|{self.box}"


@dataclass
class Findings:
    """All that the page shows and `run.json` does not hold."""

    cards: list[Card]
    """The highest events, then the highest near misses."""
    event_count: int | None
    """`None` if the run did not look for events."""
    lanes: dict[LaneKey, dict[str, Any]]
    movement: str = ""
    graph_svg: str = field(default="", repr=False)

    def to_json(self) -> str:
        lists = {"cards": [vars(card) for card in self.cards], "lanes": list(self.lanes.items())}
        return json.dumps({"format": FORMAT, **vars(self), **lists}, separators=(",", ":"))

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        cards = [Card(**card | {"lane": tuple(card["lane"])}) for card in content["cards"]]
        lanes = {(clock, name): lane for (clock, name), lane in content["lanes"]}
        return cls(cards, content["event_count"], lanes, content["movement"], content["graph_svg"])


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

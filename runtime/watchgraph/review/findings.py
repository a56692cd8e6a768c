"""What a run found, as the page needs it. It is kept as `report.json`, from which the server draws."""

import json
import os
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote

from watchgraph.core.events import Event
from watchgraph.review.lanes import LaneKey, lane_key, lane_span, lane_time

FORMAT = 1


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

"""Rules: saved questions that raise events."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from watchgraph import (
    EndedTracks,
    EventChanges,
    EventLog,
    Events,
    Judge,
    Node,
    Recording,
    Stamp,
    Tracks,
    TrackSummary,
    UsageError,
    feet,
    parse_rule,
)
from watchgraph_nodes.events._rule import Attributes, RuleWatch, Sighting

CHECK_EVERY = 0.25
FORGET_AFTER = 90.0
"""Longer than any tracker waits. A track that has been away so long has ended, though nothing said so."""


class Rules(Node):
    """Raise one event for each object that meets a rule, with the rule's name as its kind.

    A rule has the words of `watchgraph find`, and is judged by the same code. Its event runs from the first
    moment that matches to the last, and is told as soon as the rule is met.
    """

    rules: dict[str, dict[str, Any]] = Field(
        {}, description="By name, as in `{loitering: {label: person, in: '0,0.5,0.4,0.5', for: 60}}`."
    )
    detector: Any = Field(
        None, description="What labels the tracks. If this is empty nothing does, so a label is refused."
    )

    def check(self) -> None:
        self._filters = {}
        for name, words in self.rules.items():
            try:
                self._filters[name] = parse_rule(words)
                if self._filters[name].needs_detector and self.detector == "":
                    raise UsageError("only a detector gives labels. Set `detector`, or leave 'label' out.")
            except UsageError as error:
                raise UsageError(f"the rule '{name}': {error}") from None

    def check_footage(self, videos: Sequence[Recording]) -> None:
        for name, rule in self._filters.items():
            try:
                rule.check_cameras({video.camera for video in videos})
                for video in (video for video in videos if rule.covers(video.camera)):
                    Judge(rule, video.camera, video.width, video.height)
                    if rule.needs_clock and not video.files[0].start_time:
                        raise UsageError(
                            f"it goes by the clock, and {video.name} has none. Give a time pattern."
                        )
            except UsageError as error:
                raise UsageError(f"the rule '{name}': {error}") from None

    def answers_within(self) -> float:
        return CHECK_EVERY

    def start(self) -> None:
        video, self._log = self.video, EventLog()
        self._watches = [
            RuleWatch(name, Judge(rule, video.camera, video.width, video.height), self._log)
            for name, rule in self._filters.items()
            if rule.covers(video.camera)
        ]
        self._frames: list[tuple[Stamp, Tracks]] = []
        self._last_seen: dict[int, float] = {}
        self._checked = -np.inf

    def process(self, tracks: Tracks | None, ended: EndedTracks | None, at: Stamp) -> EventChanges | None:
        if tracks:
            self._frames.append((at, tracks))
        if not ended and (at.time - self._checked < CHECK_EVERY or not (self._frames or self._last_seen)):
            return None
        self._check(ended or (), at.time)
        return self._log.changes()

    def finish(self) -> Events:
        self._check((), np.inf)
        return Events(self._log.events())

    def _check(self, ended: EndedTracks | Sequence[TrackSummary], now: float) -> None:
        sightings, attributes = self._take_frames()
        self._checked = now
        self._last_seen |= {track: own[-1].at.time for track, own in sightings.items()}
        attributes |= {s.id: Attributes(s.label, s.class_name, s.color, s.lower_color) for s in ended}
        over = {summary.id for summary in ended}
        over |= {track for track, time in self._last_seen.items() if now - time > FORGET_AFTER}
        for watch in self._watches:
            watch.advance(sightings, attributes, over)
        for track in over:
            self._last_seen.pop(track, None)

    def _take_frames(self) -> tuple[dict[int, list[Sighting]], dict[int, Attributes]]:
        """The sightings of each track since the last check, and its newest label and colours."""
        sightings: dict[int, list[Sighting]] = defaultdict(list)
        attributes: dict[int, Attributes] = {}
        for at, tracks in reversed(self._frames):
            ids = tracks.ids.tolist()
            places = feet(tracks.boxes, self.video.width, self.video.height).tolist()
            for track, box, (x, y) in zip(ids, tracks.boxes.tolist(), places, strict=True):
                sightings[track].insert(0, Sighting(at, tuple(box), x, y))
            if len(sightings) > len(attributes):
                texts = (tracks.labels, tracks.class_names, tracks.colors, tracks.lower_colors)
                attributes = (
                    dict(zip(ids, map(Attributes, *(column.tolist() for column in texts)), strict=True))
                    | attributes
                )
        self._frames = []
        return sightings, attributes

"""The report's timelines: a lane per camera on its clock, or per recording where there is no clock."""

import os
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from watchgraph import Event, Events, Recording, SourceFile, VideoStatus
from watchgraph_nodes.sink._timeline import MOST_BINS, Timeline
from watchgraph_nodes.sink._times import clock_seconds, wall_seconds

_MOST_VALUES = 1_500_000
"""In all lanes' timelines together."""
_FEWEST_BINS = 8
_LEVELS = 254


def link(path: str) -> str:
    return quote(os.fsencode(path))


def lane_time(file: SourceFile, time: float) -> float:
    """Where a recording's `time` lies on its lane. File by file, since clocks drift and are put back."""
    return round(clock_seconds(file, time) or time, 3)


def lane_span(event: Event) -> tuple[float, float]:
    start = lane_time(event.first.file, event.first.time)
    return start, round(start + event.last.time - event.first.time, 3)


@dataclass(slots=True)
class Lane:
    number: int
    name: str
    camera: str
    """What the camera filter offers: the name, if the footage has no camera."""
    clock: bool
    timeline: Timeline
    threshold: float = 0.5
    files: list[SourceFile] = field(default_factory=list)
    movement: list[tuple[float, float]] = field(default_factory=list)
    routes: list[tuple[float, str]] = field(default_factory=list)
    failed: list[tuple[float, float]] = field(default_factory=list)

    @property
    def values(self) -> int:
        return len(self.timeline) * len(self.timeline.series)

    def for_page(self, statuses: Mapping[str, VideoStatus]) -> dict[str, Any]:
        files, paused, unread = [], [], list(self.failed)
        for file in self.files:
            status = statuses[file.name]
            zero, start = lane_time(file, file.offset), lane_time(file, max(file.begin, file.offset))
            source = Path(status.path).absolute().as_uri()
            files.append((start, round(start + status.duration_s, 3), zero, file.name, source))
            unread += [(zero + gap.start_s, zero + gap.end_s) for gap in status.gaps]
            paused += [(zero + gap.start_s, zero + gap.end_s) for gap in status.pauses]
            if status.status == "failed":
                unread.append((start, start + file.duration))
        timeline = self.timeline
        peaks = (values[np.isfinite(values)].max(initial=0) for values in timeline.series.values())
        top = float(max([*peaks, 1.0 if self.threshold < 1 else 1.25 * self.threshold]))
        return {
            "name": self.name,
            "camera": self.camera,
            "clock": self.clock,
            "threshold": self.threshold,
            "movement": self.movement,
            "files": sorted(files),
            "routes": sorted(self.routes),
            "unread": unread,
            "paused": paused,
            "from": timeline.first * timeline.step,
            "step": timeline.step,
            "top": top,
            "series": [(name, _packed(values / top)) for name, values in timeline.series.items()],
        }


def _packed(shares: np.ndarray) -> str:
    """A byte a bin: 0 for no value, then 1 to 255 for 0 to 1."""
    levels = np.nan_to_num(np.clip(shares, 0, 1) * _LEVELS + 1.5)
    return b64encode(levels.astype(np.uint8).tobytes()).decode()


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[tuple[bool, str], Lane] = {}
        self._limit = MOST_BINS
        self._values = 0

    def add(
        self, video: Recording, events: Events, scores: Timeline | None, movement: Events | None, routes: str
    ) -> Lane:
        first = video.files[0]
        lane = self._lane(video.name, video.camera, first.start_time is not None)
        lane.files += video.files
        lane.movement += map(lane_span, movement or ())
        lane.threshold = float(events.threshold)
        if routes:
            lane.routes.append((lane_time(first, max(first.begin, first.offset)), link(routes)))
        if scores:
            self._add_scores(lane, video, scores)
        return lane

    def with_failed(self, statuses: list[VideoStatus]) -> list[Lane]:
        """All lanes, once the files that never reached the report are marked on their cameras' clocks."""
        seen = {file.name for lane in self._lanes.values() for file in lane.files}
        for status in statuses:
            if status.name not in seen and status.start_time:
                start = wall_seconds(datetime.fromisoformat(status.start_time))
                self._lane(status.name, status.camera, True).failed.append((start, start + status.duration_s))
        return list(self._lanes.values())

    def _lane(self, name: str, camera: str, clock: bool) -> Lane:
        key = clock, camera if clock else name
        if key not in self._lanes:
            title = key[1] or "Camera"
            self._lanes[key] = Lane(len(self._lanes), title, camera or title, clock, Timeline(self._limit))
        return self._lanes[key]

    def _add_scores(self, lane: Lane, video: Recording, scores: Timeline) -> None:
        begins = [max(file.begin, file.offset) for file in video.files]
        shifts = np.array([lane_time(file, file.offset) - file.offset for file in video.files])
        times = scores.times
        self._values -= lane.values
        lane.timeline.add(times + shifts[np.searchsorted(begins[1:], times)], scores.series, scores.step)
        self._values += lane.values
        while self._values > _MOST_VALUES and self._limit > _FEWEST_BINS:
            self._limit //= 2
            for other in self._lanes.values():
                other.timeline.shrink(self._limit)
            self._values = sum(other.values for other in self._lanes.values())

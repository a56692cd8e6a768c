"""The page's timelines: a lane per camera on its clock, or per file where there is no clock."""

from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.events import Event
from watchgraph.core.recording import SourceFile
from watchgraph.core.score_timeline import MOST_BINS, Timeline
from watchgraph.core.times import clock_seconds

LaneKey = tuple[bool, str]
"""Whether it has a clock, and the camera's name or else the file's."""

_MOST_VALUES = 1_500_000
"""In all lanes' timelines together."""
_FEWEST_BINS = 8
_LEVELS = 254


def lane_key(has_clock: object, camera: str, name: str) -> LaneKey:
    return (True, camera) if has_clock else (False, name)


def lane_time(file: SourceFile, time: float) -> float:
    """Where a recording's `time` lies on its lane. File by file, since clocks drift and are put back."""
    return round(clock_seconds(file, time) or time - file.offset, 3)


def lane_span(event: Event) -> tuple[float, float]:
    start = lane_time(event.first.file, event.first.time)
    return start, round(start + event.last.time - event.first.time, 3)


@dataclass(slots=True)
class Lane:
    """What a run found on one lane, besides its events."""

    timeline: Timeline = field(default_factory=Timeline)
    threshold: float = 0.5
    movement: list[tuple[float, float]] = field(default_factory=list)
    routes: list[tuple[float, str]] = field(default_factory=list)

    @property
    def values(self) -> int:
        return len(self.timeline) * len(self.timeline.series)

    def content(self) -> dict[str, Any]:
        timeline = self.timeline
        peaks = (values[np.isfinite(values)].max(initial=0) for values in timeline.series.values())
        top = float(max([*peaks, 1.0 if self.threshold < 1 else 1.25 * self.threshold]))
        return {
            "threshold": self.threshold,
            "movement": self.movement,
            "routes": sorted(self.routes),
            "from": timeline.first * timeline.step,
            "step": timeline.step,
            "top": top,
            "series": [(name, _packed(values / top)) for name, values in timeline.series.items()],
        }


def _packed(shares: NDArray[Any]) -> str:
    """A byte a bin: 0 for no value, then 1 to 255 for 0 to 1."""
    levels = np.nan_to_num(np.clip(shares, 0, 1) * _LEVELS + 1.5)
    return b64encode(levels.astype(np.uint8).tobytes()).decode()


class Lanes(dict[LaneKey, Lane]):
    def __init__(self) -> None:
        self._limit = MOST_BINS
        self._values = 0

    def __missing__(self, key: LaneKey) -> Lane:
        return self.setdefault(key, Lane(Timeline(self._limit)))

    def add_scores(
        self, lane: Lane, times: NDArray[np.float64], series: dict[str, NDArray[Any]], step: float = 0.0
    ) -> None:
        self._values -= lane.values
        lane.timeline.add(times, series, step)
        self._values += lane.values
        while self._values > _MOST_VALUES and self._limit > _FEWEST_BINS:
            self._limit //= 2
            for other in self.values():
                other.timeline.shrink(self._limit)
            self._values = sum(other.values for other in self.values())

"""Whether tracks meet a filter. `find`, `count` and rules are all judged here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from watchgraph.core.filters import DAY, Filter
from watchgraph.core.paths import Crossings, Flags, Floats, Paths, Stays, crossings, stays, unsettled
from watchgraph.core.recording import SourceFile
from watchgraph.core.shapes import check_zone_fits, in_pixels
from watchgraph.core.times import clock_at, wall_seconds


class Origins(NamedTuple):
    """For each track, the moment at which its time is 0."""

    clock: Floats
    """Seconds from 1970 as the camera's clock reads, or NaN without one."""
    utc_offset: Floats
    """NaN if the zone is unknown."""
    in_video: Floats
    """Seconds into its file."""

    @classmethod
    def at(cls, files: Sequence[SourceFile], times: Iterable[float]) -> "Origins":
        """For times of the recording, each in its file."""
        rows = []
        for file, time in zip(files, times, strict=True):
            clock = clock_at(file, time)
            offset = clock.utcoffset() if clock else None
            wall = wall_seconds(clock) if clock else np.nan
            rows.append((wall, np.nan if offset is None else offset.total_seconds(), time - file.offset))
        return cls(*np.reshape(rows, (-1, 3)).T)

    def of(self, tracks: Any) -> "Origins":
        return Origins(*(values[tracks] for values in self))

    def time_of(self, moment: datetime | float) -> Floats:
        """A moment in each track's own time. Unless both name a zone, it is read on the camera's clock."""
        if not isinstance(moment, datetime):
            return moment - self.in_video
        time, offset = wall_seconds(moment) - self.clock, moment.utcoffset()
        return time if offset is None else time + np.nan_to_num(self.utc_offset - offset.total_seconds())


@dataclass(frozen=True)
class Measures:
    """What each track did at the times that the filter asks about."""

    seconds: Floats
    """In the zone, or without one in view."""
    stayed: Flags
    crossings: Crossings
    first: Floats
    last: Floats
    """With a line, of its crossings, and otherwise of its stays. NaN if there are none."""

    @property
    def crossed(self) -> Flags:
        return np.bincount(self.crossings.track, minlength=len(self.seconds)) > 0


class Judge:
    """A filter, for the picture of one camera."""

    def __init__(self, wanted: Filter, camera: str, width: int, height: int) -> None:
        self.wanted = wanted
        zones, lines = (place.on(camera) if place else [] for place in (wanted.zone, wanted.line))
        whose = f" of '{camera}'" if camera else ""
        for what, shapes in (("zone", zones), ("line", lines)):
            for shape in shapes:
                check_zone_fits(shape, width, height, f"the {what}{whose}")
        self.zones = [in_pixels(zone, width, height) for zone in zones]
        self.line = in_pixels(lines[0], width, height) if lines else None

    def measure(
        self, paths: Paths, origins: Origins, *, ended: Flags | bool = True, since: Floats | None = None
    ) -> Measures:
        """Paths that are still growing are measured piece by piece: stays count only `since` the last."""
        count = len(paths.lengths)
        lives = Stays(np.arange(count), paths.time[paths.firsts], paths.time[paths.lasts])
        track, start, end = stays(paths, self.zones) if self.zones else lives
        if since is not None:
            start = np.maximum(start, since[track])
        found = self.measure_stays(Stays(track, start, end), origins)
        if self.line is None:
            return found
        track, time, forward = crossings(paths, self.line, ended)
        asked = within(self.wanted, time, time, origins.of(track))[0]
        if self.wanted.direction:
            asked &= forward == (self.wanted.direction == "forward")
        over = Crossings(track[asked], time[asked], forward[asked])
        return Measures(found.seconds, found.stayed, over, *_bounds(over.track, over.time, over.time, count))

    def measure_stays(self, found: Stays, origins: Origins) -> Measures:
        """All that a filter without a zone or a line needs to know is when each track was in view."""
        count = len(origins.clock)
        asked, start, end, seconds = within(self.wanted, found.start, found.end, origins.of(found.track))
        track = found.track[asked]
        first, last = _bounds(track, start[asked], end[asked], count)
        nothing = Crossings(track[:0], start[:0], asked[:0])
        totals = np.bincount(track, seconds[asked], count).astype(float)
        return Measures(totals, ~np.isnan(first), nothing, first, last)

    def is_met(self, stayed: Any, seconds: Any, crossed: Any) -> Any:
        """For one track, or for arrays of them."""
        return stayed & (seconds >= self.wanted.seconds - 1e-3) & (crossed | (self.line is None))

    def still_needed(self, paths: Paths) -> Flags:
        """The points to put before the next piece of each path."""
        return unsettled(paths, self.line)


def within(
    wanted: Filter, start: Floats, end: Floats, origins: Origins
) -> tuple[Flags, Floats, Floats, Floats]:
    """Whether any of each stretch is asked about, the first and last such moment, and how many seconds."""
    start, end = start.astype(np.float64), end.astype(np.float64)
    asked = np.ones(len(start), bool)
    if wanted.start is not None:
        start = np.maximum(start, origins.time_of(wanted.start))
    if wanted.end is not None:
        limit = origins.time_of(wanted.end)
        asked, end = start < limit, np.minimum(end, limit)
    seconds = end - start
    if wanted.hours:
        opens, length = wanted.hours
        (first_day, early), (last_day, late) = (
            np.divmod(origins.clock + t - opens, DAY) for t in (start, end)
        )
        seconds = (last_day - first_day) * length + np.minimum(late, length) - np.minimum(early, length)
        start = start + (early >= length) * (DAY - early)
        end = end - np.maximum(late - length, 0)
    return asked & (start <= end), start, end, seconds


def _bounds(track: Any, start: Floats, end: Floats, count: int) -> tuple[Floats, Floats]:
    first, last = np.full((2, count), np.nan)
    opens, closes = np.diff(track, prepend=-1) != 0, np.diff(track, append=-1) != 0
    first[track[opens]], last[track[closes]] = start[opens], end[closes]
    return first, last

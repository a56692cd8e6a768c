"""Placing the times in names in the site's time zone, through the hour that comes twice as well."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from watchgraph.catalog.clock import Clock
from watchgraph.catalog.serials import Duration
from watchgraph.core.moments import in_zone, seconds_between

_SLACK = 5.0
"""Seconds between two files that follow each other."""
_WRITTEN_WITHIN = 1800.0


def placed(clock: Clock, zone: tzinfo | None, modified: float = 0.0) -> datetime:
    """A time that came twice is the second if its file was written just after that."""
    assert clock.time
    time = clock.time.replace(tzinfo=UTC) if clock.in_utc and zone and not clock.time.tzinfo else clock.time
    second = in_zone(time.replace(fold=1), zone) if comes_twice(clock, zone) else None
    return second if second and _was_written_at(second, modified) else in_zone(time, zone)


def comes_twice(clock: Clock, zone: tzinfo | None) -> bool:
    time = clock.time
    if not time or not zone or time.tzinfo or clock.in_utc:
        return False
    return in_zone(time.replace(fold=1), zone) > in_zone(time, zone)


def place_all(
    clocks: Sequence[Clock], zone: tzinfo | None, modified: Sequence[float], duration: Duration
) -> tuple[list[datetime], list[int]]:
    """The starts of one camera's files, which are in the order of their names' times. Where the time of
    writing does not tell, a file that overlaps the first occurrence of an hour belongs to the second.

    Also the places of those that may belong to either, and were put in the first.
    """
    times = [placed(clock, zone, written) for clock, written in zip(clocks, modified, strict=True)]
    doubtful = []
    last: dict[int, int] = {}
    for place, clock in enumerate(clocks):
        if not clock.time or not comes_twice(clock, zone):
            last = {0: place}
            continue
        starts = [in_zone(clock.time.replace(fold=fold), zone) for fold in (0, 1)]
        holes = {fold: seconds_between(times[at], starts[fold]) - duration(at) for fold, at in last.items()}
        follows = [fold for fold, hole in holes.items() if abs(hole) <= _SLACK]
        written = [fold for fold in (0, 1) if _was_written_at(starts[fold], modified[place])]
        overlaps = [1] if holes.get(0, 0) < -_SLACK else []
        folds = written or sorted(follows, key=lambda fold: abs(holes[fold])) or overlaps
        if not folds:
            doubtful.append(place)
        fold = folds[0] if folds else 0
        times[place], last[fold] = starts[fold], place
    return times, doubtful


def _was_written_at(start: datetime, modified: float) -> bool:
    return -_SLACK <= modified - start.timestamp() < _WRITTEN_WITHIN

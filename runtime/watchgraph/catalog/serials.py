"""Readings of a path that only its neighbours can confirm or rule out."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath

from watchgraph.catalog.clock import Clock
from watchgraph.catalog.layouts import HOUR_FOLDERS

FILES_MEASURED = 5
"""Files of a series whose lengths are read, to tell what a number in their names means."""

Clocks = Sequence[Clock | None]
Duration = Callable[[int], float]
"""Of the file at a place in the list, or 0 if it cannot be read."""


def confirmed(paths: Sequence[PurePath], clocks: Clocks, duration: Duration) -> list[Clock | None]:
    """The clocks of `paths`, each in the light of the others."""
    return _without_serials(_without_lucky_numbers(paths, _in_one_order(_hour_told_twice(clocks))), duration)


def _series_of(clock: Clock) -> str:
    return re.sub(r"\0+", "\0", clock.rest.rpartition("\0")[0])


def _in_one_order(clocks: Clocks) -> list[Clock | None]:
    """A camera that wrote 25-01 puts the day first in 05-01 too."""
    orders: dict[str, set[str]] = defaultdict(set)
    for clock in clocks:
        if clock and len(clock.readings) == 1:
            orders[_series_of(clock)].update(clock.readings)

    def settled(clock: Clock) -> Clock:
        known = [*orders[_series_of(clock)]] if clock.is_ambiguous and clock.readings else []
        return replace(clock, time=clock.readings[known[0]]) if len(known) == 1 else clock

    return [clock and settled(clock) for clock in clocks]


def _hour_told_twice(clocks: Clocks) -> list[Clock | None]:
    """`22/2204` is 22:04 if every name begins with its folder's hour. One such file alone may be either."""
    series: dict[str, dict[int, datetime]] = defaultdict(dict)
    for place, clock in enumerate(clocks):
        if (
            clock
            and clock.time
            and clock.source.endswith(HOUR_FOLDERS)
            and re.search(r"/\0{4,5}$", clock.rest)
        ):
            series[_series_of(clock)][place] = clock.time
    mended = list(clocks)
    for times in series.values():
        if all(time.minute == time.hour for time in times.values()):
            for place, time in times.items():
                if (clock := clocks[place]) and time.second != time.minute:
                    read = time.replace(minute=time.second, second=0) if len(times) > 1 else None
                    mended[place] = replace(clock, time=read, serial_step=0)
    return mended


def _without_lucky_numbers(paths: Sequence[PurePath], clocks: Clocks) -> list[Clock | None]:
    """`104512` is no time beside `104578`."""
    shapes = [(path.parent, re.sub(r"\d", "0", path.name)) for path in paths]
    numbered = {shape for shape, clock in zip(shapes, clocks, strict=True) if clock is None}
    return [
        None if clock and clock.serial_step and shape in numbered else clock
        for shape, clock in zip(shapes, clocks, strict=True)
    ]


def _without_serials(clocks: Clocks, duration: Duration) -> list[Clock | None]:
    """Drop the times that count up by one, in files that do not last as long as that step.

    A day's only file has nothing to count with. If it is `0001` to `0059`, it keeps its time only where
    the series has other days that do.
    """
    series: dict[tuple[str, int, int], dict[int, datetime]] = defaultdict(dict)
    for place, clock in enumerate(clocks):
        if clock and clock.time and clock.serial_step:
            series[_series_of(clock), clock.time.toordinal(), clock.serial_step][place] = clock.time
    serials: set[int] = set()
    doubtful: dict[int, str] = {}
    timed: set[str] = set()
    for (lead, _, step), times in series.items():
        by_one = [(b - a).total_seconds() == step for a, b in pairwise(sorted(set(times.values())))]
        if by_one and 2 * sum(by_one) >= len(by_one):
            lengths = filter(None, map(duration, list(times)[:FILES_MEASURED]))
            fits = [abs(length - step) < max(1, step / 4) for length in lengths]
            if 2 * sum(fits) < len(fits):
                serials.update(times)
                continue
        place, time = next(iter(times.items()))
        if len(times) == 1 and step == 60 and time.hour == 0 and time.minute:
            doubtful[place] = lead
        else:
            timed.add(lead)
    serials.update(place for place, lead in doubtful.items() if lead not in timed)
    return [None if place in serials else clock for place, clock in enumerate(clocks)]

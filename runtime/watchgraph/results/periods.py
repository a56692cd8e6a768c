"""The periods that one camera's counts are given for, and how much of each was analysed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

import numpy as np

from watchgraph.core.account import STATES, Stretch
from watchgraph.core.errors import UsageError
from watchgraph.core.filters import DAY, Filter
from watchgraph.core.judge import Origins, within
from watchgraph.core.paths import Floats, Indices
from watchgraph.core.recording import ROUNDING
from watchgraph.core.times import length_text, wall_seconds
from watchgraph.results.rows import iso_times

PERIODS = {"minute": 60, "hour": 3600, "day": DAY}
WHOLE, NO_CLOCK = "all", "no clock"
_MOST_PERIODS = 100_000


@dataclass(frozen=True)
class Period:
    name: str
    seconds: Floats
    """The time asked about that it has in each of the account's `STATES`."""
    unplaced: int = 0
    """Videos that may belong to it but could not be asked: they have no clock, or no known length."""

    @property
    def is_whole(self) -> bool:
        """Less than a second is lost to the rounding of files' times."""
        return self.seconds[0] > 0 and not self.unplaced and self.seconds[1:].sum() <= ROUNDING

    @property
    def share(self) -> float:
        """The part of its time that was analysed."""
        return 1.0 if self.is_whole else min(0.999, round(self.seconds[0] / max(self.seconds.sum(), 1e-9), 3))

    @property
    def note(self) -> str:
        if self.is_whole:
            return ""
        parts = [
            f"{length_text(s)} {state}" for state, s in zip(STATES, self.seconds, strict=True) if s >= 0.05
        ]
        if self.unplaced:
            parts.append(f"{self.unplaced:,} video{'s' * (self.unplaced > 1)} not read or without a clock")
        start = "not fully analysed" if self.seconds[0] > 0 else "not analysed"
        return f"{start}: {', '.join(parts) or 'there is no footage of this time'}"


class Periods:
    """`periods` are in order of time, and the last is for footage with no clock. Some may hold no time."""

    def __init__(
        self, account: Sequence[Stretch], wanted: Filter, per: str | None, zone: tzinfo | None
    ) -> None:
        self._wanted, self._per, self._zone = wanted, per, zone
        self._edges: Floats = np.zeros(1)
        self._has_zone = False
        timed = [stretch for stretch in account if stretch.start_time]
        self.periods = [*(self._by_clock(timed) if timed else ()), self._without_clock(account)]
        if per is None:
            seconds, unplaced = zip(
                *((period.seconds, period.unplaced) for period in self.periods), strict=True
            )
            self.periods = [Period(WHOLE, np.sum(seconds, axis=0), sum(unplaced))]

    def place(self, origins: Origins, time: Floats) -> Indices:
        """The period of each moment."""
        instants = origins.clock + time - (np.nan_to_num(origins.utc_offset) if self._has_zone else 0)
        places = self._edges[1:-1].searchsorted(instants + 1e-4, "right")
        last = len(self.periods) - 1
        return np.where(np.isnan(instants), last, np.minimum(places, last))

    def _without_clock(self, account: Sequence[Stretch]) -> Period:
        untimed = [stretch for stretch in account if not stretch.start_time]
        if self._wanted.needs_clock:
            return Period(NO_CLOCK, np.zeros(len(STATES)), len({stretch.video for stretch in untimed}))
        start, end = np.reshape([(stretch.start_s, stretch.end_s) for stretch in untimed], (-1, 2)).T
        asked, _, _, seconds = within(self._wanted, start, end, Origins(*np.zeros((3, len(untimed)))))
        states = np.array([STATES.index(stretch.state) for stretch in untimed], int)
        unknown = sum(stretch.state != "analysed" and not stretch.seconds for stretch in untimed)
        return Period(
            NO_CLOCK, np.bincount(states[asked], seconds[asked], len(STATES)).astype(float), unknown
        )

    def _by_clock(self, account: Sequence[Stretch]) -> list[Period]:
        times = [datetime.fromisoformat(str(stretch.start_time)) for stretch in account]
        self._has_zone = all(time.tzinfo for time in times)
        walls = np.array([wall_seconds(time) for time in times])
        starts = np.array([time.timestamp() for time in times]) if self._has_zone else walls
        order = np.argsort(starts, kind="stable")
        self._offsets = starts[order], (walls - starts).round()[order]
        ends = starts + [stretch.seconds for stretch in account]
        # Offsets count from the first frame of the only video.
        zero = next(
            (start - s.start_s for start, s in zip(starts, account, strict=True) if s.video), starts[0]
        )
        first, last = self._instant(self._wanted.start, zero), self._instant(self._wanted.end, zero)
        if first is None:
            first = starts.min() if last is None else min(starts.min(), last)
        # An unreadable file may have no known length. If it is the last, its period is still shown.
        unknown = starts[[bool(stretch.video) and not stretch.seconds for stretch in account]]
        if last is None:
            last = max(first, ends.max(), *(unknown + (1 if self._per else 1e-3)))
        self._edges = self._edges_between(first, last)

        # Every piece between these cuts lies in one period, and in one state.
        cuts = np.unique(np.concatenate([self._edges, starts, ends]).clip(self._edges[0], self._edges[-1]))
        middles, offsets = (cuts[1:] + cuts[:-1]) / 2, self._offset_at(cuts[:-1])
        origins = Origins(
            cuts[:-1] + offsets, offsets if self._has_zone else offsets * np.nan, cuts[:-1] - zero
        )
        asked, _, _, seconds = within(self._wanted, np.zeros(len(middles)), np.diff(cuts), origins)
        kinds = np.array([STATES.index(stretch.state) for stretch in account])
        state = np.full(len(middles), STATES.index("not recorded"))
        for kind in reversed(range(len(STATES))):
            begun, ended = (np.sort(side[kinds == kind]).searchsorted(middles) for side in (starts, ends))
            state[begun > ended] = kind
        # The account leaves out the slivers between files whose times are rounded.
        asked &= (state != STATES.index("not recorded")) | (np.diff(cuts) > ROUNDING)
        totals = np.zeros((len(self._edges) - 1, len(STATES)))
        np.add.at(totals, (self._edges.searchsorted(middles[asked]) - 1, state[asked]), seconds[asked])
        unplaced = np.histogram(unknown[unknown < last], self._edges)[0].tolist()
        return list(map(Period, self._names(), totals, unplaced))

    def _instant(self, moment: datetime | float | None, zero: float) -> float | None:
        if not isinstance(moment, datetime):
            return None if moment is None else zero + moment
        if moment.tzinfo and self._has_zone:
            return moment.timestamp()
        wall = np.array([wall_seconds(moment)])
        return float((wall - self._offset_at(wall - self._offset_at(wall)))[0])

    def _offset_at(self, instants: Floats) -> Floats:
        if self._has_zone and self._zone:
            local = (datetime.fromtimestamp(instant, self._zone) for instant in instants.tolist())
            return np.array([wall_seconds(time) - time.timestamp() for time in local]).round()
        starts, offsets = self._offsets
        return offsets[np.maximum(starts.searchsorted(instants, "right") - 1, 0)]

    def _edges_between(self, first: float, last: float) -> Floats:
        if self._per is None:
            return np.array([first, max(first, last)])
        # A day is cut from hours, since the clocks may change within it.
        length = PERIODS[self._per]
        step = min(length, 3600)
        if (last - first) / step > _MOST_PERIODS:
            raise UsageError(
                f"that is over {_MOST_PERIODS:,} minutes or hours. Narrow it with 'from' and 'to'."
            )
        start = first - (first + self._offset_at(np.array([first]))[0]) % step
        edges = np.arange(round(start) - length - step, last + length + 2 * step, step, dtype=float)
        if length == DAY:
            edges = edges[1:][np.diff((edges + self._offset_at(edges)) // DAY) > 0]
        begin = edges.searchsorted(first, "right") - 1
        return edges[begin : max(begin + 1, edges.searchsorted(last - ROUNDING)) + 1]

    def _names(self) -> list[str]:
        starts = self._edges[:-1]
        offsets = self._offset_at(starts)
        shown = offsets if self._has_zone and self._per != "day" else offsets * np.nan
        return iso_times(starts + offsets, shown, "D" if self._per == "day" else "s").tolist()

"""`--from` and `--to`, as typed."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from watchgraph import UsageError
from watchgraph.core.moments import parse_moment, resolve_moments

TEN = datetime(2027, 1, 25, 22)


def resolved(start, end, first=TEN, hours=1):
    moments = resolve_moments(start, end, first, first + timedelta(hours=hours), length=3600 * hours)
    return tuple(f"{at:%d %H:%M}" if isinstance(at, datetime) else at for at in moments)


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        *((typed, 90.0) for typed in ("90", " 1:30", "00:01:30.0", "90s", "1m30s", "1.5min")),
        *(
            (typed, TEN)
            for typed in ("2027-01-25 22:00", "2027-01-25T22:00:00", "2027/1/25 22", "20270125T2200")
        ),
        ("2027-01-25", datetime(2027, 1, 25)),
        ("2027-01-25 22:00Z", TEN.replace(tzinfo=UTC)),
    ],
)
def test_from_and_to(typed, moment):
    assert parse_moment("--from", typed) == moment


@pytest.mark.parametrize("typed", ["", "-5", "05/01/2027 22:00", "2027-13-01", "Tuesday", "nan"])
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(UsageError, match="--from"):
        parse_moment("--from", typed)


@pytest.mark.parametrize(
    ("start", "end", "hours", "meant"),
    [
        ("22:00", "22:20", 1, ("25 22:00", "25 22:20")),
        ("22:10:00", None, 1, ("25 22:10", None)),
        ("21:00", None, 1, ("25 21:00", None)),
        (None, "22:20", 1, (None, "25 22:20")),
        ("23:00", "06:00", 9, ("25 23:00", "26 06:00")),
        ("02:00", "03:00", 9, ("26 02:00", "26 03:00")),
        ("2027-01-26 23:00", "1:00", 72, ("26 23:00", "27 01:00")),
        ("1:30", "2:00", 1, (90, 120)),
        ("00:01:30", "00:02:00", 1, (90, 120)),
        ("90", "2m", 1, (90, 120)),
    ],
)
def test_a_time_of_day_or_an_offset(start, end, hours, meant):
    assert resolved(start, end, hours=hours) == meant


@pytest.mark.parametrize(
    ("start", "end", "hours", "message"),
    [
        ("22:00", "22:20", 48, "more than one day"),
        ("10:00", "10:20", 1, "does not hold"),
        ("1:30", "2:00", 9, "time of day or an offset"),
    ],
)
def test_what_may_mean_two_things_or_nothing_is_refused(start, end, hours, message):
    with pytest.raises(UsageError, match=message):
        resolved(start, end, hours=hours)


def test_times_that_name_no_zone_are_in_the_sites():
    since, _ = resolve_moments("2027-07-01 12:00", None, zone=ZoneInfo("Europe/London"))
    assert since == datetime(2027, 7, 1, 11, tzinfo=UTC)

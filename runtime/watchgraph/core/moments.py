"""Moments as users type them, after `--from` and `--to`."""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo

from watchgraph.core.errors import UsageError

Moment = datetime | float | None
"""A clock time, or seconds into a video."""

_NUMBER = r"(\d+(?:\.\d*)?)"
_OFFSETS = (rf"(?:(?:(\d+):)?(\d+):)?{_NUMBER}", rf"(?:{_NUMBER}h *)?(?:{_NUMBER}m(?:in)? *)?(?:{_NUMBER}s)?")
_DATE = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_CLOCK = _DATE + r"(?:[ T_]+(\d\d?)(?:[:.-](\d\d)(?:[:.-](\d\d(?:\.\d+)?))?)? ?(Z|[+-].+)?)?"
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")
_DAY = timedelta(days=1)


def parse_moment(option: str, typed: str | None) -> Moment:
    """With nothing known of the footage, `22:00` is an offset. `resolve_moments` knows better."""
    if typed is None:
        return None
    text = typed.strip()
    for form in _OFFSETS if text else ():
        if found := re.fullmatch(form, text, re.IGNORECASE):
            hours, minutes, seconds = (float(part or 0) for part in found.groups())
            return 3600 * hours + 60 * minutes + seconds
    if found := re.fullmatch(_CLOCK, text):
        *parts, zone = found.groups()
        year, *rest = ((part or "").zfill(2) for part in parts)
        text = "{}-{}-{}T{}:{}:{}".format(year, *rest) + (zone or "")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"{option} '{typed}' is no time. Give a clock time with the year first, as in '2027-01-05 22:00',"
            " or an offset into one video, as in 90, 1:30 or 1h30m."
        ) from None


def seconds_between(first: datetime, second: datetime) -> float:
    """If only one of the two names a zone, the other is read as that zone's clock time."""
    if (first.tzinfo is None) != (second.tzinfo is None):
        first, second = first.replace(tzinfo=None), second.replace(tzinfo=None)
    return (second - first).total_seconds()


def sort_key(clock: datetime) -> float:
    return (clock if clock.tzinfo else clock.replace(tzinfo=UTC)).timestamp()


def in_zone(clock: datetime, zone: tzinfo | None) -> datetime:
    """With the zone's offset at that moment, fixed, so that adding seconds is right when clocks change."""
    if zone is None:
        return clock
    local = clock.astimezone(zone) if clock.tzinfo else clock.replace(tzinfo=zone)
    return local.replace(tzinfo=timezone(local.utcoffset() or timedelta()), fold=0)


def is_time_of_day(typed: str | None) -> bool:
    """Whether it may be a time of day, and so needs the footage's first and last moment to be understood."""
    return bool(typed and _TIME_OF_DAY.fullmatch(typed.strip()))


def looks_like_clock(typed: str | None) -> bool:
    """Whether it is a time of day wherever the footage has a clock, as `22:00` is."""
    return is_time_of_day(typed) and bool(re.fullmatch(r"\d\d:\d\d", str(typed).strip()))


def resolve_moments(
    start: str | None,
    end: str | None,
    first: datetime | None = None,
    last: datetime | None = None,
    *,
    length: float = 0.0,
    zone: tzinfo | None = None,
) -> tuple[Moment, Moment]:
    """`--from` and `--to`, for footage that runs from `first` to `last` if it has a clock.

    `length` is that of the only video, into which they may be offsets. On footage with a clock `22:00` is a
    time of day, while `1:30` and `01:30:00` are whichever of the two the footage holds.
    """
    moments = [parse_moment("--from", start), parse_moment("--to", end)]
    typed = [text.strip() if text and is_time_of_day(text) else None for text in (start, end)]
    if first and last and any(typed):
        moments = _clock_or_offsets(moments, typed, _wall(first, zone), _wall(last, zone), length)
    since, until = (in_zone(at, zone) if isinstance(at, datetime) else at for at in moments)
    if isinstance(since, datetime) and isinstance(until, datetime):
        is_reversed = seconds_between(since, until) <= 0
    else:
        is_reversed = isinstance(until, float) and until <= (since if isinstance(since, float) else 0)
    if is_reversed:
        opening = "the start" if start is None else f"--from '{start}'"
        raise UsageError(f"--to '{end}' is not after {opening}.")
    return since, until


def _wall(clock: datetime, zone: tzinfo | None) -> datetime:
    return in_zone(clock, zone).replace(tzinfo=None)


def _clock_or_offsets(
    moments: list[Moment], typed: list[str | None], first: datetime, last: datetime, length: float
) -> list[Moment]:
    """`typed` holds those of the two that look like a time of day. `first` and `last` name no zone."""
    words = " to ".join(f"'{text}'" for text in typed if text)
    remedy = f"Add the date, as in '{first:%Y-%m-%d} {typed[0] or typed[1]}'"
    since, until = (
        time.fromisoformat(text.zfill(3 * text.count(":") + 2)) if text else None for text in typed
    )
    if until and isinstance(moments[0], datetime):
        return [moments[0], _next(until, moments[0])]
    if since and isinstance(moments[1], datetime):
        return [_next(since, moments[1] - _DAY), moments[1]]

    readings: list[list[Moment]] = []
    opening = _next(since or until or time(), first - _DAY)
    while opening <= last and len(readings) < 2:
        closing = _next(until, opening) if since and until else opening
        if (closing > first and opening < last) or opening == (first if since else last):
            readings.append([opening if since else moments[0], closing if until else moments[1]])
        opening += _DAY
    if len(readings) > 1:
        raise UsageError(f"The footage holds {words} on more than one day. {remedy}.")

    offsets = [at for at, text in zip(moments, typed, strict=True) if text and isinstance(at, float)]
    is_clock = any(looks_like_clock(text) for text in typed)
    if not is_clock and (offsets[0] if since else 0) < length:
        as_clocks = [first + timedelta(seconds=offset) for offset in offsets]
        if not readings or as_clocks == [at for at, text in zip(readings[0], typed, strict=True) if text]:
            return moments
        raise UsageError(f"{words} may be a time of day or an offset. {remedy}, or write 90s or 1h30m.")
    if readings:
        return readings[0]
    if is_clock and since and not until and since < first.time():
        return [datetime.combine(first, since), moments[1]]
    if is_clock and until and not since and until > last.time():
        return [moments[0], datetime.combine(last, until)]
    raise UsageError(
        f"The footage runs from {first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S}, so it does not hold"
        f" {words}. Write an offset into one video as 90s or 1h30m."
    )


def _next(of_day: time, after: datetime) -> datetime:
    same_day = datetime.combine(after, of_day, after.tzinfo)
    return same_day if same_day > after else same_day + _DAY

"""A file's clock time, from its path."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from itertools import pairwise
from pathlib import PurePath

from watchgraph.core.errors import UsageError

BY_PATTERN = "the pattern"
NO_CLOCK = "none"
"""As a pattern: take no clock times from paths."""

_YEAR, _MONTH, _DAY = r"(?P<Y>(?:19|20)\d\d)", r"(?P<m>0[1-9]|1[0-2])", r"(?P<d>0[1-9]|[12]\d|3[01])"
_HOUR, _MINUTE, _SECOND = r"(?P<H>[01]\d|2[0-3])", r"(?P<M>[0-5]\d)", r"(?P<S>[0-5]\d)"
# A zone follows seconds only: in `0900-1000` the second number is the end time.
_ZONE = r"(?(S)(?P<z>Z(?![a-z])|[+-](?:0\d|1[0-4])[:.]?(?:00|30|45)(?![.:-]?\d))?)"
_SEP = r"[-_.: ]"
_DATE = (
    rf"(?<!\d){_YEAR}(?P<apart>[-_./ Y年])?(?P<m>(?(apart)0?|0)[1-9]|1[0-2])"
    r"(?(apart)[-_./ M月]|/?)(?P<d>[12]\d|3[01]|(?(apart)0?|0)[1-9])(?:D(?![a-z])|日)?"
)
_TIME = (
    r"(?P<H>[01]\d|2[0-3]|(?<![^\W_T])\d(?=\D))(?P<split>[-_.: h时時：])?"
    rf"{_MINUTE}(?:(?(split)(?:(?P=split)|[m分])){_SECOND}(?:[s秒](?![a-z]))?"
    r"(?:(?:\.|_(?=\d{3}(?!\d)))?(?P<f>\d{3}(?:\d{3})?))?)?(?!\d)(?:[ _]?(?P<p>[ap]m)(?![a-z]))?"
)
_BETWEEN = r"(?:[-_., T]{0,3}|[ _]at[ _])"
_TWO_WAYS = r"(?<!\d)(?P<a>\d\d?)(?P<by>[-_. ]?)(?P<b>\d\d?)(?P=by)"

_YEAR_FIRST = rf"{_DATE}(?(apart)(?!\d)){_BETWEEN}{_TIME}{_ZONE}"
_YEAR_LAST = rf"{_TWO_WAYS}{_YEAR}{_BETWEEN}{_TIME}{_ZONE}"
_SHORT_YEAR = (
    rf"(?<!\d)\d\d(?P<by>[-_.]?)[0-3]\d(?P=by)\d\d[-_ T]{_HOUR}{_SEP}?{_MINUTE}{_SEP}?{_SECOND}(?!\d)"
)
# From 2008 to 2039, unless the ten digits also read as a year, month, day and hour.
_UNIX = (
    rf"(?<![\da-f])(?!{_YEAR}{_MONTH}{_DAY}{_HOUR})"
    r"(?P<s>(?:1[2-9]|2[01])\d{8})(?:\.?(?P<f>\d{3}))?(?![\da-f])"
)
_WHOLE_TIME = rf"(?<!\d){_TIME}(?(S)|(?!))"
_DATE_FOLDERS = (rf"{_DATE}(?=(?:\d\d)?\D)", rf"{_TWO_WAYS}(?<!\d){_YEAR}(?!\d)")
_FOLDERS_UP = 4
_HOUR_FOLDER = rf"(?:(?<=/)|(?<=\d{{8}}|.{{5}}\d\dD)){_HOUR}H?(?=/)"
_WITHIN_HOUR = rf"(?<=/){_MINUTE}(?:[-_.M]?{_SECOND}(?:S\d*)?)?(?!\d)"

# What follows a start time and is the end time.
_END = (
    rf"[-_~ ]{{1,3}}(?:to[-_ ]|E)?(?:(?:\d{{1,4}}{_SEP}?\d\d?{_SEP}?\d{{1,4}}[-_., T]{{0,3}})?"
    rf"\d\d{_SEP}?\d\d{_SEP}?\d\d(?:\.?\d{{3}})?Z?|\d{{13}}|\d{{10}})(?!\d)"
)
_END_MINUTE = rf"-(?:\d{{8}}[-_T]?)?{_HOUR}{_SEP}?{_MINUTE}(?!\d)"
_CODES = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "b": "[a-z]{3}",
    "p": "[ap]m",
    "f": r"\d{1,6}",
    "s": r"\d{9,10}",
    "z": r"Z|[+-]\d\d:?\d\d",
    **dict.fromkeys("mdHIMS", r"\d\d?"),
}
FILES_MEASURED = 5
"""Files of a series whose lengths are read, to tell what a number in their names means."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class Clock:
    time: datetime
    source: str
    rest: str
    """The path without its suffix, with `\\0` for each character that told the time."""
    serial_step: int = 0
    """If the time of day may be a serial number instead: the seconds that one more would add."""


def clock_of(path: PurePath, pattern: str | None = None) -> Clock | None:
    """`path` has no suffix. Raises `UsageError` for a date that can be read in two ways."""
    if pattern == NO_CLOCK:
        return None
    text = path.as_posix()
    name_at = len(text) - len(path.name)
    if pattern and (matches := list(compile_pattern(pattern).finditer(text))):
        return _clock(text, f"{BY_PATTERN} {pattern}", matches[-1])
    return _usual_clock(text, name_at)


def without_serials(clocks: Sequence[Clock | None], duration: Callable[[int], float]) -> list[Clock | None]:
    """Drop the times that count up by one, in files that do not last as long as that step.

    A day's only file has nothing to count with. If it is `0001` to `0059`, it keeps its time only where
    the series has other days that do.
    `duration` takes a place in `clocks`, and gives 0 for an unreadable file.
    """
    series: dict[tuple[str, int, int], dict[int, datetime]] = defaultdict(dict)
    for place, clock in enumerate(clocks):
        if clock and clock.serial_step:
            lead = clock.rest.rpartition("\0")[0]
            series[lead, clock.time.toordinal(), clock.serial_step][place] = clock.time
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


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A user's pattern: `strftime` codes, `*` for any text within a name, and other text as it stands."""
    expression, seen = "", set()
    for piece in re.findall(r"%.?|[^%]", re.sub(r"\.[A-Za-z]\w{1,3}$", "", pattern).replace("\\", "/")):
        code = piece[1:]
        if piece == "*":
            expression += "" if expression.endswith("*?") or not expression else "[^/]*?"
        elif not piece.startswith("%") or code == "%":
            expression += re.escape(piece[0])
        elif code in _CODES:
            expression += f"({_CODES[code]})" if code in seen else f"(?P<{code}>{_CODES[code]})"
            seen.add(code)
        else:
            known = " ".join(f"%{code}" for code in _CODES)
            raise UsageError(f"The time pattern '{pattern}' holds {piece}. The codes are: {known}.")
    if "s" not in seen and not all(seen & set(codes) for codes in ("Yy", "mb", "d", "HI")):
        raise UsageError(
            f"The time pattern '{pattern}' needs a year, a month, a day and an hour, as %d-%m-%Y_%H%M%S has."
        )
    if "I" in seen and "p" not in seen:
        raise UsageError(f"The time pattern '{pattern}' has the 12-hour %I, so it needs %p for AM or PM.")
    return re.compile(rf"(?:(?<!\d)|(?!\d)){expression}", re.IGNORECASE | re.ASCII)


def _usual_clock(text: str, name_at: int) -> Clock | None:
    if found := _find(_YEAR_FIRST, text, name_at):
        return _clock(text, "file name", found)
    if found := _find(_YEAR_LAST, text, name_at):
        is_date = found["by"] or len(found["a"] + found["b"]) == 4
        if is_date and 0 < min(int(found["a"]), int(found["b"])) <= 12:
            return _clock(text, "file name", found, **_day_and_month(found))
    if found := _find(_UNIX, text, name_at):
        return _clock(text, "Unix time in the file name", found)
    if date := _find(rf"{_DATE}(?!\d)", text, name_at):
        time = _find(_WHOLE_TIME, text, date.end())
        return time and _clock(text, "file name", date, time)
    folder = _date_folder(text, name_at)
    # Below a date, `220000-220500` is a start and an end.
    if (found := _find(_SHORT_YEAR, text, name_at)) and not (folder and _find(rf"\A{_WHOLE_TIME}", found[0])):
        raise _ambiguous(text, found[0])
    return folder and _below_date(text, name_at, folder)


def _below_date(text: str, name_at: int, date: re.Match[str]) -> Clock | None:
    hour = _compiled(_HOUR_FOLDER).search(text, date.end(), name_at)
    if time := _find(_WHOLE_TIME, text, name_at):
        found = [time]
    elif hour and (time := _find(_WITHIN_HOUR, text, name_at)):
        found = [hour, time]
    elif time := _find(rf"(?<=/){_HOUR}[-_.:h]?{_MINUTE}$", text, name_at):
        found = [time]
    else:
        return None
    fields = _day_and_month(date) if "a" in date.groupdict() else {}
    return _clock(text, "folder and file name", date, *found, **fields)


def _date_folder(text: str, name_at: int) -> re.Match[str] | None:
    found = [match for date in _DATE_FOLDERS for match in _compiled(date).finditer(text, 0, name_at)]
    near = [match for match in found if text.count("/", match.end()) <= _FOLDERS_UP]
    return max(near, key=re.Match.end, default=None)


def _day_and_month(found: re.Match[str]) -> dict[str, str]:
    month, day = sorted((found["a"], found["b"]), key=int)
    if int(month) < int(day) <= 12:
        raise _ambiguous(found.string, found[0])
    return {"m": month, "d": day}


def _ambiguous(path: str, date: str) -> UsageError:
    return UsageError(
        f"The date '{date}' in {path} can be read in more than one way. Say how it is written with a"
        f" pattern, such as --time-pattern '%d-%m-%Y_%H-%M-%S', or give --time-pattern {NO_CLOCK}."
    )


def _clock(text: str, source: str, *matches: re.Match[str], **known: str) -> Clock | None:
    fields = {code: value for match in matches for code, value in match.groupdict().items() if value} | known
    try:
        time = _datetime(fields)
    except ValueError:
        return None
    spans = [match.span() for match in matches]
    step = 0 if source.startswith(BY_PATTERN) else _serial_step(matches[-1])
    if source.startswith(BY_PATTERN):
        # The rest of a user's pattern may hold the camera's name.
        spans = [matches[0].span(code + 1) for code in range(matches[0].re.groups)]
    if end := _compiled(_END if "S" in fields or "s" in fields else _END_MINUTE).match(text, spans[-1][1]):
        spans.append(end.span())
    # Folders may repeat the date and the hour of the name.
    if folders := re.search(rf"/({time:%Y[-_./]?%m[-_./]?%d})(?=/)(?:.*?/({time:%H})/)?", text):
        spans += [folders.span(group) for group in (1, 2) if folders[group]]
    for first, stop in spans:
        text = text[:first] + re.sub("[^/]", "\0", text[first:stop]) + text[stop:]
    return Clock(time, source, text, 0 if end else step)


def _serial_step(found: re.Match[str]) -> int:
    # Six digits straight after a date are how most recorders write a time, unless the number is small.
    six = r"00\d{4}" if "Y" in found.groupdict() else r"\d{6}"
    if not found.groupdict().get("M") or found.groupdict().get("z"):
        return 0
    if not _find(rf"(?<!\d)(?:\d{{4}}|{six})$", found[0]):
        return 0
    return 1 if found.groupdict().get("S") else 60


def _datetime(fields: dict[str, str]) -> datetime:
    fraction = timedelta(seconds=float("0." + fields.get("f", "0")))
    if "s" in fields:
        return datetime.fromtimestamp(int(fields["s"]), UTC).astimezone() + fraction
    year = int(fields.get("Y") or "20" + fields["y"])
    month = int(fields["m"]) if "m" in fields else _MONTHS.index(fields["b"].lower()) + 1
    hour = int(fields.get("H") or fields["I"])
    if "p" in fields and hour <= 12:
        hour = hour % 12 + 12 * (fields["p"].lower() == "pm")
    minute, second = int(fields.get("M", 0)), int(fields.get("S", 0))
    time = datetime(year, month, int(fields["d"]), hour, minute, second) + fraction
    zone = fields.get("z")
    if zone is None:
        return time
    digits = re.sub(r"\D", "", zone) or "0000"
    shift = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return time.replace(tzinfo=timezone(-shift if zone[0] == "-" else shift))


def _find(expression: str, text: str, start: int = 0) -> re.Match[str] | None:
    return _compiled(expression).search(text, start)


@cache
def _compiled(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE | re.ASCII)

"""A file's clock time, from its path: by the user's pattern, a recorder's layout, or the general rule."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from pathlib import PurePath

from watchgraph.catalog.layouts import LAYOUTS
from watchgraph.catalog.patterns import NO_CLOCK, compile_pattern

BY_PATTERN = "the pattern"

_PARTS = {
    "Y": r"(?:19|20)\d\d",
    "y": r"\d\d",
    "m": "0[1-9]|1[0-2]",
    "d": r"0[1-9]|[12]\d|3[01]",
    "H": r"[01]\d|2[0-3]",
    "M": r"[0-5]\d",
    "S": r"[0-5]\d",
    "f": r"\d{1,9}",
    "s": r"(?:1[2-9]|2[01])\d{8}",
    "b": "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# What systems put in place of characters that a file name cannot hold, and other look-alikes.
_PLAIN = str.maketrans("\xa0\u202f\u2009\u3000\uff1a\ua789\u2236\uf03a\uf022\u2013\u2010", "    :::::--")
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e]")

# The shortest of these words could be part of a camera's name, so they count only at the end.
_MORNING = (
    r"上午|早上|凌晨|午前|오전|vorm(?:ittags|\.)|morgens|du matin|de la mañana|da manhã|π\.μ\.?|ÖÖ"
    r"|पूर्वाह्न|ก่อนเที่ยง|(?<![^\d ])(?:ص|ДП|дп)$|(?<![^ ])(?:SA|PG|fm|(?:ap|de|dop)\.)$"
)
_AFTERNOON = (
    r"下午|晚上|午後|오후|nachm(?:ittags|\.)|abends|du soir|de l.après-midi|d(?:e l)?a (?:tarde|noche|noite)"
    r"|μ\.μ\.?|ÖS|अपराह्न|หลังเที่ยง|(?<![^\d ])(?:م|ПП|пп)$|(?<![^ ])(?:CH|PTG|em|(?:ip|du|odp)\.)$"
)
_HALF_OF_DAY = rf"(?<![a-z])[ap]\.? ?m(?![a-z])\.?|{_MORNING}|{_AFTERNOON}"

_WEEKDAY = r"(?:(?<![a-z])(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?,?[-_ ])?"
_DATES = (
    r"(?<!\d)%Y%m%d(?=\D|$|\d{4}|\d\d/)",
    r"(?<!\d)%Y(?:[-_./ 年]|[.년] )(?P<m>0?[1-9]|1[0-2])"
    r"(?:[-_./ 月]|[.월] )(?P<d>[12]\d|3[01]|0?[1-9])(?!\d)[日일]?",
    _WEEKDAY + r"(?<!\d)(?P<d>\d\d?)[-_. ]{0,2}%b[-_. ]?%Y(?!\d)",
    _WEEKDAY + r"(?<![a-z])%b[-_. ]{1,2}(?P<d>\d\d?),?[-_ ]%Y(?!\d)",
    r"(?<!\d)(?P<one>\d\d?)(?P<by>[-_. ])(?P<two>\d\d?)(?P=by)%Y(?!\d)",
    r"(?<!\d)(?P<one>[0-3]\d)(?P<two>[0-3]\d)%Y(?=\D|$|\d{6})",
)
_SHORT_DATE = r"(?<!\d)\d\d(?P<by>[-_.]?)[0-3]\d(?P=by)\d\d(?=[-_ T]%H[-_.: ]?%M[-_.: ]?%S(?!\d))"
_TIME = (
    rf"(?:(?P<P>{_HALF_OF_DAY})[ _]?)?"
    r"(?P<H>[01]\d|2[0-3]|(?<![^\W_T])\d(?=\D))(?P<by>[-_.: h時时])?%M"
    r"(?:(?(by)(?:(?P=by)|[m分]))%S(?:[s秒](?![a-z]))?"
    r"(?:(?:\.|_(?=\d{3}(?!\d))|[-_](?=\d{6}$)(?(by)|(?!)))?(?P<f>\d{3}(?:\d{3})?))?)?(?!\d)"
    rf"(?:[ _-]?(?P<p>{_HALF_OF_DAY}))?"
)
# Outside ISO 8601, `-0100` is more often a counter.
_ZONE = (
    r"Z(?![a-z])|[ _]?(?:UTC|GMT)(?:[+-]\d\d?(?:[:._]?[03]0|[:._]?45)?(?!\d))?(?![a-z])"
    r"|(?: ?\+| -(?=\d\d[03]0$)|-(?=\d\d:)|ISO-)(?:0\d|1[0-4])(?:[-:._]?(?:00|30|45)|(?<=\+\d\d))(?![.:-]?\d)"
)
# These name several zones each, so they tell nothing.
_ZONE_NAME = r" (?:(?:[ECMP]|AE|AK|NZ)[SD]T|[CE]ES?T|[BIJ]ST|MES?Z)(?![a-z])"
_CONNECTOR = r"[-_., T]{0,3}|[-_ ](?:at|um|a las?|\xe0|om|kl\.?|alle|\xe0s)[-_ ]"
_NUMBERED = r"(?<![a-z])(?:clip|img|image|dsc[fn]?|mov|mvi|event|file|frame|seq|part|no|id)[-_ ]?$"
_UNIX = r"(?<![\da-f])(?!%Y%m%d%H)%s(?:\.%f|(?P<ms>\d{3}(?:\d{3})?))?(?![\da-f])"
_SEP = r"[-_.: ]"
_END = (
    rf"(?:{_ZONE_NAME})?[-_~ ]{{1,3}}(?:to[-_ ]|E)?"
    rf"(?:(?:\d{{1,4}}{_SEP}?\d\d?{_SEP}?\d{{1,4}}[-_., T]{{0,3}})?"
    rf"\d\d?{_SEP}?\d\d{_SEP}?\d\d(?:\.?\d{{3}})?|\d{{13}}|\d{{10}})(?!\d)"
    rf"(?: ?(?:{_HALF_OF_DAY}))?(?:{_ZONE}|{_ZONE_NAME})?|{_ZONE_NAME}"
)
_END_MINUTE = rf"-(?:\d{{8}}[-_T]?)?%H{_SEP}?%M(?!\d)"
_FOLDERS_BETWEEN = 3

_TextSpan = tuple[int, int]


@dataclass(frozen=True)
class Clock:
    """What a path says of time. `time` is `None` if that is too little, or can be read in several ways."""

    time: datetime | None
    source: str
    rest: str
    """The path without its suffix, with `\\0` for each character that is not about the camera."""
    serial_step: int = 0
    """If the time may be a serial number instead: the seconds that one more would add."""
    in_utc: bool = False
    """The recorder writes UTC without saying so."""
    date: str = ""
    """As written, if it does not begin with a whole year."""
    readings: Mapping[str, datetime] = field(default_factory=dict)
    """What such a date gives with the `day` first and with the `month` first, where that is a date."""

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.date and not self.time)


def clock_of(path: PurePath, pattern: str | None = None) -> Clock | None:
    """`path` has no suffix."""
    if pattern == NO_CLOCK:
        return None
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", path.as_posix())).translate(_PLAIN)
    if pattern and (matches := list(compile_pattern(pattern).finditer(text))):
        found = matches[-1]
        # The rest of a user's pattern may hold the camera's name.
        spans = [found.span(code + 1) for code in range(found.re.groups)]
        return _clock(text, f"{BY_PATTERN} {pattern}", _fields(found), spans)
    return _by_layout(text) or _by_rule(text)


def _by_layout(text: str) -> Clock | None:
    for layout in LAYOUTS:
        if found := _compiled(rf"(?<![^/]){layout.form}$").search(text):
            fields = _fields(found)
            camera = found.span("camera") if "camera" in fields else (found.end(), found.end())
            rest = _blank(text, [(found.start(), camera[0]), (camera[1], found.end())])
            time = _datetime(fields) if "H" in fields or "s" in fields else None
            step = _serial_step(fields) if text.rpartition("/")[2].isdigit() else 0
            return Clock(time, f"the layout of {layout.recorder}", rest, step, layout.in_utc)
    return None


def _by_rule(text: str) -> Clock | None:
    """A whole date, in the name or else in a folder, and then one time of day in the name. Or Unix time."""
    name_at = text.rfind("/") + 1
    date = min(_dates(text, name_at, len(text)), key=re.Match.start, default=None)
    if date and (time := _time_after(text, date.end(), may_be_minutes=True)):
        return _dated(text, "file name", date, time)
    if unix := _compiled(_UNIX).search(text, name_at):
        fields = _fields(unix)
        others = [int(other["s"]) - int(unix["s"]) for other in _compiled(_UNIX).finditer(text, unix.end())]
        if all(0 <= later <= 86400 for later in others):
            return _clock(
                text,
                "Unix time in the file name",
                fields | {"f": unix["f"] or unix["ms"] or "0"},
                [unix.span()],
            )
    if date:
        return None
    folders = [
        date for date in _dates(text, 0, name_at) if text.count("/", date.end()) <= _FOLDERS_BETWEEN + 1
    ]
    folder = max(folders, key=re.Match.end, default=None)
    short = _compiled(_SHORT_DATE).search(text, name_at)
    # Below a date, `220000-220500` is a start and an end.
    if short and not (folder and _compiled(_TIME).fullmatch(short[0])):
        time = _time_after(text, short.end(), may_be_minutes=False)
        spans = _with_end(text, [(short.start(), time.end() if time else short.end())], to_the_second=True)
        return Clock(None, "", _blank(text, spans), date=short[0])
    # A folder that is named by a moment may hold files of the next day.
    if folder and not _time_after(text[: text.index("/", folder.end())], folder.end(), may_be_minutes=False):
        time = _time_after(text, name_at, may_be_minutes=False)
        return time and _dated(text, "folder and file name", folder, time)
    return None


def _dates(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    for form in _DATES:
        for found in _compiled(form).finditer(text, start, end):
            if "one" not in found.groupdict() or 0 < min(int(found["one"]), int(found["two"])) <= 12:
                yield found


def _time_after(text: str, start: int, *, may_be_minutes: bool) -> re.Match[str] | None:
    """The time of day that follows `start`, unless the numbers there can be read in another way."""
    times = [
        found
        for at in range(start, len(text))
        if (at == start or not text[at - 1].isdigit()) and (found := _compiled(_TIME).match(text, at))
    ]
    near = next((at for at in times if _compiled(_CONNECTOR).fullmatch(text, start, at.start())), None)
    whole = [at for at in times if at["S"] and not _compiled(_NUMBERED).search(text, start, at.start())]
    if near and near["S"]:
        # `01_22_04_05` may begin with a channel as well as end with one.
        is_shifted = near["by"] and any(
            at.start() == near.start("M") and at["by"] == near["by"] for at in whole
        )
        is_sure = text[near.start() - 1] == "T" or _compiled(_END).match(text, near.end())
        return None if is_shifted and not is_sure else near
    if whole:
        is_rival = near and near.end() <= whole[0].start() and not whole[0]["by"]
        # A word of another language before the time may say that it is afternoon.
        is_foreign = int(whole[0]["H"]) <= 12 and not text[start : whole[0].start()].isascii()
        return None if is_rival or is_foreign else whole[0]
    # In `2027-01-05_2027-01-06` a second date begins where the time would.
    if not (near and may_be_minutes) or near.start() in (at.start() for at in _dates(text, start, len(text))):
        return None
    # `1920x1080` and `1440p` are sizes.
    is_more = re.match(r"[^\W_]|[-_ ×x]+\d{3}", text[near.end() :], re.IGNORECASE)
    return None if is_more and not _compiled(_END_MINUTE).match(text, near.end()) else near


def _dated(text: str, source: str, date: re.Match[str], time: re.Match[str]) -> Clock | None:
    fields, end = _fields(date) | _fields(time), time.end()
    # Morning or afternoon is said somewhere, and it may be about this time or about the end.
    stray = _compiled(_HALF_OF_DAY).search(text, date.end())
    is_bare = not fields.keys() & {"p", "P"} and int(time["H"]) <= 12
    if stray and is_bare and _is_afternoon(stray[0]) != (time["H"] == "12"):
        return None
    is_iso = text[time.start() - 1] in "Tt"
    if time["S"] and (zone := _compiled(_ZONE.replace("ISO", "" if is_iso else "(?!)")).match(text, end)):
        fields["z"], end = zone[0], zone.end()
    is_near = _compiled(_CONNECTOR).fullmatch(text, date.end(), time.start())
    spans = [(date.start(), end)] if is_near else [date.span(), (time.start(), end)]
    # Six digits straight after a date are how most recorders write a time, unless the number is small.
    may_count = time[0].isdigit() and end == time.end() and not (is_near and time["S"] and time["H"] != "00")
    step = _serial_step(fields) if may_count and not time["f"] else 0
    if "one" not in fields:
        return _clock(text, source, fields, spans, step)
    orders = {"day": {"d": date["one"], "m": date["two"]}, "month": {"m": date["one"], "d": date["two"]}}
    readings = {first: read for first, order in orders.items() if (read := _datetime(fields | order))}
    sure = next(iter(readings.values())) if len(set(readings.values())) == 1 else None
    rest = _blank(text, _with_end(text, spans, to_the_second="S" in fields))
    return Clock(sure, source, rest, step, date=date[0], readings=readings) if readings else None


def _clock(
    text: str, source: str, fields: dict[str, str], spans: list[_TextSpan], step: int = 0
) -> Clock | None:
    time, whole = _datetime(fields), _with_end(text, spans, to_the_second="S" in fields or "s" in fields)
    return Clock(time, source, _blank(text, whole), step if whole == spans else 0) if time else None


def _with_end(text: str, spans: list[_TextSpan], *, to_the_second: bool) -> list[_TextSpan]:
    """With the time at which the file ends, if that follows."""
    end = _compiled(_END if to_the_second else _END_MINUTE).match(text, spans[-1][1])
    return [*spans, end.span()] if end else spans


def _blank(text: str, spans: list[_TextSpan]) -> str:
    for first, stop in spans:
        text = text[:first] + re.sub("[^/]", "\0", text[first:stop]) + text[stop:]
    return text


def _fields(found: re.Match[str]) -> dict[str, str]:
    return {code: value for code, value in found.groupdict().items() if value}


def _serial_step(fields: dict[str, str]) -> int:
    return 1 if "S" in fields else 60


def _is_afternoon(word: str) -> bool:
    return bool(_compiled(f"p|{_AFTERNOON}").match(word))


def _datetime(fields: dict[str, str]) -> datetime | None:
    fraction = timedelta(seconds=float("0." + fields.get("f", "0")))
    if "s" in fields:
        return datetime.fromtimestamp(int(fields["s"]), UTC).astimezone() + fraction
    hour = int(fields.get("H") or fields["I"])
    if (half := fields.get("p") or fields.get("P")) and hour <= 12:
        hour = hour % 12 + 12 * _is_afternoon(half)
    try:
        year = int(fields.get("Y") or "20" + fields["y"])
        month = int(fields["m"]) if "m" in fields else _MONTHS.index(fields["b"][:3].lower()) + 1
        minute, second = int(fields.get("M", 0)), int(fields.get("S", 0))
        zone = _zone(fields["z"]) if "z" in fields else None
        return datetime(year, month, int(fields["d"]), hour, minute, second, tzinfo=zone) + fraction
    except ValueError:
        return None


def _zone(written: str) -> timezone:
    found = re.search(r"([+-])(\d\d?)\D?(\d\d)?$", written)
    shift = timedelta(hours=int(found[2]), minutes=int(found[3] or 0)) if found else timedelta()
    return timezone(-shift if found and found[1] == "-" else shift)


@cache
def _compiled(form: str) -> re.Pattern[str]:
    expression = re.sub("%(.)", lambda code: f"(?P<{code[1]}>{_PARTS[code[1]]})", form)
    expression = re.sub("(?<!P)<camera>", "(?P<camera>[^/]+?)", expression)
    return re.compile(expression, re.IGNORECASE | re.ASCII)

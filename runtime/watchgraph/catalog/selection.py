"""`--from` and `--to`."""

import math
import re
from dataclasses import replace
from datetime import datetime

from watchgraph.core.errors import UsageError
from watchgraph.core.recording import Recording

Moment = datetime | float | None
"""A clock time, or seconds into a video."""

_NUMBER = r"(\d+(?:\.\d*)?)"
_OFFSETS = (rf"(?:(?:(\d+):)?(\d+):)?{_NUMBER}", rf"(?:{_NUMBER}h *)?(?:{_NUMBER}m(?:in)? *)?(?:{_NUMBER}s)?")
_DATE = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_CLOCK = _DATE + r"(?:[ T_]+(\d\d?)(?:[:.-](\d\d)(?:[:.-](\d\d(?:\.\d+)?))?)? ?(Z|[+-].+)?)?"


def parse_moment(option: str, typed: str | None) -> Moment:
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


def select(recording: Recording, start: Moment, end: Moment) -> Recording | None:
    """The part of `recording` from `start` to before `end`, if there is one. Times keep their meaning."""
    files = []
    for file in recording.files:
        limits = []
        for moment, otherwise in ((start, 0.0), (end, math.inf)):
            if isinstance(moment, datetime):
                assert file.start_time is not None
                moment = round(file.offset + seconds_between(file.start_time, moment), 6)
            limits.append(otherwise if moment is None else moment)
        begin, stop = max(file.begin, limits[0]), min(file.end, limits[1])
        if begin < min(stop, file.offset + file.duration) or (start is None and end is None):
            files.append(replace(file, begin=begin, end=stop))
    return replace(recording, files=tuple(files)) if files else None

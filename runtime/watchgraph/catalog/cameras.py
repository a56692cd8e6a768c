"""Which camera a file is from, by what its path says besides the time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath

from watchgraph.catalog.clock import Clock
from watchgraph.catalog.serials import FILES_MEASURED, Clocks, Duration
from watchgraph.core.moments import seconds_between

_CHANNEL = re.compile(r"(?<![a-z])(?:camera|cam|channel|ch)[-_ ]?\d+", re.IGNORECASE)
_DATE_OR_HOUR = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-_.]?)\d\d(?:\1\d\d)?(?:[-_T ]?\d\d(?:H|(?:[-_.:]?\d\d){0,2})|[AP]M)?"
    r"|\d\d?([-_.])\d\d?\2(?:19|20)\d\d|\d{4}Y\d\dM\d\dD(?:\d\dH)?)(?!\d)"
)
_DATE_FOLDERS = re.compile(
    r"/(?:19|20)\d\d(?:(?:[-/]\d\d?|/(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*)/\d\d?"
    r"|/\d\d)(?=/)",
    re.I,
)
_HOUR_FOLDER = re.compile(r"(?:/\0+|/(?:19|20)\d\d-?\d\d-?\d\d)(?:/[^/\0]+)?/(\d\d)(?=/)")
_BRACKETS = re.compile(r"\[(?:[A-Z]?[\d@]*|@[\da-f]+)\]")
_COPY = re.compile(r"\(\d+\)")
# Before the time. The numbers in `cam_2`, `door2` and an IP address are never counters.
_COUNTER = re.compile(rf"{_CHANNEL.pattern}|\d+(?:\.\d+)+|((?<![^\W_])\d+|\d{{3,}})", re.IGNORECASE)
# After the time: counters, sizes, scores and hashes, which differ from file to file.
_UUID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_SERIAL = re.compile(
    rf"(?<![^\W_])(?<!\.)(?:{_UUID}|0\.?\d\d|\d{{4,}}|(?=[a-f]*\d)[\da-f]{{6,}}|\d+(?:s|sec|min)"
    r"|(?:part|seg|segment|clip)[-_ ]?\d+)(?![^\W_]|\.\d)",
    re.IGNORECASE,
)
# What made the recorder save a file. A word of these is left out only where nothing else stands with it.
_MODES = "motion|alarms?|alerts?|events?|continuous|scheduled?|manual|timing|regular"
_TRIGGERS = re.compile(
    rf"(?:[-_.,()\[\] \0]|{_MODES}|md|pir|detect(?:ion|ed)?|person|people|human|vehicle|animal|pet"
    r"|vmd|car|dog|cat|package|face|intrusion|line|crossing|sound)+",
    re.IGNORECASE,
)
_EVENT_FOLDER = re.compile(rf"{_UUID}|(?=[a-f]*\d)[\da-f]{{16,}}|1\d{{9}}", re.IGNORECASE)
_NOT_NAMES = re.compile(r"(?<![^\W_])(?:dav|dst|utc|copy|\d\dM\d\dS)(?![^\W_])", re.IGNORECASE)


def cameras_of(paths: Sequence[PurePath], clocks: Clocks, top: PurePath, duration: Duration) -> list[str]:
    """A camera for each of `paths`, which have no suffixes and lie below the folder `top`."""
    depth = len(top.parts)
    clocks = _without_date_folders(clocks)
    cameras = [
        _named(clock.rest, depth, is_timed=bool(clock.time or clock.date)) if clock else _untimed(path, depth)
        for path, clock in zip(paths, clocks, strict=True)
    ]
    # Two files with one time, as in a repeated hour, are told apart by a `_1` at the end of the second.
    plain = {
        camera for camera, clock in zip(cameras, clocks, strict=True) if clock and clock.rest[-1] == "\0"
    }
    for i, clock in enumerate(clocks):
        if clock and (copy := re.search(r"\0[-_. ]?[\da-z]$", clock.rest, re.IGNORECASE)):
            original = _named(clock.rest[: copy.start() + 1], depth)
            cameras[i] = original if original in plain else cameras[i]
    return _without_counters(cameras, clocks, depth, duration)


def _without_date_folders(clocks: Clocks) -> list[Clock | None]:
    """Two digits below a date are an hour if they are so for every file, and otherwise a channel."""
    clocks = [
        clock
        and replace(clock, rest=_DATE_FOLDERS.sub(lambda found: "/\0" * found[0].count("/"), clock.rest))
        for clock in clocks
    ]
    hours = {
        place: (found, int(found[1]) == clock.time.hour)
        for place, clock in enumerate(clocks)
        if clock and clock.time and (found := _HOUR_FOLDER.search(clock.rest))
    }
    channels = {
        _named(found.string[: found.start(1)] + "\0", 0) for found, fits in hours.values() if not fits
    }
    for place, (found, _) in hours.items():
        before, after = found.string[: found.start(1)], found.string[found.end() :]
        if (clock := clocks[place]) and _named(before + "\0", 0) not in channels:
            clocks[place] = replace(clock, rest=f"{before}\0{after}")
    return clocks


def _without_counters(cameras: Sequence[str], clocks: Clocks, depth: int, duration: Duration) -> list[str]:
    """Drop a part of the name if it counts the files, and the files follow each other."""
    series: dict[tuple[int, str], list[tuple[datetime, str, int]]] = defaultdict(list)
    for place, clock in enumerate(clocks):
        if clock and clock.time:
            for nth, number, rest in _numbers(clock.rest):
                series[nth, _named(rest, depth)].append((clock.time, number, place))
    merged = list(cameras)
    for (nth, camera), files in series.items():
        if all(cameras[place] == camera for _, _, place in files) or (nth < 0 and len(files) < 3):
            continue
        files.sort(key=lambda file: file[0].replace(tzinfo=None))
        if not _counts([number for _, number, _ in files]):
            continue
        steps = sorted((seconds_between(a, b), place) for (a, _, place), (b, _, _) in pairwise(files))
        # Recorders may overlap their files a little.
        if all(0 < step >= duration(place) / 2 for step, place in steps[:FILES_MEASURED]):
            for _, _, place in files:
                merged[place] = camera
    return merged


def _counts(numbers: Sequence[str]) -> bool:
    """Whether these, in order of time, all differ, or go up one by one and now and then start again."""
    distinct = len(set(numbers))
    if distinct == len(numbers):
        return distinct > 1
    # Someone who walks past cameras 1, 2 and 3 every day makes such a series too.
    if distinct < (3 if min(map(len, numbers)) >= 3 else 10) or not all(map(str.isdecimal, numbers)):
        return False
    values = [int(number) for number in numbers]
    lowest = min(values)
    strays = sum(later not in (earlier + 1, lowest) for earlier, later in pairwise(values))
    return strays <= len(values) // 10


def _numbers(rest: str) -> Iterator[tuple[int, str, str]]:
    """Each part that may be a counter: where it stands, what it says, and `rest` without it."""
    name_at = rest.rfind("/") + 1
    numbers = [found for found in _COUNTER.finditer(rest, name_at, rest.find("\0", name_at)) if found[1]]
    for nth, found in enumerate(numbers):
        yield nth, found[1], rest[: found.start()] + rest[found.end() :].lstrip("-_., ")
    last = re.search(r"(?<=[-_. \0])[a-z]*\d[a-z\d]*$", rest, re.IGNORECASE)
    if last and "\0" in rest[name_at:] and not _CHANNEL.search(rest, rest.rfind("\0")):
        yield -1, last[0], rest[: last.start()]
    if folder := re.search(r"/(\d{3,})/[^/]*$", rest):
        yield -2, folder[1], rest[: folder.start()] + rest[folder.end(1) :]


def _named(rest: str, depth: int, *, is_timed: bool = True) -> str:
    *folders, name = PurePath(rest).parts
    before, _, after = name.partition("\0")
    after = _SERIAL.sub("", after)
    if trigger := next(
        (at for at in re.finditer(r"^|[-_. ]", after) if _TRIGGERS.fullmatch(after, at.start())), None
    ):
        after = after[: trigger.start()]
    words = [_tidy(part) for part in (*folders, _COPY.sub("\0", f"{before}\0{after}"))]
    below = list(dict.fromkeys(word for word in words[depth:] if word and not _EVENT_FOLDER.fullmatch(word)))
    below = [word for word in below if not re.fullmatch(_MODES, word, re.IGNORECASE)] or below
    return "/".join(below) or next(filter(None, reversed(words[1:depth] if is_timed else [])), "")


def _untimed(path: PurePath, depth: int) -> str:
    channel = _CHANNEL.findall(path.name)[:1]
    folders = _DATE_FOLDERS.sub("", "/".join(["", *path.parts[depth:-1], ""])).split("/")
    return "/".join(dict.fromkeys(filter(None, [*map(_tidy, folders), *channel])))


def _tidy(part: str) -> str:
    for noise in (_DATE_OR_HOUR, _BRACKETS, _NOT_NAMES):
        part = noise.sub("\0", part)
    return re.sub(r"[-_., ]*\0[-_., \0]*", "_", part).strip("-_., ")

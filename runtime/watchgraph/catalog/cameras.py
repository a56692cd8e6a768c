"""Which camera a file is from, by what its path says besides the time."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath

from watchgraph.catalog.clock import FILES_MEASURED, Clock
from watchgraph.core.moments import seconds_between

_CHANNEL = re.compile(r"(?<![a-z])(?:camera|cam|channel|ch)[-_ ]?\d+", re.IGNORECASE)
_DATE_OR_HOUR = re.compile(r"(?<!\d)(?:19|20)\d\d([-_.]?)\d\d(?:\1\d\d)?(?:[-_T]?\d\dH?)?(?!\d)")
_BRACKETS = re.compile(r"\[[A-Z]?[\d@]*\]")
_COPY = re.compile(r"\(\d+\)")
# Before the time. The numbers in `cam_2`, `door2` and an IP address are never counters.
_COUNTER = re.compile(rf"{_CHANNEL.pattern}|\d+(?:\.\d+)+|((?<![^\W_])\d+|\d{{3,}})", re.IGNORECASE)
# After the time: counters, sizes and hashes, which differ from file to file.
_SERIAL = re.compile(
    r"(?<![^\W_])(?<!\.)(?:0\d\d|\d{4,}|(?=[a-f]*\d)[\da-f]{6,})(?![^\W_]|\.\d)", re.IGNORECASE
)
_NOT_NAMES = re.compile(r"(?<![^\W_])(?:dav|dst|utc|copy|\d\dM\d\dS)(?![^\W_])", re.IGNORECASE)


def cameras_of(paths: Sequence[PurePath], clocks: Sequence[Clock | None], top: PurePath) -> list[str]:
    """A camera for each of `paths`, which have no suffixes and lie below the folder `top`."""
    depth = len(top.parts)
    pairs = list(zip(paths, clocks, strict=True))
    cameras = [_named(clock.rest, depth) if clock else _untimed(path, depth) for path, clock in pairs]
    # Two files with one time, as in a repeated hour, are told apart by a `_1` at the end of the second.
    plain = {
        camera for camera, clock in zip(cameras, clocks, strict=True) if clock and clock.rest[-1] == "\0"
    }
    for i, clock in enumerate(clocks):
        if clock and (copy := re.search(r"\0[-_. ]?[\da-z]$", clock.rest, re.IGNORECASE)):
            original = _named(clock.rest[: copy.start() + 1], depth)
            cameras[i] = original if original in plain else cameras[i]
    return cameras


def without_counters(
    cameras: Sequence[str], clocks: Sequence[Clock | None], top: PurePath, duration: Callable[[int], float]
) -> list[str]:
    """Drop a number before the time if it counts the files, and the files follow each other.

    `duration` takes a place in `clocks`.
    """
    series: dict[tuple[int, str], list[tuple[datetime, str, int]]] = defaultdict(list)
    for place, clock in enumerate(clocks):
        if clock:
            for nth, (number, rest) in enumerate(_numbers(clock.rest)):
                series[nth, _named(rest, len(top.parts))].append((clock.time, number, place))
    merged = list(cameras)
    for (_, camera), files in series.items():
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
    if distinct < (3 if min(map(len, numbers)) >= 3 else 10):
        return False
    values = [int(number) for number in numbers]
    lowest = min(values)
    strays = sum(later not in (earlier + 1, lowest) for earlier, later in pairwise(values))
    return strays <= len(values) // 10


def _numbers(rest: str) -> Iterator[tuple[str, str]]:
    """Each number in the name that may be a counter, and `rest` without it."""
    name_at = rest.rfind("/") + 1
    for found in _COUNTER.finditer(rest, name_at, rest.find("\0", name_at)):
        if found[1]:
            yield found[1], rest[: found.start()] + rest[found.end() :].lstrip("-_., ")


def _named(rest: str, depth: int) -> str:
    *folders, name = PurePath(rest).parts
    before, _, after = name.partition("\0")
    name = _COPY.sub("\0", f"{before}\0{_SERIAL.sub('', after)}")
    words = [_tidy(part) for part in (*folders, name)]
    below = list(dict.fromkeys(filter(None, words[depth:])))
    return "/".join(below) or next(filter(None, reversed(words[1:depth])), "")


def _untimed(path: PurePath, depth: int) -> str:
    channel = _CHANNEL.findall(path.name)[:1]
    return "/".join(dict.fromkeys(filter(None, [*map(_tidy, path.parts[depth:-1]), *channel])))


def _tidy(part: str) -> str:
    for noise in (_DATE_OR_HOUR, _BRACKETS, _NOT_NAMES):
        part = noise.sub("\0", part)
    return re.sub(r"[-_., ]*\0[-_., \0]*", "_", part).strip("-_., ")

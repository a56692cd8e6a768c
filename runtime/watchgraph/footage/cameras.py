"""Which camera a file is from, by what its path says besides the time."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from watchgraph.footage.clock import Clock

_CHANNEL = re.compile(r"(?<![a-z])(?:camera|cam|channel|ch)[-_ ]?\d+", re.IGNORECASE)
_DATE_OR_HOUR = re.compile(r"(?<!\d)(?:19|20)\d\d([-_.]?)\d\d(?:\1\d\d)?(?:[-_T]?\d\dH?)?(?!\d)")
_BRACKETS = re.compile(r"\[[A-Z]?[\d@]*\]|\(\d+\)")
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


def _named(rest: str, depth: int) -> str:
    *folders, name = PurePath(rest).parts
    before, _, after = name.partition("\0")
    words = [_tidy(part) for part in (*folders, f"{before}\0{_SERIAL.sub('', after)}")]
    below = list(dict.fromkeys(filter(None, words[depth:])))
    return "/".join(below) or next(filter(None, reversed(words[1:depth])), "")


def _untimed(path: PurePath, depth: int) -> str:
    channel = _CHANNEL.findall(path.name)[:1]
    return "/".join(dict.fromkeys(filter(None, [*map(_tidy, path.parts[depth:-1]), *channel])))


def _tidy(part: str) -> str:
    for noise in (_DATE_OR_HOUR, _BRACKETS, _NOT_NAMES):
        part = noise.sub("\0", part)
    return re.sub(r"[-_., ]*\0[-_., \0]*", "_", part).strip("-_., ")

"""Joining the files of one camera by their clock times."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import cv2
import numpy as np

from watchgraph.errors import InputError
from watchgraph.footage.probe import Header
from watchgraph.footage.reader import Reader
from watchgraph.footage.recording import Recording, SourceFile, Span
from watchgraph.footage.selection import seconds_between
from watchgraph.status import NotRecorded

ROUNDING = 0.999
"""Names give whole seconds, so files that are less than one apart follow each other."""
LONGEST_HOLE = 5.0
"""Seconds that may be missing within one recording."""
_USUAL_OVERLAP = 30.0
_HEADER_ERROR = 0.25
_CHAINS_TRIED = 3
_SAME_PICTURE = 24
"""Gray levels by which two encodings of one moment differ at most, when shrunk."""


def start_of(file: SourceFile) -> datetime:
    assert file.start_time is not None
    return file.start_time


def join(headers: Sequence[Header]) -> list[list[Header]]:
    """Chains of files that follow each other, with their places set. `headers` are in order of time.

    Files whose times overlap but whose pictures differ, as when clocks go back, run in separate chains.
    """
    chains: list[list[Header]] = []
    open_chains: list[tuple[list[Header], int]] = []
    for header in headers:
        holes = [_hole(chain[last].file, header.file) for chain, last in open_chains]
        near = [(hole, pair) for hole, pair in zip(holes, open_chains, strict=True) if hole <= LONGEST_HOLE]
        open_chains = [pair for _, pair in near]
        # Of chains that fit equally, take one with names like this file's, and then the newest.
        fits = [
            (abs(hole), len(chain[last].file.name) != len(header.file.name), -place)
            for place, (hole, (chain, last)) in enumerate(near)
        ]
        for place in sorted(range(len(near)), key=fits.__getitem__)[:_CHAINS_TRIED]:
            hole, (chain, last) = near[place]
            if _follows(chain[last], header, hole):
                open_chains[place] = chain, _append(chain, last, header, hole)
                break
        else:
            chains.append([header])
            open_chains.append((chains[-1], 0))
    return chains


def not_recorded(
    camera: str, files: Sequence[SourceFile], start: datetime | None, end: datetime | None
) -> Iterator[NotRecorded]:
    """The stretches from `start` to `end` that none of `files`, in order of time, covers."""
    covered = start
    for file in files:
        if covered and seconds_between(covered, start_of(file)) > ROUNDING:
            yield _stretch(camera, covered, start_of(file))
        reach = start_of(file) + timedelta(seconds=file.duration)
        if covered is None or seconds_between(covered, reach) > 0:
            covered = reach
    if covered and end and seconds_between(covered, end) > ROUNDING:
        yield _stretch(camera, covered, end)


def _stretch(camera: str, start: datetime, end: datetime) -> NotRecorded:
    times = (time.replace(tzinfo=time.tzinfo or start.tzinfo or end.tzinfo) for time in (start, end))
    return NotRecorded(camera, *(time.isoformat(timespec="seconds") for time in times))


def _hole(earlier: SourceFile, later: SourceFile) -> float:
    """Seconds from the end of one to the start of the other: negative for an overlap."""
    return seconds_between(start_of(earlier), start_of(later)) - earlier.duration


def _follows(earlier: Header, later: Header, hole: float) -> bool:
    if earlier.stored != later.stored or not 0.7 < earlier.rate / later.rate < 1.4:
        return False
    shorter = min(earlier.file.duration, later.file.duration)
    if hole > -min(ROUNDING, shorter / 2):
        return True
    is_usual = -hole <= min(_USUAL_OVERLAP, shorter / 2)
    if _may_repeat(start_of(later.file)):
        return is_usual and _same_pictures(earlier, later, hole)
    return is_usual or _same_pictures(earlier, later, hole)


def _append(chain: list[Header], last: int, header: Header, hole: float) -> int:
    """Add a file after `chain[last]`, and return the place of the file that now reaches furthest."""
    before, file = chain[last].file, header.file
    is_rounding = -min(ROUNDING, file.duration / 2) < hole < 0 or _HEADER_ERROR < hole < ROUNDING
    reach = before.offset + before.duration
    offset = round(reach + (0 if is_rounding else hole), 6)
    begin = max(offset, round(reach, 6))
    file = replace(file, offset=offset, begin=begin, after_break=hole > ROUNDING)
    if offset + file.duration <= begin:
        chain.append(header._replace(file=replace(file, end=begin)))
        return last
    chain[last] = chain[last]._replace(file=replace(before, end=begin))
    chain.append(header._replace(file=file))
    return len(chain) - 1


def _may_repeat(time: datetime) -> bool:
    """Whether clocks go back at this time anywhere: on a night before a Sunday, in spring or autumn."""
    shifted = time + timedelta(hours=2)
    return (
        not time.tzinfo and shifted.weekday() == 6 and shifted.hour < 6 and time.month in (2, 3, 4, 9, 10, 11)
    )


def _same_pictures(earlier: Header, later: Header, hole: float) -> bool:
    """Whether all that `later` shows in the overlap, `earlier` shows too, within a second."""
    lag = earlier.file.duration + hole
    shared = min(-hole, later.file.duration)
    with suppress(InputError):
        first = _thumbnails(earlier, Span(lag - 1, lag + shared + 1), 0)
        window: list[tuple[float, np.ndarray]] = []
        # The last moments have no match in `earlier` if the names were rounded against it.
        for time, picture in _thumbnails(later, Span(0, max(shared - 0.5, shared / 2)), 2):
            while (not window or window[-1][0] < lag + time + 1) and (more := next(first, None)):
                window.append(more)
            window = [(at, other) for at, other in window if at >= lag + time - 1]
            if all(cv2.norm(picture, other, cv2.NORM_INF) > _SAME_PICTURE for _, other in window):
                return False
        return bool(window)
    return False


def _thumbnails(header: Header, span: Span, rate: float) -> Iterator[tuple[float, np.ndarray]]:
    file = replace(header.file, offset=0.0, begin=0.0, end=span.end)
    reader = Reader(Recording(160, 120, header.rate, (file,)))
    return ((at.time, frame.gray()) for at, frame in reader.frames(span, rate=rate))

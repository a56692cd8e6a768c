"""Joining the files of one camera by their clock times."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum, auto

import cv2
import numpy as np

from watchgraph.catalog.header import Header
from watchgraph.core.errors import InputError
from watchgraph.core.moments import seconds_between
from watchgraph.core.recording import ROUNDING, Recording, SourceFile, Span
from watchgraph.core.status import NotRecorded
from watchgraph.media.reader import Reader

LONGEST_HOLE = 5.0
"""Seconds that may be missing within one recording."""
_USUAL_OVERLAP = 60.0
_HEADER_ERROR = 0.25
_CHAINS_TRIED = 3
_SAME_PICTURE = 24
"""Gray levels by which two encodings of one moment differ at most, when shrunk."""
_FLICKER = 4
"""Gray levels by which a still picture varies from its encoding alone."""
_PROOFS = 3
_PAIRS_COMPARED = frozenset([*range(1, 9), 16, 64, 256, 1024, 4096])
"""Which of a camera's overlaps of one length are compared, until they prove to be duplicates."""


class _Overlap(Enum):
    DUPLICATE = auto()
    ALIKE = auto()
    """The pictures agree, but so little changes that those of another moment would too."""
    DIFFERENT = auto()
    UNKNOWN = auto()


_Habits = defaultdict[int, Counter[_Overlap]]
"""What a camera's overlaps have been so far, by their length in seconds."""


def start_of(file: SourceFile) -> datetime:
    assert file.start_time is not None
    return file.start_time


def join(headers: Sequence[Header]) -> list[list[Header]]:
    """Chains of files that follow each other, with their places set. `headers` are in order of time.

    Files that overlap for long but whose pictures differ, as when clocks go back, run in separate chains.
    """
    chains: list[list[Header]] = []
    open_chains: list[tuple[list[Header], int]] = []
    habits: _Habits = defaultdict(Counter)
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
            if seam := _seam(chain[last], header, hole, habits):
                open_chains[place] = chain, _append(chain, last, header, *seam)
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


def _seam(earlier: Header, later: Header, hole: float, habits: _Habits) -> tuple[float, bool] | None:
    """If `later` follows `earlier`: the hole to leave between them, and whether the picture may jump."""
    if earlier.stored != later.stored or not 0.7 < earlier.rate / later.rate < 1.4:
        return None
    shorter = min(earlier.file.duration, later.file.duration)
    if hole > -min(ROUNDING, shorter / 2):
        return hole, hole > ROUNDING
    is_usual = -hole <= min(_USUAL_OVERLAP, shorter / 2)
    may_repeat = _may_repeat(start_of(later.file))
    if is_usual and not may_repeat:
        return (hole, False) if _counts_once(earlier, later, hole, habits[round(hole)]) else (0.0, True)
    if (is_usual or not may_repeat) and _compare(earlier, later, hole) is not _Overlap.DIFFERENT:
        return hole, False
    return None


def _counts_once(earlier: Header, later: Header, hole: float, habit: Counter[_Overlap]) -> bool:
    """Comparing thousands of pairs would take too long, so a few speak for all that overlap as much."""
    if habit[_Overlap.DUPLICATE] >= _PROOFS and not habit[_Overlap.DIFFERENT]:
        return True
    overlap = _compare(earlier, later, hole) if habit.total() + 1 in _PAIRS_COMPARED else _Overlap.UNKNOWN
    habit[overlap] += 1
    return overlap in (_Overlap.DUPLICATE, _Overlap.ALIKE)


def _append(chain: list[Header], last: int, header: Header, hole: float, after_break: bool) -> int:
    """Add a file after `chain[last]`, and return the place of the file that now reaches furthest."""
    before, file = chain[last].file, header.file
    is_rounding = -min(ROUNDING, file.duration / 2) < hole < 0 or _HEADER_ERROR < hole < ROUNDING
    reach = before.offset + before.duration
    offset = round(reach + (0 if is_rounding else hole), 6)
    begin = max(offset, round(reach, 6))
    file = replace(file, offset=offset, begin=begin, after_break=after_break)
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


def _compare(earlier: Header, later: Header, hole: float) -> _Overlap:
    """Whether all that `later` shows in the overlap, `earlier` shows too, within a second."""
    lag = earlier.file.duration + hole
    shared = min(-hole, later.file.duration)
    with suppress(InputError):
        first = _thumbnails(earlier, Span(lag - 1, lag + shared + 1), 0)
        window: list[tuple[float, np.ndarray]] = []
        opening, mismatch, change = None, 0.0, 0.0
        # The last moments have no match in `earlier` if the names were rounded against it.
        for time, picture in _thumbnails(later, Span(0, max(shared - 0.5, shared / 2)), 5):
            while (not window or window[-1][0] < lag + time + 1) and (more := next(first, None)):
                window.append(more)
            window = [(at, other) for at, other in window if at >= lag + time - 1]
            nearest = min((cv2.norm(picture, other, cv2.NORM_INF) for _, other in window), default=255)
            if nearest > _SAME_PICTURE:
                return _Overlap.DIFFERENT
            opening = picture if opening is None else opening
            mismatch, change = max(mismatch, nearest), max(change, cv2.norm(picture, opening, cv2.NORM_INF))
        if window:
            return _Overlap.DUPLICATE if change > 2 * mismatch + _FLICKER else _Overlap.ALIKE
    return _Overlap.DIFFERENT


def _thumbnails(header: Header, span: Span, rate: float) -> Iterator[tuple[float, np.ndarray]]:
    file = replace(header.file, offset=0.0, begin=0.0, end=span.end)
    reader = Reader(Recording(160, 120, header.rate, (file,)))
    # Shrinking averages out the errors of encoding, but a small video is hardly shrunk.
    blur = (3, 3) if 0 < max(header.stored) < 480 else (1, 1)
    return ((at.time, cv2.blur(frame.gray(), blur)) for at, frame in reader.frames(span, rate=rate))

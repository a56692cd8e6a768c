"""Joining the files of one camera by their clock times."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import Enum, auto

import cv2
import numpy as np

from watchgraph.catalog.header import Header
from watchgraph.catalog.memo import Memo, remembered
from watchgraph.core.errors import InputError
from watchgraph.core.moments import seconds_between
from watchgraph.core.recording import ROUNDING, Recording, SourceFile, Span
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
_COMPARED_SIZE = 384, 216
_PROOFS = 3
_PAIRS_COMPARED = frozenset([*range(1, 9), 16, 64, 256, 1024, 4096])
"""Which of a camera's overlaps of one length are compared, until they prove to be duplicates."""


class _Overlap(Enum):
    DUPLICATE = auto()
    ALIKE = auto()
    """Nothing changes in the later file, so nothing is lost if it is another moment after all."""
    DIFFERENT = auto()
    UNKNOWN = auto()


_Habits = defaultdict[int, Counter[_Overlap]]
"""What a camera's overlaps have been so far, by their length in seconds."""


def start_of(file: SourceFile) -> datetime:
    assert file.start_time is not None
    return file.start_time


def join(headers: Sequence[Header], memo: Memo = None) -> list[list[Header]]:
    """Chains of files that follow each other, with their places set. `headers` are in order of time.

    Files that overlap for long but whose pictures differ, as when clocks go back, run in separate chains.
    """
    chains: list[list[Header]] = []
    open_chains: list[tuple[list[Header], int]] = []
    habits: _Habits = defaultdict(Counter)
    for header in headers:
        holes = [_hole(chain[last].file, header.file) for chain, last in open_chains]
        longest = max(LONGEST_HOLE, _rounding(header))
        near = [(hole, pair) for hole, pair in zip(holes, open_chains, strict=True) if hole <= longest]
        open_chains = [pair for _, pair in near]
        # Of chains that fit equally, take one with names like this file's, and then the newest.
        fits = [
            (abs(hole), len(chain[last].file.name) != len(header.file.name), -place)
            for place, (hole, (chain, last)) in enumerate(near)
        ]
        for place in sorted(range(len(near)), key=fits.__getitem__)[:_CHAINS_TRIED]:
            hole, (chain, last) = near[place]
            if seam := _seam(chain[last], header, hole, habits, memo):
                open_chains[place] = chain, _append(chain, last, header, *seam)
                break
        else:
            chains.append([header])
            open_chains.append((chains[-1], 0))
    return chains


def _hole(earlier: SourceFile, later: SourceFile) -> float:
    """Seconds from the end of one to the start of the other: negative for an overlap."""
    return seconds_between(start_of(earlier), start_of(later)) - earlier.duration


def _seam(
    earlier: Header, later: Header, hole: float, habits: _Habits, memo: Memo
) -> tuple[float, bool] | None:
    """If `later` follows `earlier`: the hole to leave between them, and whether the picture may jump."""
    if earlier.stored != later.stored or not 0.7 < earlier.rate / later.rate < 1.4:
        return None
    shorter = min(earlier.file.duration, later.file.duration)
    if hole > -min(ROUNDING, shorter / 2):
        return hole, hole > _rounding(earlier)

    def compare() -> _Overlap:
        key = earlier.file.address, earlier.file.version, earlier.file.fps, hole
        return _Overlap[remembered(memo, later.file, key, lambda: _compare(earlier, later, hole).name)]

    if -hole > min(_USUAL_OVERLAP, shorter / 2):
        return None if compare() is _Overlap.DIFFERENT else (hole, False)
    # Comparing thousands of pairs would take too long, so a few speak for all that overlap as much.
    habit = habits[round(hole)]
    if habit[_Overlap.DUPLICATE] >= _PROOFS and not habit[_Overlap.DIFFERENT]:
        return hole, False
    overlap = compare() if habit.total() + 1 in _PAIRS_COMPARED else _Overlap.UNKNOWN
    habit[overlap] += 1
    return (hole, False) if overlap in (_Overlap.DUPLICATE, _Overlap.ALIKE) else (0.0, True)


def _rounding(header: Header) -> float:
    """The longest hole after a file in which no frame is missing. A header may leave out the last step."""
    return ROUNDING + (1 / header.rate if header.rate <= 1 else 0)


def _append(chain: list[Header], last: int, header: Header, hole: float, after_break: bool) -> int:
    """Add a file after `chain[last]`, and return the place of the file that now ends last."""
    before, file = chain[last].file, header.file
    if ROUNDING < hole <= _rounding(chain[last]):
        before, hole = replace(before, duration=round(before.duration + hole, 6)), 0.0
    is_rounding = -min(ROUNDING, file.duration / 2) < hole < 0 or _HEADER_ERROR < hole < ROUNDING
    covered = before.offset + before.duration
    offset = round(covered + (0 if is_rounding else hole), 6)
    begin = max(offset, round(covered, 6))
    file = replace(file, offset=offset, begin=begin, after_break=after_break)
    if offset + file.duration <= begin:
        chain.append(header._replace(file=replace(file, end=begin)))
        return last
    chain[last] = chain[last]._replace(file=replace(before, end=begin))
    chain.append(header._replace(file=file))
    return len(chain) - 1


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
        if window and change > 2 * mismatch + _FLICKER:
            return _Overlap.DUPLICATE
        # Another still clip would look alike too, and a whole file is never left out on such evidence.
        if window and (not mismatch or (change <= _FLICKER and shared < later.file.duration / 2 + ROUNDING)):
            return _Overlap.ALIKE
    return _Overlap.DIFFERENT


def _thumbnails(header: Header, span: Span, rate: float) -> Iterator[tuple[float, np.ndarray]]:
    file = replace(header.file, offset=0.0, begin=0.0, end=span.end)
    reader = Reader(Recording(*_COMPARED_SIZE, header.rate, (file,)))
    # Shrinking averages out the errors of encoding, but a small video is hardly shrunk.
    side = max(3, 3 * _COMPARED_SIZE[0] // (max(header.stored) or _COMPARED_SIZE[0]))
    return ((at.time, cv2.blur(frame.gray(), (side, side))) for at, frame in reader.frames(span, rate=rate))

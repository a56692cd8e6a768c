"""Cutting recordings into pieces. Borders depend on the footage and the graph, never on the workers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.fingerprint import digest
from watchgraph.core.node import Memory, Source
from watchgraph.core.recording import Recording, SourceFile, Span
from watchgraph.plan.stages import Kind, Plan

# A pass decodes little, so its pieces are longer. Their number is bounded since each is sent the file list.
_SEGMENTS_A_PIECE, _MOST_PIECES = 2, 64

FrameTimes = Callable[[SourceFile], NDArray[np.float64] | None]
"""When a file's frames are shown, if that is cheap to know."""


@dataclass(frozen=True, slots=True)
class Piece:
    """One stage over one stretch of footage."""

    partition: str
    """A digest of that footage. The cache keeps all that was computed on it together."""
    stage: int
    span: Span = field(compare=False)


@dataclass(frozen=True, slots=True)
class Segment(Piece):
    video: Recording = field(compare=False)
    """Only the files that it reads, so that its partition outlasts the coming and going of others."""
    own: SourceFile = field(compare=False)
    """The last file that it answers for."""
    seconds: float = field(compare=False)
    is_part: bool = field(compare=False)
    """Whether its recording has several files."""


@dataclass(frozen=True, eq=False)
class Job:
    """All the work on one recording."""

    video: Recording
    segments: tuple[Segment, ...]
    passes: tuple[tuple[Piece, ...], ...]
    """The piece of a camera's pass is in the job of each of its recordings."""

    @property
    def stages(self) -> tuple[tuple[Piece, ...], ...]:
        return self.segments, *self.passes

    @property
    def pieces(self) -> list[Piece]:
        return [piece for pieces in self.stages for piece in pieces]


def selected(file: SourceFile) -> tuple[float, float]:
    """The stretch of the recording's time that the file is expected to fill."""
    start = max(file.begin, file.offset)
    return start, max(start, min(file.end, file.offset + file.duration))


def on_the_clock(video: Recording) -> Recording:
    """Joined files with their time counted from 1 January, so that it outlasts the oldest of them.

    Files are laid end to end, so only one can start exactly when its name says. That one is chosen by a hash
    of its start time, and so is seldom the file that has just been added or deleted.
    """
    timed = [(file, file.start_time) for file in video.files if file.start_time]
    if len(timed) < 2:
        return video
    anchor, clock = min(timed, key=lambda pair: digest(pair[1].isoformat()))
    year = timed[0][1].replace(month=1, day=1, hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    shift = (clock.replace(tzinfo=None) - year).total_seconds() - anchor.offset
    if video.files[0].offset + shift < 0:
        return video

    def moved(file: SourceFile) -> SourceFile:
        offset, begin, end = (round(time + shift, 6) for time in (file.offset, file.begin, file.end))
        return replace(file, offset=offset, begin=begin, end=end)

    return replace(video, files=tuple(map(moved, video.files)))


def make_jobs(plan: Plan, source_key: str, videos: Sequence[Recording], times: FrameTimes) -> list[Job]:
    """Cut the recordings of one camera into pieces."""
    length = cast(Source, plan.graph.steps[plan.graph.source].create()).segment_seconds()
    length = 0 if plan.unsplit_by else length
    cut = [tuple(_segments(video, source_key, length, plan.stages[0].margin, times)) for video in videos]
    recordings = [
        digest(*pair) for pair in zip(videos, ([s.partition for s in each] for each in cut), strict=True)
    ]
    camera, jobs = digest(recordings), []
    for video, segments, footage in zip(videos, cut, recordings, strict=True):
        spans = _longer_spans(segments, _SEGMENTS_A_PIECE * length) if length else [Span()]
        passes: list[tuple[Piece, ...]] = []
        for number, stage in enumerate(plan.stages[1:], start=1):
            if stage.kind is Kind.PER_CAMERA:
                footage = digest(footage, camera)
                passes.append((Piece(camera, number, Span()),))
            else:
                own = spans if stage.kind is Kind.IN_PIECES else [Span()]
                passes.append(tuple(Piece(digest(footage, span), number, span) for span in own))
        jobs.append(Job(video, segments, tuple(passes)))
    return jobs


def _longer_spans(segments: Sequence[Segment], length: float) -> list[Span]:
    """Runs of equally many segments, of about that length."""
    count = min(round(sum(segment.seconds for segment in segments) / length), _MOST_PIECES, len(segments))
    inner = [segments[len(segments) * cut // count].span.start for cut in range(1, count)]
    return [Span(*pair) for pair in pairwise([0.0, *inner, math.inf])]


def _segments(
    video: Recording, source_key: str, length: float, margin: Memory, times: FrameTimes
) -> Iterator[Segment]:
    files = video.files
    if not length:
        span, seconds = Span(files[0].begin), sum(end - start for start, end in map(selected, files))
        yield Segment(digest(source_key, span, video), 0, span, video, files[-1], seconds, False)
        return
    for number, own in enumerate(files):
        starts, seconds = _starts(own, length, times)
        # A header may understate the length, so a file's last segment reads on to wherever the file ends.
        looks_past = margin.ahead > 0 and number + 1 < len(files)
        borders = [own.begin, *starts[1:], files[number + 1].begin if looks_past else math.inf]
        for span in (Span(*pair) for pair in pairwise(borders)):
            first = last = number
            while first > 0 and files[first].begin > span.start - margin.seconds - margin.sparse:
                first -= 1
            while looks_past and last + 1 < len(files) and files[last + 1].begin < span.end + margin.ahead:
                last += 1
            seen = replace(video, files=(*files[first:last], _open_ended(files[last])))
            own = seen.files[number - first]
            yield Segment(digest(source_key, span, seen), 0, span, seen, own, seconds, len(files) > 1)


def _starts(file: SourceFile, length: float, times: FrameTimes) -> tuple[list[float], float]:
    """Where a file's segments begin, and how long each is. None lies wholly in a pause."""
    start, end = selected(file)
    count = max(1, round((end - start) / length))
    starts = start + (end - start) * np.arange(count) / count
    if count > 2 and (shown := times(file)) is not None and len(shown):
        places = np.searchsorted(starts, shown[shown + file.offset < file.end] + file.offset, "right") - 1
        starts = starts[np.unique(places[places >= 0])]
    return starts.tolist(), (end - start) / count


def _open_ended(file: SourceFile) -> SourceFile:
    """A file gets an end when the next one arrives. If that cuts nothing, it must change no partition."""
    return replace(file, end=math.inf) if file.end >= file.offset + file.duration - 1e-6 else file

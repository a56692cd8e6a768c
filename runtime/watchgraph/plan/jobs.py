"""Cutting a recording into pieces. Borders depend on the footage and the graph, never on the workers."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from watchgraph.core.fingerprint import digest, engine_digest
from watchgraph.core.recording import Recording, SourceFile, Span
from watchgraph.plan.stages import SEGMENT, Plan

DEFAULT_SEGMENT_SECONDS = 120.0
# A later pass decodes little or nothing, so its pieces are longer. Each is sent the list of all the files.
_SEGMENTS_A_PIECE, _MOST_PIECES = 2, 64
_EVERYTHING = Span()


@dataclass(frozen=True, slots=True)
class Piece:
    """One stage over one stretch of a recording: what a cache entry holds."""

    key: str
    stage: int
    span: Span


@dataclass(frozen=True, slots=True)
class Segment(Piece):
    video: Recording
    """Only the files that it reads, so that its key outlasts the arrival of new ones."""
    own: SourceFile
    """The last file that it answers for."""
    seconds: float
    is_part: bool
    """Of a recording of several files."""


@dataclass(frozen=True)
class Job:
    """All the work on one recording."""

    video: Recording
    segments: tuple[Segment, ...]
    passes: tuple[tuple[Piece, ...], ...]

    @property
    def stages(self) -> tuple[tuple[Piece, ...], ...]:
        return self.segments, *self.passes

    @property
    def stage_keys(self) -> list[str]:
        return [piece.key for pieces in self.stages for piece in pieces]

    @property
    def dependency(self) -> tuple[list[str], list[str]]:
        """The keys of the segments, and those of all that is made from them."""
        keys = self.stage_keys
        return keys[: len(self.segments)], keys[len(self.segments) :]

    @property
    def keys(self) -> list[str]:
        return [*self.stage_keys, *map(scan_key, self.video.files)]


def scan_key(file: SourceFile) -> str:
    return digest("scan", engine_digest(), file.path, file.version, file.fps)


def selected(file: SourceFile) -> tuple[float, float]:
    """The stretch of the recording's time that the file is expected to fill."""
    start = max(file.begin, file.offset)
    return start, max(start, min(file.end, file.offset + file.duration))


def make_job(plan: Plan, video: Recording) -> Job:
    length = plan.graph.steps[plan.graph.source].resolved.get("segment", DEFAULT_SEGMENT_SECONDS)
    whole = bool(plan.unsplit_by) or not length
    if whole:
        seconds = sum(end - start for start, end in map(selected, video.files))
        cuts = [(Span(video.files[0].begin), video, video.files[-1], seconds)]
    else:
        cuts = [cut for number in range(len(video.files)) for cut in _cut(plan, video, number, length)]
    is_part = len(video.files) > 1 and not whole
    segments = tuple(Segment(digest(plan.keys[SEGMENT], *cut), SEGMENT, *cut, is_part) for cut in cuts)
    footage = digest([segment.key for segment in segments])
    spans = [_EVERYTHING] if whole else _later_spans(segments, _SEGMENTS_A_PIECE * length)
    passes = (
        tuple(
            Piece(digest(plan.keys[number], footage, span), number, span)
            for span in (spans if plan.stages[number].in_pieces else [_EVERYTHING])
        )
        for number in range(SEGMENT + 1, len(plan.stages))
    )
    return Job(video, segments, tuple(passes))


def _later_spans(segments: Sequence[Segment], length: float) -> list[Span]:
    """Runs of whole segments that are about equally long."""
    *elapsed, total = accumulate((segment.seconds for segment in segments), initial=0.0)
    count = min(round(total / length), _MOST_PIECES)
    firsts = {bisect_left(elapsed, total * cut / count - 1e-6) for cut in range(1, count)}
    inner = [segments[first].span.start for first in sorted(firsts - {len(segments)})]
    return [Span(*pair) for pair in pairwise([0.0, *inner, math.inf])]


def _cut(
    plan: Plan, video: Recording, number: int, length: float
) -> list[tuple[Span, Recording, SourceFile, float]]:
    files, own, reach = video.files, video.files[number], plan.stages[SEGMENT].widest
    start, end = selected(own)
    count = max(1, round((end - start) / length))
    # A header may understate the length, so a file's last segment reads on to wherever the file ends.
    looks_past = reach.ahead > 0 and number + 1 < len(files)
    inner = [start + (end - start) * cut / count for cut in range(1, count)]
    borders = [own.begin, *inner, files[number + 1].begin if looks_past else math.inf]
    if not looks_past and own.end >= own.offset + own.duration - 1e-6:
        # A file gets an end when the next one arrives. If that cuts nothing, it must not change the key.
        own = replace(own, end=math.inf)
    cuts = []
    for span in (Span(*pair) for pair in pairwise(borders)):
        first = last = number
        while first > 0 and files[first].begin > span.start - reach.seconds - reach.sparse:
            first -= 1
        while looks_past and last + 1 < len(files) and files[last + 1].begin < span.end + reach.ahead:
            last += 1
        seen = (*files[first:number], own, *files[number + 1 : last + 1])
        cuts.append((span, replace(video, files=seen), own, (end - start) / count))
    return cuts

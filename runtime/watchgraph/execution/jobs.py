"""Cutting recordings into segments. Borders depend on the footage and the graph, never on the workers."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from watchgraph.execution.plan import SEGMENT, Plan
from watchgraph.fingerprint import digest, engine_digest
from watchgraph.footage.recording import Recording, SourceFile, Span

DEFAULT_SEGMENT_SECONDS = 120.0


@dataclass(frozen=True)
class Segment:
    key: str
    video: Recording
    """Only the files that it reads, so that its key outlasts the arrival of new ones."""
    span: Span
    seconds: float
    is_part: bool
    """Of a recording of several files."""


@dataclass(frozen=True)
class Job:
    """All the work on one recording."""

    video: Recording
    segments: tuple[Segment, ...]
    pass_keys: tuple[str, ...]

    @property
    def stage_keys(self) -> list[str]:
        return [*(segment.key for segment in self.segments), *self.pass_keys]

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
        pieces = [(video, Span(video.files[0].begin), seconds)]
    else:
        pieces = [piece for number in range(len(video.files)) for piece in _cut(plan, video, number, length)]
    is_part = len(video.files) > 1 and not whole
    segments = tuple(Segment(digest(plan.keys[SEGMENT], *piece), *piece, is_part) for piece in pieces)
    footage = digest([segment.key for segment in segments])
    return Job(video, segments, tuple(digest(key, footage) for key in plan.keys[SEGMENT + 1 :]))


def _cut(plan: Plan, video: Recording, number: int, length: float) -> list[tuple[Recording, Span, float]]:
    files, own, reach = video.files, video.files[number], plan.reach
    start, end = selected(own)
    count = max(1, round((end - start) / length))
    # A header may understate the length, so a file's last segment reads on to wherever the file ends.
    looks_past = reach.ahead > 0 and number + 1 < len(files)
    inner = [start + (end - start) * cut / count for cut in range(1, count)]
    borders = [own.begin, *inner, files[number + 1].begin if looks_past else math.inf]
    if not looks_past and own.end >= own.offset + own.duration - 1e-6:
        # A file gets an end when the next one arrives. If that cuts nothing, it must not change the key.
        own = replace(own, end=math.inf)
    pieces = []
    for span in (Span(*pair) for pair in pairwise(borders)):
        first = last = number
        while first > 0 and files[first].begin > span.start - reach.seconds - reach.sparse:
            first -= 1
        while looks_past and last + 1 < len(files) and files[last + 1].begin < span.end + reach.ahead:
            last += 1
        seen = (*files[first:number], own, *files[number + 1 : last + 1])
        pieces.append((replace(video, files=seen), span, (end - start) / count))
    return pieces

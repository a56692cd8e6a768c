"""What the pieces of a recording have made, and reading it back."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, repeat
from typing import Any

from watchgraph.core.recording import Gap, Span, Stamp
from watchgraph.graph.model import Link
from watchgraph.media.file_reader import ReadLog
from watchgraph.plan.jobs import Job, Piece, Segment
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import Plan
from watchgraph.running.runner import merged
from watchgraph.running.tally import NodeLog
from watchgraph.store.cache import Cache, CacheEntry
from watchgraph.store.records import read_rows

RECORDS = "records"
STAMPS = "stamps"
"""The stream of each frame's number, time, whether it follows a break, and the name of its file."""

Row = tuple[Any, ...]
Held = Mapping[Piece, Sequence[CacheEntry]]
"""Each piece's entries, the newest first."""


@dataclass
class Made:
    """The manifest of a piece's entry."""

    keys: set[str] = field(default_factory=set)
    """Of the nodes that ran, and of the outputs that were kept."""
    logs: dict[str, NodeLog] = field(default_factory=dict)
    analysed: dict[str, int] = field(default_factory=dict)
    passed_over: dict[str, int] = field(default_factory=dict)
    gaps: dict[str, list[Gap]] = field(default_factory=dict)
    """These three by file name, from segments only."""
    borrows_from: set[str] = field(default_factory=set)
    """The partitions that hold some of its files."""
    bytes_added: int = 0


def lost(segment: Segment, cause: str) -> CacheEntry:
    """Stands for a segment that failed. Its file may be one of thousands, and the others are still done."""
    start = max(segment.span.start - segment.own.offset, 0.0)
    gaps = {segment.own.name: [Gap(start, start + segment.seconds, cause)]}
    return CacheEntry(note=Made({STAMPS}, gaps=gaps), provisional=True)


def holder(entries: Iterable[CacheEntry], key: str) -> CacheEntry | None:
    return next((entry for entry in entries if key in entry.note.keys), None)


@dataclass
class Playback:
    plan: Plan
    keys: Keys
    cache: Cache
    job: Job
    held: Held

    def values(self, links: Iterable[Link]) -> dict[Link, Any]:
        """Those of `links` that are values for the whole video."""
        return {link: self._value(link) for link in links if self.plan.graph.port(link).per_video}

    def rows(self, links: Iterable[Link], window: Span, log: ReadLog) -> tuple[list[Link], Iterator[Row]]:
        """Each frame's stamp, then its values on the links, in the order that is given back.

        Also tells `log` of the gaps that the segments found.
        """
        stage_of = self.plan.number_of
        links, keys = sorted(links, key=lambda link: stage_of[link.node]), defaultdict[int, list[str]](list)
        for link in links:
            keys[stage_of[link.node]].append(self.keys.link(link))
        first = self._segment_rows(keys.pop(0, []), window, log)
        return links, _side_by_side([first, *(self._pass_rows(*pair, window) for pair in keys.items())])

    def is_provisional(self, stage: int) -> bool:
        """Whether anything before a stage is."""
        earlier = (piece for pieces in self.job.stages[:stage] for piece in pieces)
        return any(entry.provisional for piece in earlier for entry in self.held[piece])

    def _segment_rows(self, keys: list[str], window: Span, log: ReadLog) -> Iterator[Row]:
        files = {file.name: file for file in self.job.video.files}
        after_failure = False
        for segment, span in self._reached(0, window):
            entry = holder(self.held[segment], STAMPS)
            assert entry is not None
            for name, gaps in entry.note.gaps.items():
                known = log.gaps.setdefault(name, [])
                known += [gap for gap in gaps if gap not in known]
            for (frame, time, after_break, name), *values in self._piece_rows(segment, [STAMPS, *keys], span):
                yield Stamp(frame, time, after_break or after_failure, files[name]), *values
                after_failure = False
            after_failure |= entry.provisional

    def _pass_rows(self, stage: int, keys: list[str], window: Span) -> Iterator[Row]:
        for piece, span in self._reached(stage, window):
            yield from self._piece_rows(piece, keys, span)

    def _piece_rows(self, piece: Piece, keys: list[str], span: Span) -> Iterator[Row]:
        """Streams that one entry holds are read together: in a bucket, each opening is a request."""
        groups = groupby(keys, partial(holder, self.held[piece]))
        return _side_by_side([self._read(entry, list(names), span) for entry, names in groups])

    def _read(self, entry: CacheEntry | None, names: list[str], span: Span) -> Iterator[Row]:
        if entry and entry.folder:
            with self.cache.open(f"{entry.folder}/{RECORDS}") as file:
                yield from read_rows(file, names, span, self.cache.seal.at(entry.folder).at(RECORDS))

    def _value(self, link: Link) -> Any:
        key, step = self.keys.link(link), self.plan.graph.steps[link.node]
        entries = (holder(self.held[piece], key) for piece in self.job.stages[self.plan.number_of[link.node]])
        loaded = (self.cache.load(entry, key) for entry in entries if entry)
        values = [value for value in loaded if value is not None]
        if not values or not step.ports.merges or step.ports.across_videos:
            return values[0] if values else None
        return merged(step, self.job.video, values)

    def _reached(self, stage: int, window: Span) -> Iterator[tuple[Piece, Span]]:
        """A stage's pieces that hold frames of `window`, and the one before, each with the times to read."""
        pieces, ends = self.job.stages[stage], {file.name: file.end for file in self.job.video.files}
        first = bisect_left(pieces, window.start, key=lambda piece: piece.span.start)
        for piece in pieces[max(first - 1, 0) :]:
            if piece.span.start >= window.end:
                return
            # A segment outlasts the arrival of a file that overlaps its own.
            end = ends[piece.own.name] if isinstance(piece, Segment) else window.end
            yield piece, Span(window.start, min(end, window.end))


def _side_by_side(parts: Sequence[Iterator[Row]]) -> Iterator[Row]:
    return parts[0] if len(parts) == 1 else map(sum, zip(*parts, strict=True), repeat(()))


def alone(segment: Segment) -> Job:
    """A segment needs nothing of its recording's job, which may list thousands of files."""
    return Job(segment.video, (segment,), ())

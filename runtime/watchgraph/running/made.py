"""What the pieces of a recording have made, and reading it back."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, islice, repeat, starmap
from typing import Any

from watchgraph.core.errors import InputError
from watchgraph.core.recording import Gap, Span, Stamp
from watchgraph.graph.model import Link
from watchgraph.media.file_reader import ReadLog
from watchgraph.plan.jobs import Job, Piece, Segment
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import Plan
from watchgraph.running.runner import merged
from watchgraph.running.tally import NodeLog
from watchgraph.store.cache import Cache, CacheEntry
from watchgraph.store.records import read_chunks

RECORDS = "records"
STAMPS = "stamps"
"""The stream of each frame's number, time, whether it follows a break, and the name of its file."""

Batch = tuple[Sequence[Stamp], dict[Link, Sequence[Any]]]
"""Some frames, with their values on each link."""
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
    """The entry of a segment that failed: a gap, so that the rest of its recording can go on."""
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

    def batches(self, links: Iterable[Link], window: Span, log: ReadLog, size: int) -> Iterator[Batch]:
        """The frames in `window`, with their values on the links. `log` is told of the segments' gaps."""
        by_stage = defaultdict[int, list[Link]](list)
        for link in links:
            by_stage[self.plan.number_of[link.node]].append(link)
        every_stamp = chain.from_iterable(self._stamps(window, log))
        rows = {stage: chain.from_iterable(self._rows(stage, by_stage[stage], window)) for stage in by_stage}
        while True:
            stamps, arrivals = list(islice(every_stamp, size)), dict[Link, Sequence[Any]]()
            for stage, own in by_stage.items():
                if len(batch := list(islice(rows[stage], size))) != len(stamps):
                    raise InputError("its cached records are out of step: run `watchgraph cache --clear`")
                arrivals |= zip(own, zip(*batch, strict=True), strict=False)
            if not stamps:
                return
            yield stamps, arrivals

    def is_provisional(self, stage: int) -> bool:
        """Whether any entry of the earlier stages is provisional."""
        earlier = (piece for pieces in self.job.stages[:stage] for piece in pieces)
        return any(entry.provisional for piece in earlier for entry in self.held[piece])

    def _stamps(self, window: Span, log: ReadLog) -> Iterator[list[Stamp]]:
        files = {file.name: file for file in self.job.video.files}
        after_failure = False
        for segment, span in self._pieces_in(0, window):
            entry = holder(self.held[segment], STAMPS)
            assert entry is not None
            for name, gaps in entry.note.gaps.items():
                known = log.gaps.setdefault(name, [])
                known += [gap for gap in gaps if gap not in known]
            for [stored] in self._chunks(entry, [STAMPS], span):
                stamps = [Stamp(frame, time, jumped, files[name]) for frame, time, jumped, name in stored]
                if after_failure:
                    stamps[0], after_failure = stamps[0]._replace(after_break=True), False
                yield stamps
            after_failure |= entry.provisional

    def _rows(self, stage: int, links: list[Link], window: Span) -> Iterator[Iterator[tuple[Any, ...]]]:
        """Piece by piece. Streams that one entry holds are read together, to open it only once."""
        keys = list(map(self.keys.link, links))
        for piece, span in self._pieces_in(stage, window):
            groups = groupby(keys, partial(holder, self.held[piece]))
            chunks = [self._chunks(entry, list(names), span) for entry, names in groups]
            rows = [chain.from_iterable(starmap(zip, each)) for each in chunks]
            yield rows[0] if len(rows) == 1 else map(sum, zip(*rows, strict=True), repeat(()))

    def _chunks(self, entry: CacheEntry | None, names: list[str], span: Span) -> Iterator[list[list[Any]]]:
        if entry and entry.folder:
            with self.cache.open(f"{entry.folder}/{RECORDS}") as file:
                yield from read_chunks(file, names, span, self.cache.seal.at(entry.folder).at(RECORDS))

    def _value(self, link: Link) -> Any:
        key, step = self.keys.link(link), self.plan.graph.steps[link.node]
        entries = (holder(self.held[piece], key) for piece in self.job.stages[self.plan.number_of[link.node]])
        loaded = (self.cache.load(entry, key) for entry in entries if entry)
        values = [value for value in loaded if value is not None]
        if not values or not step.ports.merges or step.ports.across_videos:
            return values[0] if values else None
        return merged(step, self.job.video, values)

    def _pieces_in(self, stage: int, window: Span) -> Iterator[tuple[Piece, Span]]:
        """A stage's pieces that hold frames of `window`, and the one before, each with the times to read."""
        pieces, ends = self.job.stages[stage], {file.name: file.end for file in self.job.video.files}
        first = bisect_left(pieces, window.start, key=lambda piece: piece.span.start)
        for piece in pieces[max(first - 1, 0) :]:
            if piece.span.start >= window.end:
                return
            # A segment outlasts the arrival of a file that overlaps its own.
            end = ends[piece.own.name] if isinstance(piece, Segment) else window.end
            yield piece, Span(window.start, min(end, window.end))


def alone(segment: Segment) -> Job:
    """A job of one segment. That of its recording may list thousands of files, too many to send along."""
    return Job(segment.video, (segment,), ())

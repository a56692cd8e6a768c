"""The work on one piece of a recording. Executors only decide where it is called."""

import pickle
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from time import thread_time
from typing import Any, cast

from filelock import FileLock

from watchgraph.core.errors import InputError
from watchgraph.core.node import Context, Source
from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Gap, Recording, SourceFile, Span, Stamp
from watchgraph.graph.model import Link
from watchgraph.media.reader import Reader
from watchgraph.media.scan import FileScan, scan_file
from watchgraph.plan.jobs import Job, Piece, Segment, scan_key
from watchgraph.plan.stages import SEGMENT, Plan, Stage
from watchgraph.running.pulse import FRAME, SCANNING, SECONDS, STAGE, STEP, TICKS, Pulse
from watchgraph.running.runner import Runner, failure, window_of
from watchgraph.store.cache import ONCE, Cache
from watchgraph.store.records import STAMPS, RecordWriter, pack, read_stream

_FRAMES_AT_ONCE = 32
"""A node that takes several frames in a row keeps its code and data in the processor's cache."""
_OUT_OF_STEP = "its cached records are out of step with each other: run `watchgraph cache --clear`"
Ready = Callable[[Piece], None]
"""Returns once the piece is in the cache."""


def _at_once(piece: Piece) -> None:
    pass


@dataclass
class StageResult:
    values: dict[Link, bytes] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    analysed: dict[str, int] = field(default_factory=dict)
    passed_over: dict[str, int] = field(default_factory=dict)
    gaps: dict[str, list[Gap]] = field(default_factory=dict)
    """These three by file name, from segments only."""
    once: bool = False
    """It rests on a failure, which the next run may not meet."""

    def save(self, folder: Path) -> None:
        (folder / "result").write_bytes(pickle.dumps(self))
        if self.once:
            (folder / ONCE).touch()


class _PulsingReader(Reader):
    """A node that reads for long, to cut clips say, has not hung."""

    def __init__(self, video: Recording, scan: Callable[[SourceFile], FileScan], pulse: Pulse) -> None:
        def patiently(file: SourceFile) -> FileScan:
            pulse[SCANNING] = 1
            try:
                return scan(file)
            finally:
                pulse[SCANNING] = 0

        super().__init__(video, patiently)
        self.pulse = pulse

    def frames(self, *args: Any, **kwargs: Any) -> Iterator[tuple[Stamp, Frame]]:
        for item in super().frames(*args, **kwargs):
            self.pulse[TICKS] += 1
            yield item


@dataclass(frozen=True)
class Work:
    plan: Plan
    cache: Cache
    scratch: Path

    def scan(self, file: SourceFile) -> FileScan:
        key = scan_key(file)
        if not self.cache.has(key):
            # The segments of one long file start together, and one reading of it is enough.
            with FileLock(self.scratch / key):
                if not self.cache.has(key):
                    with self.cache.writing(key, self.scratch) as folder:
                        scan = scan_file(file)
                        (folder / "scan").write_bytes(pickle.dumps(scan))
                        if not len(scan.times):
                            (folder / ONCE).touch()
        return pickle.loads((self.cache.entry(key) / "scan").read_bytes())

    def reader(self, video: Recording, pulse: Pulse) -> Reader:
        return _PulsingReader(video, self.scan, pulse)

    def result(self, key: str) -> StageResult:
        return pickle.loads((self.cache.entry(key) / "result").read_bytes())

    def values(self, job: Job, stage: Stage, ready: Ready = _at_once) -> dict[Link, Any]:
        """The values for the whole video that `stage` takes from earlier ones."""
        return {
            link: self._value(link, job.stages[number], job.video, ready)
            for link, number in stage.imports.items()
            if self.plan.graph.port(link).per_video
        }

    def segment(self, segment: Segment, pulse: Pulse) -> None:
        if self.cache.has(segment.key):
            return
        try:
            self._analyse(segment, pulse)
        except InputError as error:
            if not segment.is_part:
                raise
            self.leave_gap(segment, str(error))

    def leave_gap(self, segment: Segment, cause: str) -> None:
        """Its file may be one of thousands in the recording, and the others are still done."""
        start = max(segment.span.start - segment.own.offset, 0.0)
        result = StageResult(gaps={segment.own.name: [Gap(start, start + segment.seconds, cause)]}, once=True)
        with self.cache.writing(segment.key, self.scratch) as folder:
            (folder / "records").touch()
            result.save(folder)

    def later(self, job: Job, piece: Piece, pulse: Pulse, ready: Ready = _at_once) -> None:
        """Run a piece of a pass over a video's records."""
        if self.cache.has(piece.key):
            return
        stage, reader = self.plan.stages[piece.stage], self.reader(job.video, pulse)
        window = window_of(piece.span, stage.widest)
        stamps = self._stamps(job, window, reader, ready)
        streams = {
            link: self._stream(link, _reached(job, number, window, ready))
            for link, number in stage.imports.items()
            if not self.plan.graph.port(link).per_video
        }
        draws = any(step.ports.draws for step in stage.steps)
        with self._stage(piece, reader, self.values(job, stage, ready), pulse) as (runner, records, result):
            while batch := list(islice(stamps, 1 if draws else _FRAMES_AT_ONCE)):
                runner.push(batch, _take(streams, len(batch)))
                records.add(batch)
            if any(list(islice(stream, 1)) for stream in streams.values()):
                raise InputError(_OUT_OF_STEP)
            result.once = any(map(self._serves_once, job.stage_keys))

    def _analyse(self, segment: Segment, pulse: Pulse) -> None:
        span, reader = segment.span, self.reader(segment.video, pulse)
        with self._stage(segment, reader, {}, pulse) as (runner, records, result):
            link = Link(self.plan.graph.source, "frame")
            for at, frame in self._decode(runner, span):
                runner.push([at], {link: [frame]})
                records.queues[STAMPS].append((*at[:3], at.file.name))
                records.add([at])
                if span.start <= at.time < span.end:
                    result.analysed[at.file.name] = result.analysed.get(at.file.name, 0) + 1
                    pulse[SECONDS] = at.time - span.start
            result.gaps = reader.log.gaps
            for name, stretches in reader.log.passed_over.items():
                result.passed_over[name] = _count_inside(stretches, span)

    def _value(self, link: Link, pieces: Sequence[Piece], video: Recording, ready: Ready) -> Any:
        values = []
        for piece in pieces:
            ready(piece)
            if packed := self.result(piece.key).values.get(link):
                values.append(pickle.loads(packed))
        values = [value for value in values if value is not None]
        step = self.plan.graph.steps[link.node]
        if not values or not step.ports.merges:
            return values[0] if values else None
        try:
            node = step.create()
            node.attach(Context(video), step.name)
            return node.merge_pieces(values)
        except Exception as error:
            raise failure(step, -1, error) from error

    def _stream(self, link: Link, stretches: Iterable[tuple[Piece, Span]]) -> Iterator[Any]:
        return chain.from_iterable(
            read_stream(self.cache.entry(piece.key) / "records", link, span) for piece, span in stretches
        )

    def _stamps(self, job: Job, window: Span, reader: Reader, ready: Ready) -> Iterator[Stamp]:
        """Also tells `reader` of the gaps that the segments found."""
        files = {file.name: file for file in job.video.files}
        after_failure = False
        for segment, inside in _reached(job, SEGMENT, window, ready):
            for name, gaps in self.result(segment.key).gaps.items():
                known = reader.log.gaps.setdefault(name, [])
                known += [gap for gap in gaps if gap not in known]
            for frame, time, after_break, name in self._stream(STAMPS, [(segment, inside)]):
                yield Stamp(frame, time, after_break or after_failure, files[name])
                after_failure = False
            after_failure |= self._serves_once(segment.key)

    def _serves_once(self, key: str) -> bool:
        return (self.cache.entry(key) / ONCE).exists()

    def _decode(self, runner: Runner, span: Span) -> Iterator[tuple[Stamp, Frame]]:
        number, running = next(
            (n, r) for n, r in enumerate(runner.nodes) if r.step.name == self.plan.graph.source
        )
        reach, source = self.plan.stages[SEGMENT].widest, cast(Source, running.node)
        dense = Span(span.start - reach.seconds, span.end + reach.ahead)
        spans = (
            [Span(dense.start - reach.sparse, dense.start, sparse=True), dense] if reach.sparse else [dense]
        )
        runner.pulse[STEP], began = number, thread_time()
        try:
            for at, frame in chain.from_iterable(map(source.frames, spans)):
                running.seconds += thread_time() - began
                yield at._replace(sparse=True) if at.time < dense.start else at, frame
                runner.pulse[STEP], began = number, thread_time()
        except Exception as error:
            raise failure(running.step, int(runner.pulse[FRAME]), error) from error
        running.seconds += thread_time() - began

    @contextmanager
    def _stage(
        self, piece: Piece, reader: Reader, values: dict[Link, Any], pulse: Pulse
    ) -> Iterator[tuple[Runner, RecordWriter, StageResult]]:
        stage, result = self.plan.stages[piece.stage], StageResult()
        pulse[STAGE] = piece.stage
        with self.cache.writing(piece.key, self.scratch) as folder, (folder / "records").open("wb") as file:
            runner = Runner(
                stage, Context(reader.recording, folder / "files", reader, span=piece.span), values, pulse
            )
            streams = [link for link in sorted(stage.exports) if not self.plan.graph.port(link).per_video]
            records = RecordWriter(
                file, [*streams, STAMPS] if piece.stage == SEGMENT else streams, piece.span
            )
            for link in streams:
                runner.listen(link, records.queues[link])
            yield runner, records, result
            finished = runner.close()
            records.write()
            result.values = {
                link: pack(link, value) for link, value in finished.items() if link in stage.exports
            }
            result.once |= reader.log.file_was_away
            result.seconds = {running.step.name: running.seconds for running in runner.nodes}
            result.save(folder)


def _reached(job: Job, stage: int, window: Span, ready: Ready) -> Iterator[tuple[Piece, Span]]:
    """The pieces of a stage that hold frames of `window`, and the one before, each with the times to read."""
    pieces, ends = job.stages[stage], {file.name: file.end for file in job.video.files}
    first = bisect_left(pieces, window.start, key=lambda piece: piece.span.start)
    for piece in pieces[max(first - 1, 0) :]:
        if piece.span.start >= window.end:
            return
        ready(piece)
        # A segment outlasts the arrival of a file that overlaps its own.
        end = ends[piece.own.name] if isinstance(piece, Segment) else window.end
        yield piece, Span(window.start, min(end, window.end))


def _take(streams: dict[Link, Iterator[Any]], count: int) -> dict[Link, list[Any]]:
    values = {link: list(islice(stream, count)) for link, stream in streams.items()}
    if any(len(column) < count for column in values.values()):
        raise InputError(_OUT_OF_STEP)
    return values


def _count_inside(stretches: list[tuple[float, float, int]], span: Span) -> int:
    """Of the frames spread evenly over `stretches`, how many lie in `span`."""
    shares = (
        count * max(0.0, min(end, span.end) - max(start, span.start)) / (end - start)
        for start, end, count in stretches
        if end > start
    )
    return round(sum(shares))

"""The work on a segment and on a video. Executors only decide where it is called."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from time import thread_time
from typing import Any, cast

from filelock import FileLock

from watchgraph.data import Frame
from watchgraph.errors import InputError
from watchgraph.execution.cache import ONCE, Cache
from watchgraph.execution.jobs import Job, Segment, scan_key
from watchgraph.execution.plan import SEGMENT, Plan, Stage
from watchgraph.execution.pulse import FRAME, SECONDS, STAGE, STEP, TICKS, Pulse
from watchgraph.execution.records import RecordWriter, pack, read_records
from watchgraph.execution.runner import Runner, failure
from watchgraph.footage.reader import Reader
from watchgraph.footage.recording import Gap, Recording, SourceFile, Span, Stamp
from watchgraph.footage.scan import FileScan, scan_file
from watchgraph.graph.model import Link
from watchgraph.node import Context, Source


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

    pulse: Pulse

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
        reader = _PulsingReader(video, self.scan)
        reader.pulse = pulse
        return reader

    def result(self, key: str) -> StageResult:
        return pickle.loads((self.cache.entry(key) / "result").read_bytes())

    def values(self, job: Job, stage: Stage) -> dict[Link, Any]:
        """The values for the whole video that `stage` takes from earlier ones."""
        keys = (job.segments[0].key, *job.pass_keys)
        return {
            link: pickle.loads(self.result(keys[number]).values[link])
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
            # Its file may be one of thousands in the recording, and the others are still done.
            file = next(file for file in reversed(segment.video.files) if file.begin <= segment.span.start)
            start = max(segment.span.start - file.offset, 0.0)
            result = StageResult(
                gaps={file.name: [Gap(start, start + segment.seconds, str(error))]}, once=True
            )
            with self.cache.writing(segment.key, self.scratch) as folder:
                (folder / "records").touch()
                result.save(folder)

    def _analyse(self, segment: Segment, pulse: Pulse) -> None:
        span, reader = segment.span, self.reader(segment.video, pulse)
        with self._stage(SEGMENT, segment.key, reader, span, {}, pulse) as (runner, push, result):
            link = Link(self.plan.graph.source, "frame")
            for at, frame in self._decode(runner, span):
                push(at, ((link, frame),))
                if span.start <= at.time < span.end:
                    result.analysed[at.file.name] = result.analysed.get(at.file.name, 0) + 1
                    pulse[SECONDS] = at.time - span.start
            result.gaps = reader.log.gaps
            for name, stretches in reader.log.passed_over.items():
                result.passed_over[name] = _count_inside(stretches, span)

    def video(self, job: Job, pulse: Pulse, ready: Callable[[Segment], None]) -> None:
        """Run the passes over a video's records. `ready` returns once a segment is in the cache."""
        for number, key in enumerate(job.pass_keys, start=SEGMENT + 1):
            if self.cache.has(key):
                continue
            stage, reader = self.plan.stages[number], self.reader(job.video, pulse)
            if self.plan.unsplit_by:
                ready(job.segments[0])
            streams = [link for link in stage.imports if not self.plan.graph.port(link).per_video]
            sources = sorted({SEGMENT, *(stage.imports[link] for link in streams)})
            groups = [[link for link in streams if stage.imports[link] == source] for source in sources]
            links = list(chain(*groups))
            tables = [self._segment_records(job, groups[0], reader, ready)] + [
                read_records(self.cache.entry(job.pass_keys[source - 1]) / "records", group)
                for source, group in zip(sources[1:], groups[1:], strict=True)
            ]
            values = self.values(job, stage)
            with self._stage(number, key, reader, Span(), values, pulse) as (_, push, result):
                for rows in zip(*tables, strict=True):
                    pulse[STAGE] = number
                    push(rows[0][0], zip(links, [value for row in rows for value in row[1:]], strict=True))
                result.once = any(map(self._serves_once, job.stage_keys))
        for segment in job.segments:
            ready(segment)

    def _segment_records(
        self, job: Job, links: list[Link], reader: Reader, ready: Callable[[Segment], None]
    ) -> Iterator[tuple[Any, ...]]:
        files = {file.name: file for file in job.video.files}
        after_failure = False
        for segment in job.segments:
            ready(segment)
            for name, gaps in self.result(segment.key).gaps.items():
                known = reader.log.gaps.setdefault(name, [])
                known += [gap for gap in gaps if gap not in known]
            records = read_records(self.cache.entry(segment.key) / "records", links)
            for (frame, time, after_break, open_ended), *values in records:
                file = files[open_ended.name]
                if time < file.end:
                    yield Stamp(frame, time, after_break or after_failure, file), *values
                    after_failure = False
            after_failure |= self._serves_once(segment.key)

    def _serves_once(self, key: str) -> bool:
        return (self.cache.entry(key) / ONCE).exists()

    def _decode(self, runner: Runner, span: Span) -> Iterator[tuple[Stamp, Frame]]:
        number, running = next(
            (n, r) for n, r in enumerate(runner.nodes) if r.step.name == self.plan.graph.source
        )
        reach, source = self.plan.reach, cast(Source, running.node)
        dense = Span(span.start - reach.seconds, span.end + reach.ahead)
        spans = (
            [Span(dense.start - reach.sparse, dense.start, sparse=True), dense] if reach.sparse else [dense]
        )
        runner.pulse[STEP], began = number, thread_time()
        try:
            for item in chain.from_iterable(map(source.frames, spans)):
                running.seconds += thread_time() - began
                yield item
                runner.pulse[STEP], began = number, thread_time()
        except Exception as error:
            raise failure(running.step, int(runner.pulse[FRAME]), error) from error
        running.seconds += thread_time() - began

    @contextmanager
    def _stage(
        self, number: int, key: str, reader: Reader, span: Span, values: dict[Link, Any], pulse: Pulse
    ) -> Iterator[tuple[Runner, Callable[[Stamp, Iterable[tuple[Link, Any]]], None], StageResult]]:
        stage, result = self.plan.stages[number], StageResult()
        pulse[STAGE] = number
        with self.cache.writing(key, self.scratch) as folder, (folder / "records").open("wb") as file:
            runner = Runner(stage, Context(reader.recording, folder / "files", reader), span, values, pulse)
            streams = [link for link in sorted(stage.exports) if not self.plan.graph.port(link).per_video]
            records = RecordWriter(file, streams, span)
            for link in streams:
                runner.listen(link, records.queues[link].append)

            def push(at: Stamp, arrivals: Iterable[tuple[Link, Any]]) -> None:
                runner.push(at, arrivals)
                records.add(at)

            yield runner, push, result
            finished = runner.close()
            records.write()
            result.values = {
                link: pack(link, value) for link, value in finished.items() if link in stage.exports
            }
            result.once |= reader.log.file_was_away
            result.seconds = {running.step.name: running.seconds for running in runner.nodes}
            result.save(folder)


def _count_inside(stretches: list[tuple[float, float, int]], span: Span) -> int:
    """Of the frames spread evenly over `stretches`, how many lie in `span`."""
    shares = (
        count * max(0.0, min(end, span.end) - max(start, span.start)) / (end - start)
        for start, end, count in stretches
        if end > start
    )
    return round(sum(shares))

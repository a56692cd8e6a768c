"""The work on one piece of a recording. Executors only decide where it is called."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from watchgraph.core.fingerprint import digest, platform_digest
from watchgraph.core.node import Context, Source
from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Recording, SourceFile, Span, Stamp
from watchgraph.graph.model import Link, Step
from watchgraph.media.reader import Reader
from watchgraph.media.scan import FileScan, scan_file
from watchgraph.plan.jobs import Job, Piece
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import Kind, Plan, Stage
from watchgraph.running.made import RECORDS, STAMPS, Batch, Held, Made, Playback
from watchgraph.running.pulse import SECONDS, STAGE, TICKS, Pulse, waiting
from watchgraph.running.runner import Runner, window_of
from watchgraph.store.cache import Cache, CacheDraft, CacheEntry
from watchgraph.store.records import RecordWriter
from watchgraph.store.seal import pack

# A node that takes many frames in a row keeps its code in the processor's cache. Pictures are large, though.
_RECORDS_AT_ONCE, _PICTURES_AT_ONCE, _PIXELS_AT_ONCE = 256, 16, 16_000_000


def scan_partition(file: SourceFile) -> str:
    return digest("scan", platform_digest(), file.address, file.version, file.stream, file.fps)


def cached_scan(cache: Cache, file: SourceFile) -> FileScan:
    for entry in cache.entries(scan_partition(file)):
        return entry.note
    scan = scan_file(file)
    if len(scan.times):
        with cache.drafting(scan_partition(file)) as draft:
            cache.commit(draft, scan)
    return scan


class PulsingReader(Reader):
    """A reader whose every frame is a sign of life, so that a node that cuts a long clip has not hung."""

    def __init__(self, video: Recording, cache: Cache, pulse: Pulse) -> None:
        super().__init__(video, waiting(pulse)(partial(cached_scan, cache)))
        self.pulse = pulse

    def frames(self, *args: Any, **kwargs: Any) -> Iterator[tuple[Stamp, Frame]]:
        for item in super().frames(*args, **kwargs):
            self.pulse[TICKS] += 1
            yield item


@dataclass(frozen=True)
class Work:
    """All that a worker needs besides its pieces."""

    plan: Plan
    keys: Keys
    cache: Cache

    def playback(self, job: Job, held: Held) -> Playback:
        return Playback(self.plan, self.keys, self.cache, job, held)

    def remainder(self, piece: Piece, entries: Sequence[CacheEntry]) -> Stage | None:
        made = {key for entry in entries for key in entry.note.keys}
        return self.keys.remainder(self.plan.stages[piece.stage], made)

    def do(
        self, piece: Piece, jobs: Sequence[Job], held: Held, pulse: Pulse, whole: bool = True
    ) -> list[CacheEntry]:
        """Make what the piece still lacks, and give all its entries.

        `jobs` holds its recording, or for a camera's piece those of them that have not failed; `whole` says
        that this is all of them.
        """
        stage, written = self.remainder(piece, held[piece]), self.cache.bytes_written
        assert stage is not None
        pulse[SECONDS], pulse[STAGE] = 0.0, piece.stage
        playbacks = [self.playback(job, held) for job in jobs]
        with self.cache.drafting(piece.partition) as draft:
            run = _PieceRun(self, piece, stage, jobs[0].video, draft, pulse)
            made = run.run(playbacks)
            sound = whole and not any(playback.is_provisional(piece.stage) for playback in playbacks)
            entry = self.cache.commit(draft, made, provisional=run.reader.log.file_was_away or not sound)
        entry.note.bytes_added = self.cache.bytes_written - written
        return [entry, *held[piece]]


class _PieceRun:
    """Runs a stage over a piece, into a draft."""

    def __init__(
        self, work: Work, piece: Piece, stage: Stage, video: Recording, draft: CacheDraft, pulse: Pulse
    ) -> None:
        self.work, self.piece, self.stage, self.draft, self.pulse = work, piece, stage, draft, pulse
        self.made = Made()
        self.reader = PulsingReader(video, work.cache, pulse)
        self.frames = Link(work.plan.graph.source, "frame")

    def run(self, playbacks: Sequence[Playback]) -> Made:
        work, stage, pulse = self.work, self.stage, self.pulse
        if stage.kind is Kind.PER_CAMERA:
            self.runner = Runner(stage, self._context, {}, pulse)
            for playback in playbacks:
                video, values = playback.job.video, playback.values(stage.imports)
                self.runner.add_video(video, PulsingReader(video, work.cache, pulse), values)
                pulse[TICKS] += 1
            values = self.runner.close()
        else:
            self.runner = Runner(stage, self._context, playbacks[0].values(stage.imports), pulse)
            values = self._run_over_frames(playbacks[0])
        for link in stage.exports & values.keys():
            self.draft.save(work.keys.link(link), pack(link, values[link]))
        own = stage.names - stage.repeated
        self.made.logs = {work.keys.nodes[name]: self.runner.nodes[name].log for name in own}
        self.made.keys |= {*self.made.logs, *map(work.keys.link, stage.exports)}
        return self.made

    def _context(self, step: Step) -> Context:
        keys = self.work.keys
        key, keep = keys.nodes[step.name], partial(self._keep, keys.recipes[step.name])
        # Nodes that compute the same have one key. They must not write into the same files.
        first = min(name for name in self.stage.names if keys.nodes[name] == key)
        folder = self.draft.folder / (key if step.name == first else digest(key, step.name))
        return Context(self.reader.recording, folder, self.reader, span=self.piece.span, keep=keep)

    def _keep(self, recipe: str, path: Path, key: str, write: Callable[[Path], Any]) -> Any:
        """Serves `Node.cached_output`: the file has an entry of its own, from which the draft borrows it."""
        cache, partition = self.work.cache, digest(recipe, key, path.suffix)
        if not (entries := cache.entries(partition)):
            with cache.drafting(partition) as draft:
                note = write(draft.folder / f"file{path.suffix}")
                entries = [cache.commit(draft, note, provisional=self.reader.log.file_was_away)]
        for blob in cache.files(entries[0]).values():
            self.draft.borrowed[path.relative_to(self.draft.folder).as_posix()] = blob
        self.made.borrows_from.add(partition)
        return entries[0].note

    def _run_over_frames(self, playback: Playback) -> dict[Link, Any]:
        stage, span, video = self.stage, self.piece.span, self.reader.recording
        analyses = stage.kind is Kind.SEGMENTS and self.frames.node in stage.names
        pictures = min(_PICTURES_AT_ONCE, _PIXELS_AT_ONCE // (video.width * video.height)) or 1
        size = pictures if any(step.ports.draws for step in stage.steps) else _RECORDS_AT_ONCE
        streams = {link: self.work.keys.link(link) for link in self._streams(stage.exports)}
        with (self.draft.folder / RECORDS).open("wb") as file:
            names: dict[Any, str] = {STAMPS: STAMPS} if analyses else {}
            records = RecordWriter(file, names | streams, span, self.draft.seal.at(RECORDS))
            for link in streams:
                self.runner.listen(link, records.queues[link])
            for stamps, arrivals in self._analyse(size) if analyses else self._replay(playback, size):
                self.pulse[SECONDS] = max(stamps[0].time - span.start, 0.0)
                self.runner.push(stamps, arrivals)
                if analyses:
                    records.queues[STAMPS] += ((*at[:3], at.file.name) for at in stamps)
                records.add(stamps)
            values = self.runner.close()
            records.close()
        return values

    def _streams(self, links: Iterable[Link]) -> list[Link]:
        return [link for link in links if not self.work.plan.graph.port(link).per_video]

    def _analyse(self, size: int) -> Iterator[Batch]:
        """Decode a segment, and keep the account of its frames."""
        span, made, log, decoded = self.piece.span, self.made, self.reader.log, self._decode()
        made.analysed = analysed = Counter[str]()
        while batch := list(islice(decoded, size)):
            stamps, frames = zip(*batch, strict=True)
            analysed.update(at.file.name for at in stamps if span.start <= at.time < span.end)
            yield stamps, {self.frames: frames}
        source = self.runner.nodes[self.frames.node].log.outputs[self.frames.port]
        source.values = source.filled = analysed.total()
        made.keys.add(STAMPS)
        made.gaps = log.gaps
        made.passed_over = {
            name: _count_inside(stretches, span) for name, stretches in log.passed_over.items()
        }

    def _replay(self, playback: Playback, size: int) -> Iterator[Batch]:
        stage, window = self.stage, window_of(self.piece.span, self.stage.margin)
        if not any(step.ports.has_process for step in stage.steps):
            return
        decoded = self._decode() if self.frames.node in stage.names else None
        coming = next(decoded, None) if decoded else None
        for stamps, arrivals in playback.batches(self._streams(stage.imports), window, self.reader.log, size):
            if decoded:
                arrivals[self.frames] = frames = []
                for at in stamps:
                    while coming and coming[0].time < at.time:
                        coming = next(decoded, None)
                    frames.append(coming[1] if coming and coming[0].time == at.time else None)
            yield stamps, arrivals

    def _decode(self) -> Iterator[tuple[Stamp, Frame]]:
        running, span, margin = self.runner.nodes[self.frames.node], self.piece.span, self.stage.margin
        dense = Span(span.start - margin.seconds, span.end + margin.ahead)
        sparse = [Span(dense.start - margin.sparse, dense.start, sparse=True)] if margin.sparse else []
        frames = chain.from_iterable(map(cast(Source, running.node).frames, [*sparse, dense]))
        while item := self.runner.call(running, next, frames, None):
            at, frame = item
            yield at._replace(sparse=True) if at.time < dense.start else at, frame


def _count_inside(stretches: list[tuple[float, float, int]], span: Span) -> int:
    """Of the frames spread evenly over `stretches`, how many lie in `span`."""
    shares = (
        count * max(0.0, min(end, span.end) - max(start, span.start)) / (end - start)
        for start, end, count in stretches
        if end > start
    )
    return round(sum(shares))

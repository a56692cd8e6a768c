"""Taking each finished recording's results from the cache to the output folder."""

from collections.abc import Iterable, Sequence

from watchgraph.core.errors import InputError
from watchgraph.core.status import RunStatus, VideoStatus
from watchgraph.plan.jobs import Job, Piece
from watchgraph.plan.stages import Plan
from watchgraph.running.gather import WholeRun
from watchgraph.running.made import Playback, holder
from watchgraph.running.outcome import file_statuses, node_logs
from watchgraph.running.progress import Progress
from watchgraph.running.pulse import new_pulse
from watchgraph.running.tally import NodeLog
from watchgraph.running.work import PulsingReader, cached_scan
from watchgraph.store.cache import CacheEntry
from watchgraph.store.output import Cached, Output


class Publisher:
    def __init__(self, plans: Sequence[Plan], output: Output, status: RunStatus, progress: Progress) -> None:
        self.output, self.status, self.progress = output, status, progress
        self.whole_run = WholeRun(plans, output.scratch / "run", status)
        self._taken: set[Piece] = set()
        progress.logs = {name: NodeLog() for plan in plans for name in plan.graph.steps}
        self._check_new_paths()

    def add(self, playback: Playback) -> None:
        plan, job = playback.plan, playback.job
        try:
            _fetch_ahead(playback)
            values = playback.values(plan.final.imports)
            videos = list(file_statuses(playback))
        except InputError as error:
            self.add_failed(job, str(error))
            return
        self.whole_run.add(plan, job.video, values, PulsingReader(job.video, playback.cache, new_pulse()))
        self._check_new_paths()
        for name, log in node_logs(playback, self._taken):
            self.progress.logs[name].add(log)
            self.status.node_seconds[name] += log.seconds
        self._stage_files(playback, [piece for piece in job.pieces if piece not in self._taken])
        self._taken.update(job.pieces)
        self.status.videos += videos

    def add_failed(self, job: Job, cause: str) -> None:
        self.status.videos += [VideoStatus.of(file, cause) for file in job.video.files]

    def finish(self) -> None:
        self.progress.logs |= {name: NodeLog(calls=calls) for name, calls in self.whole_run.calls.items()}
        self.whole_run.finish(self.progress.elapsed)
        self.output.publish(self.whole_run.context.folder, lasting=self.whole_run.context.lasting)

    def _stage_files(self, playback: Playback, pieces: Iterable[Piece]) -> None:
        """Stage the files that this graph's nodes wrote. An entry may hold those of other nodes too."""
        wanted: dict[str, tuple[CacheEntry, set[str]]] = {}
        for piece in pieces:
            for key in map(playback.keys.nodes.get, playback.plan.stages[piece.stage].names):
                if key and (entry := holder(playback.held[piece], key)) and entry.folder:
                    wanted.setdefault(entry.folder, (entry, set()))[1].add(key)
        cache = playback.cache
        indexes = cache.storage.each(cache.files, [entry for entry, _ in wanted.values()])
        for (_, keys), files in zip(wanted.values(), indexes, strict=True):
            for path, blob in files.items():
                key, _, name = path.partition("/")
                if name and key in keys:
                    self.output.stage(name, Cached(cache, blob))

    def _check_new_paths(self) -> None:
        """A user's file in the way is best met before any work."""
        context = self.whole_run.context
        while context.unchecked:
            name = context.unchecked.pop().relative_to(context.folder).as_posix()
            if self.output.is_taken(name) and not (self.output.path / name).is_dir():
                self.output.check_free(name)


def _fetch_ahead(playback: Playback) -> None:
    """The driver takes one recording after another, so it asks a store for all of one's values at once."""
    plan, cache = playback.plan, playback.cache
    if not cache.is_local:
        cache.storage.each(lambda file: len(cached_scan(cache, file).times), playback.job.video.files)
        paths = (
            f"{entry.folder}/{key}"
            for link in plan.final.imports
            for piece in playback.job.stages[plan.number_of[link.node]]
            if (entry := holder(playback.held[piece], key := playback.keys.link(link)))
        )
        cache.storage.each(cache.open, paths)

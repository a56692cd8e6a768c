"""One run, from a plan and footage to a full output folder."""

import os
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from watchgraph.catalog.discover import Footage
from watchgraph.core.errors import OutputError, WatchgraphError, write_error
from watchgraph.core.node import Node
from watchgraph.core.status import RunStatus
from watchgraph.plan.jobs import Job, Segment, make_job
from watchgraph.plan.stages import Plan
from watchgraph.running.gather import Gatherer
from watchgraph.running.local import one_core, run_here
from watchgraph.running.outcome import Outcome, failed_outcome, file_status
from watchgraph.running.placement import check_resources_here, choose_workers
from watchgraph.running.progress import Progress
from watchgraph.running.work import Work
from watchgraph.store.cache import Cache
from watchgraph.store.output import OutputFolder


@dataclass(frozen=True)
class Options:
    output: Path
    workers: int | None
    address: str | None
    cache: bool
    timeout: float
    command: str

    @property
    def cluster(self) -> str | None:
        """The address to join. `ray job submit` gives it in RAY_ADDRESS."""
        if (
            "ray" in sys.modules
            and sys.modules["ray"].is_initialized()
            and (self.address or self.workers != 1)
        ):
            return "auto"
        inherited = os.environ.get("RAY_ADDRESS") if self.workers is None else None
        return self.address or (None if inherited == "local" else inherited)


def execute(plan: Plan, footage: Footage, options: Options, progress: Progress) -> None:
    try:
        with ExitStack() as stack:
            _execute(plan, footage, options, progress, stack)
    except OSError as error:
        raise write_error(error) from error


def _execute(plan: Plan, footage: Footage, options: Options, progress: Progress, stack: ExitStack) -> None:
    status = RunStatus(
        watchgraph=version("watchgraph"),
        command=options.command,
        graph=plan.graph.resolved(),
        videos=[file_status(file, cause) for file, cause in footage.failed],
        not_recorded=footage.not_recorded,
    )
    for step in plan.graph.steps.values():
        if step.type.load().check_footage is not Node.check_footage:
            step.create().check_footage(footage.recordings)
    cluster = options.cluster
    if not cluster:
        check_resources_here(plan, options.workers)
    jobs = [make_job(plan, video) for video in footage.recordings]
    inputs = [file.path for video in footage.recordings for file in video.files]
    named = [file for step in plan.graph.steps.values() for file in step.files]
    output = stack.enter_context(OutputFolder(options.output, [*inputs, *named]).claimed())
    stack.enter_context(one_core())
    cache = Cache.of_user() if options.cache else Cache(output.scratch / "cache")
    if cluster:
        from watchgraph.running.ray.check import check_cluster
        from watchgraph.running.ray.start import joined_ray

        stack.enter_context(joined_ray(cluster))
        cache = check_cluster(plan, inputs, output, cache)
    lease = cache.lease((key for job in jobs for key in job.keys), (job.dependency for job in jobs))
    work = Work(plan, cache, stack.enter_context(lease))
    missing = [segment for job in jobs for segment in job.segments if not cache.has(segment.key)]
    status.segments = sum(len(job.segments) for job in jobs)
    status.segments_cached = status.segments - len(missing)
    progress.expect(missing)
    gatherer = Gatherer(work, output, status, progress.elapsed)
    workers = options.workers or choose_workers(missing)
    unfinished = any(not cache.has(key) for job in jobs for key in job.stage_keys)
    if cluster or (workers > 1 and unfinished):
        from watchgraph.running.ray.start import private_ray

        if not cluster:
            stack.enter_context(private_ray(workers, meanwhile=lambda: _scan_ahead(work, missing)))
        from watchgraph.running.ray.run import run_on_ray

        outcomes = run_on_ray(work, jobs, progress, options.workers, options.timeout)
    else:
        outcomes = run_here(work, jobs, progress)
    _gather(gatherer, jobs, outcomes)


def _scan_ahead(work: Work, missing: Sequence[Segment]) -> None:
    """The first segments would all wait for this. A worker meets any error again, and reports it."""
    if missing:
        with suppress(WatchgraphError, OSError):
            work.scan(missing[0].own)


def _gather(gatherer: Gatherer, jobs: Sequence[Job], outcomes: Generator[Outcome, None, None]) -> None:
    gathered = 0
    try:
        with closing(outcomes):
            for job, outcome in zip(jobs, outcomes, strict=True):
                gatherer.add(job, outcome)
                gathered += 1
    except (KeyboardInterrupt, WatchgraphError, OSError) as error:
        # With nothing finished, the folder's earlier results stay. A full disk may refuse the tables too.
        if gathered:
            gatherer.status.error = f"the run stopped early: {str(error) or 'it was interrupted'}"
            with suppress(OutputError, OSError):
                for job in jobs[gathered:]:
                    gatherer.add(job, failed_outcome(job.video, "not analysed: the run stopped early"))
                gatherer.finish()
        raise
    gatherer.finish()

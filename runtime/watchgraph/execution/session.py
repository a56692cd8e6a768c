"""One run, from a plan and footage to a full output folder."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from watchgraph.errors import OutputError
from watchgraph.execution.cache import Cache
from watchgraph.execution.gather import Gatherer
from watchgraph.execution.jobs import make_job
from watchgraph.execution.local import one_core, run_here
from watchgraph.execution.outcome import failed_outcome, file_status
from watchgraph.execution.output import OutputFolder
from watchgraph.execution.plan import Plan
from watchgraph.execution.progress import Progress
from watchgraph.execution.work import Work
from watchgraph.footage.discover import Footage
from watchgraph.status import RunStatus


@dataclass(frozen=True)
class Options:
    output: Path
    workers: int | None
    address: str | None
    cache: bool
    timeout: float
    command: str


def execute(plan: Plan, footage: Footage, options: Options, progress: Progress) -> None:
    try:
        with ExitStack() as stack:
            _execute(plan, footage, options, progress, stack)
    except OSError as error:
        raise OutputError(
            f"cannot write {error.filename or 'the results'}: {error.strerror or error}"
        ) from error


def _execute(plan: Plan, footage: Footage, options: Options, progress: Progress, stack: ExitStack) -> None:
    began = time.perf_counter()
    jobs = [make_job(plan, video) for video in footage.recordings]
    inputs = [file.path.resolve() for video in footage.recordings for file in video.files]
    inputs += [file for step in plan.graph.steps.values() for file in step.files]
    output = stack.enter_context(OutputFolder(options.output, inputs).claimed())
    stack.enter_context(one_core())
    cache = Cache.of_user() if options.cache else Cache(output.scratch / "cache")
    work = Work(plan, cache, stack.enter_context(cache.lease(key for job in jobs for key in job.keys)))
    segments = [segment for job in jobs for segment in job.segments]
    missing = [segment for segment in segments if not cache.has(segment.key)]
    progress.expect(missing)
    status = RunStatus(
        watchgraph=version("watchgraph"),
        command=options.command,
        graph=plan.graph.resolved(),
        segments=len(segments),
        segments_cached=len(segments) - len(missing),
        videos=[file_status(file, cause) for file, cause in footage.failed],
        not_recorded=footage.not_recorded,
    )
    gatherer = Gatherer(work, output, status)
    gathered = 0
    try:
        for job, outcome in zip(jobs, run_here(work, jobs, progress), strict=True):
            gatherer.add(job, outcome)
            gathered += 1
    except KeyboardInterrupt:
        if gathered:
            status.error = "the run was interrupted"
            for job in jobs[gathered:]:
                gatherer.add(job, failed_outcome(job.video, "not analysed: the run was interrupted"))
            gatherer.finish(lambda: time.perf_counter() - began)
        raise
    gatherer.finish(lambda: time.perf_counter() - began)

"""The executor that does everything in this process."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import cv2
from threadpoolctl import threadpool_limits

from watchgraph.core.errors import InputError
from watchgraph.plan.jobs import Job
from watchgraph.running.outcome import Outcome, failed_outcome, finished_outcome
from watchgraph.running.progress import Progress
from watchgraph.running.pulse import SECONDS, new_pulse
from watchgraph.running.work import Work


@contextmanager
def one_core() -> Iterator[None]:
    """A worker is one core, and sums come out the same only for the same number of threads."""
    threads, blas = cv2.getNumThreads(), os.environ.get("OPENBLAS_NUM_THREADS")
    cv2.setNumThreads(1)
    # The variable is for a BLAS that a node loads later, which the limit below cannot reach.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)
        if blas is None:
            del os.environ["OPENBLAS_NUM_THREADS"]
        else:
            os.environ["OPENBLAS_NUM_THREADS"] = blas


def run_here(work: Work, jobs: Sequence[Job], progress: Progress) -> Generator[Outcome, None, None]:
    pulse = new_pulse()
    progress.under_way = lambda: pulse[SECONDS]
    for job in jobs:
        try:
            for segment in job.segments:
                work.segment(segment, pulse)
                pulse[SECONDS] = 0
                progress.finish(segment)
            for piece in chain(*job.passes):
                work.later(job, piece, pulse)
            yield finished_outcome(work, job)
        except InputError as error:
            pulse[SECONDS] = 0
            progress.finish(*job.segments)
            yield failed_outcome(job.video, str(error))

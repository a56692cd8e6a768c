"""The executor that does everything in this process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from threadpoolctl import threadpool_limits

from watchgraph.core.errors import InputError
from watchgraph.running.progress import Progress
from watchgraph.running.pulse import SECONDS, STAGE, new_pulse
from watchgraph.running.schedule import Schedule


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


class Here:
    def __init__(self, schedule: Schedule, progress: Progress) -> None:
        self.schedule, self.progress, self.pulse = schedule, progress, new_pulse()
        progress.under_way = lambda: 0.0 if self.pulse[STAGE] else self.pulse[SECONDS]

    def step(self) -> None:
        if task := self.schedule.take():
            try:
                entries = self.schedule.order(task).carry_out(task.round.work, task.pieces, self.pulse)
            except InputError as error:
                self.schedule.fail(task, str(error))
            else:
                self.schedule.finish(task, entries)
            self.pulse[SECONDS] = 0.0
            self.progress.finish(*task.pieces)

"""The executor that hands segments and videos to Ray, a bounded number at a time."""

import math
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from watchgraph.errors import InputError, WatchgraphError, describe
from watchgraph.execution import ray_tasks
from watchgraph.execution.jobs import Job, Segment
from watchgraph.execution.outcome import Outcome, failed_outcome
from watchgraph.execution.plan import SEGMENT, Stage
from watchgraph.execution.progress import Progress
from watchgraph.execution.pulse import Reading, read_pulse
from watchgraph.execution.runner import blame
from watchgraph.execution.work import Work

ATTEMPTS = 3
_WATCH_SECONDS = 0.5
# Passes that run beside the segments take a worker process of their own, which a short video does not repay.
_SEGMENTS_TO_OVERLAP = 4

# Without max_calls=0, Ray ends a worker after each task with a GPU, and the weights would load again.
_do = ray.remote(max_retries=0, max_calls=0)(ray_tasks.do)


@dataclass(eq=False)
class _Task:
    job: int
    piece: Segment | Job
    needs: dict[str, float]
    attempts: int = 0
    pulse_file: Path = Path()
    last_reading: Reading | None = None
    last_change: float = field(default_factory=time.monotonic)


def run_on_ray(
    work: Work, jobs: Sequence[Job], progress: Progress, workers: int | None, timeout: float
) -> Generator[Outcome, None, None]:
    """Gives the outcomes in the order of `jobs`, whichever finishes first."""
    run = _Run(work, jobs, progress, workers, timeout)
    try:
        for number in range(len(jobs)):
            while number not in run.outcomes:
                run.step()
            yield run.outcomes[number]
    finally:
        for reference in run.flying:
            ray.cancel(reference, force=True)


def needs_of(stages: Sequence[Stage]) -> dict[str, float]:
    """What a task needs to run these stages one after another."""
    needs = {"CPU": 1.0}
    for stage in stages:
        needs |= {name: max(amount, needs.get(name, 0.0)) for name, amount in stage.resources.items()}
    # Ray takes fractions only below one.
    return {name: math.ceil(amount) if amount > 1 else amount for name, amount in needs.items()}


class _Run:
    def __init__(
        self, work: Work, jobs: Sequence[Job], progress: Progress, workers: int | None, timeout: float
    ) -> None:
        self.work, self.jobs, self.progress, self.workers, self.timeout = (
            work,
            jobs,
            progress,
            workers,
            timeout,
        )
        self.shared_work = ray.put(work)
        self.outcomes: dict[int, Outcome] = {}
        self.flying: dict[Any, _Task] = {}
        self.urgent: deque[_Task] = deque()
        self.waiting = self._tasks()
        self.segments_left: dict[int, int] = {}
        """Of the jobs whose passes start once their segments are done."""
        self.window = 1
        self.watched = -math.inf
        self.awaited: set[str] = set()

    def step(self) -> None:
        if time.monotonic() - self.watched >= _WATCH_SECONDS:
            self._watch()
        self._submit()
        if ray.wait(list(self.flying), timeout=_WATCH_SECONDS)[0]:
            for reference in ray.wait(list(self.flying), num_returns=len(self.flying), timeout=0)[0]:
                if reference in self.flying:
                    self._collect(reference)
            self._submit()

    def _tasks(self) -> Iterator[_Task]:
        stages = self.work.plan.stages
        for number, job in enumerate(self.jobs):
            missing = [segment for segment in job.segments if not self.work.cache.has(segment.key)]
            if len(job.segments) == 1 or not missing:
                yield _Task(number, job, needs_of(stages if missing else stages[SEGMENT + 1 :]))
                continue
            overlap = len(missing) >= _SEGMENTS_TO_OVERLAP and not any(
                s.resources for s in stages[SEGMENT + 1 :]
            )
            if not overlap:
                self.segments_left[number] = len(missing)
            for position, segment in enumerate(missing):
                yield _Task(number, segment, needs_of([stages[SEGMENT]]))
                if overlap and position == _SEGMENTS_TO_OVERLAP - 1:
                    # It mostly waits, and holding a core it could starve the segments that it waits for.
                    yield _Task(number, job, {"CPU": 0.0})

    def _submit(self) -> None:
        busy = sum(task.needs["CPU"] > 0 for task in self.flying.values())
        while busy < self.window and len(self.flying) < 2 * self.window + 1:
            task = self.urgent.popleft() if self.urgent else next(self.waiting, None)
            if task is None:
                return
            if task.job in self.outcomes:
                continue
            task.attempts += 1
            task.pulse_file, task.last_reading = self.work.scratch / f"pulse-{uuid.uuid4().hex}", None
            others = {name: amount for name, amount in task.needs.items() if name not in ("CPU", "GPU")}
            placed = _do.options(
                num_cpus=task.needs["CPU"], num_gpus=task.needs.get("GPU", 0), resources=others
            )
            self.flying[placed.remote(self.shared_work, task.piece, task.pulse_file)] = task
            busy += task.needs["CPU"] > 0

    def _collect(self, reference: Any) -> None:
        task = self.flying.pop(reference)
        try:
            answer = ray.get(reference)
        except RayTaskError as error:
            answer = InputError(describe(error.cause))
        except RayError:
            # A lost worker or machine is no fault of the video's, unless it happens every time.
            if task.attempts < ATTEMPTS:
                self.urgent.append(task)
                return
            answer = InputError(self._blame(task, f"crashed its process {ATTEMPTS} times"))
        task.pulse_file.unlink(missing_ok=True)
        if isinstance(answer, InputError):
            self._fail(task.job, str(answer))
        elif isinstance(answer, WatchgraphError):
            raise answer
        elif isinstance(task.piece, Job):
            self.outcomes[task.job] = answer
            self.progress.finish(*task.piece.segments)
        else:
            self.progress.finish(task.piece)
            if task.job in self.segments_left:
                self.segments_left[task.job] -= 1
                if not self.segments_left[task.job]:
                    needs = needs_of(self.work.plan.stages[SEGMENT + 1 :])
                    self.urgent.append(_Task(task.job, self.jobs[task.job], needs))

    def _fail(self, job: int, cause: str) -> None:
        self.outcomes.setdefault(job, failed_outcome(self.jobs[job].video, cause))
        self.progress.finish(*self.jobs[job].segments)
        for reference in [reference for reference, task in self.flying.items() if task.job == job]:
            del self.flying[reference]
            ray.cancel(reference, force=True)

    def _watch(self) -> None:
        """Follow the cluster's size, the progress of each task, and whether one has hung."""
        now = self.watched = time.monotonic()
        machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cores = int(sum(machine.get("CPU", 0) for machine in machines))
        # Twice the cores keeps a task ready for each, and shows an autoscaler that there is more to do.
        self.window = self.workers if self.workers and self.workers < cores else max(2, 2 * cores)
        seconds = 0.0
        for task in list(self.flying.values()):
            reading = read_pulse(task.pulse_file)
            if reading is None:
                self._say_if_unmet(task.needs, machines)
            elif reading != task.last_reading:
                task.last_reading, task.last_change = reading, now
            elif now - task.last_change > self.timeout:
                self._fail(task.job, self._blame(task, f"hung for {self.timeout:g} s") + " (see --timeout)")
            seconds += reading.seconds if reading else 0
        self.progress.under_way = lambda: seconds

    def _say_if_unmet(self, needs: dict[str, float], machines: list[dict[str, float]]) -> None:
        wanted = ", ".join(f"{amount:g} {name}" for name, amount in needs.items())
        met = any(
            all(machine.get(name, 0) >= amount for name, amount in needs.items()) for machine in machines
        )
        if not met and wanted not in self.awaited:
            self.awaited.add(wanted)
            self.progress.say(f"Waiting for a machine with {wanted} to join the cluster.")

    def _blame(self, task: _Task, what: str) -> str:
        reading = read_pulse(task.pulse_file)
        if reading is None:
            return f"the worker {what} before it began"
        return blame(
            self.work.plan.stages[int(reading.stage)].steps[int(reading.step)], int(reading.frame), what
        )

"""The executor that hands pieces of work to Ray, a bounded number at a time."""

import math
import time
import uuid
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from watchgraph.core.errors import InputError, WatchgraphError, describe
from watchgraph.plan.jobs import Job, Segment
from watchgraph.running.outcome import Outcome, failed_outcome
from watchgraph.running.progress import Progress
from watchgraph.running.pulse import Reading, read_pulse
from watchgraph.running.ray import tasks
from watchgraph.running.ray.schedule import Schedule, Task
from watchgraph.running.runner import blame
from watchgraph.running.work import Work

ATTEMPTS = 3
_WATCH_SECONDS = 0.5

# Without max_calls=0, Ray ends a worker after each task with a GPU, and the weights would load again.
_do = ray.remote(max_retries=0, max_calls=0)(tasks.do)


@dataclass
class _Flight:
    task: Task
    pulse_file: Path
    last_reading: Reading | None = None
    last_change: float = 0.0


def run_on_ray(
    work: Work, jobs: Sequence[Job], progress: Progress, workers: int | None, timeout: float
) -> Generator[Outcome, None, None]:
    """Gives the outcomes in the order of `jobs`, whichever finishes first."""
    run = _Run(work, jobs, progress, workers, timeout)
    try:
        for number in range(len(jobs)):
            while number not in run.outcomes:
                run.step()
            yield run.outcomes.pop(number)
    finally:
        for reference in run.flying:
            ray.cancel(reference, force=True)


class _Run:
    def __init__(
        self, work: Work, jobs: Sequence[Job], progress: Progress, workers: int | None, timeout: float
    ) -> None:
        self.work, self.jobs, self.progress = work, jobs, progress
        self.workers, self.timeout = workers, timeout
        self.shared_work = ray.put(work)
        self.schedule = Schedule(work, jobs)
        self.outcomes: dict[int, Outcome] = {}
        self.flying: dict[Any, _Flight] = {}
        self.crashes: Counter[Task] = Counter()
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

    def _submit(self) -> None:
        busy = sum(flight.task.needs["CPU"] > 0 for flight in self.flying.values())
        while busy < self.window and (
            task := self.schedule.take(may_begin=len(self.flying) <= 2 * self.window)
        ):
            flight = _Flight(task, self.work.scratch / f"pulse-{uuid.uuid4().hex}")
            others = {name: amount for name, amount in task.needs.items() if name not in ("CPU", "GPU")}
            placed = _do.options(
                num_cpus=task.needs["CPU"], num_gpus=task.needs.get("GPU", 0), resources=others
            )
            self.flying[placed.remote(self.shared_work, task.order, flight.pulse_file)] = flight
            busy += task.needs["CPU"] > 0

    def _collect(self, reference: Any) -> None:
        flight = self.flying.pop(reference)
        task = flight.task
        try:
            answer = ray.get(reference)
        except RayTaskError as error:
            answer = InputError(describe(error.cause))
        except RayError:
            # A lost worker or machine is no fault of the video's, unless it happens every time.
            self.crashes[task] += 1
            if self.crashes[task] < ATTEMPTS:
                self.schedule.retry(task)
                return
            answer = InputError(self._blame(flight, f"crashed its process {ATTEMPTS} times"))
        flight.pulse_file.unlink(missing_ok=True)
        if isinstance(answer, InputError):
            self._fail(task, str(answer))
        elif isinstance(answer, WatchgraphError):
            raise answer
        else:
            self._finish(task)
            if answer:
                self.outcomes[task.job] = answer

    def _finish(self, task: Task) -> None:
        self.schedule.finish(task)
        self.progress.finish(*task.pieces)

    def _fail(self, task: Task, cause: str) -> None:
        if isinstance(task.order, Segment) and task.order.is_part:
            self.work.leave_gap(task.order, cause)
            self._finish(task)
            return
        self.schedule.drop(task.job)
        self.outcomes[task.job] = failed_outcome(self.jobs[task.job].video, cause)
        self.progress.finish(*self.jobs[task.job].segments)
        for reference in [
            reference for reference, flight in self.flying.items() if flight.task.job == task.job
        ]:
            self._cancel(reference)

    def _cancel(self, reference: Any) -> None:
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
        for reference, flight in list(self.flying.items()):
            reading = read_pulse(flight.pulse_file)
            if reading is None:
                self._say_if_unmet(flight.task.needs, machines)
            elif reading != flight.last_reading or reading.scanning:
                flight.last_reading, flight.last_change = reading, now
            elif now - flight.last_change > self.timeout and reference in self.flying:
                self._cancel(reference)
                self._fail(
                    flight.task, self._blame(flight, f"hung for {self.timeout:g} s") + " (see --timeout)"
                )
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

    def _blame(self, flight: _Flight, what: str) -> str:
        reading = read_pulse(flight.pulse_file)
        if reading is None:
            return f"the worker {what} before it began"
        return blame(
            self.work.plan.stages[int(reading.stage)].steps[int(reading.step)], int(reading.frame), what
        )

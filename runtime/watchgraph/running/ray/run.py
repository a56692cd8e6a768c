"""The executor that hands tasks to Ray.

A task's answer is its pieces' entries, an error that it met, or `_AGAIN`.
"""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from watchgraph.core.errors import InputError, WatchgraphError, describe
from watchgraph.media.blocks import Sharing
from watchgraph.plan.jobs import Piece
from watchgraph.running.progress import Progress
from watchgraph.running.pulse import Reading
from watchgraph.running.ray import tasks
from watchgraph.running.ray.check import Admission
from watchgraph.running.ray.heartbeat import BEAT_SECONDS, Beat, Monitor, stop
from watchgraph.running.ray.start import beside_driver, uninterrupted
from watchgraph.running.runner import blame
from watchgraph.running.schedule import Round, Schedule, Task

ATTEMPTS = 3
_AGAIN = object()
"""Stands for the answer of a task that must be handed out again."""
_MOST_IN_FLIGHT = 4096
_CANCEL_SECONDS = 5
# A task that follows others takes a worker process of its own, which a short video does not repay.
_TASKS_WORTH_FOLLOWING = 4

# Without max_calls=0, Ray ends a worker after each task with a GPU, and the weights would load again.
_task: Any = ray.remote(max_retries=0, max_calls=0)
_do, _follow, _scan = map(_task, (tasks.do, tasks.follow, tasks.scan))


@dataclass
class _Flight:
    task: Task
    number: int
    cores: float
    beat: Beat | None = None
    last_change: float = field(default_factory=time.monotonic)


class OnRay:
    def __init__(
        self,
        schedule: Schedule,
        progress: Progress,
        workers: int | None,
        timeout: float,
        sharing: Sharing,
        admission: Admission | None,
    ) -> None:
        self.sharing, self.admission = sharing, admission
        self.schedule, self.progress, self.workers, self.timeout = schedule, progress, workers, timeout
        self.flying: dict[Any, _Flight] = {}
        self.references: dict[Task, Any] = {}
        self.shared: dict[object, Any] = {}
        """The references that several tasks take: a camera's work, a round's order, a file's scan."""
        self.early: dict[Task, Any] = {}
        """The tasks that were started before their turn, each with its answer once it has one."""
        self.crashes: Counter[Task] = Counter()
        self.last_heard: dict[Task, Reading] = {}
        self.numbers = count()
        self.cores, self.watched = 1, -math.inf
        self.awaited: set[str] = set()
        self.cores_a_task, self.most_cores = 1, 1
        """When memory runs short, a task asks for more cores, so that a machine takes fewer at a time."""
        self.monitor = beside_driver(Monitor)

    def step(self) -> None:
        with uninterrupted():
            if time.monotonic() - self.watched >= BEAT_SECONDS:
                self._watch()
            self._submit()
            if self.flying and ray.wait(list(self.flying), timeout=BEAT_SECONDS)[0]:
                for reference in ray.wait(list(self.flying), num_returns=len(self.flying), timeout=0)[0]:
                    self._collect(reference)
                self._submit()

    def close(self) -> None:
        with uninterrupted():
            # A task must not go on writing to a cache that is being removed.
            if cancelled := list(self.flying):
                self._cancel(*cancelled)
                ray.wait(cancelled, num_returns=len(cancelled), timeout=_CANCEL_SECONDS)
            ray.kill(self.monitor)

    def _submit(self) -> None:
        # Twice the cores keeps a task ready for each, and shows an autoscaler that there is more to do.
        most = _MOST_IN_FLIGHT
        if self.workers and self.workers < self.cores:
            most = max(1, self.workers // self.cores_a_task)
        while len(self.flying) < most and (
            task := self.schedule.take(may_begin=len(self.flying) < 2 * self.cores)
        ):
            if task not in self.early:
                self._launch(task, {})
                self._launch_follower(task, most)
            elif (answer := self.early.pop(task)) is not None:
                self._settle(task, answer)

    def _launch(self, task: Task, coming: dict[Piece, Any]) -> None:
        work, needs, segment = task.round.work, task.needs, task.segment
        needs["CPU"] = max(needs["CPU"], self.cores_a_task)
        admitted = self.admission.admitted if self.admission else None
        setting = self._share(admitted, lambda: ray.put(tasks.Setting(self.monitor, self.sharing, admitted)))
        shared = self._share(id(work), lambda: ray.put(work))
        scanned = None
        if segment or len(task.round.tasks) == 1:
            order = self.schedule.order(task)
        else:
            order = self._share(task.round, lambda: ray.put(self.schedule.order(task)))
        if segment and segment.seconds < 0.6 * segment.own.duration and not self.crashes[task]:
            file = segment.own
            scanned = self._share((file.name, admitted), lambda: _scan.remote(setting, shared, file))
        others = {name: amount for name, amount in needs.items() if name not in ("CPU", "GPU")}
        placed = (_follow if coming else _do).options(
            num_cpus=needs["CPU"], num_gpus=needs.get("GPU", 0), resources=others
        )
        flight = _Flight(task, next(self.numbers), needs["CPU"])
        watch = flight.number, self.last_heard.pop(task, None)
        self.references[task] = placed.remote(setting, shared, order, task.pieces, coming, watch, scanned)
        self.flying[self.references[task]] = flight

    def _launch_follower(self, task: Task, most: int) -> None:
        """Start the pass that must go in order beside the pieces that it reads, with their references."""
        now: Round = task.round
        if task is now.tasks[-1] and len(now.tasks) >= _TASKS_WORTH_FOLLOWING and len(now.next) == 1:
            follower, *others = now.next[0].tasks
            is_free = not others and follower.round.waits_for == {now} and follower not in self.early
            if (
                is_free
                and follower.needs == {"CPU": 1}
                and now.open <= self.references.keys()
                and len(self.flying) < most
            ):
                self.early[follower] = None
                self._launch(follower, {other.pieces[0]: self.references[other] for other in now.open})

    def _share(self, name: object, make: Callable[[], Any]) -> Any:
        if name not in self.shared:
            self.shared[name] = make()
        return self.shared[name]

    def _collect(self, reference: Any) -> None:
        if reference not in self.flying:
            return
        try:
            answer = ray.get(reference)
        except RayTaskError as error:
            answer = error.cause if isinstance(error.cause, RayError) else InputError(describe(error.cause))
        except RayError as error:
            answer = error
        if not isinstance(answer, dict):
            # A machine that has just joined may be the cause.
            self._check_newcomers()
            self._hear()
        flight = self.flying.pop(reference)
        del self.references[flight.task]
        if isinstance(answer, OutOfMemoryError):
            self._make_room(flight)
        elif isinstance(answer, RayError):
            self._try_again(flight, f"crashed its process {ATTEMPTS} times")
        elif isinstance(answer, tasks.NotNowError):
            self._settle(flight.task, _AGAIN)
        else:
            self._settle(flight.task, answer)

    def _check_newcomers(self) -> None:
        if self.admission:
            self.admission.check_newcomers()

    def _make_room(self, flight: _Flight) -> None:
        """Only a task that had a machine to itself is to blame for a lack of memory."""
        if flight.cores >= self.most_cores:
            self._try_again(flight, "ran out of memory with a machine to itself")
            return
        if flight.cores >= self.cores_a_task:
            self.cores_a_task = min(2 * int(flight.cores), self.most_cores)
            self.progress.say(
                "A worker was killed for lack of memory."
                f" Going on with one task for every {self.cores_a_task} cores."
            )
        self._settle(flight.task, _AGAIN)

    def _try_again(self, flight: _Flight, what: str, attempts: int = 1) -> None:
        """A lost worker or machine is no fault of the video's, unless it happens every time."""
        task, reading = flight.task, flight.beat.reading if flight.beat else Reading()
        self.crashes[task] += attempts
        if self.crashes[task] == ATTEMPTS - 1:
            self.last_heard[task] = reading
        step = task.round.work.plan.graph.steps.get(reading.node)
        cause = blame(step, reading.frame, what) if step else f"the worker {what} before it began"
        self._settle(task, _AGAIN if self.crashes[task] < ATTEMPTS else InputError(cause))

    def _settle(self, task: Task, answer: Any) -> None:
        if task in self.early:
            self.early[task] = answer
        elif answer is _AGAIN:
            self.schedule.retry(task)
        elif isinstance(answer, InputError):
            self.schedule.fail(task, str(answer))
            for reference, flight in list(self.flying.items()):
                if reference in self.flying and self.schedule.is_futile(flight.task):
                    self._cancel(reference)
                    self._settle(flight.task, {})
        elif isinstance(answer, WatchgraphError):
            raise answer
        else:
            self.schedule.finish(task, answer)
        if task not in task.round.open:
            self.progress.finish(*task.pieces)
        if not task.round.open:
            self.shared.pop(task.round, None)

    def _cancel(self, *references: Any) -> None:
        flights = [self.flying.pop(reference) for reference in references]
        stop(self.monitor, {flight.number: self.references.pop(flight.task) for flight in flights})

    def _hear(self) -> None:
        beats = ray.get(self.monitor.read.remote()) if self.flying else {}
        for flight in (flight for flight in self.flying.values() if flight.number in beats):
            beat = beats[flight.number]
            if flight.beat is None or beat.reading != flight.beat.reading or beat.reading.waiting:
                flight.last_change = time.monotonic()
            flight.beat = beat

    def _watch(self) -> None:
        """Follow the cluster's size, the progress of each task, and whether one has hung."""
        self._check_newcomers()
        self._hear()
        self.watched = time.monotonic()
        machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.cores = max(1, int(sum(machine.get("CPU", 0) for machine in machines)))
        self.most_cores = max(1, *(int(machine.get("CPU", 0)) for machine in machines))
        self.cores_a_task = min(self.cores_a_task, self.most_cores)
        for reference, flight in list(self.flying.items()):
            if flight.beat is None:
                self._say_if_unmet(flight.task.needs | {"CPU": flight.cores}, machines)
            elif self.watched - flight.last_change > self.timeout and reference in self.flying:
                self._cancel(reference)
                # A call that holds the GIL stops the beats too, and must be retraced to be named.
                attempts = (
                    ATTEMPTS if flight.beat.is_exact else max(1, ATTEMPTS - 1 - self.crashes[flight.task])
                )
                self._try_again(flight, f"hung for {self.timeout:g} s (see --timeout)", attempts)
        readings = [flight.beat.reading for flight in self.flying.values() if flight.beat]
        self.progress.under_way = lambda: sum(reading.seconds for reading in readings if not reading.stage)

    def _say_if_unmet(self, needs: dict[str, float], machines: list[dict[str, float]]) -> None:
        wanted = ", ".join(f"{amount:g} {name}" for name, amount in needs.items())
        met = any(
            all(machine.get(name, 0) >= amount for name, amount in needs.items()) for machine in machines
        )
        if not met and wanted not in self.awaited:
            self.awaited.add(wanted)
            self.progress.say(f"Waiting for a machine with {wanted} to join the cluster.")

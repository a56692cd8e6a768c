"""Which pieces are still to be done, and in what order.

A recording is done in rounds: the pieces of one stage side by side, or a run of stages with one piece each.
A camera's pass is a round that waits for all its recordings. Recordings that have begun go before new ones.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from watchgraph.plan.jobs import Job, Piece, Segment
from watchgraph.plan.stages import Kind
from watchgraph.running.made import alone, lost
from watchgraph.running.pulse import Pulse
from watchgraph.running.work import Work
from watchgraph.store.cache import CacheEntry

Entries = dict[Piece, list[CacheEntry]]


@dataclass(frozen=True)
class Order:
    """What a task is sent: its recordings, and the entries that their pieces have so far."""

    jobs: tuple[Job, ...]
    held: Entries
    whole: bool = True
    """No recording is missing from `jobs` because it failed."""

    def carry_out(self, work: Work, pieces: Iterable[Piece], pulse: Pulse) -> Entries:
        for piece in pieces:
            self.held[piece] = work.do(piece, self.jobs, self.held, pulse, self.whole)
        return {piece: self.held[piece] for piece in pieces}


@dataclass(eq=False)
class Round:
    """Tasks that may run side by side, once the rounds before have ended."""

    work: Work
    jobs: Sequence[Job]
    waits_for: set["Round"]
    tasks: list["Task"] = field(default_factory=list)
    next: list["Round"] = field(default_factory=list)
    open: set["Task"] = field(default_factory=set)
    """The tasks that have not ended."""


@dataclass(eq=False)
class Task:
    round: Round
    pieces: list[Piece]
    """To be done one after another."""

    @property
    def segment(self) -> Segment | None:
        """The task's segment, if it has no other piece."""
        first, *others = self.pieces
        return first if isinstance(first, Segment) and not others else None

    @property
    def needs(self) -> dict[str, float]:
        needs = {"CPU": 1.0}
        for piece in self.pieces:
            resources = self.round.work.plan.stages[piece.stage].resources
            needs |= {name: max(amount, needs.get(name, 0.0)) for name, amount in resources.items()}
        # Ray takes fractions only below one.
        return {name: math.ceil(amount) if amount > 1 else amount for name, amount in needs.items()}


class Schedule:
    def __init__(self, cameras: Iterable[tuple[Work, Sequence[Job]]]) -> None:
        self.held: Entries = {}
        self.failed: dict[Job, str] = {}
        self.missing: list[Piece] = []
        """What the cache lacked at the start."""
        self._last: dict[Job, Round] = {}
        self._new: deque[Round] = deque()
        self._due: deque[Task] = deque()
        for work, jobs in cameras:
            self._add_camera(work, jobs)

    def is_done(self, job: Job) -> bool:
        return job in self.failed or job not in self._last or not self._last[job].open

    def take(self, *, may_begin: bool = True) -> Task | None:
        """The next task that can run now, if any. `may_begin` allows one of a further recording."""
        while self._due or (may_begin and self._new):
            if not self._due:
                self._due += self._new.popleft().tasks
            task = self._due.popleft()
            if not self.is_futile(task):
                return task
            self.finish(task, {})
        return None

    def is_futile(self, task: Task) -> bool:
        return all(job in self.failed for job in task.round.jobs)

    def order(self, task: Task) -> Order:
        if task.segment:
            return Order((alone(task.segment),), {task.segment: self.held[task.segment]})
        jobs = tuple(job for job in task.round.jobs if job not in self.failed)
        held = {piece: self.held[piece] for job in jobs for piece in job.pieces}
        return Order(jobs, held, len(jobs) == len(task.round.jobs))

    def retry(self, task: Task) -> None:
        self._due.appendleft(task)

    def finish(self, task: Task, entries: Entries) -> None:
        self.held |= entries
        task.round.open.remove(task)
        for later in reversed(task.round.next) if not task.round.open else ():
            later.waits_for.remove(task.round)
            if not later.waits_for:
                self._due.extendleft(reversed(later.tasks))

    def fail(self, task: Task, cause: str) -> None:
        if task.segment and task.segment.is_part:
            self.finish(task, {task.segment: [lost(task.segment, cause)]})
        else:
            self.failed |= {job: cause for job in task.round.jobs if job not in self.failed}
            self.finish(task, {})

    def _add_camera(self, work: Work, jobs: Sequence[Job]) -> None:
        stored: dict[str, list[CacheEntry]] = {}
        # A segment that is made again may come out with a gap, of which the stored passes know nothing.
        unsure: set[Job] = set()
        for number, stage in enumerate(work.plan.stages):
            groups = [jobs] if stage.kind is Kind.PER_CAMERA else [[job] for job in jobs]
            for group in groups:
                pieces, trusted = group[0].stages[number], unsure.isdisjoint(group)
                for piece in pieces:
                    if trusted and piece.partition not in stored:
                        stored[piece.partition] = work.cache.entries(piece.partition)
                    self.held[piece] = stored[piece.partition] if trusted else []
                if missing := [piece for piece in pieces if work.remainder(piece, self.held[piece])]:
                    self._add_round(work, group, missing)
                    unsure.update(group if stage.kind is Kind.SEGMENTS or not trusted else ())

    def _add_round(self, work: Work, jobs: Sequence[Job], pieces: list[Piece]) -> None:
        self.missing += pieces
        before = {self._last[job] for job in jobs if job in self._last}
        if len(pieces) == len(before) == 1 and _can_go_on(last := next(iter(before)), jobs):
            last.tasks[0].pieces += pieces
            return
        new = Round(work, jobs, before)
        new.tasks = [Task(new, [piece]) for piece in pieces]
        new.open = set(new.tasks)
        for earlier in before:
            earlier.next.append(new)
        self._new += [] if before else [new]
        self._last |= dict.fromkeys(jobs, new)


def _can_go_on(last: Round, jobs: Sequence[Job]) -> bool:
    """Whether the next stage can join the last round's only task, which saves a trip through Ray.

    Not after a segment of joined files: its failure leaves only a gap, and that of a pass fails them all.
    """
    task, *others = last.tasks
    return not others and list(last.jobs) == list(jobs) and not (task.segment and task.segment.is_part)

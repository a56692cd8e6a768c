"""The order in which the pieces of many recordings are handed to workers."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from watchgraph.plan.jobs import Job, Piece, Segment
from watchgraph.running.work import Work

# A batch that follows other pieces takes a worker process of its own, which a short video does not repay.
_PIECES_TO_OVERLAP = 4


@dataclass(frozen=True)
class Batch:
    """Pieces of one recording, to be done in order."""

    job: Job
    pieces: tuple[Piece, ...]
    follows: tuple[Piece, ...] = ()
    """Others do these meanwhile. The batch waits for each when it needs it, and ends after them all."""
    is_last: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    job: int
    order: Segment | Batch
    """A segment travels without its job, which may list thousands of files."""
    needs: dict[str, float]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.order.pieces if isinstance(self.order, Batch) else (self.order,)


class Schedule:
    """A recording is done in rounds: the pieces of one stage side by side, and a batch with the stages that
    follow, up to the next that has several pieces. Recordings that have begun go before new ones."""

    def __init__(self, work: Work, jobs: Sequence[Job]) -> None:
        self._work = work
        self._new = enumerate(jobs)
        self._rounds: dict[int, deque[list[Task]]] = {}
        self._unfinished: dict[int, set[Task]] = {}
        """Of each recording's present round."""
        self._due: deque[Task] = deque()

    def take(self, *, may_begin: bool) -> Task | None:
        """The next task that can run now, if any. `may_begin` allows one of a further recording."""
        if may_begin and not self._due and (new := next(self._new, None)):
            self._rounds[new[0]] = deque(self._plan(*new))
            self._next_round(new[0])
        return self._due.popleft() if self._due else None

    def retry(self, task: Task) -> None:
        self._due.appendleft(task)

    def finish(self, task: Task) -> None:
        self._unfinished[task.job].remove(task)
        if not self._unfinished[task.job]:
            self._next_round(task.job)

    def drop(self, job: int) -> None:
        del self._rounds[job], self._unfinished[job]
        self._due = deque(task for task in self._due if task.job != job)

    def _next_round(self, job: int) -> None:
        if not self._rounds[job]:
            del self._rounds[job], self._unfinished[job]
            return
        tasks = self._rounds[job].popleft()
        self._unfinished[job] = set(tasks)
        self._due.extendleft(reversed(tasks))

    def _plan(self, number: int, job: Job) -> Iterator[list[Task]]:
        spread: list[Piece] = []
        after: list[Piece] = []
        for pieces in job.stages:
            missing = [piece for piece in pieces if not self._work.cache.has(piece.key)]
            # A crash in a segment of a joined recording must be told from one in its passes.
            if len(missing) < 2 and not any(
                isinstance(piece, Segment) and piece.is_part for piece in missing
            ):
                after += missing
                continue
            yield from self._round(number, spread, Batch(job, tuple(after)))
            spread, after = missing, []
        yield from self._round(number, spread, Batch(job, tuple(after), is_last=True))

    def _round(self, number: int, spread: list[Piece], batch: Batch) -> Iterator[list[Task]]:
        tasks = [
            Task(
                number,
                piece if isinstance(piece, Segment) else Batch(batch.job, (piece,)),
                self._needs([piece]),
            )
            for piece in spread
        ]
        needs = self._needs(batch.pieces)
        if batch.pieces and len(tasks) >= _PIECES_TO_OVERLAP and needs == {"CPU": 1}:
            # It mostly waits, and holding a core it could starve the pieces that it waits for.
            tasks.insert(
                _PIECES_TO_OVERLAP, Task(number, replace(batch, follows=tuple(spread)), {"CPU": 0.0})
            )
            yield tasks
            return
        if tasks:
            yield tasks
        if batch.pieces or batch.is_last:
            yield [Task(number, batch, needs)]

    def _needs(self, pieces: Sequence[Piece]) -> dict[str, float]:
        """What a task needs to do these one after another."""
        needs = {"CPU": 1.0}
        for piece in pieces:
            resources = self._work.plan.stages[piece.stage].resources
            needs |= {name: max(amount, needs.get(name, 0.0)) for name, amount in resources.items()}
        # Ray takes fractions only below one.
        return {name: math.ceil(amount) if amount > 1 else amount for name, amount in needs.items()}

"""How far a run is, for whoever cares to look from another thread."""

import time
from collections.abc import Callable, Iterable

from watchgraph.plan.jobs import Piece, Segment
from watchgraph.running.tally import NodeLog


class Progress:
    """Counts seconds of footage. What the cache already holds is no part of it."""

    def __init__(self, say: Callable[[str], None] = lambda _: None) -> None:
        self.say = say
        """Takes a line that the user should see now."""
        self.logs: dict[str, NodeLog] = {}
        """What each node has done for the videos that are finished."""
        self.total = 0.0
        self.under_way: Callable[[], float] = float
        self._finished = 0.0
        self._began = time.perf_counter()
        self._open: dict[Piece, float] = {}

    def expect(self, segments: Iterable[Segment]) -> None:
        self._open = {segment: segment.seconds for segment in segments}
        self.total, self._finished = sum(self._open.values()), 0.0

    def finish(self, *pieces: Piece) -> None:
        self._finished += sum(self._open.pop(piece, 0.0) for piece in pieces)

    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    @property
    def done(self) -> float:
        return min(self.total, self._finished + self.under_way())

"""How far a run is, for whoever cares to look from another thread."""

import time
from collections.abc import Callable, Iterable

from watchgraph.plan.jobs import Piece, Segment


class Progress:
    """Counts seconds of footage. What the cache already holds is no part of it."""

    def __init__(self, say: Callable[[str], None] = lambda _: None) -> None:
        self.say = say
        """Takes a line that the user should see now."""
        self.total = 0.0
        self.under_way: Callable[[], float] = float
        self._finished = 0.0
        self._began = time.perf_counter()
        self._open: dict[str, float] = {}

    def expect(self, segments: Iterable[Segment]) -> None:
        for segment in segments:
            self._open[segment.key] = segment.seconds
            self.total += segment.seconds

    def finish(self, *pieces: Piece) -> None:
        self._finished += sum(self._open.pop(piece.key, 0.0) for piece in pieces)

    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    @property
    def done(self) -> float:
        return min(self.total, self._finished + self.under_way())

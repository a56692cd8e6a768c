"""The sentence that keeps a calm night from being taken for an empty one."""

import math

from watchgraph import Events, Stamp, clock_seconds, length_text, moment_text

_EXAMPLES = 3


class MovementTally:
    def __init__(self) -> None:
        self.watched = False
        self._count = 0
        self._seconds = 0.0
        self._earliest: list[Stamp] = []

    def add(self, movement: Events | None) -> None:
        if movement is None:
            return
        self.watched = True
        self._count += len(movement)
        self._seconds += sum(event.last.time - event.first.time for event in movement)
        firsts = [*self._earliest, *(event.first for event in movement.items[:_EXAMPLES])]
        self._earliest = sorted(firsts, key=lambda at: clock_seconds(at.file, at.time) or math.inf)[
            :_EXAMPLES
        ]

    def sentence(self) -> str:
        if not self._count:
            return "Nothing moved in the footage that was read."
        times = {1: "once", 2: "twice"}.get(self._count, f"{self._count:,} times")
        more = self._count - len(self._earliest)
        when = ", ".join(map(_when_and_where, self._earliest)) + (f" and {more:,} more" if more else "")
        return (
            f"Something moved {times}, for {length_text(self._seconds)} in all: at {when}. See movement.csv."
        )


def _when_and_where(at: Stamp) -> str:
    where = at.file.camera if at.file.start_time else at.file.name
    return f"{moment_text(at)} ({where})" if where else moment_text(at)

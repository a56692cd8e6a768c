"""The sentence that keeps a calm night from being taken for an empty one."""

from watchgraph import Events
from watchgraph_nodes.sink._times import length_text, moment_text

_EXAMPLES = 3


class MovementTally:
    def __init__(self) -> None:
        self.watched = False
        self._count = 0
        self._seconds = 0.0
        self._examples: list[str] = []

    def add(self, movement: Events | None) -> None:
        if movement is None:
            return
        self.watched = True
        self._count += len(movement)
        self._seconds += sum(event.last.time - event.first.time for event in movement)
        for event in movement.items[: _EXAMPLES - len(self._examples)]:
            file = event.first.file
            where = file.camera if file.start_time else file.name
            self._examples.append(
                f"{moment_text(event.first)} ({where})" if where else moment_text(event.first)
            )

    def sentence(self) -> str:
        if not self._count:
            return "Nothing moved in the footage that was read."
        times = {1: "once", 2: "twice"}.get(self._count, f"{self._count:,} times")
        more = self._count - len(self._examples)
        when = ", ".join(self._examples) + (f" and {more:,} more" if more else "")
        return (
            f"Something moved {times}, for {length_text(self._seconds)} in all: at {when}. See movement.csv."
        )

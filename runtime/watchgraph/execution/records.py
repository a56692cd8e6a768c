"""The streams that leave a stage, on disk: chunks in which each stream is pickled by itself."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import cloudpickle

from watchgraph.errors import InputError, describe
from watchgraph.footage.recording import Span, Stamp
from watchgraph.graph.model import Link

_CHUNK = 256
_PROTOCOL = 4  # quicker than 5 for small arrays, and they come back writable
_STAMPS = Link("", "")


def pack(link: Link, value: Any) -> bytes:
    """A type that a script defines cannot be imported on a worker, so it goes along by value."""
    try:
        return cloudpickle.dumps(value, _PROTOCOL)
    except Exception as error:
        raise InputError(
            f"the values of '{link}' must be stored, but cannot be pickled: {describe(error)}"
        ) from error


class RecordWriter:
    """Keeps the slots of the frames inside `span`: those of a warm-up belong to another segment."""

    def __init__(self, file: BinaryIO, links: Iterable[Link], span: Span) -> None:
        self.file, self.span = file, span
        self.queues: dict[Link, deque[Any]] = {link: deque() for link in (_STAMPS, *links)}
        self._stamps = self.queues[_STAMPS]

    def add(self, at: Stamp) -> None:
        self._stamps.append(at)
        if len(self._stamps) % _CHUNK == 0:
            self.write()

    def write(self) -> None:
        """Store the frames for which every stream has answered."""
        count = min(map(len, self.queues.values()))
        slots = {link: [queue.popleft() for _ in range(count)] for link, queue in self.queues.items()}
        owned = [row for row, at in enumerate(slots[_STAMPS]) if self.span.start <= at.time < self.span.end]
        if owned:
            chunk = {link: pack(link, [values[row] for row in owned]) for link, values in slots.items()}
            pickle.dump(chunk, self.file, _PROTOCOL)


def read_records(path: Path, links: Sequence[Link]) -> Iterator[tuple[Any, ...]]:
    """Per frame: its stamp, then its value on each of `links`."""
    with path.open("rb") as file:
        while file.peek(1):
            chunk = pickle.load(file)
            yield from zip(*(pickle.loads(chunk[link]) for link in (_STAMPS, *links)), strict=True)

"""The streams that leave a stage, on disk: chunks of frames, in which each stream is pickled by itself.

A chunk begins with its frames' times and its streams' sizes, so a reader can seek over the unwanted.
"""

import io
import pickle
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import cloudpickle
import numpy as np

from watchgraph.core.errors import InputError, describe
from watchgraph.core.recording import Span, Stamp
from watchgraph.graph.model import Link

_CHUNK = 256
STAMPS = Link("", "")
"""The stream of each frame's number, time, whether it follows a break, and the name of its file."""


class _Pickler(cloudpickle.Pickler):
    """A type that a script defines cannot be imported on a worker, so it goes along by value."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype.kind in "biuf":
            # For small arrays this takes half the time of NumPy's own way, in both directions.
            return np.ndarray, (value.shape, value.dtype, bytearray(value.data))
        return super().reducer_override(value)


def pack(link: Link, value: Any) -> bytes:
    packed = io.BytesIO()
    try:
        _Pickler(packed, pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception as error:
        raise InputError(
            f"the values of '{link}' must be stored, but cannot be pickled: {describe(error)}"
        ) from error
    return packed.getvalue()


class RecordWriter:
    """Keeps the slots of the frames inside `span`: those of a warm-up belong to another piece."""

    def __init__(self, file: BinaryIO, links: Iterable[Link], span: Span) -> None:
        self.file, self.span = file, span
        self.queues: dict[Link, deque[Any]] = {link: deque() for link in links}
        self._stamps: deque[Stamp] = deque()

    def add(self, stamps: Iterable[Stamp]) -> None:
        self._stamps += stamps
        if min(map(len, (self._stamps, *self.queues.values()))) >= _CHUNK:
            self.write()

    def write(self) -> None:
        """Store the frames for which every stream has answered."""
        rows = range(min(map(len, (self._stamps, *self.queues.values()))))
        times = [self._stamps.popleft().time for _ in rows]
        slots = {link: [queue.popleft() for _ in rows] for link, queue in self.queues.items()}
        owned = _inside(times, self.span)
        if times[owned] and slots:
            packed = {str(link): pack(link, values[owned]) for link, values in slots.items()}
            pickle.dump((times[owned], {name: len(data) for name, data in packed.items()}), self.file)
            self.file.writelines(packed.values())


def read_stream(path: Path, link: Link, span: Span) -> Iterator[Any]:
    """The value of each frame inside `span`."""
    with path.open("rb") as file:
        while file.peek(1):
            times, sizes = pickle.load(file)
            if times[0] >= span.end:
                return
            for name, size in sizes.items():
                if name == str(link) and times[-1] >= span.start:
                    yield from pickle.loads(file.read(size))[_inside(times, span)]
                else:
                    file.seek(size, io.SEEK_CUR)


def _inside(times: list[float], span: Span) -> slice:
    return slice(bisect_left(times, span.start), bisect_left(times, span.end))

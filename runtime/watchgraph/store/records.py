"""The streams that leave a stage, in a file: chunks of frames, in which each stream is sealed by itself.

A chunk begins with its frames' times and its streams' sizes, so a reader can seek over the unwanted.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import SEEK_CUR
from itertools import count
from typing import IO, Any

from watchgraph.core.recording import Span, Stamp
from watchgraph.store.seal import Seal, pack

_CHUNK = 256
_LENGTH_BYTES = 3


class RecordWriter:
    """Keeps the slots of the frames inside `span`: those of a warm-up belong to another piece."""

    def __init__(self, file: IO[bytes], streams: Mapping[Any, str], span: Span, seal: Seal) -> None:
        """`streams` gives the name under which each output is stored."""
        self.file, self.span, self._names, self._seal = file, span, streams, seal
        self.queues: dict[Any, deque[Any]] = {link: deque() for link in streams}
        self._stamps: deque[Stamp] = deque()
        self._chunks = 0

    def add(self, stamps: Iterable[Stamp]) -> None:
        self._stamps += stamps
        if min(map(len, (self._stamps, *self.queues.values()))) >= _CHUNK:
            self.write()

    def write(self) -> None:
        """Store the frames for which every stream has answered."""
        answered = min(map(len, (self._stamps, *self.queues.values())))
        for done in range(0, answered, _CHUNK):
            rows = range(min(_CHUNK, answered - done))
            times = [self._stamps.popleft().time for _ in rows]
            slots = {link: [queue.popleft() for _ in rows] for link, queue in self.queues.items()}
            owned = _inside(times, self.span)
            if times[owned] and slots:
                packed = {self._names[link]: pack(link, values[owned]) for link, values in slots.items()}
                self._write_chunk(times[owned], packed)

    def close(self) -> None:
        """An empty chunk marks the end, or a file that was cut short would pass for quiet footage."""
        self.write()
        self._write_chunk([], {})

    def _write_chunk(self, times: list[float], packed: Mapping[str, bytes]) -> None:
        seal = self._seal.at(self._chunks)
        blocks = {name: seal.at(name).close(data) for name, data in packed.items()}
        head = seal.close(pack("times", (times, {name: len(block) for name, block in blocks.items()})))
        self.file.writelines([len(head).to_bytes(_LENGTH_BYTES), head, *blocks.values()])
        self._chunks += 1


def read_chunks(file: IO[bytes], names: Sequence[str], span: Span, seal: Seal) -> Iterator[list[list[Any]]]:
    """For each chunk that has frames inside `span`, their values in each of the streams with these names."""
    for chunk in map(seal.at, count()):
        times, sizes = chunk.open(file.read(int.from_bytes(file.read(_LENGTH_BYTES))))
        if not times or times[0] >= span.end:
            return
        wanted, columns = _inside(times, span), {}
        for name, size in sizes.items():
            if name in names and times[wanted]:
                columns[name] = chunk.at(name).open(file.read(size))[wanted]
            else:
                file.seek(size, SEEK_CUR)
        if columns:
            yield [columns[name] for name in names]


def _inside(times: list[float], span: Span) -> slice:
    return slice(bisect_left(times, span.start), bisect_left(times, span.end))

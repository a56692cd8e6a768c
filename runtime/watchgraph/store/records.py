"""The streams that leave a stage, in a file: chunks of frames, in which each stream is sealed by itself.

A chunk begins with its frames' times and its streams' sizes, so a reader can seek over the unwanted.
"""

from bisect import bisect_left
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
        self.queues: dict[Any, list[Any]] = {link: [] for link in streams}
        self._times: list[float] = []
        self._chunks = 0

    def add(self, stamps: Iterable[Stamp], least: int = _CHUNK) -> None:
        """Store the frames for which every stream has answered, once they fill a chunk."""
        self._times += (at.time for at in stamps)
        queues = self._times, *self.queues.values()
        while (size := min(_CHUNK, *map(len, queues))) >= least:
            owned = _inside(self._times[:size], self.span)
            if self._times[owned] and self.queues:
                packed = {self._names[link]: pack(link, queue[owned]) for link, queue in self.queues.items()}
                self._write_chunk(self._times[owned], packed)
            for queue in queues:
                del queue[:size]

    def close(self) -> None:
        """An empty chunk marks the end, or a file that was cut short would pass for quiet footage."""
        self.add((), least=1)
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

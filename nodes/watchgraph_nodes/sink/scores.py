"""The score of every frame."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from watchgraph import Gap, InputError, Node, Reader, Score, SourceFile, Stamp, Timeline
from watchgraph_nodes.sink._growing_table import GrowingTable

_REACH_SECONDS = 1.0
_SAME_FRAME_SECONDS = 1e-4
_ROWS_AT_ONCE = 2048
_COLUMNS = ("frame", "time_s", "score")


class _Sample(NamedTuple):
    time: float
    values: dict[str, float]


class _FileRows:
    def __init__(self, table: GrowingTable, file: SourceFile, reader: Reader) -> None:
        self.table, self.offset = table, file.offset
        self._name, self._log = file.name, reader.log
        self._lost = reader.scan(file).gaps
        self._known = -1
        self._ahead: list[Gap] = []

    def is_unread(self, time: float) -> bool:
        """Ask in order of time. Decoding finds further gaps while the rows are written."""
        found = self._log.gaps.get(self._name, ())
        if len(found) != self._known:
            self._known, self._ahead = len(found), sorted([*self._lost, *found], reverse=True)
        time += _SAME_FRAME_SECONDS - self.offset
        while self._ahead and self._ahead[-1].end_s <= time:
            self._ahead.pop()
        return bool(self._ahead) and self._ahead[-1].start_s <= time


class WriteScores(Node):
    """Write `FOLDER/scores.csv`: a row per source frame, with the score and each of its terms.

    A frame that was not analysed repeats the nearest one that was, within a second. Further from any it
    scores 0. A frame that could not be read has empty cells.
    """

    sink = True

    def start(self) -> None:
        self._frames = self._source_frames()
        self._next = next(self._frames, None)
        self._last = _Sample(-math.inf, {"score": 0.0})
        self._timeline = Timeline()
        self._pending: list[_Sample] = []

    def process(self, score: Score, at: Stamp) -> None:
        values = {"score": round(float(score.value), 5)}
        for term, value in score.terms.items():
            values[f"term_{term}" if term in _COLUMNS else term] = round(float(value), 5)
        self._write_until(_Sample(at.time, values))

    def finish(self) -> Timeline:
        self._write_until(_Sample(math.inf, {"score": 0.0}))
        self._summarise()
        return self._timeline

    def _write_until(self, coming: _Sample) -> None:
        last, self._last = self._last, coming
        while self._next and self._next[1] < coming.time:
            number, time, rows = self._next
            nearest = last if time - last.time <= coming.time - time else coming
            distance = abs(nearest.time - time)
            if distance > _SAME_FRAME_SECONDS and rows.is_unread(time):
                values = {}
            else:
                values = nearest.values if distance <= _REACH_SECONDS else dict.fromkeys(nearest.values, 0.0)
                self._pending.append(_Sample(time, values))
            rows.table.add({"frame": number, "time_s": round(time - rows.offset, 4), **values})
            if len(self._pending) == _ROWS_AT_ONCE:
                self._summarise()
            self._next = next(self._frames, None)

    def _summarise(self) -> None:
        rows, self._pending = self._pending, []
        names = {name: None for row in rows for name in row.values}
        columns = {name: np.array([row.values.get(name, np.nan) for row in rows]) for name in names}
        self._timeline.add(np.array([row.time for row in rows]), columns)

    def _source_frames(self) -> Iterator[tuple[int, float, _FileRows]]:
        """Each frame's number and time in the recording. A file's table is closed once it is left."""
        for file in self.video.files:
            try:
                times = self.reader.scan(file).times + file.offset
            except InputError:
                continue
            rows = _FileRows(GrowingTable(self.output_path("scores.csv", file), _COLUMNS), file, self.reader)
            for number in range(*np.searchsorted(times, [file.begin, file.end])):
                yield number, float(times[number]), rows
            rows.table.close()

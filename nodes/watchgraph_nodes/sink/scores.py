"""The score of every frame."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from watchgraph import InputError, Node, Score, SourceFile, Stamp
from watchgraph_nodes.sink._growing_table import GrowingTable
from watchgraph_nodes.sink._timeline import Timeline

_REACH_SECONDS = 1.0
_ROWS_AT_ONCE = 2048
_COLUMNS = ("frame", "time_s", "score")


class _Sample(NamedTuple):
    time: float
    values: dict[str, float]


class _SourceFrame(NamedTuple):
    time: float
    """In the recording's time."""
    number: int
    unread: bool
    table: GrowingTable


class WriteScores(Node):
    """Write `FOLDER/scores.csv`: a row per source frame, with the score and each of its terms.

    A frame that was not analysed repeats the nearest one that was, within a second. Further from any it
    scores 0 if it was passed over as idle. A frame that could not be read has empty cells.
    """

    sink = True

    def start(self) -> None:
        self._frames = self._source_frames()
        self._next = next(self._frames, None)
        self._last = _Sample(-math.inf, {"score": 0.0})
        self._last_read = -math.inf
        self._timeline = Timeline()
        self._pending: list[_Sample] = []

    def process(self, score: Score | None, at: Stamp) -> None:
        if at.after_break:
            self._write_until(self._last_read + _REACH_SECONDS, at.time, self._last)
            self._write_until(at.time - _REACH_SECONDS, at.time, None)
        self._last_read = at.time
        if score is None:
            return
        values = {"score": round(float(score.value), 5)}
        for term, value in score.terms.items():
            values[f"term_{term}" if term in _COLUMNS else term] = round(float(value), 5)
        sample = _Sample(at.time, values)
        self._write_until(at.time, math.inf, sample)
        self._last = sample

    def finish(self) -> Timeline:
        self._write_until(math.inf, math.inf, self._last)
        self._summarise()
        return self._timeline

    def _write_until(self, time: float, limit: float, coming: _Sample | None) -> None:
        """Write the frames between the last sample and the `coming` one, or blanks if that is `None`."""
        while (frame := self._next) and frame.time < min(time, limit):
            values: dict[str, float] = {}
            if coming and not frame.unread:
                nearest = self._last if frame.time - self._last.time <= coming.time - frame.time else coming
                near = abs(nearest.time - frame.time) <= _REACH_SECONDS
                values = nearest.values if near else dict.fromkeys(nearest.values, 0.0)
                self._pending.append(_Sample(frame.time, values))
            frame.table.add({"frame": frame.number, "time_s": round(frame.time - self._offset, 4), **values})
            if len(self._pending) == _ROWS_AT_ONCE:
                self._summarise()
            self._next = next(self._frames, None)

    def _summarise(self) -> None:
        rows, self._pending = self._pending, []
        names = {name: None for row in rows for name in row.values}
        columns = {name: np.array([row.values.get(name, np.nan) for row in rows]) for name in names}
        self._timeline.add(np.array([row.time for row in rows]), columns)

    def _source_frames(self) -> Iterator[_SourceFrame]:
        for file in self.video.files:
            try:
                yield from self._frames_of(file)
            except InputError:
                continue

    def _frames_of(self, file: SourceFile) -> Iterator[_SourceFrame]:
        scan = self.reader.scan(file)
        table = GrowingTable(self.output_path("scores.csv", file), _COLUMNS)
        self._offset = file.offset
        for number, time in enumerate(map(float, scan.times)):
            if file.begin <= time + file.offset < file.end:
                unread = any(gap.start_s < time < gap.end_s for gap in scan.gaps)
                yield _SourceFrame(time + file.offset, number, unread, table)
        table.close()

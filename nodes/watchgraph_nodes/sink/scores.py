"""The score of every frame."""

import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np
from numpy.typing import NDArray

from watchgraph import Gap, InputError, Node, Score, SourceFile, Stamp, Timeline, write_table

Floats = NDArray[np.float64]

_NEAREST_SECONDS = 1.0
_SAME_FRAME_SECONDS = 1e-4
_SAMPLES_AT_ONCE = 2048
_COLUMNS = ("frame", "time_s", "score")


class WriteScores(Node):
    """Write `FOLDER/scores.csv`: a row per source frame, with the score and each of its terms.

    A frame that was not analysed repeats the nearest one that was, within a second. Further from any it
    scores 0. A frame that could not be read has empty cells.
    """

    sink = True

    def start(self) -> None:
        self._files = deque(self.video.files)
        self._table: _Table | None = None
        self._times, self._scores = [-math.inf], [Score(0.0)]
        self._terms: dict[str, float] = {}
        self._timeline = Timeline()

    def process(self, score: Score, at: Stamp) -> None:
        self._times.append(at.time)
        self._scores.append(score)
        if len(self._times) == _SAMPLES_AT_ONCE:
            self._write()

    def finish(self) -> Timeline:
        self._times.append(math.inf)
        self._scores.append(Score(0.0))
        self._write()
        return self._timeline

    def _write(self) -> None:
        """The rows of the frames before the newest sample."""
        sampled, scores = np.array(self._times), self._scores
        self._times, self._scores = self._times[-1:], scores[-1:]
        for score in scores:
            self._terms |= score.terms
        names = ["score", *(f"term_{term}" if term in _COLUMNS else term for term in self._terms)]
        columns = [[score.value for score in scores]]
        columns += ([score.terms.get(term, math.nan) for score in scores] for term in self._terms)
        samples = np.array(columns, float).T.round(5)
        while table := self._table or self._next_table():
            numbers, times = table.take_before(sampled[-1])
            nearest = np.searchsorted(sampled, times, "right")
            nearest -= times - sampled[nearest - 1] <= sampled[nearest] - times
            distance, values = abs(sampled[nearest] - times), samples[nearest]
            values[(distance > _NEAREST_SECONDS)[:, None] & ~np.isnan(values)] = 0
            gaps = [*table.lost, *self.reader.log.gaps.get(table.file.name, ())]
            read = (distance <= _SAME_FRAME_SECONDS) | ~_in_gaps(times - table.file.offset, gaps)
            values[~read] = math.nan
            table.add(numbers, times, values)
            self._timeline.add(times[read], dict(zip(names, values[read].T, strict=True)))
            if len(table.times):
                return
            table.close(names)
            self._table = None

    def _next_table(self) -> "_Table | None":
        while self._files and not self._table:
            file = self._files.popleft()
            try:
                scan = self.reader.scan(file)
            except InputError:
                continue
            self._table = _Table(self.output_path("scores.csv", file), file, scan.times, scan.gaps)
        return self._table


class _Table:
    """Of one file. Its rows wait on disk, since a further term may appear in the last of them."""

    def __init__(self, path: Path, file: SourceFile, times: Floats, lost: Sequence[Gap]) -> None:
        self.path, self.file, self.lost = path, file, lost
        first, stop = np.searchsorted(times + file.offset, [file.begin, file.end]).tolist()
        self.times, self._number = times[first:stop] + file.offset, first
        """Of the frames that have no row yet."""
        self._spool = SpooledTemporaryFile(1 << 20, dir=str(path.parent))  # noqa: SIM115
        self._blocks: list[tuple[int, int]] = []
        """The bytes and the number of scores a row, for each `add`."""

    def take_before(self, time: float) -> tuple[range, Floats]:
        count = int(np.searchsorted(self.times, time))
        taken, self.times = self.times[:count], self.times[count:]
        self._number += count
        return range(self._number - count, self._number), taken

    def add(self, numbers: range, times: Floats, values: Floats) -> None:
        # Most values repeat, and turning them into text takes the longest. Adding 0 removes the sign of -0.
        distinct, places = np.unique(values + 0.0, return_inverse=True)
        texts = np.array(list(map(str, distinct.tolist())), object)
        texts[np.isnan(distinct)] = ""
        seconds = map(str, (times - self.file.offset).round(4).tolist())
        rows = zip(map(str, numbers), seconds, *texts[places.reshape(values.shape).T].tolist(), strict=True)
        size = self._spool.write("\n".join([*map(",".join, rows), ""]).encode())
        self._blocks.append((size, values.shape[1]))

    def close(self, names: list[str]) -> None:
        write_table(self.path, [*_COLUMNS[:2], *names], ())
        with self._spool as rows, self.path.open("ab") as table:
            rows.seek(0)
            for size, columns in self._blocks:
                table.write(rows.read(size).replace(b"\n", b"," * (len(names) - columns) + b"\r\n"))


def _in_gaps(times: Floats, gaps: list[Gap]) -> NDArray[np.bool_]:
    starts, ends = np.array([(-math.inf, -math.inf), *sorted(gap[:2] for gap in gaps)]).T
    times = times + _SAME_FRAME_SECONDS
    return times < np.maximum.accumulate(ends)[np.searchsorted(starts, times, "right") - 1]

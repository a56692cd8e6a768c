"""A table whose columns are known only once its last row is."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile

from watchgraph import write_table

_ROWS_AT_ONCE = 2048


class GrowingTable:
    """Rows wait on disk, so that memory does not grow with their number."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path = path
        self._columns = dict.fromkeys(columns)
        self._rows: list[Mapping[str, object]] = []
        self._batches = 0
        self._spool = SpooledTemporaryFile(1 << 20, dir=str(path.parent))  # noqa: SIM115

    def add(self, row: Mapping[str, object]) -> None:
        if not row.keys() <= self._columns.keys():
            self._columns |= dict.fromkeys(row)
        self._rows.append(row)
        if len(self._rows) == _ROWS_AT_ONCE:
            pickle.dump(self._rows, self._spool)
            self._rows = []
            self._batches += 1

    def close(self) -> None:
        with self._spool:
            self._spool.seek(0)
            write_table(self._path, list(self._columns), (map(row.get, self._columns) for row in self._all()))

    def _all(self) -> Iterator[Mapping[str, object]]:
        for _ in range(self._batches):
            yield from pickle.load(self._spool)
        yield from self._rows

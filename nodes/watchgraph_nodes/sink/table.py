"""Any stream of records, as a table."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from watchgraph import Events, Node, SourceFile, Stamp
from watchgraph_nodes.sink._growing_table import GrowingTable

_MOST_CELLS = 256
_SINGULAR = {"boxes": "box", "scores": "score", "classes": "class", "ids": "id"}
_WHEN = ("frame", "time_s")


class WriteTable(Node):
    """Write any records to `FOLDER/NODE_NAME.csv`, a column per field.

    Detections, tracks and lists of records give a row per item; anything else gives a row per frame. An array
    gives a column per value, or past 256 values only its shape. Wire `value` for a stream, or `result` for
    what a node returns for the whole video, such as events.
    """

    def start(self, result: Any | None = None) -> None:
        self._files = iter(self.video.files)
        self._file: SourceFile | None = None
        self._result = result

    def process(self, value: Any | None, at: Stamp) -> None:
        if self._result is not None:
            return
        while at.file != self._file:
            self._open(next(self._files), _WHEN)
        for record in _records(value):
            cells = {f"value_{name}" if name in _WHEN else name: cell for name, cell in _cells(record)}
            self._table.add({"frame": at.frame, "time_s": round(at.time - at.file.offset, 4), **cells})

    def finish(self) -> None:
        if self._result is not None:
            rows = [dict(_cells(record)) for record in _records(self._result)]
            self._open(self.video.files[0], () if any(rows) else ("value",))
            for row in filter(None, rows):
                self._table.add(row)
        if self._file:
            self._table.close()

    def _open(self, file: SourceFile, columns: tuple[str, ...]) -> None:
        if self._file:
            self._table.close()
        self._file = file
        self._table: GrowingTable = GrowingTable(self.output_path(f"{self.node_name}.csv", file), columns)


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Stamp):
        return {"video": value.file.name, "frame": value.frame, "time_s": value.time - value.file.offset}
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return value._asdict()
    return value if isinstance(value, Mapping) else None


def _records(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, Events):
        return list(value)
    named = _fields(value)
    if named is None:
        several = isinstance(value, list | tuple) and all(_fields(item) is not None for item in value)
        return list(value) if several else [value]
    if isinstance(value, Mapping | tuple) or not isinstance(value, Sized):
        return [value]
    columns = {_SINGULAR.get(name, name): column for name, column in named.items()}
    return [_row_of(columns, row, len(value)) for row in range(len(value))]


def _row_of(value: Any, row: int, rows: int) -> Any:
    """One object's part of a record that holds arrays with a row per object."""
    if isinstance(value, Mapping):
        return {name: _row_of(column, row, rows) for name, column in value.items()}
    return value[row] if isinstance(value, np.ndarray) and value.shape[:1] == (rows,) else value


def _cells(value: Any, name: str = "") -> Iterator[tuple[str, object]]:
    if (named := _fields(value)) is not None:
        for key, item in named.items():
            yield from _cells(item, f"{name}_{key}" if name else str(key))
    elif isinstance(value, np.ndarray | list | tuple):
        shape = value.shape if isinstance(value, np.ndarray) else (len(value),)
        if np.prod(shape) > _MOST_CELLS:
            yield name or "value", f"{' x '.join(map(str, shape))} values"
        elif name == "box" and shape == (4,):
            yield from _cells(dict(zip("xywh", value, strict=True)))
        else:
            items = value.flat if isinstance(value, np.ndarray) else value
            yield from _cells(dict(enumerate(items)), name or "value")
    elif value is not None:
        yield name or "value", value if isinstance(value, int | float | np.number) else str(value)

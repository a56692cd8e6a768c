"""The tables that results come as."""

from collections import UserList
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.tables import read_table

Columns = dict[str, NDArray[Any]]
_MAY_BE_BLANK = ("camera", "start_time", "reason", "clip", "tracks", *"xywh")


@dataclass(frozen=True)
class EventRow:
    """A row of `events.csv`. Times and frames count from the start of the file `video`."""

    video: str
    start_s: float
    end_s: float
    first_frame: int
    last_frame: int
    kind: str
    score: float
    camera: str
    start_time: str
    reason: str
    box: tuple[float, ...] | None
    tracks: tuple[int, ...]
    shares: dict[str, float]
    clip: str
    """Below the results' folder; empty without clips."""


@dataclass(frozen=True)
class MovementRow:
    """A row of `movement.csv`."""

    video: str
    start_s: float
    end_s: float
    first_frame: int
    last_frame: int
    camera: str
    start_time: str
    box: tuple[float, ...] | None


class _Rows(UserList[Any], dict[str, Any]):  # type: ignore[misc]
    """A list that is also a dict of its columns, as pandas takes no columns from an empty list."""

    kind: ClassVar[type]

    def keys(self) -> list[str]:  # type: ignore[override]
        return list(self.kind.__annotations__)

    def items(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return ((name, self[name]) for name in self.keys())

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        kind = self.kind.__annotations__[key]
        return np.fromiter((getattr(row, key) for row in self), kind if kind in (int, float) else object)

    def __ne__(self, other: object) -> bool:
        return not self == other


class EventRows(_Rows):
    kind = EventRow


class MovementRows(_Rows):
    kind = MovementRow


def read_events(path: Path) -> Sequence[EventRow]:
    events = [
        EventRow(
            **values,
            tracks=tuple(map(int, row["tracks"].split())),
            shares={key.removeprefix("share_"): row[key] for key in row if key.startswith("share_")},
        )
        for values, row in _read(path, EventRow, tracks=str)
    ]
    return events or EventRows()


def read_movement(path: Path) -> Sequence[MovementRow]:
    return [MovementRow(**values) for values, _ in _read(path, MovementRow)] or MovementRows()


def _read(path: Path, kind: type, **more: type) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """For each row, the plain fields of `kind` with its box, and all the cells."""
    plain = {name: hint for name, hint in kind.__annotations__.items() if hint in (str, int, float)}
    columns = plain | more | dict.fromkeys("xywh", float)
    table = read_table(path, columns, optional=_MAY_BE_BLANK, others=float, strict=True).columns
    for cells in zip(*map(np.ndarray.tolist, table.values()), strict=True):
        row = dict(zip(table, cells, strict=True))
        box = None if np.isnan(row["x"]) else tuple(row[side] for side in "xywh")
        yield {name: row[name] for name in plain} | {"box": box}, row


def iso_times(clock: NDArray[Any], utc_offset: NDArray[Any], unit: Any = "ms") -> NDArray[np.object_]:
    """Seconds from 1970 on a camera's clock as ISO 8601, with the zone if it is known. NaN is empty."""
    stamps = np.rint(np.nan_to_num(clock) * 1000).astype("datetime64[ms]")
    texts = np.datetime_as_string(stamps, unit).astype(object)
    for offset in set(utc_offset[~np.isnan(utc_offset)].tolist()):
        zone = datetime(2000, 1, 1, tzinfo=timezone(timedelta(seconds=offset))).isoformat()[19:]
        texts[utc_offset == offset] += zone
    texts[np.isnan(clock)] = ""
    return texts

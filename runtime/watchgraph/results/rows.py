"""The tables that results come as."""

from collections import UserList
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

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


class EventRows(UserList[EventRow], dict[str, Any]):  # type: ignore[misc]
    """A list that is also a dict of its columns, as pandas takes no columns from an empty list."""

    def keys(self) -> list[str]:  # type: ignore[override]
        return [field.name for field in fields(EventRow)]

    def items(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return ((name, self[name]) for name in self.keys())

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        kind = EventRow.__annotations__[key]
        return np.fromiter((getattr(row, key) for row in self), kind if kind in (int, float) else object)

    def __ne__(self, other: object) -> bool:
        return not self == other


def read_events(path: Path) -> Sequence[EventRow]:
    plain = {field.name: field.type for field in fields(EventRow) if field.type in (str, int, float)}
    columns: dict[str, Any] = plain | {"tracks": str} | dict.fromkeys("xywh", float)
    table = read_table(path, columns, optional=_MAY_BE_BLANK, others=float, strict=True).columns
    rows = (
        dict(zip(table, row, strict=True))
        for row in zip(*map(np.ndarray.tolist, table.values()), strict=True)
    )
    events = [
        EventRow(
            **{name: row[name] for name in plain},
            box=None if np.isnan(row["x"]) else tuple(row[side] for side in "xywh"),
            tracks=tuple(map(int, row["tracks"].split())),
            shares={key.removeprefix("share_"): row[key] for key in row if key.startswith("share_")},
        )
        for row in rows
    ]
    return events or EventRows()


def read_movement(path: Path) -> Columns:
    columns: dict[str, type] = {
        "video": str,
        "start_s": float,
        "end_s": float,
        "first_frame": int,
        "last_frame": int,
    }
    columns |= {"camera": str, "start_time": str} | dict.fromkeys("xywh", float)
    return read_table(path, columns, optional=_MAY_BE_BLANK, strict=True).columns


def iso_times(clock: NDArray[Any], utc_offset: NDArray[Any], unit: Any = "ms") -> NDArray[np.object_]:
    """Seconds from 1970 on a camera's clock as ISO 8601, with the zone if it is known. NaN is empty."""
    stamps = np.rint(np.nan_to_num(clock) * 1000).astype("datetime64[ms]")
    texts = np.datetime_as_string(stamps, unit).astype(object)
    for offset in set(utc_offset[~np.isnan(utc_offset)].tolist()):
        zone = datetime(2000, 1, 1, tzinfo=timezone(timedelta(seconds=offset))).isoformat()[19:]
        texts[utc_offset == offset] += zone
    texts[np.isnan(clock)] = ""
    return texts

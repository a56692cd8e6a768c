"""A finished run, read back from its folder."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.boxes import read_boxes
from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.status import RUN_FORMAT, RunStatus, VideoStatus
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


class Results:
    """`videos`, `events`, `scores(...)` and `tracks(...)` each go into `pandas.DataFrame` as they are."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        file = self.folder / "run.json"
        try:
            self._version = _version(file)
            content = json.loads(file.read_bytes())
            if content["format"] > RUN_FORMAT:
                raise UsageError(f"{file} was written by a newer watchgraph. Upgrade this one.")
            self.status = RunStatus.from_dict(content)
        except OSError as error:
            raise UsageError(f"{self.folder} holds no finished run: {file.name}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"{file} is damaged, or not watchgraph's. Run again.") from error

    @property
    def videos(self) -> list[VideoStatus]:
        return self.status.videos

    @property
    def complete(self) -> bool:
        """Whether all the footage was read, and all results written."""
        return not self.status.error and all(video.status == "complete" for video in self.videos)

    @cached_property
    def events(self) -> list[EventRow]:
        # A file of that name which the run did not write is the user's own.
        path = self._written(self.folder / "events.csv", "events.csv" in self.status.files)
        plain = {field.name: field.type for field in fields(EventRow) if field.type in (str, int, float)}
        columns: dict[str, Any] = plain | {"tracks": str} | dict.fromkeys("xywh", float)
        table = read_table(path, columns, optional=_MAY_BE_BLANK, others=float)
        rows = (
            dict(zip(table.columns, row, strict=True))
            for row in zip(*map(np.ndarray.tolist, table.columns.values()), strict=True)
        )
        return [
            EventRow(
                **{name: row[name] for name in plain},
                box=None if np.isnan(row["x"]) else tuple(row[side] for side in "xywh"),
                tracks=tuple(map(int, row["tracks"].split())),
                shares={key.removeprefix("share_"): row[key] for key in row if key.startswith("share_")},
            )
            for row in rows
        ]

    def folder_of(self, video: str | VideoStatus | None = None) -> Path:
        """The results of one input, by its name. A run of one input needs no name."""
        if video is None and len(self.videos) == 1:
            video = self.videos[0]
        if not isinstance(video, VideoStatus):
            if video not in self._by_name:
                raise UsageError(
                    f"name one of the run's videos. {suggest(video or '', self._by_name, 'videos')}"
                )
            video = self._by_name[video]
        return self.folder / video.folder

    def scores(self, video: str | VideoStatus | None = None) -> Columns:
        """`frame`, `time_s`, `score` and each term. A frame that could not be read has NaN."""
        path = self._written(self.folder_of(video) / "scores.csv")
        return read_table(
            path, {"frame": int, "time_s": float, "score": float}, optional=["score"], others=float
        ).columns

    def tracks(self, video: str | VideoStatus | None = None) -> Columns:
        """`frame`, `id`, `x`, `y`, `w`, `h`, `score` and `class`. Frames and pixels count from 0."""
        found = read_boxes(self._written(self.folder_of(video) / "tracks.txt"))
        table = dict.fromkeys(("id", "score", "class"), np.zeros(len(found))) | found.columns
        return {
            "frame": table["frame"],
            "id": table["id"].astype(np.int64),
            **dict(zip("xywh", table["boxes"].T, strict=True)),
            "score": table["score"],
            "class": table["class"].astype(np.int64),
        }

    @cached_property
    def _by_name(self) -> dict[str, VideoStatus]:
        return {video.name: video for video in self.videos}

    def _written(self, path: Path, is_listed: bool = True) -> Path:
        if _version(self.folder / "run.json") != self._version:
            raise UsageError(
                f"a later run has replaced these results. Give each its own folder, not {self.folder}."
            )
        if not is_listed or not path.is_file():
            raise UsageError(f"the run wrote no {path}: its graph has no such sink, or the video failed")
        return path


def _version(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_ino, file.stat().st_mtime_ns) if file.exists() else None

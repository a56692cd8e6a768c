"""A run, read back from its folder."""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from watchgraph.core.boxes import read_boxes
from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.places import as_path, file_version
from watchgraph.core.status import RUN_FORMAT, RunStatus, VideoStatus
from watchgraph.core.tables import read_table
from watchgraph.results.count import count, unseen
from watchgraph.results.find import Matches
from watchgraph.results.points import boxes_in, paths_of
from watchgraph.results.question import Question, parts_of
from watchgraph.results.rows import Columns, EventRow, EventRows, MovementRow, read_events, read_movement

SitePath = str | PathLike[str] | None


class Results:
    """Each of its tables goes into `pandas.DataFrame` as it is, and has its columns even with no rows.

    The `words` of a question are the filters of `watchgraph find`, with `in_`, `for_` and `from_`.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = as_path(folder)
        file = self.folder / "run.json"
        try:
            self._version = file_version(file)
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
    def events(self) -> Sequence[EventRow]:
        return read_events(self._listed("events.csv"))

    @cached_property
    def near_misses(self) -> Sequence[EventRow]:
        """The highest moments that raised no event, highest first."""
        name = "near_misses.csv"
        return read_events(self._listed(name)) if name in self.status.files else EventRows()

    @cached_property
    def movement(self) -> Sequence[MovementRow]:
        """The rows of `movement.csv`: each stretch in which anything moved."""
        return read_movement(self._listed("movement.csv"))

    def find(
        self, *, like: int | str | None = None, limit: int | None = None, site: SitePath = None, **words: Any
    ) -> Columns:
        """A row for each object that meets the filters. With none, that is every track of the run."""
        return Matches(self.question(site=site, **words), like).table(limit)

    def count(self, *, per: str | None = None, site: SitePath = None, **words: Any) -> Columns:
        """Totals by camera, period and label. Where a period was not fully analysed, NaN stands for 0."""
        return count(self.question(site=site, **words), per)

    def unseen(self, *, site: SitePath = None, **words: Any) -> list[str]:
        """Sentences on what an answer to these filters may lack, such as time that was not analysed."""
        return unseen(self.question(site=site, **words))

    def question(self, *, site: SitePath = None, **words: Any) -> Question:
        """The filters, checked against this run."""
        self._check_current()
        return Question(self.folder, self.status, words, site)

    def paths(self, track: int | str | None = None) -> Columns:
        """The boxes along one track of `find`, or along all, each with its camera and clock time."""
        self._check_current()
        return paths_of(parts_of(self.folder, self.status), track)

    def boxes(self, video: str, start_s: float = 0.0, end_s: float = math.inf) -> Columns:
        """The rows of `paths` that are needed to draw every track in a stretch of one file."""
        self._check_current()
        return boxes_in(parts_of(self.folder, self.status), video, start_s, end_s)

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
        columns = {"frame": int, "time_s": float, "score": float}
        return read_table(path, columns, optional=["score"], others=float, strict=True).columns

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

    def _listed(self, name: str) -> Path:
        # A file of that name which the run did not write is the user's own.
        return self._written(self.folder / name, name in self.status.files)

    def _written(self, path: Path, is_listed: bool = True) -> Path:
        self._check_current()
        if not is_listed or not path.is_file():
            raise UsageError(f"the run wrote no {path}: its graph has no such sink, or the video failed")
        return path

    def _check_current(self) -> None:
        """A live run's results grow, but those of any other run that change are no longer these."""
        is_changed = file_version(self.folder / "run.json") != self._version
        if is_changed and not any(self.folder.glob("live/*.json")):
            raise UsageError(
                f"a later run has replaced these results. Give each its own folder, not {self.folder}."
            )

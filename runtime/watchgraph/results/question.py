"""A filter put to the index of one run."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from watchgraph.core.errors import UsageError
from watchgraph.core.filters import Filter, folded
from watchgraph.core.judge import Judge, Measures, Origins, within
from watchgraph.core.moments import is_time_of_day, resolve_moments
from watchgraph.core.paths import Indices, Paths, Stays
from watchgraph.core.site import Site
from watchgraph.core.status import RunStatus
from watchgraph.core.times import wall_seconds
from watchgraph.results._parquet import Coded
from watchgraph.results.index import IndexPart, Stored, index_parts

Answer = TypeVar("Answer")

_MOST_THREADS = 4
_ROUNDED = 0.01
"""Seconds by which a track's stored end may fall short of its last point."""


@dataclass(frozen=True)
class Judged:
    """Some tracks of one camera in one part of the index, and which of them meet the filter."""

    part: IndexPart
    camera: str
    rows: Indices
    labels: Coded
    origins: Origins
    measures: Measures
    met: Indices


class Question:
    def __init__(
        self, folder: Path, status: RunStatus, words: Mapping[str, Any], site: str | PathLike[str] | None
    ) -> None:
        self.status, self.parts = status, parts_of(folder, status)
        start, end = (_typed(words.get(word, words.get(f"{word}_"))) for word in ("from", "to"))
        has_names = any(_may_be_name(words.get(word)) for word in ("in", "in_", "cross"))
        wanted = Filter.of(words, _site(status, site) if has_names or site is not None else None)
        # A live camera is in the account only once its first file has ended.
        cameras = sorted({stretch.camera for stretch in status.account}.union(status.coverage.watching))
        wanted.check_cameras(cameras)
        self.cameras = set(filter(wanted.covers, cameras))
        self._asks_all = len(self.cameras) == len(cameras)
        self.wanted = self._timed(wanted, start, end)
        # A shape that does not fit the picture is refused even if there is no track to judge.
        for camera, width, height in {(video.camera, video.width, video.height) for video in status.videos}:
            if width and camera in self.cameras:
                Judge(wanted, camera, width, height)
        if wanted.strange_labels(()):
            names = (part.tracks("class_name")["class_name"].names for part in self.parts)
            wanted.check_labels({name for own in names for name in own})
        self._tracked: set[str] = set()
        self._labelled: set[str] = set()
        """The cameras that have tracks, and those of them on which something gave labels."""

    def ask(self, answer: Callable[[Judged], Answer]) -> list[Answer]:
        """Each part is read, judged and reduced to its answers by itself, so memory does not grow."""
        with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
            answers = list(threads.map(lambda part: list(map(answer, self._judge(part))), self.parts))
        if unlabelled := sorted(self._tracked - self._labelled):
            whose = f"the camera '{unlabelled[0]}'" if self._labelled else "this run"
            raise UsageError(
                f"{whose} had no detector, so its every label is 'unknown'. Ask without a label, or run again"
                " with --set detector=MODEL."
            )
        return [each for own in answers for each in own]

    def without_color(self) -> int:
        """How many objects meet the other filters, but have no colour that `color` could ask about."""
        if not self.wanted.colors:
            return 0
        others = copy(self)
        others.wanted = replace(self.wanted, colors=("",))

        def count(judged: Judged) -> int:
            return int(judged.part.tracks("color")["color"][judged.rows[judged.met]].among([""]).sum())

        return sum(others.ask(count))

    def _timed(self, wanted: Filter, start: str | None, end: str | None) -> Filter:
        """With `from` and `to` read as `run` reads them."""
        videos = [video for video in self.status.videos if video.camera in self.cameras]
        timed = [video for video in videos if video.start_time]
        first = last = None
        if timed and (is_time_of_day(start) or is_time_of_day(end)):
            clocks = [(datetime.fromisoformat(str(video.start_time)), video) for video in timed]
            first = min((clock for clock, _ in clocks), key=wall_seconds)
            ends = (clock + timedelta(seconds=video.begin_s + video.duration_s) for clock, video in clocks)
            last = max(ends, key=wall_seconds)
        length = videos[0].begin_s + videos[0].duration_s if len(videos) == 1 else 0.0
        since, until = resolve_moments(start, end, first, last, length=length, zone=self.status.site.tzinfo)
        wanted = replace(wanted, start=since, end=until)
        if wanted.needs_clock and videos and not timed:
            raise UsageError(
                "this footage has no clock, so it cannot be asked by the time of day or the date."
            )
        if len(videos) > 1 and any(isinstance(moment, float) for moment in (since, until)):
            raise UsageError("an offset needs a single video. Give a clock time, as in '2027-01-05 22:00'.")
        return wanted

    def _judge(self, part: IndexPart) -> Iterator[Judged]:
        if not self._asks_all and self.cameras.isdisjoint(part.tracks("camera")["camera"].names):
            return
        wanted, points = self.wanted, None
        tracks = part.tracks(*_columns_for(wanted))
        origins = Origins(tracks["start_time"] / 1000, tracks["utc_offset_s"], tracks["start_s"])
        count = len(origins.clock)
        lives = Stays(np.arange(count), np.zeros(count), tracks["end_s"] - tracks["start_s"])
        asked = tracks["camera"].among(self.cameras)
        if wanted.needs_detector:
            is_labelled = ~(tracks["label"].among(["unknown"]) & tracks["detector"].among([""]))
            self._tracked.update(tracks["camera"][asked].present())
            self._labelled.update(tracks["camera"][asked & is_labelled].present())
        asked &= wanted.suits(lambda name, values: tracks[name].among(values, folded))
        if wanted.has_places and (wanted.needs_clock or wanted.start or wanted.end):
            asked &= within(wanted, lives.start, lives.end + _ROUNDED, origins)[0]
        for camera, width, height, chosen in _views(tracks, asked):
            judge, rows = Judge(wanted, camera, width, height), np.flatnonzero(chosen)
            own = origins.of(rows)
            if wanted.has_places:
                points = points or part.paths(tracks["points"], "age_s", "feet_x", "feet_y", "h")
                measures = judge.measure(_paths(points, tracks["points"], chosen), own)
            else:
                in_view = Stays(lives.track[: len(rows)], lives.start[rows], lives.end[rows])
                measures = judge.measure_stays(in_view, own)
            met = np.flatnonzero(judge.is_met(measures.stayed, measures.seconds, measures.crossed))
            yield Judged(part, camera, rows, tracks["label"][rows], own, measures, met)


def _columns_for(wanted: Filter) -> Iterator[str]:
    yield from ("camera", "label", "start_s", "end_s", "start_time", "utc_offset_s")
    if wanted.has_places:
        yield from ("frame_width", "frame_height", "points")
    if wanted.labels:
        yield from ("class_name", "detector")
    if wanted.colors:
        yield from ("color", "lower_color")


def parts_of(folder: Path, status: RunStatus) -> list[IndexPart]:
    if status.format == 1:
        raise UsageError(f"{folder} was written before there was an index of tracks. Run again to ask it.")
    if not (parts := index_parts(folder)):
        raise UsageError(f"{folder} has no index of tracks. Run again with the graph 'anomaly' or 'tracks'.")
    return parts


def _typed(value: Any) -> str | None:
    return None if value is None else str(value)


def _may_be_name(shape: Any) -> bool:
    return isinstance(shape, str | int) and not re.fullmatch(r"[-\d.; ]+(,[-\d.; ]+){3,}", str(shape))


def _site(status: RunStatus, given: str | PathLike[str] | None) -> Site:
    """The run's site file as it is now, so that a new zone needs no new run. If it is gone, as it was."""
    from watchgraph.catalog.site_file import load_site

    if given is not None:
        return load_site(Path(given))
    path = status.site.path
    return load_site(path) if path and path.is_file() else status.site


def _views(tracks: Stored, asked: Any) -> Iterator[tuple[str, int, int, Any]]:
    """The tracks of each camera and size of picture."""
    camera, left = tracks["camera"], asked.copy()
    sizes = [tracks[name] for name in ("frame_width", "frame_height") if name in tracks]
    while left.any():
        row = left.argmax()
        same = left & np.logical_and.reduce([column == column[row] for column in (camera.codes, *sizes)])
        width, height = (int(side[row]) for side in sizes) if sizes else (0, 0)
        yield camera.names[camera.codes[row]], width, height, same
        left &= ~same


def _paths(points: Stored, lengths: Any, chosen: Any) -> Paths:
    rows = slice(None) if chosen.all() else np.flatnonzero(np.repeat(chosen, lengths))
    columns = (column[rows].astype(np.float32, copy=False) for column in points.values())
    return Paths(lengths[chosen], *columns)

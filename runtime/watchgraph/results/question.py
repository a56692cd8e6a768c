"""A filter put to the index of one run."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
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
_JUDGED = ("camera", "label", "start_s", "end_s", "start_time", "utc_offset_s")
_FOR_PLACES = ("frame_width", "frame_height", "points")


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
        has_names = any(isinstance(words.get(word), str | int) for word in ("in", "in_", "cross"))
        start, end = (_typed(words.get(word, words.get(f"{word}_"))) for word in ("from", "to"))
        wanted = Filter.of(words, _site(status, site) if has_names else None)
        cameras = sorted({stretch.camera for stretch in status.account})
        wanted.check_cameras(cameras)
        self.cameras = set(filter(wanted.covers, cameras))
        self._asks_all = len(self.cameras) == len(cameras)
        self.wanted = self._timed(wanted, start, end)
        if wanted.labels:
            self._check_labels()

    def ask(self, answer: Callable[[Judged], Answer]) -> list[Answer]:
        """Each part is read, judged and reduced to its answers by itself, so memory does not grow."""
        with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
            answers = threads.map(lambda part: list(map(answer, self._judge(part))), self.parts)
            return [each for own in answers for each in own]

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
        if wanted.needs_clock and not timed:
            raise UsageError(
                "this footage has no clock, so it cannot be asked by the time of day or the date."
            )
        if len(videos) > 1 and any(isinstance(moment, float) for moment in (since, until)):
            raise UsageError("an offset needs a single video. Give a clock time, as in '2027-01-05 22:00'.")
        return wanted

    def _check_labels(self) -> None:
        def names(part: IndexPart) -> tuple[set[str], set[str]]:
            tracks = part.tracks("label", "class_name")
            return set(tracks["label"].names), set(tracks["class_name"].names)

        labels, classes = set[str](), set[str]()
        for part in self.parts:
            more_labels, more_classes = names(part)
            labels |= more_labels
            classes |= more_classes
            if labels - {"unknown"} and not self.wanted.strange_labels(classes):
                return
        self.wanted.check_labels(classes)
        if labels == {"unknown"} and self.wanted.needs_detector and not _had_detector(self.status):
            raise UsageError(
                "this run had no detector, so every label is 'unknown'. Ask without a label, or run again"
                " with --set detector=MODEL."
            )

    def _judge(self, part: IndexPart) -> Iterator[Judged]:
        wanted = self.wanted
        needs_paths = bool(wanted.zone or wanted.line)
        if not self._asks_all and self.cameras.isdisjoint(part.tracks("camera")["camera"].names):
            return
        names = [*_JUDGED, *_FOR_PLACES * needs_paths]
        tracks = part.tracks(
            *names, *["class_name"] * bool(wanted.labels), *["color", "lower_color"] * bool(wanted.colors)
        )
        origins = Origins(tracks["start_time"] / 1000, tracks["utc_offset_s"], tracks["start_s"])
        lengths = tracks["end_s"] - tracks["start_s"]
        asked = wanted.suits(lambda name, values: tracks[name].among(values, folded)) & np.ones(
            len(lengths), bool
        )
        asked &= tracks["camera"].among(self.cameras)
        if needs_paths and (wanted.needs_clock or wanted.start or wanted.end):
            asked &= within(wanted, np.zeros(len(lengths)), lengths + 0.01, origins)[0]
        paths = None
        for camera, width, height, chosen in _views(tracks, asked):
            judge, rows = Judge(wanted, camera, width, height), np.flatnonzero(chosen)
            own = origins.of(rows)
            if needs_paths:
                paths = paths or part.paths(tracks["points"], "age_s", "feet_x", "feet_y", "h")
                measures = judge.measure(_paths(paths, tracks["points"], chosen), own)
            else:
                measures = judge.measure_stays(
                    Stays(np.arange(len(rows)), np.zeros(len(rows)), lengths[rows]), own
                )
            met = np.flatnonzero(judge.is_met(measures.stayed, measures.seconds, measures.crossed))
            yield Judged(part, camera, rows, tracks["label"][rows], own, measures, met)


def parts_of(folder: Path, status: RunStatus) -> list[IndexPart]:
    if status.format == 1:
        raise UsageError(f"{folder} was written before there was an index of tracks. Run again to ask it.")
    if not (parts := index_parts(folder)):
        raise UsageError(f"{folder} has no index of tracks. Run again with the graph 'anomaly' or 'tracks'.")
    return parts


def _typed(value: Any) -> str | None:
    return None if value is None else str(value)


def _site(status: RunStatus, given: str | PathLike[str] | None) -> Site:
    """The run's site file as it is now, so that a new zone needs no new run. If it is gone, as it was."""
    from watchgraph.catalog.site_file import load_site

    if given is not None:
        return load_site(Path(given))
    path = status.site.path
    return load_site(path) if path and path.is_file() else status.site


def _had_detector(status: RunStatus) -> bool:
    return any(node["use"] == "detect.objects" for node in status.graph["nodes"].values())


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

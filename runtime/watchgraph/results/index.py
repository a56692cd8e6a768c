"""The index: a row for each track of a run, and its path, in Parquet.

It is stored in parts, `index/tracks/N.parquet` and `index/paths/N.parquet`. The paths of a part are in the
order of its tracks, and only the newest part grows, at its end. With the paths written first, a reader never
meets a track without its path.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError
from watchgraph.core.judge import Origins
from watchgraph.core.objects import APPEARANCE_SIZE, TrackSummary
from watchgraph.core.places import local_copy
from watchgraph.core.recording import Recording, SourceFile
from watchgraph.results import _parquet
from watchgraph.results._parquet import Coded

INDEX_FORMAT = 1
_FORMAT_KEY = b"watchgraph.index"
_POINTS_PER_PART = 250_000
_MOST_PIXELS = 2**15 - 1

Stored = dict[str, Any]
"""Arrays, or `Coded` text, by column."""


@dataclass(frozen=True, eq=False)
class TrackPath:
    """A track that has ended, and the way that it took."""

    summary: TrackSummary
    points: NDArray[np.float64]
    """N x 5: the recording's time, the x and y of the feet, and the box's width and height."""
    files: tuple[tuple[SourceFile, int], ...]
    """Each file that it was in, and the number of its points there."""


@dataclass(frozen=True)
class TrackPaths:
    """The tracks that ended at one frame."""

    items: tuple[TrackPath, ...] = ()


@dataclass(frozen=True)
class TrackRecords:
    """The rows of the index for one video, in batches of tracks and their paths."""

    batches: tuple[tuple[Stored, Stored], ...] = ()

    def extended(
        self, video: Recording, paths: Sequence[TrackPath], pictures: Sequence[str], detector: str
    ) -> "TrackRecords":
        if not paths:
            return self
        tracks = _track_rows(video, paths, pictures) | {"detector": Coded.of([detector] * len(paths))}
        return TrackRecords((*self.batches, (tracks, _path_rows(paths))))


def _track_rows(video: Recording, paths: Sequence[TrackPath], pictures: Sequence[str]) -> Stored:
    summaries, files = [path.summary for path in paths], [path.files[0][0] for path in paths]
    first, last = np.array([path.points[[0, -1], 0] for path in paths]).T
    origins = Origins.at(files, first)
    looks = np.array([np.zeros(APPEARANCE_SIZE) if s.appearance is None else s.appearance for s in summaries])
    attributes = ("label", "class_name", "color", "lower_color")
    return {
        "camera": Coded.of(file.camera for file in files),
        "video": Coded.of(file.name for file in files),
        "id": np.array([summary.id for summary in summaries]),
        **{name: Coded.of(getattr(summary, name) for summary in summaries) for name in attributes},
        "start_s": origins.in_video.round(3),
        "end_s": (origins.in_video + last - first).round(3),
        "start_time": origins.clock * 1000,
        "end_time": (origins.clock + last - first) * 1000,
        "utc_offset_s": origins.utc_offset,
        "picture": np.array(pictures, object),
        "frame_width": np.full(len(paths), video.width),
        "frame_height": np.full(len(paths), video.height),
        "points": np.array([len(path.points) for path in paths]),
        "appearance": np.rint(looks * 127 / np.abs(looks).max(1, keepdims=True).clip(1e-9)).astype(np.int8),
    }


def _path_rows(paths: Sequence[TrackPath]) -> Stored:
    time, *pixels = np.concatenate([path.points for path in paths]).T
    files, counts = zip(*(entry for path in paths for entry in path.files), strict=True)
    file_of = np.repeat(np.arange(len(files)), counts)
    firsts = np.repeat([path.points[0, 0] for path in paths], [len(path.points) for path in paths])
    sides = np.rint(pixels).clip(0, _MOST_PIXELS).astype(np.int16)
    return {
        "video": Coded.of(file.name for file in files)[file_of],
        "time_s": (time - np.array([file.offset for file in files])[file_of]).round(3),
        "age_s": (time - firsts).astype(np.float32),
        **dict(zip(("feet_x", "feet_y", "w", "h"), sides, strict=True)),
    }


def _schema(table: str) -> Any:
    import pyarrow as pa

    text, pixels, clock = pa.dictionary(pa.int32(), pa.string()), pa.int16(), pa.timestamp("ms")
    kinds = {"track": pa.int64()}
    if table == "paths":
        kinds |= {"video": text, "time_s": pa.float64(), "age_s": pa.float32()}
        kinds |= dict.fromkeys(("feet_x", "feet_y", "w", "h"), pixels)
    else:
        kinds |= {"camera": text, "video": text, "id": pa.int64()}
        kinds |= dict.fromkeys(("label", "class_name", "color", "lower_color", "detector"), text)
        kinds |= {"start_s": pa.float64(), "end_s": pa.float64(), "start_time": clock, "end_time": clock}
        kinds |= {"utc_offset_s": pa.int32(), "picture": pa.string()}
        kinds |= dict.fromkeys(("frame_width", "frame_height", "points"), pa.int32())
        kinds |= {"appearance": pa.binary(APPEARANCE_SIZE)}
    fields = [(name, kind, kind == clock or name == "utc_offset_s") for name, kind in kinds.items()]
    return pa.schema([pa.field(*field) for field in fields], {_FORMAT_KEY: str(INDEX_FORMAT)})


@dataclass(frozen=True)
class IndexPart:
    folder: Path
    """The results folder."""
    number: int

    def path(self, table: str) -> Path:
        return self.folder / "index" / table / f"{self.number:06}.parquet"

    def tracks(self, *names: str) -> Stored:
        return self._read("tracks", names)

    def paths(self, lengths: NDArray[Any], *names: str) -> Stored:
        """The points of the tracks with these `lengths`. Any that a live run has added since are left out."""
        columns, count = self._read("paths", names), int(lengths.sum())
        if any(len(column) < count for column in columns.values()):
            raise UsageError(f"{self.path('paths')} lacks the paths of some tracks. Run again.")
        return {name: column[:count] for name, column in columns.items()}

    def videos(self) -> Sequence[str]:
        """The names of the files that its paths pass through."""
        return self._read("paths", ["video"])["video"].names

    def _read(self, table: str, names: Iterable[str]) -> Stored:
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.path(table)
        try:
            with pq.ParquetFile(local_copy(path), pre_buffer=False) as file:
                if int(file.metadata.metadata[_FORMAT_KEY]) > INDEX_FORMAT:
                    raise UsageError(f"{path} was written by a newer watchgraph. Upgrade this one.")
                return _parquet.read(file, names or file.schema_arrow.names)
        except (OSError, KeyError, TypeError, pa.ArrowException) as error:
            raise UsageError(f"{path} is missing or damaged. Run again.") from error


def index_parts(folder: Path) -> list[IndexPart]:
    names = (path.stem for path in (folder / "index" / "tracks").glob("*.parquet"))
    last = max((int(name) for name in names if name.isdecimal()), default=-1)
    return [IndexPart(folder, number) for number in range(last + 1)]


class IndexWriter:
    """Adds to the index of a results folder, and holds no more than its newest part."""

    def __init__(self, folder: Path) -> None:
        parts = index_parts(folder)
        self._part = parts[-1] if parts else IndexPart(folder, 0)
        self._held: list[tuple[Stored, Stored]] = []
        self._points = self._last_track = 0
        self._is_saved = bool(parts)
        if parts:
            tracks = self._part.tracks()
            self._hold(tracks, self._part.paths(tracks["points"]))

    def add(self, records: TrackRecords) -> None:
        """A track keeps its id as its number if it can, and otherwise counts on from the last."""
        if not records.batches:
            return
        shift = max(0, self._last_track + 1 - min(int(tracks["id"].min()) for tracks, _ in records.batches))
        # The highest number comes last, so the newest part tells a later writer where to go on.
        for tracks, paths in sorted(records.batches, key=lambda batch: batch[0]["id"].max()):
            if self._points >= _POINTS_PER_PART:
                self.flush()
                self._part = IndexPart(self._part.folder, self._part.number + 1)
                self._held, self._points = [], 0
            numbers = tracks["id"] + shift
            self._hold(tracks | {"track": numbers}, paths | {"track": np.repeat(numbers, tracks["points"])})
            self._is_saved = False

    def flush(self) -> None:
        """Write what was added. An index of no tracks is written too, with its columns."""
        if self._is_saved:
            return
        for table, place in (("paths", 1), ("tracks", 0)):
            schema = _schema(table)
            rows = [batch[place] for batch in self._held]
            columns = _parquet.joined(rows) if rows else _parquet.no_rows(schema)
            _parquet.write(self._part.path(table), schema, columns)
        self._is_saved = True

    def _hold(self, tracks: Stored, paths: Stored) -> None:
        self._held.append((tracks, paths))
        self._points += len(paths["track"])
        self._last_track = int(tracks["track"].max(initial=self._last_track))

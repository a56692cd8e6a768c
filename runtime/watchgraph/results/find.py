"""The objects that meet a filter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError
from watchgraph.results._parquet import joined
from watchgraph.results.index import IndexPart, Stored
from watchgraph.results.question import Judged, Question
from watchgraph.results.rows import Columns, iso_times

_ROWS_AT_ONCE = 20_000
_AFTER_ANY_CLOCK, _LONGEST_VIDEO = 1e11, 1e7
"""In seconds."""
_COLUMNS: dict[str, type] = {
    "camera": object,
    "video": object,
    "track": np.int64,
    "label": object,
    "color": object,
    "start_s": float,
    "end_s": float,
    "start_time": object,
    "end_time": object,
    "seconds": float,
    "lower_color": object,
    "class_name": object,
    "id": np.int64,
    "picture": object,
    "footage": object,
}
_AS_STORED = ("camera", "video", "label", "color", "lower_color", "class_name")


class Matches:
    """In order of time, or of likeness to one track. Only the rows that are taken are spelt out."""

    def __init__(self, question: Question, like: int | str | None = None) -> None:
        self._question = question
        self._footage = {video.name: video.path for video in question.status.videos}
        self._video_order = {name: place for place, name in enumerate(self._footage)}
        self._kinds = dict(_COLUMNS)
        if question.wanted.line:
            self._kinds |= {"forward": np.int64, "backward": np.int64}
        self._like = None if like is None else _Likeness(question, like)
        if self._like:
            self._kinds["similarity"] = float
        found = question.ask(self._found)
        self._found_rows = joined(found) if found else {"order": np.zeros(0)}

    def __len__(self) -> int:
        return len(self._found_rows["order"])

    @property
    def columns(self) -> list[str]:
        return list(self._kinds)

    def table(self, limit: int | None = None) -> Columns:
        return joined([self._rows(np.zeros(0, np.intp)), *self.batches(limit)])

    def batches(self, limit: int | None = None) -> Iterator[Columns]:
        if limit is not None and limit < 0:
            raise UsageError("the limit is a number of rows, so it cannot be below 0.")
        order = _first(self._found_rows["order"], len(self) if limit is None else limit)
        for first in range(0, len(order), _ROWS_AT_ONCE):
            yield self._rows(order[first : first + _ROWS_AT_ONCE])

    def _found(self, judged: Judged) -> Stored:
        met, measures, extra = judged.met, judged.measures, {}
        if self._like:
            met, extra["similarity"] = self._like.rank(judged)
            order = -extra["similarity"]
        else:
            order = self._starts(judged)[met]
        if self._question.wanted.line:
            track, _, forward = measures.crossings
            for name, own in (("forward", forward), ("backward", ~forward)):
                extra[name] = np.bincount(track[own], minlength=len(judged.rows))[met].astype(np.int32)
        return extra | {
            "order": np.nan_to_num(order, nan=np.inf),
            "part": np.full(len(met), judged.part.number, np.int32),
            "row": judged.rows[met].astype(np.int32),
            **{name: getattr(measures, name)[met] for name in ("first", "last", "seconds")},
        }

    def _starts(self, judged: Judged) -> NDArray[np.float64]:
        """When each match begins. Footage with no clock comes last, one video after the other."""
        starts = judged.origins.clock - np.nan_to_num(judged.origins.utc_offset)
        if np.isnan(starts).any():
            videos = judged.part.tracks("video")["video"][judged.rows]
            zeros = np.array([self._video_order.get(name, 0) for name in videos.names]) * _LONGEST_VIDEO
            unclocked = _AFTER_ANY_CLOCK + zeros[videos.codes] + judged.origins.in_video
            starts = np.where(np.isnan(starts), unclocked, starts)
        return np.asarray(starts + judged.measures.first, np.float64)

    def _rows(self, chosen: NDArray[np.intp]) -> Columns:
        table: Columns = {name: np.empty(len(chosen), kind) for name, kind in self._kinds.items()}
        found = {name: column[chosen] for name, column in self._found_rows.items()}
        for number in set(found["part"].tolist()) if len(chosen) else ():
            own = np.flatnonzero(found["part"] == number)
            rows = {name: column[own] for name, column in found.items()}
            rows |= self._described(self._question.parts[number], rows["row"], rows["first"], rows["last"])
            for name, column in table.items():
                column[own] = rows[name].round(3) if self._kinds[name] is float else rows[name]
        return table

    def _described(
        self, part: IndexPart, rows: NDArray[Any], first: NDArray[Any], last: NDArray[Any]
    ) -> Columns:
        tracks = part.tracks(*_AS_STORED, "track", "id", "picture", "start_time", "utc_offset_s", "points")
        table = {name: tracks[name][rows].texts() for name in _AS_STORED}
        table |= {name: tracks[name][rows] for name in ("track", "id", "picture")}
        # A track may have run on into a later file by the time that it matches.
        paths = part.paths(tracks["points"], "video", "time_s", "age_s")
        point = _point_before(paths["age_s"], tracks["points"], rows, first + 1e-3)
        table["video"] = paths["video"][point].texts()
        table["footage"] = np.array([self._footage.get(name, "") for name in table["video"].tolist()], object)
        zero = paths["time_s"][point] - paths["age_s"][point]
        clock, offset = tracks["start_time"][rows] / 1000, tracks["utc_offset_s"][rows]
        for end, time in (("start", first), ("end", last)):
            table[f"{end}_s"], table[f"{end}_time"] = zero + time, iso_times(clock + time, offset)
        return table


class _Likeness:
    def __init__(self, question: Question, track: int | str) -> None:
        self._track, part, row = locate(question.parts, track)
        stored = part.tracks("label", "appearance")
        self._look = stored["appearance"][row].astype(np.float32)
        if not self._look.any():
            raise UsageError(f"track {track} has no picture to compare others with. Choose another.")
        self._look /= np.linalg.norm(self._look)
        label = stored["label"][[row]].texts()[0]
        self._labels = () if question.wanted.labels or label == "unknown" else (label, "unknown")

    def rank(self, judged: Judged) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The others that could be the same kind of thing, and the cosine of each. NaN without a picture."""
        stored, met = judged.part.tracks("track", "appearance"), judged.met
        met = met[stored["track"][judged.rows[met]] != self._track]
        if self._labels:
            met = met[judged.labels[met].among(self._labels)]
        looks = stored["appearance"][judged.rows[met]].astype(np.float32)
        with np.errstate(invalid="ignore"):
            return met, (looks @ self._look / np.sqrt(np.einsum("ij,ij->i", looks, looks))).astype(float)


def locate(parts: list[IndexPart], track: int | str) -> tuple[int, IndexPart, int]:
    """A track's number, its part and its row there."""
    for part in parts if str(track).strip().isdecimal() else ():
        if len(rows := np.flatnonzero(part.tracks("track")["track"] == int(track))):
            return int(track), part, int(rows[0])
    raise UsageError(f"there is no track '{track}'. Give a number from the column 'track' of `find`.")


def _first(keys: NDArray[Any], limit: int) -> NDArray[np.intp]:
    """The rows with the lowest keys, in order, without sorting the rest."""
    rows = np.flatnonzero(keys <= (np.partition(keys, limit)[limit] if limit < len(keys) else np.inf))
    return rows[np.argsort(keys[rows], kind="stable")][:limit]


def _point_before(ages: NDArray[Any], lengths: NDArray[Any], rows: NDArray[Any], time: NDArray[Any]) -> Any:
    """For each track, its last point that is no later than `time`: a binary search in all at once."""
    high = np.cumsum(lengths)[rows] - 1
    low = high - lengths[rows] + 1
    while (low < high).any():
        middle = (low + high + 1) // 2
        is_later = ages[middle] > time
        low, high = np.where(is_later, low, middle), np.where(is_later, np.maximum(middle - 1, low), high)
    return low

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Node, Stamp, Tracks
from watchgraph_nodes.track._cadence import Cadence
from watchgraph_nodes.track._links import Links, chains, improve_links
from watchgraph_nodes.track._sightings import Sightings, gather, path_through

BRIDGED_SCORE = 0.1
_WEAK_SCORE = 0.3
# In units of `max_gap`: the past that is kept, the stretch answered at once, and the look ahead.
_BEHIND, _STRIDE, _AHEAD = 1, 3, 2
_NOBODY = replace(Tracks.of(), hidden=())


class Relink(Node):
    """Correct a tracker afterwards: undo identity swaps, join tracks across gaps, drop weak ones, smooth.

    It compares the feature `appearance` where there is one, and passes on only `class_name`. Where an object
    was hidden, its box is interpolated and has score 0.1.
    """

    max_gap: float = Field(6.0, ge=1, le=30, description="The most seconds that an object may be hidden.")
    min_seconds: float = Field(
        0.4, ge=0, description="How long an object must be seen with score 1. Weak scores need longer."
    )

    def answers_within(self) -> float:
        return (_STRIDE + _AHEAD) * self.max_gap

    def start(self) -> None:
        self._next_id = 1
        self._cadence = Cadence()
        self._forget()

    def process(self, tracks: Tracks, at: Stamp) -> Iterator[Tracks]:
        if at.after_break:
            yield from self.flush()
        self._frames.append(tracks)
        self._times.append(at.time)
        self._looked.append(not self._cadence.is_between_looks(len(tracks) > 0))
        if at.time - self._times[self._answered] >= (_STRIDE + _AHEAD) * self.max_gap:
            yield from self._answer(at.time - _AHEAD * self.max_gap)

    def flush(self) -> Iterator[Tracks]:
        if self._answered < len(self._frames):
            yield from self._answer(math.inf)
        self._forget()

    def _forget(self) -> None:
        self._frames: list[Tracks] = []
        self._times: list[float] = []
        self._looked: list[bool] = []
        self._answered = 0
        # For the rows that were linked the last time: the row before each, and the identity given out or 0.
        self._before = np.zeros(0, np.int64)
        self._ids = np.zeros(0, np.int64)

    def _answer(self, until: float) -> Iterator[Tracks]:
        times = np.array(self._times)
        first, end = self._answered, int(times.searchsorted(until))
        is_sparse = 3 * sum(self._looked) < 2 * len(times)
        step = self._usual_step(times[[len(tracks) > 0 for tracks in self._frames]] if is_sparse else times)
        seen = gather(self._frames, times, step, self.video)
        before = self._extend_links()
        improve_links(seen, before, first, self.max_gap, step)
        ids = np.pad(self._ids, (0, len(before) - len(self._ids)))
        due = [
            rows for rows in chains(before) if seen.frames[rows[0]] < end and seen.frames[rows[-1]] >= first
        ]
        for rows in due:
            ids[rows[seen.frames[rows] < end]] = ids[rows[0]] or self._new_id(seen, rows, step)
        frames, tracks = self._draw([rows for rows in due if ids[rows[0]]], ids, seen, times)
        for a, b in pairwise(frames.searchsorted(np.arange(first, end + 1)).tolist()):
            yield replace(tracks[a:b], hidden=()) if a < b else _NOBODY

        old_frames = min(int(times.searchsorted(until - _BEHIND * self.max_gap)), end)
        old_rows = seen.frames.searchsorted(old_frames)
        del self._frames[:old_frames], self._times[:old_frames], self._looked[:old_frames]
        self._answered = end - old_frames
        self._before, self._ids = np.maximum(before[old_rows:] - old_rows, -1), ids[old_rows:]

    def _usual_step(self, times: NDArray[np.float64]) -> float:
        """Where something moves. Still footage may be thinned out."""
        return (float(np.quantile(np.diff(times), 0.25)) if len(times) > 1 else 0.0) or 1 / self.video.rate

    def _extend_links(self) -> Links:
        """The links so far, and for new rows the tracker's own."""
        given = np.concatenate([tracks.ids for tracks in self._frames])
        order = np.argsort(given, kind="stable")
        earlier, later = order[:-1], order[1:]
        free = (
            (given[earlier] == given[later]) & (later >= len(self._before)) & ~np.isin(earlier, self._before)
        )
        before = np.pad(self._before, (0, len(given) - len(self._before)), constant_values=-1)
        before[later[free]] = earlier[free]
        return before

    def _new_id(self, seen: Sightings, rows: NDArray[np.int64], step: float) -> int:
        """0 for a track that is too short, weak or patchy to believe."""
        seconds = seen.times[rows[-1]] - seen.times[rows[0]]
        looks = (
            min(seen.frames[rows[-1]] - seen.frames[rows[0]], max(round(seconds / step), len(rows) - 1)) + 1
        )
        if (seen.scores[rows].sum() - _WEAK_SCORE * looks) * step < (1 - _WEAK_SCORE) * self.min_seconds:
            return 0
        self._next_id += 1
        return self._next_id - 1

    def _draw(
        self,
        kept: list[NDArray[np.int64]],
        ids: NDArray[np.int64],
        seen: Sightings,
        times: NDArray[np.float64],
    ) -> tuple[NDArray[np.int64], Tracks]:
        """A row for every frame of each track's life, in order of frame, and the frame of each row."""
        if not kept:
            return np.zeros(0, np.int64), Tracks.of()
        step = self._usual_step(times)
        spans = [np.arange(seen.frames[rows[0]], seen.frames[rows[-1]] + 1) for rows in kept]
        lives = list(zip(kept, spans, strict=True))
        frames = np.concatenate(spans)
        next_seen = np.concatenate([rows[seen.frames[rows].searchsorted(span)] for rows, span in lives])
        boxes = np.concatenate([path_through(seen, rows, times[span], step) for rows, span in lives])
        limits = np.array([self.video.width, self.video.height])
        corners = boxes[:, :2].clip(0, limits - 1)
        sides = np.maximum(np.minimum(boxes[:, :2] + boxes[:, 2:], limits) - corners, 1)
        tracks = Tracks(
            np.hstack([corners, sides], dtype=np.float32),
            np.where(seen.frames[next_seen] == frames, seen.scores[next_seen], BRIDGED_SCORE).astype(
                np.float32
            ),
            np.concatenate([tracks.classes for tracks in self._frames])[next_seen],
            np.concatenate([np.full(len(span), ids[rows[0]]) for rows, span in lives]),
        )
        if any("class_name" in tracks.features for tracks in self._frames):
            names = np.concatenate([tracks.class_names for tracks in self._frames])
            tracks.features["class_name"] = names[next_seen]
        order = np.lexsort((tracks.ids, frames))
        return frames[order], tracks[order]

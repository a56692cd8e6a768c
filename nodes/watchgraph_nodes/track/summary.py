import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import (
    CLASS_NUMBERS,
    COLORS,
    EndedTracks,
    Node,
    Outputs,
    Stamp,
    Tracks,
    TrackSummary,
    iou,
    label_of,
    shared_area,
)
from watchgraph_nodes.common.votes import NameVotes, names_of
from watchgraph_nodes.types.crops import Crops

_LEAST_OVERLAP = 0.1
_UPRIGHT = 1.5
# Shadows, windows and tyres are black or gray, and so is the road behind.
_SALIENCE = np.array([{"black": 1.0, "gray": 0.6, "white": 1.2}.get(color, 1.7) for color in COLORS])
_TRUNK, _LEGS, _WHOLE = np.array([[0, 1, 0, 0], [0, 0, 1, 0.5], [0.3, 1, 1, 0.5]])
_APPEARANCE_WEIGHTS = np.array([[0.4], [1.0], [0.7], [0.5]])


class Summaries(Outputs):
    tracks: Tracks | None
    ended: EndedTracks | None


@dataclass
class _Life:
    first: Stamp
    last: Stamp
    votes: NameVotes = field(default_factory=NameVotes)
    shares: NDArray[np.float64] | None = None
    in_color: NDArray[np.float64] | None = None
    uprightness: float = 0.0
    colors: tuple[str, str] = "", ""
    picture: bytes = b""
    picture_at: Stamp | None = None
    picture_worth: float = 0.0

    def name_colors(self) -> None:
        if self.in_color is not None:
            label = label_of(self.votes.name)
            dressed = label == "person" or (label == "unknown" and self.uprightness > 0)
            upper, lower, whole = (
                COLORS[(bands @ self.in_color * _SALIENCE).argmax()] for bands in (_TRUNK, _LEGS, _WHOLE)
            )
            self.colors = (upper, lower) if dressed else (whole, "")

    def summary(self, identity: int) -> TrackSummary:
        self.name_colors()
        appearance = None
        if self.shares is not None:
            vector = (np.sqrt(self.shares) * _APPEARANCE_WEIGHTS).ravel()
            appearance = (vector / np.linalg.norm(vector)).astype(np.float32)
        name, picture = self.votes.name, (self.picture, self.picture_at)
        return TrackSummary(
            identity, self.first, self.last, label_of(name), name, *self.colors, *picture, appearance
        )


class Summarise(Node):
    """Say what each track is: its label, class name and colours so far, and its summary once it ends.

    The summary also has its best picture and an appearance vector. All but the names need `crops`.
    """

    patience: float = Field(
        10.0, ge=0, description="Seconds unseen until a track has ended, if its tracker does not say."
    )

    def answers_within(self) -> float:
        """It holds one frame, since the tracks that are still open end with the last."""
        return 0.0

    def start(self) -> None:
        self._lives: dict[int, _Life] = {}
        self._held: Summaries | None = None

    def process(self, tracks: Tracks | None, crops: Crops | None, at: Stamp) -> Iterator[Summaries]:
        if self._held is not None:
            yield self._held
        ended = None
        if tracks is not None and (len(tracks) or self._lives):
            ids = tracks.ids.tolist()
            lives = [self._lives.get(n) or self._lives.setdefault(n, _Life(at, at)) for n in ids]
            for life, name, score in zip(lives, names_of(tracks), tracks.scores.tolist(), strict=True):
                life.last = at
                life.votes.add(name, score)
            if crops is not None and lives:
                self._describe(tracks, lives, crops, at)
            if len(self._lives) > len(ids):
                ended = self._end([n for n in self._lives.keys() - ids if self._has_ended(n, tracks, at)])
            tracks = _described(tracks, lives) if lives and self.wants("tracks") else tracks
        self._held = Summaries(tracks, ended)

    def flush(self) -> Iterator[Summaries]:
        if self._held is not None:
            items = (*(self._held.ended or ()), *(self._end(list(self._lives)) or ()))
            yield Summaries(self._held.tracks, EndedTracks(items) if items else None)
        self._held = None

    def _has_ended(self, identity: int, tracks: Tracks, at: Stamp) -> bool:
        if tracks.hidden is not None:
            return identity not in tracks.hidden
        return at.time - self._lives[identity].last.time > self.patience

    def _end(self, ids: list[int]) -> EndedTracks | None:
        return EndedTracks(tuple(self._lives.pop(n).summary(n) for n in sorted(ids))) if ids else None

    def _describe(self, tracks: Tracks, lives: list[_Life], crops: Crops, at: Stamp) -> None:
        """A crop counts as far as it fits the track's box, and nothing else is in the way."""
        overlap = iou(tracks.boxes, crops.boxes)
        areas = tracks.boxes[:, 2:].prod(axis=1).clip(1)
        crowding = shared_area(tracks.boxes, tracks.boxes).sum(axis=1) / areas
        corners, limits = tracks.corners, (self.video.width - 2, self.video.height - 2)
        whole = (corners[:, :2] > 1).all(axis=1) & (corners[:, 2:] < limits).all(axis=1)
        fits = overlap.max(axis=1)
        weights = fits**4 * np.where(whole, 1, 0.3) / crowding.clip(1) ** 3 * np.sqrt(areas)
        weights *= tracks.scores.clip(0.1, 1)
        rows = zip(lives, overlap.argmax(axis=1).tolist(), fits.tolist(), weights.tolist(), strict=True)
        for life, crop, fit, weight in rows:
            if fit < _LEAST_OVERLAP:
                continue
            shares = weight * crops.shares[crop].astype(np.float64)
            life.shares = shares if life.shares is None else life.shares + shares
            width, height = crops.boxes[crop, 2:].tolist()
            life.uprightness += math.copysign(weight, height - _UPRIGHT * width)
            if not crops.colorless:
                named = shares[:, : len(COLORS)]
                life.in_color = named if life.in_color is None else life.in_color + named
                life.name_colors()
            if crops.pictures[crop] and weight > life.picture_worth:
                life.picture, life.picture_at, life.picture_worth = crops.pictures[crop], at, weight


def _described(tracks: Tracks, lives: list[_Life]) -> Tracks:
    words = tuple((life.votes.name, *life.colors) for life in lives)
    classes, features = _as_arrays(words, tuple(tracks.classes.tolist()))
    return replace(tracks, classes=classes, features=tracks.features | features)


@lru_cache(8)
def _as_arrays(
    words: tuple[tuple[str, ...], ...], classes: tuple[int, ...]
) -> tuple[NDArray[np.int32], dict[str, NDArray[np.str_]]]:
    """They seldom change, and frames that share them are stored and read back in half the time."""
    names, colors, lower_colors = map(np.array, zip(*words, strict=True))
    pairs = zip(names.tolist(), classes, strict=True)
    numbers = np.array([CLASS_NUMBERS[label_of(name)] if name else kind for name, kind in pairs], np.int32)
    for shared in (numbers, names, colors, lower_colors):
        shared.flags.writeable = False
    return numbers, {"class_name": names, "color": colors, "lower_color": lower_colors}

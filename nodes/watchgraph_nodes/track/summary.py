import math
from collections.abc import Iterator
from dataclasses import dataclass, field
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
    kernel,
    label_of,
)
from watchgraph_nodes.common.votes import NameVotes, names_of
from watchgraph_nodes.types.crops import Crops

Floats = NDArray[np.float64]

_LEAST_OVERLAP = 0.1
_UPRIGHT = 1.5
# Shadows, windows and tyres are black or gray, and so is the road behind.
_SALIENCE = np.array([{"black": 1.0, "gray": 0.6, "white": 1.2}.get(color, 1.7) for color in COLORS])
_PARTS = np.array([[0, 1, 0, 0], [0, 0, 1, 0.5], [0.3, 1, 1, 0.5]])
"""How much each band of a crop counts for the trunk, the legs and the whole."""
_APPEARANCE_WEIGHTS = np.array([[0.4], [1.0], [0.7], [0.5]])


class Summaries(Outputs):
    tracks: Tracks | None
    ended: EndedTracks | None


@dataclass
class _History:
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
            upper, lower, whole = (_PARTS.dot(self.in_color) * _SALIENCE).argmax(1).tolist()
            self.colors = (COLORS[upper], COLORS[lower]) if dressed else (COLORS[whole], "")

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
        self._histories: dict[int, _History] = {}
        self._held: Summaries | None = None

    def process(self, tracks: Tracks | None, crops: Crops | None, at: Stamp) -> Iterator[Summaries]:
        if self._held is not None:
            yield self._held
        ended = None
        if tracks is not None and (len(tracks) or self._histories):
            ids = tracks.ids.tolist()
            histories = [
                self._histories.get(n) or self._histories.setdefault(n, _History(at, at)) for n in ids
            ]
            for history in histories:
                history.last = at
            if any(names := names_of(tracks)):
                for history, name, score in zip(histories, names, tracks.scores.tolist(), strict=True):
                    history.votes.add(name, score)
            if crops is not None and histories:
                self._describe(tracks, histories, crops, at)
            if len(self._histories) > len(ids):
                ended = self._end([n for n in self._histories.keys() - ids if self._has_ended(n, tracks, at)])
            tracks = _described(tracks, histories) if histories and self.wants("tracks") else tracks
        self._held = Summaries(tracks, ended)

    def flush(self) -> Iterator[Summaries]:
        if self._held is not None:
            items = (*(self._held.ended or ()), *(self._end(list(self._histories)) or ()))
            yield Summaries(self._held.tracks, EndedTracks(items) if items else None)
        self._held = None

    def _has_ended(self, identity: int, tracks: Tracks, at: Stamp) -> bool:
        if tracks.hidden is not None:
            return identity not in tracks.hidden
        return at.time - self._histories[identity].last.time > self.patience

    def _end(self, ids: list[int]) -> EndedTracks | None:
        return EndedTracks(tuple(self._histories.pop(n).summary(n) for n in sorted(ids))) if ids else None

    def _describe(self, tracks: Tracks, histories: list[_History], crops: Crops, at: Stamp) -> None:
        rows = _weigh(
            tracks.boxes.astype(float), crops.boxes.astype(float), self.video.width, self.video.height
        )
        all_shares = crops.shares.astype(float)
        for history, score, (crop, weight) in zip(
            histories, tracks.scores.tolist(), rows.tolist(), strict=True
        ):
            if crop < 0:
                continue
            crop, weight = int(crop), weight * min(max(score, 0.1), 1)
            shares = weight * all_shares[crop]
            history.shares = shares if history.shares is None else history.shares + shares
            width, height = crops.boxes[crop, 2:].tolist()
            history.uprightness += math.copysign(weight, height - _UPRIGHT * width)
            if not crops.colorless:
                named = shares[:, : len(COLORS)]
                history.in_color = named if history.in_color is None else history.in_color + named
                history.name_colors()
            if crops.pictures[crop] and weight > history.picture_worth:
                history.picture, history.picture_at, history.picture_worth = crops.pictures[crop], at, weight


@kernel
def _weigh(boxes: Floats, crops: Floats, width: int, height: int) -> Floats:
    """For each box, the crop that fits it best or -1, and a weight: less if it is hidden or cut off."""
    rows = np.empty((len(boxes), 2))
    for row, box in enumerate(boxes):
        area, fit, best, covered = box[2] * box[3], 0.0, -1, 0.0
        for number, crop in enumerate(crops):
            shared = _shared_area(box, crop)
            overlap = shared / max(area + crop[2] * crop[3] - shared, 1e-12)
            if overlap > fit:
                fit, best = overlap, number
        for other in boxes:
            covered += _shared_area(box, other)
        area = max(area, 1)
        is_whole = min(box[0], box[1]) > 1 and box[0] + box[2] < width - 2 and box[1] + box[3] < height - 2
        rows[row, 0] = best if fit >= _LEAST_OVERLAP else -1
        rows[row, 1] = fit**4 * (1 if is_whole else 0.3) / max(covered / area, 1) ** 3 * math.sqrt(area)
    return rows


@kernel
def _shared_area(a: Floats, b: Floats) -> float:
    across = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    return max(across, 0) * max(min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]), 0)


def _described(tracks: Tracks, histories: list[_History]) -> Tracks:
    words = tuple([(history.votes.name, *history.colors) for history in histories])
    classes, features = _as_arrays(words, tuple(tracks.classes.tolist()))
    features = tracks.features | features
    return Tracks(tracks.boxes, tracks.scores, classes, tracks.ids, features=features, hidden=tracks.hidden)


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

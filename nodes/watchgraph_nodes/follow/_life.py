"""The life of a track, for every method: begun from a typed box, or begun and ended by detections."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Detections, Frame, Node, Recording, Stamp, Tracks, UsageError, iou, shared_area
from watchgraph_nodes.common.matching import assign
from watchgraph_nodes.follow._follower import Coaster, Follower
from watchgraph_nodes.follow._patch import Picture

DETAIL = 96
"""Pictures are shrunk for a typed box that is over twice this many pixels a side."""
LEAST_OVERLAP = 0.15
CONFIRMING_DETECTIONS = 3
"""A track is shown from this many in a row. As many that its follower does not recognise renew its model."""


@dataclass
class _Track:
    follower: Follower
    detection: Detections
    """The last one that it was matched to."""
    detected_at: float
    detections: int = 1
    unrecognised: int = 1
    adrift: bool = False
    """Since its last detection it has been outside all others, so it did not walk into a group."""
    identity: int = 0
    """Given once the track is confirmed."""


class FollowNode(Node):
    """Base of the nodes that follow targets through the pixels. A method supplies `follower`."""

    box: str | list[float] | None = Field(
        None,
        description="The one target to follow: `x,y,w,h` in the first frame, in pixels from 0. "
        "Without it, `detections` start and end the tracks.",
    )
    patience: float = Field(
        2.0, ge=0, description="Seconds that a track started by detections lasts without one."
    )

    colored: ClassVar[bool] = True

    def follower(self, picture: Picture, box: NDArray[np.float64]) -> Follower:
        raise NotImplementedError

    def check(self) -> None:
        if self.box:
            parse_box(self.box)

    def check_footage(self, videos: Sequence[Recording]) -> None:
        if self.box is not None:
            for video in videos:
                _in_frame(parse_box(self.box), video)

    def start(self) -> None:
        self._first_box = None if self.box is None else _in_frame(parse_box(self.box), self.video)
        self._picture_size: int | None = None
        if self._first_box is not None:
            shrink = max(1, int(math.sqrt(self._first_box[2:].prod()) / DETAIL))
            self._picture_size = max(self.video.width, self.video.height) // shrink
        self._target: Follower | None = None
        self._tracks: list[_Track] = []
        self._identities = 0
        self._time = 0.0

    def process(self, frame: Frame, at: Stamp, detections: Detections | None = None) -> Tracks:
        seconds, self._time = 0.0 if at.after_break else max(at.time - self._time, 0.0), at.time
        self._tracks = [
            each for each in self._tracks if at.time - seconds - each.detected_at <= self.patience + 1e-6
        ]
        if self._first_box is None and not detections and not self._tracks:
            return Tracks.of()
        picture = frame.color(self._picture_size) if self.colored else frame.gray(self._picture_size)
        to_source = np.array([self.video.width / picture.shape[1], self.video.height / picture.shape[0]] * 2)
        if self._first_box is None:
            return self._follow_all(picture, seconds, detections or Detections.of(), to_source)
        if self._target is None:
            self._target = self.follower(picture, self._first_box / to_source)
            return Tracks.of(self._first_box, [1])
        if not (sure := self._target.find(picture, seconds)):
            return Tracks.of()
        found = Tracks.of(self._target.box * to_source, [1])
        found.scores[0] = min(sure, 1.0)
        return found

    def _follow_all(
        self, picture: Picture, seconds: float, detections: Detections, to_source: NDArray[np.float64]
    ) -> Tracks:
        detections = detections[detections.boxes[:, 2:].min(axis=1) > 0]
        seen = detections.boxes / to_source
        before = np.array([track.follower.box for track in self._tracks]).reshape(-1, 4)
        sure = [track.follower.find(picture, seconds) for track in self._tracks]
        boxes = np.array([track.follower.box for track in self._tracks]).reshape(-1, 4)
        confirmed = np.array([track.identity > 0 for track in self._tracks], bool)
        overlap = iou(boxes, seen)
        # A follower that has just slipped onto something else is called back.
        fit = np.maximum(overlap, 0.6 * iou(before, seen))
        # Confirmed tracks choose first, or a passing fragment's track would take their place.
        cost = np.where(fit > LEAST_OVERLAP, np.where(confirmed, 1.0, 1.5)[:, None] - fit, np.inf)
        partners = assign(cost, 2.0)
        shared = shared_area(boxes, seen)
        within = shared > 0.5 * _areas(boxes)[:, None]
        merged = within[confirmed].sum(axis=0) > 1
        # Only a detection with room for two, and no other track in the same place, vouches for a second one.
        roomy = within & (_areas(seen) > 1.3 * _areas(boxes)[:, None])
        vouched = roomy.any(axis=1) & (iou(boxes, boxes[partners >= 0]).max(axis=1, initial=0) < 0.5)

        shown, kept = [], []
        for row, (track, partner) in enumerate(zip(self._tracks, partners.tolist(), strict=True)):
            if partner >= 0:
                track.detection, track.detected_at = detections[partner : partner + 1], self._time
                track.detections += 1
                # A box around several targets says little about where each is.
                trust = 0.1 if merged[partner] else max(0.6, 1 - overlap[row, partner])
                track.follower.place(boxes[row] + trust * (seen[partner] - boxes[row]))
                track.unrecognised = 0 if sure[row] or merged[partner] else track.unrecognised + 1
                if track.unrecognised >= CONFIRMING_DETECTIONS:
                    motion, track.unrecognised = track.follower.motion, 0
                    track.follower = self.follower(picture, seen[partner])
                    track.follower.motion, track.follower.alone = motion, False
                if not track.identity and track.detections >= CONFIRMING_DETECTIONS:
                    track.identity = self._identities = self._identities + 1
            elif not track.identity:
                continue
            track.adrift = partner < 0 and (track.adrift or not within[row].any())
            kept.append(track)
            if track.identity and (partner >= 0 or (sure[row] and vouched[row] and not track.adrift)):
                shown.append(track)

        explained = shared[partners >= 0].max(axis=0, initial=0) > 0.6 * _areas(seen)
        explained[partners[partners >= 0]] = True
        for new in np.flatnonzero(~explained).tolist():
            kept.append(_Track(Coaster(seen[new]), detections[new : new + 1], self._time))
        self._tracks = kept
        return _as_tracks(shown, to_source)


def parse_box(typed: str | list[float]) -> NDArray[np.float64]:
    """Four numbers with commas, semicolons or spaces between them."""
    remedy = "Give left, top, width and height in pixels, such as --set box=120,80,40,90."
    if not typed:
        raise UsageError(f"There is no box to follow. {remedy}")
    words = re.split(r"\s*[,;]\s*|\s+", typed.strip(" \t\r\n()[]")) if isinstance(typed, str) else typed
    try:
        box = np.array(words, np.float64).reshape(4)
    except ValueError:
        box = np.full(4, np.nan)
    if not np.isfinite(box).all():
        raise UsageError(f"The box '{typed}' is not four numbers. {remedy}")
    if (box[2:] < 1).any():
        raise UsageError(f"The box '{typed}' is empty: it must be at least 1 pixel wide and high. {remedy}")
    return box


def _in_frame(box: NDArray[np.float64], video: Recording) -> NDArray[np.float64]:
    width, height = video.width, video.height
    near, far = np.maximum(box[:2], 0), np.minimum(box[:2] + box[2:], (width, height))
    if (far - near < 1).any():
        raise UsageError(
            f"The box {','.join(f'{value:g}' for value in box)} is outside the {width}x{height} frame "
            f"of {video.name}. Give x,y,w,h: left, top, width and height, in pixels from 0."
        )
    return np.concatenate([near, far - near])


def _areas(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return boxes[:, 2] * boxes[:, 3]


def _as_tracks(tracks: list[_Track], to_source: NDArray[np.float64]) -> Tracks:
    if not tracks:
        return Tracks.of()
    last = [track.detection for track in tracks]
    return Tracks(
        (np.array([track.follower.box for track in tracks]) * to_source).astype(np.float32),
        np.concatenate([detection.scores for detection in last]),
        np.concatenate([detection.classes for detection in last]),
        np.array([track.identity for track in tracks], np.int64),
        features={name: np.concatenate([each.features[name] for each in last]) for name in last[0].features},
    )

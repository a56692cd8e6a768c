"""What the nodes of this family share: following a typed box, or all that is detected."""

import math
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Detections, Frame, Node, Recording, Stamp, Tracks, UsageError
from watchgraph_nodes.follow._follower import Follower
from watchgraph_nodes.follow._patch import Picture
from watchgraph_nodes.follow._targets import Targets

DETAIL = 96
"""Pixels a side that are enough for a target. For a typed box of twice that or more, pictures are shrunk."""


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
    """Whether the method takes colour pictures, or gray ones."""

    def follower(self, picture: Picture, box: NDArray[np.float64]) -> Follower:
        raise NotImplementedError

    def check(self) -> None:
        if self.box:
            _parse_box(self.box)

    def check_footage(self, videos: Sequence[Recording]) -> None:
        if self.box is not None:
            for video in videos:
                _in_frame(_parse_box(self.box), video)

    def start(self) -> None:
        self._first_box = None if self.box is None else _in_frame(_parse_box(self.box), self.video)
        self._picture_size: int | None = None
        if self._first_box is not None:
            shrink = max(1, int(math.sqrt(self._first_box[2:].prod()) / DETAIL))
            self._picture_size = max(self.video.width, self.video.height) // shrink
        self._target: Follower | None = None
        self._targets = Targets(self.follower)
        self._time = 0.0

    def process(self, frame: Frame, at: Stamp, detections: Detections | None = None) -> Tracks:
        seconds, self._time = 0.0 if at.after_break else max(at.time - self._time, 0.0), at.time
        self._targets.drop_undetected(since=at.time - seconds - self.patience)
        if self._first_box is None and not detections and not self._targets.tracks:
            return Tracks.of()
        picture = frame.color(self._picture_size) if self.colored else frame.gray(self._picture_size)
        to_source = np.array([self.video.width / picture.shape[1], self.video.height / picture.shape[0]] * 2)
        if self._first_box is None:
            return self._targets.update(picture, at.time, seconds, detections or Detections.of(), to_source)
        if self._target is None:
            self._target = self.follower(picture, self._first_box / to_source)
            return Tracks.of(self._first_box, [1])
        if not (confidence := self._target.find(picture, seconds)):
            return Tracks.of()
        found = Tracks.of(self._target.box * to_source, [1])
        found.scores[0] = min(confidence, 1.0)
        return found


def _parse_box(typed: str | list[float]) -> NDArray[np.float64]:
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

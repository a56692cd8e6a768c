"""The default background model."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from pydantic import Field

from watchgraph import Color, Gray, InputError, Mask, Memory, Span, Stamp, warm_up
from watchgraph_nodes.background._background import AT_ONCE, SUDDEN_SHARE, Background
from watchgraph_nodes.background._model import LookAhead, Shot, Subtraction, as_gray, differing, elapsed

SAMPLES = 13
DEVIATIONS = 2.7
SWITCH_LEVELS = 15
"""A lamp changes pixels by so much at once, where all was still a second before and is so a second after."""


class Adaptive(LookAhead):
    """Find things in gray or colour pictures, through changing light, shake, water, leaves and noise.

    It looks ten seconds ahead for the empty scene and learns how much each pixel varies. A changed region
    is foreground only if its outline is a new edge, which leaves out ghosts and patches of light. A lamp's
    light is learnt at once, and figures a pixel wide are kept. The mask needs no further cleaning.
    """

    sensitivity: float = Field(1.0, gt=0, le=10, description="Above 1, fainter things are foreground.")
    hold: float = Field(60.0, ge=1, le=250, description="Seconds until a thing that stays is background.")
    look_ahead: float = Field(
        0.0,
        ge=0,
        description="Also look for the empty scene in the keyframes of this many seconds. They are read"
        " from the video, so the input must be its unaltered picture.",
    )

    def remembers(self) -> Memory:
        return warm_up(3, sparse=self.hold)

    def start(self) -> None:
        super().start()
        self.past: Background | None = None

    def process(self, image: Gray | Color, at: Stamp) -> Iterator[Subtraction]:
        if min(image.shape[:2]) < 8:
            raise InputError("background.adaptive needs a picture of 8 by 8 pixels or more.")
        if not at.sparse:
            yield from super().process(image, at)
            return
        # Keyframes are too far apart to show how the scene varies. They only tell who came and stayed.
        self.scene = self.past = self.past or self._scene([image], at)
        yield self.subtract(image, at)

    def begin(self, frames: Sequence[Shot]) -> None:
        frames = _until_switch(frames)
        first, at = frames[0]
        later = self._keyframes(first, at) if self.look_ahead else []
        samples = [image for image, _ in _spread(frames, max(SAMPLES - len(later), 3))]
        self.scene = self._scene(samples + later, at)
        self.scene.rewind([(image, stamp.time) for image, stamp in _spread(frames, SAMPLES)], at.time)
        if self.past:
            self.scene.recall(self.past, at.time)

    def subtract(self, image: Gray | Color, at: Stamp) -> Subtraction:
        mask = Mask(self.scene.subtract(image, at.time, at.sparse))
        return Subtraction(mask, as_gray(self.scene.planes[0].mean) if self.wants("background") else None)

    def _scene(self, samples: Sequence[Gray | Color], at: Stamp) -> Background:
        return Background(samples, at.time, DEVIATIONS / self.sensitivity**0.5, self.hold)

    def _keyframes(self, like: Gray | Color, at: Stamp) -> list[Gray | Color]:
        span = Span(at.time, at.time + self.look_ahead, sparse=True)
        frames = self.reader.frames(span, size=max(like.shape[:2]))
        pictures = [frame.color() if like.ndim == 3 else frame.gray() for _, frame in frames]
        return [picture for picture in pictures if picture.shape == like.shape]


def _until_switch(frames: Sequence[Shot]) -> Sequence[Shot]:
    """A background from both sides of a lamp's switch would fit neither, and stay foreground."""
    small = [as_gray(image[::4, ::4]) for image, _ in frames]
    times = np.array([at.time for _, at in frames])
    for place in np.flatnonzero(np.diff(times) < AT_ONCE).tolist():
        switched = differing(small[place], small[place + 1], SWITCH_LEVELS)
        if (area := cv2.countNonZero(switched)) < SUDDEN_SHARE * switched.size:
            continue
        before, after = times.searchsorted(times[place] + np.array([-1, 1]))
        if after == len(frames):
            break
        stirring = differing(small[before], small[place], SWITCH_LEVELS // 2)
        stirring |= differing(small[place + 1], small[after], SWITCH_LEVELS // 2)
        if cv2.countNonZero(switched & stirring) < area / 6:
            return frames[: place + 1]
    return frames


def _spread(frames: Sequence[Shot], count: int) -> list[Shot]:
    """Evenly in time: where still frames are passed over, most of the rest show whatever moved."""
    times = [elapsed(frames[0][1].time, at.time) for _, at in frames]
    moments = np.linspace(times[0], times[-1], min(count, len(frames)))
    return [frames[i] for i in np.interp(moments, times, range(len(frames))).round().astype(int)]

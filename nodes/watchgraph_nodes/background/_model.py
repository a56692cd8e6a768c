"""What the background models share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Color, Context, Gray, Mask, Node, Outputs, Recording, Stamp
from watchgraph_nodes.common.pictures import at_least

Shot = tuple[Gray | Color, Stamp]

LOOK_AHEAD_SECONDS = 10.0
PROVISIONAL_SECONDS = 1.5
MIN_LOOK_AHEAD = 7
STILL_LEVELS, STILL_SHARE = 25, 0.0005
MAX_WAITING_PIXELS = 50e6
"""Frames wait at the source's size for their late answers, so large ones cut the look ahead short."""


class Subtraction(Outputs):
    mask: Mask
    background: Gray | None


class Compiled(Node):
    """A model with kernels. `load` runs them on a few small pictures, so that compiling is not timed."""

    def load(self) -> None:
        trial = type(self)()
        trial.attach(Context(Recording(32, 32)))
        trial.start()
        for frame in range(3):
            picture = np.zeros((32, 32), np.uint8)
            picture[8:24, 8:24] = 200 * (frame == 2)
            answer = trial.process(picture, Stamp(frame, frame))
            if isinstance(answer, Iterator):
                list(answer)
        list(trial.flush())


class LookAhead(Compiled):
    """A model that sees the first seconds before it answers for any of them. No frame is decoded twice."""

    still_seconds: float | None = Field(
        None, ge=0, description="If nothing moves in this long an opening, do not wait for ten seconds of it."
    )
    provisional: bool = Field(
        False,
        description="With `still_seconds`, answer for a busy opening after 1.5 s, from a model that is made"
        " again as it sees more. Slow and small things are then found less surely in the first seconds.",
    )

    live_settings: ClassVar[Mapping[str, Any]] = {"still_seconds": 0.5}

    def answers_within(self) -> float:
        """Only at the start, where a busy opening takes longer. Later it answers at once."""
        return LOOK_AHEAD_SECONDS if self.still_seconds is None else self.still_seconds

    def begin(self, frames: Sequence[Shot]) -> None:
        """Make the model anew from the first pictures."""
        raise NotImplementedError

    def subtract(self, image: Gray | Color, at: Stamp) -> Subtraction:
        raise NotImplementedError

    def start(self) -> None:
        self.begun = False
        self.opening: list[Shot] = []
        """The first pictures, until the model is final."""
        self.answered = self.modelled = 0
        """How many of them a provisional model has answered for, and from how many it was made."""

    def process(self, image: Gray | Color, at: Stamp) -> Iterator[Subtraction]:
        if self.begun:
            yield self.subtract(image, at)
            return
        self.opening.append((image, at))
        if self._has_seen_enough():
            yield from self.flush()
        elif self.provisional and self.still_seconds is not None and self._seconds() >= PROVISIONAL_SECONDS:
            yield from self._answers(anew=len(self.opening) >= 2 * self.modelled)

    def flush(self) -> Iterator[Subtraction]:
        if self.opening:
            yield from self._answers(anew=True)
            self.begun, self.opening = True, []

    def _answers(self, *, anew: bool) -> Iterator[Subtraction]:
        if anew:
            self.begin(self.opening)
            self.modelled = len(self.opening)
            for image, at in self.opening[: self.answered]:
                self.subtract(image, at)
        waiting, self.answered = self.opening[self.answered :], len(self.opening)
        for image, at in waiting:
            yield self.subtract(image, at)

    def _seconds(self) -> float:
        return elapsed(self.opening[0][1].time, self.opening[-1][1].time)

    def _has_seen_enough(self) -> bool:
        count, seconds = len(self.opening), self._seconds()
        pixels = count * self.video.width * self.video.height
        if count < MIN_LOOK_AHEAD:
            return False
        if self.still_seconds is not None and seconds >= self.still_seconds:
            changed = differing(as_gray(self.opening[0][0]), as_gray(self.opening[-1][0]), STILL_LEVELS)
            if cv2.countNonZero(changed) < STILL_SHARE * changed.size:
                return True
        return seconds >= LOOK_AHEAD_SECONDS or pixels > MAX_WAITING_PIXELS


class Pace:
    """Turns a memory in seconds into the weight of each frame, whatever the time between frames."""

    LONGEST_STEP = 1.0
    """A frame that follows a long pause is still only one look at the scene."""

    def __init__(self) -> None:
        self.frames = 0
        self.step = 0.0
        self._time = math.inf

    def advance(self, at: Stamp) -> None:
        self.step = min(max(at.time - self._time, 0.0), self.LONGEST_STEP)
        self._time = at.time
        self.frames += 1

    def fading(self, seconds: float) -> float:
        """The newest frame's weight in an average that forgets over `seconds`."""
        return 1 - math.exp(-self.step / seconds)

    def weight(self, seconds: float) -> float:
        """The same, but in a plain average of all frames while they span less."""
        return max(self.fading(seconds), 1 / self.frames)


def elapsed(earlier: float, later: float) -> float:
    """Rounded, so that a tie with a limit falls the same way wherever a recording's time begins."""
    return round(later - earlier, 4)


def as_gray(picture: NDArray[Any]) -> Gray:
    """The gray levels of a picture with one or three channels, of any type."""
    if picture.dtype != np.uint8:
        picture = cv2.convertScaleAbs(picture)
    gray = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
    return Gray(read_only(gray))


def read_only(picture: NDArray[Any]) -> NDArray[Any]:
    """Pictures reach a node read-only, and numba would compile a kernel a second time for a writable one."""
    view = np.ascontiguousarray(picture).view()
    view.flags.writeable = False
    return view


def differing(gray: Gray, background: Gray, threshold: int) -> Mask:
    return at_least(cv2.absdiff(gray, background), threshold)

"""What the background models share."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Gray, Mask, Outputs, Stamp


class Subtraction(Outputs):
    mask: Mask
    background: Gray | None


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

    def weight(self, seconds: float) -> float:
        """Of the newest frame in an average over `seconds`, or over all frames while they span less."""
        return max(1 - math.exp(-self.step / seconds), 1 / self.frames)


def as_gray(picture: NDArray[np.generic]) -> Gray:
    """Round a picture of one or three channels to gray levels."""
    levels = cv2.convertScaleAbs(picture)
    return Gray(cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY) if levels.ndim == 3 else levels)

"""Passing over the frames in which nothing changes."""

import math
from collections.abc import Iterator

import cv2

from watchgraph.data import Frame
from watchgraph.footage.picture import VideoPicture
from watchgraph.footage.recording import Stamp

BEAT = 0.5
"""Seconds between the frames that are analysed however still the scene."""
LINGER = 1.0
"""Seconds for which every frame is analysed after a change."""
LOOK_BACK = LINGER + 3 * BEAT
"""The footage before a frame that decides whether it is passed over."""
CHANGE = 10
"""Gray levels by which one pixel of the working size must differ from the last beat."""


class Reference:
    """A frame to compare others with."""

    def __init__(self, frame: VideoPicture) -> None:
        self._rows, self._gray = frame.some_rows().copy(), frame.gray()

    def differs(self, frame: VideoPicture) -> bool:
        rows = frame.some_rows()
        if rows.shape == self._rows.shape and cv2.norm(rows, self._rows, cv2.NORM_INF) <= CHANGE:
            return False
        return cv2.norm(frame.gray(), self._gray, cv2.NORM_INF) > CHANGE


def pass_over(
    frames: Iterator[tuple[Stamp, VideoPicture]], start: float, log: dict[str, list[tuple[float, float, int]]]
) -> Iterator[tuple[Stamp, Frame]]:
    """Of the frames from `start` on, give the first of each beat and those during and after a change."""
    reference: Reference | None = None
    beat, awake_until = -math.inf, -math.inf
    before: Stamp | None = None
    passing = False
    for at, frame in frames:
        if reference is None or at.after_break or reference.differs(frame):
            awake_until = at.time + LINGER
        on_beat = at.time // BEAT > beat
        if on_beat:
            beat, reference = at.time // BEAT, Reference(frame)
        count = at.frame - before.frame if before and before.file is at.file else 0
        before = at
        if at.time < start:
            continue
        if on_beat or at.time < awake_until or not count:
            passing = False
            yield at, frame
        else:
            stretches = log.setdefault(at.file.name, [])
            first, _, earlier = stretches.pop() if passing else (at.time, at.time, 0)
            stretches.append((first, at.time + 1e-6, earlier + count))
            passing = True

"""Passing over the frames in which nothing changes."""

import math
from collections.abc import Iterator

import cv2

from watchgraph.data import Frame
from watchgraph.footage.picture import Picture
from watchgraph.footage.recording import Stamp

BEAT = 0.5
"""Seconds between the frames that are analysed however still the scene."""
LINGER = 1.0
"""Seconds for which every frame is analysed after a change."""
LOOK_BACK = LINGER + 3 * BEAT
"""The footage before a frame that decides whether it is passed over."""
CHANGE = 10
"""Gray levels by which one pixel of the working size must differ from the last beat."""


def pass_over(
    frames: Iterator[tuple[Stamp, Frame]], start: float, log: dict[str, list[tuple[float, float, int]]]
) -> Iterator[tuple[Stamp, Frame]]:
    """Of the frames from `start` on, give the first of each beat and those during and after a change."""
    reference: Picture | None = None
    beat, awake_until, passing = -math.inf, -math.inf, ""
    for at, frame in frames:
        gray = frame.gray()
        if reference is None or at.after_break or cv2.norm(gray, reference, cv2.NORM_INF) > CHANGE:
            awake_until = at.time + LINGER
        on_beat = at.time // BEAT > beat
        if on_beat:
            beat, reference = at.time // BEAT, gray
        if at.time < start:
            continue
        if on_beat or at.time < awake_until:
            passing = ""
            yield at, frame
        else:
            stretches = log.setdefault(at.file.name, [])
            first, _, count = stretches.pop() if passing == at.file.name else (at.time, at.time, 0)
            stretches.append((first, at.time, count + 1))
            passing = at.file.name

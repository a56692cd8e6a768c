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


def differ(one: Picture, other: Picture) -> bool:
    return one is not other and cv2.norm(one, other, cv2.NORM_INF) > CHANGE


def pass_over(
    frames: Iterator[tuple[Stamp, Frame]], start: float, log: dict[str, list[tuple[float, float, int]]]
) -> Iterator[tuple[Stamp, Frame]]:
    """Of the frames from `start` on, give the first of each beat and those during and after a change."""
    reference: Picture | None = None
    beat, awake_until = -math.inf, -math.inf
    before: Stamp | None = None
    passing = False
    for at, frame in frames:
        gray = frame.gray()
        if reference is None or at.after_break or differ(gray, reference):
            awake_until = at.time + LINGER
        on_beat = at.time // BEAT > beat
        if on_beat:
            beat, reference = at.time // BEAT, gray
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

"""The adaptive background of one video, frame by frame."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from watchgraph_nodes.background._model import as_gray, at_least
from watchgraph_nodes.background._outlines import ghosts_among, sort_regions
from watchgraph_nodes.background._plane import CHANGING, HELD, THRESHOLD, Bytes, Plane, Tolerance, median
from watchgraph_nodes.background._shake import find_shift, shifted

BRIGHTNESS = Tolerance(noise=3.0, brighter=0.02, darker=0.05)
COLOUR = Tolerance(noise=4.0)
MEAN_SECONDS, VARIANCE_SECONDS, SHAKE_SECONDS = 2.0, 5.0, 2.0
LEARN_EVERY = 0.12
STILL_JITTER, SHAKING_JITTER = 0.2, 1.2
EDGE_STEP, EDGE_STEP_AFTER_PAUSE, LONG_PAUSE = 7.0, 40.0, 3.0
"""Drifting clouds are learnt as they go. Across a pause they jump, so a thing needs a harder outline."""
STILL = 6
"""Gray levels by which a pixel that keeps still may change in a second, besides its noise."""
SWITCH_GAIN = 1.25
SWITCH_SHARE = 0.4
"""The light was switched if it changes by that gain, or this part of the picture does, in one frame."""
SQUARE = np.ones((5, 5), np.uint8)


class Scene:
    def __init__(self, samples: Sequence[Bytes], time: float, deviations: float, hold: float) -> None:
        """Start from the median of `samples`, which is the empty scene wherever nobody lingers."""
        self.deviations, self.hold = deviations, hold
        grays = [as_gray(sample) for sample in samples]
        blurred = median(grays).astype(np.float32)
        steady = [_split(p, gray, find_shift(gray, blurred)) for p, gray in zip(samples, grays, strict=True)]
        self.planes = [
            Plane(channel, COLOUR if index else BRIGHTNESS)
            for index, channel in enumerate(zip(*steady, strict=True))
        ]
        self.mask = np.zeros_like(grays[0])
        self.states = [np.zeros_like(channel) for channel in steady[0]]
        self.seconds_held = np.zeros_like(self.mask)
        self.learnt_at = self.reviewed_at = time
        self.reviewed = steady[0][0]
        self.shaken_at = -math.inf

    def subtract(self, picture: Bytes, time: float) -> Bytes:
        gray, brightness = as_gray(picture), self.planes[0]
        shift = find_shift(gray, brightness.mean)
        if any(shift):
            self.shaken_at = time
        channels = _split(picture, gray, shift)
        last_gain = brightness.gain
        for plane, channel, state in zip(self.planes, channels, self.states, strict=True):
            plane.measure_light(channel, state)
        evidence = self._evidence(channels, time)
        changed = at_least(cv2.blur(evidence, (3, 3)), THRESHOLD - 7)

        growth = (cv2.countNonZero(changed) - cv2.countNonZero(self.mask)) / changed.size
        if growth > SWITCH_SHARE or not 1 / SWITCH_GAIN < brightness.gain / last_gain < SWITCH_GAIN:
            self._learn(channels, 1.0, 0.0)
            return shifted(self.mask, *shift)

        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, SQUARE)
        step = time - self.learnt_at
        min_step = EDGE_STEP if step < LONG_PAUSE else EDGE_STEP_AFTER_PAUSE
        self.mask, scenery = sort_regions(changed, evidence, channels[0], brightness, min_step)
        if step >= LEARN_EVERY:
            state = cv2.dilate(self.mask, SQUARE)
            cv2.drawContours(state, scenery, -1, CHANGING, cv2.FILLED)
            self.states = [state] + [np.ascontiguousarray(state[::2, ::2])] * (len(self.planes) - 1)
            self.learnt_at = time
            # A frame that follows a long pause is still only one look at how the scene varies.
            spread = 1 - math.exp(-min(step, 1.0) / VARIANCE_SECONDS)
            self._learn(channels, 1 - math.exp(-step / MEAN_SECONDS), spread)
            if seconds := int(time - self.reviewed_at):
                self.reviewed_at += seconds
                self._review(channels, changed, evidence, seconds)
        return shifted(self.mask, *shift)

    def _evidence(self, channels: Sequence[Bytes], time: float) -> Bytes:
        jitter = STILL_JITTER + (SHAKING_JITTER - STILL_JITTER) * math.exp(
            (self.shaken_at - time) / SHAKE_SECONDS
        )
        evidence, *colours = (
            plane.evidence(channel, self.deviations, jitter)
            for plane, channel in zip(self.planes, channels, strict=True)
        )
        if colours:
            cv2.add(evidence, cv2.resize(cv2.add(*colours), evidence.shape[::-1]), evidence)
        return evidence

    def _review(self, channels: Sequence[Bytes], changed: Bytes, evidence: Bytes, seconds: int) -> None:
        """Take into the background what has been held for too long, and ghosts that have kept still.

        Only here is a ghost found while it still touches whoever left it.
        """
        gray, brightness, state = channels[0], self.planes[0], self.states[0]
        moved = at_least(
            cv2.blur(cv2.absdiff(gray, self.reviewed), (3, 3)), round(STILL + 2 * brightness.noise)
        )
        self.reviewed = gray
        still = cv2.morphologyEx(changed & ~moved, cv2.MORPH_OPEN, SQUARE)
        ghosts = cv2.dilate(ghosts_among(still, changed, evidence, gray, brightness), SQUARE) & ~moved
        self.seconds_held = cv2.add(self.seconds_held, seconds) & at_least(state, HELD)
        taken = (ghosts > 0) | (self.seconds_held > self.hold)
        if taken.any():
            for index, (plane, channel) in enumerate(zip(self.planes, channels, strict=True)):
                np.copyto(plane.mean, channel, where=taken[::2, ::2] if index else taken)

    def _learn(self, channels: Sequence[Bytes], rate: float, spread: float) -> None:
        for plane, channel, state in zip(self.planes, channels, self.states, strict=True):
            plane.learn(channel, state, rate, spread)


def _split(picture: Bytes, gray: Bytes, shift: tuple[int, int]) -> list[Bytes]:
    """Brightness, then any colour at half the size as video stores it, with the camera's shift undone."""
    right, down = shift
    channels = [shifted(gray, -right, -down)]
    if picture.ndim == 3:
        height, width = gray.shape
        half = cv2.resize(shifted(picture, -right, -down), ((width + 1) // 2, (height + 1) // 2))
        channels += cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb))[1:]
    return channels

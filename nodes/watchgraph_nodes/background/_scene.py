"""The adaptive background of one video, frame by frame."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from watchgraph_nodes.background._model import as_gray, at_least, read_only
from watchgraph_nodes.background._outlines import GHOST, LIGHT, THING, Outlines, filled, sort_regions
from watchgraph_nodes.background._plane import CHANGING, HELD, THRESHOLD, Bytes, Plane, Tolerance, median
from watchgraph_nodes.background._shake import find_shift, shifted

BRIGHTNESS = Tolerance(noise=3.0, brighter=0.02, darker=0.04)
COLOUR = Tolerance(noise=4.0)
CHANGED = THRESHOLD - 7
"""The mean evidence around a changed pixel. Evidence stops at 255, so this is nearly half its neighbours."""
MEAN_SECONDS, VARIANCE_SECONDS, SHAKE_SECONDS = 2.0, 5.0, 2.0
LEARN_EVERY = 0.12
STILL_JITTER, SHAKING_JITTER = 0.2, 1.2
EDGE_STEP, EDGE_STEP_AFTER_PAUSE, LONG_PAUSE = 7.0, 40.0, 3.0
"""Drifting clouds are learnt as they go. Across a pause they jump, so a thing needs a harder outline."""
GHOST_VERDICTS = 3
"""A mover can look like a ghost for a moment, so it takes this many verdicts in a row."""
STILL = 6
"""Gray levels by which a pixel that keeps still may change in a second, besides its noise."""
SWITCH_GAIN, SWITCH_SHARE = 1.25, 0.4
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
        self.channels = steady[0]
        self.states = [np.zeros_like(channel) for channel in self.channels]
        self.reviewed = self.channels[0]
        self.mask = self.seconds_held = np.zeros_like(self.reviewed)
        self.ghosts: list[Bytes] = []
        self.learnt_at = self.reviewed_at = time
        self.shaken_at = -math.inf

    def subtract(self, picture: Bytes, time: float) -> Bytes:
        gray, brightness = as_gray(picture), self.planes[0]
        shift = find_shift(gray, brightness.mean)
        if any(shift):
            self.shaken_at = time
        self.channels = _split(picture, gray, shift)
        last_gain = brightness.gain
        evidence = self._evidence(time)
        changed: Bytes = at_least(cv2.blur(evidence, (3, 3)), CHANGED)
        growth = (cv2.countNonZero(changed) - cv2.countNonZero(self.mask)) / changed.size
        if growth > SWITCH_SHARE or not 1 / SWITCH_GAIN < brightness.gain / last_gain < SWITCH_GAIN:
            self._learn(rate=1.0, spread=0.0)
            return shifted(self.mask, *shift)

        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, SQUARE)
        step = time - self.learnt_at
        min_step = EDGE_STEP if step < LONG_PAUSE else EDGE_STEP_AFTER_PAUSE
        regions = sort_regions(changed, changed, evidence, self.channels, self.planes, min_step)
        self.mask = filled(regions[THING], changed)
        if step >= LEARN_EVERY:
            self.learnt_at = time
            self._update(regions, step)
            if seconds := int(time - self.reviewed_at):
                self.reviewed_at += seconds
                self._review(changed, evidence, seconds)
        return shifted(self.mask, *shift)

    def _evidence(self, time: float) -> Bytes:
        shaking = math.exp((self.shaken_at - time) / SHAKE_SECONDS)
        jitter = STILL_JITTER + (SHAKING_JITTER - STILL_JITTER) * shaking
        evidence, *colours = (
            plane.evidence(channel, state, self.deviations, jitter)
            for plane, channel, state in zip(self.planes, self.channels, self.states, strict=True)
        )
        if colours:
            cv2.add(evidence, cv2.resize(cv2.add(colours[0], colours[1]), evidence.shape[::-1]), evidence)
        return evidence

    def _update(self, regions: list[Outlines], step: float) -> None:
        state: Bytes = cv2.dilate(self.mask, SQUARE)
        cv2.drawContours(state, regions[LIGHT] + regions[GHOST], -1, CHANGING, cv2.FILLED)
        self.states = [state] + [np.ascontiguousarray(state[::2, ::2]) for _ in self.planes[1:]]
        # A frame that follows a long pause is still only one look at how the scene varies.
        self._learn(1 - math.exp(-step / MEAN_SECONDS), 1 - math.exp(-min(step, 1.0) / VARIANCE_SECONDS))
        # Left to fade, a ghost would soon be too faint to be known for one.
        self.ghosts = [filled(regions[GHOST], state), *self.ghosts][:GHOST_VERDICTS] if regions[GHOST] else []
        if len(self.ghosts) == GHOST_VERDICTS:
            self._take(cv2.dilate(np.bitwise_and.reduce(self.ghosts), SQUARE) & ~self.mask)

    def _review(self, changed: Bytes, evidence: Bytes, seconds: int) -> None:
        """Take in what has been held for too long, and still ghosts that touch whoever left them."""
        gray, noise = self.channels[0], self.planes[0].noise
        moved: Bytes = at_least(cv2.blur(cv2.absdiff(gray, self.reviewed), (3, 3)), round(STILL + 2 * noise))
        self.reviewed = gray
        still = cv2.morphologyEx(cv2.subtract(changed, moved), cv2.MORPH_OPEN, SQUARE)
        ghosts = sort_regions(still, changed, evidence, self.channels, self.planes, 0.0)[GHOST]
        self.seconds_held = cv2.min(cv2.add(self.seconds_held, seconds), at_least(self.states[0], HELD))
        overdue = at_least(self.seconds_held, int(self.hold) + 1)
        self._take(overdue | cv2.dilate(filled(ghosts, still), SQUARE) & ~moved)

    def _learn(self, rate: float, spread: float) -> None:
        for plane, channel, state in zip(self.planes, self.channels, self.states, strict=True):
            plane.learn(channel, state, rate, spread)

    def _take(self, pixels: Bytes) -> None:
        """Make these pixels of the frame background at once."""
        if cv2.countNonZero(pixels):
            for index, (plane, channel) in enumerate(zip(self.planes, self.channels, strict=True)):
                plane.take(channel, (pixels[::2, ::2] if index else pixels) > 0)


def _split(picture: Bytes, gray: Bytes, shift: tuple[int, int]) -> list[Bytes]:
    """Brightness, then any colour at half the size as video stores it, with the camera's shift undone."""
    right, down = shift
    channels = [read_only(shifted(gray, -right, -down))]
    if picture.ndim == 3:
        height, width = gray.shape
        half = cv2.resize(shifted(picture, -right, -down), ((width + 1) // 2, (height + 1) // 2))
        channels += map(read_only, cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb))[1:])
    return channels

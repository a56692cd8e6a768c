"""The adaptive background of one video, frame by frame."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from watchgraph_nodes.background._model import as_gray, elapsed, read_only
from watchgraph_nodes.background._neighbours import closed, grown, vote
from watchgraph_nodes.background._outlines import GHOST, RELIT, THING, Outlines
from watchgraph_nodes.background._plane import CHANGING, HELD, THRESHOLD, Bytes, Plane, Tolerance, median
from watchgraph_nodes.background._shake import find_shift, shifted
from watchgraph_nodes.background._specks import with_specks
from watchgraph_nodes.common.pictures import at_least

BRIGHTNESS = Tolerance(noise=3.0, brighter=0.02, darker=0.04)
COLOUR = Tolerance(noise=4.0)
CHANGED = THRESHOLD - 7
"""The mean evidence around a changed pixel. Evidence stops at 255, so this is nearly half its neighbours."""
MEAN_SECONDS, VARIANCE_SECONDS, SHAKE_SECONDS = 2.0, 5.0, 2.0
LEARN_EVERY = 0.12
STILL_JITTER, SHAKING_JITTER = 0.2, 1.2
EDGE_STEP, EDGE_STEP_AFTER_PAUSE, EDGE_STEP_OF_KEYFRAMES, LONG_PAUSE = 7.0, 14.0, 40.0, 3.0
"""Drifting clouds are learnt as they go. Across a pause they jump, so a thing needs a harder outline.

A slow camera must still see faint walkers, whereas what a warm-up mistakes for a thing stays for long.
"""
GHOST_VERDICTS = 3
"""A mover can look like a ghost for a moment, so it takes this many verdicts in a row."""
STILL = 6
"""Gray levels by which a pixel that keeps still may change in a second, besides its noise."""
SWITCH_GAIN, SWITCH_SHARE = 1.25, 0.4
"""The light was switched if it changes by that gain, or this part of the picture does, in one frame."""
SLOW_STEP = 0.7
SUDDEN_SHARE, AT_ONCE = 0.015, 0.45
"""Things arrive by moving. So much of the picture that changes at once and then keeps still is a lamp."""
SETTLING_SECONDS, RELIT_VARIANCE = 5.0, 100.0
VAST_SHARE, VAST_HOLD = 0.1, 3
"""So large a region is held for only this many seconds, or it would hide whoever passes in front of it."""
SPECK_HOLD = 2
"""Seconds. A speck that keeps still is too small to be told from a ghost."""
SQUARE = np.ones((5, 5), np.uint8)


class Background:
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
        self.shaken_at = self.seen_at = self.looked_at = self.sudden_at = -math.inf
        self.sudden: Bytes | None = None

    def rewind(self, frames: Sequence[tuple[Bytes, float]], time: float) -> None:
        """Play the frames that follow `time` backwards, to learn what those before it would have taught."""
        self.learnt_at = self.reviewed_at = 2 * time - frames[-1][1]
        for picture, later in reversed(frames):
            self.subtract(picture, 2 * time - later)
        self.seconds_held = np.zeros_like(self.mask)

    def recall(self, past: "Background", time: float) -> None:
        """Where this background shows a thing that the `past` one lacks, put back what lies behind it."""
        self.channels = [read_only(cv2.convertScaleAbs(plane.mean)) for plane in self.planes]
        right, down = find_shift(self.channels[0], past.planes[0].mean)
        for plane, old, scale in zip(self.planes, past.planes, (1, 2, 2), strict=False):
            plane.mean = shifted(old.mean, right // scale, down // scale)
        self.mask = shifted(past.mask, right, down)
        if self._find_things(time, time - past.learnt_at, is_warm_up=True):
            self.states = self._per_plane(grown(self.mask))
            self.seconds_held = cv2.add(shifted(past.seconds_held, right, down), int(time - past.reviewed_at))
        else:
            self.states = self._per_plane(np.zeros_like(self.mask))
        self._learn(rate=1.0, spread=0.0)
        self.seen_at = -math.inf

    def subtract(self, picture: Bytes, time: float, is_warm_up: bool = False) -> Bytes:
        gray, step = as_gray(picture), elapsed(self.learnt_at, time)
        shift = find_shift(gray, self.planes[0].mean)
        if any(shift):
            self.shaken_at = time
        self.channels = _split(picture, gray, shift)
        before, pause, self.seen_at = self.mask, time - self.seen_at, time
        if not (regions := self._find_things(time, step, is_warm_up)):
            self._learn(rate=1.0, spread=0.0)
            return shifted(self.mask, *shift)
        if RELIT in regions.kinds:
            self._relight(grown(regions.mask_of(RELIT)))
        if pause < AT_ONCE:
            self._note_sudden_change(before, time)
        mask = with_specks(self.mask, regions.evidence)
        if step >= LEARN_EVERY:
            self.learnt_at = time
            self._update(regions, mask, step)
            if seconds := int(elapsed(self.reviewed_at, time)):
                self.reviewed_at += seconds
                self._review(regions, seconds)
        return shifted(mask, *shift)

    def _note_sudden_change(self, before: Bytes, time: float) -> None:
        area = cv2.countNonZero(self.mask)
        growth = area - cv2.countNonZero(before)
        if growth > max(SUDDEN_SHARE * before.size, area / 2):
            self.sudden, self.sudden_at = cv2.subtract(self.mask, before), time
        elif growth > SUDDEN_SHARE * before.size and self.sudden is not None:
            # A part with a faint outline may be taken for a thing only some frames later.
            self.sudden |= cv2.subtract(self.mask, before)

    def _find_things(self, time: float, pause: float, is_warm_up: bool) -> Outlines | None:
        """Sort what has changed and make the mask, unless the light was switched."""
        brightness = self.planes[0]
        last_gain = brightness.gain
        evidence = self._evidence(time)
        changed = vote(evidence, CHANGED)
        growth = (cv2.countNonZero(changed) - cv2.countNonZero(self.mask)) / changed.size
        has_jumped = not 1 / SWITCH_GAIN < brightness.gain / last_gain < SWITCH_GAIN
        # Between a slow camera's frames, the white car that it must not miss may have changed the exposure.
        if growth > SWITCH_SHARE or (has_jumped and (pause < SLOW_STEP or is_warm_up)):
            return None
        harder = EDGE_STEP_OF_KEYFRAMES if is_warm_up else EDGE_STEP_AFTER_PAUSE
        changed, min_step = closed(changed), EDGE_STEP if pause < LONG_PAUSE else harder
        regions = Outlines(changed, changed, evidence, self.channels, self.planes, min_step)
        self.mask = regions.mask_of(THING)
        return regions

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

    def _update(self, regions: Outlines, mask: Bytes, step: float) -> None:
        self.states = self._per_plane(regions.paint(GHOST, grown(mask), CHANGING))
        # A frame that follows a long pause is still only one look at how the scene varies.
        self._learn(1 - math.exp(-step / MEAN_SECONDS), 1 - math.exp(-min(step, 1.0) / VARIANCE_SECONDS))
        # Left to fade, a ghost would soon be too faint to be known for one.
        earlier = self.ghosts[: GHOST_VERDICTS - 1]
        self.ghosts = [regions.mask_of(GHOST), *earlier] if GHOST in regions.kinds else []
        if len(self.ghosts) == GHOST_VERDICTS:
            self._take(grown(np.bitwise_and.reduce(self.ghosts)) & ~self.mask)

    def _review(self, regions: Outlines, seconds: int) -> None:
        """Take in what has been held for too long, and still ghosts that touch whoever left them."""
        gray, noise = self.channels[0], self.planes[0].noise
        moved = vote(cv2.absdiff(gray, self.reviewed), round(STILL + 2 * noise))
        earlier, self.reviewed = self.reviewed, gray
        looked_at, self.looked_at = self.looked_at, self.seen_at
        still = cv2.morphologyEx(cv2.subtract(regions.changed, moved), cv2.MORPH_OPEN, SQUARE)
        parts = Outlines(still, regions.changed, regions.evidence, self.channels, self.planes, 0.0)
        self.seconds_held = cv2.min(cv2.add(self.seconds_held, seconds), at_least(self.states[0], HELD))
        overdue = at_least(self.seconds_held, int(self.hold) + 1)
        overdue |= at_least(self.seconds_held, SPECK_HOLD + 1) & ~grown(self.mask | moved)
        self._take(overdue | grown(parts.mask_of(GHOST)) & ~moved)
        if self.sudden is not None and looked_at >= self.sudden_at:
            is_lamp = self._relight_if_still(self.sudden, self.mask, earlier)
            if is_lamp or self.seen_at - self.sudden_at >= SETTLING_SECONDS:
                self.sudden = None
        if cv2.countNonZero(self.mask) > VAST_SHARE * gray.size:
            _, labels, stats, _ = cv2.connectedComponentsWithStats(self.mask)
            largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
            if stats[largest, cv2.CC_STAT_AREA] > VAST_SHARE * gray.size:
                vast = (labels == largest) * np.uint8(255)
                self._relight_if_still(vast, at_least(self.seconds_held, VAST_HOLD), earlier)

    def _relight_if_still(self, region: Bytes, held: Bytes, earlier: Bytes) -> bool:
        """Someone may be walking through it, and infrared is noisy."""
        moved = at_least(cv2.absdiff(cv2.blur(self.channels[0], (7, 7)), cv2.blur(earlier, (7, 7))), STILL)
        if is_still := cv2.countNonZero(region & held & ~moved) > 0.7 * cv2.countNonZero(region):
            self._relight(grown(region))
        return is_still

    def _relight(self, pixels: Bytes) -> None:
        """What was known of these pixels' noise no longer holds either."""
        self._take(pixels)
        self.planes[0].doubt(pixels > 0, RELIT_VARIANCE)

    def _per_plane(self, picture: Bytes) -> list[Bytes]:
        return [picture] + [np.ascontiguousarray(picture[::2, ::2]) for _ in self.planes[1:]]

    def _learn(self, rate: float, spread: float) -> None:
        for plane, channel, state in zip(self.planes, self.channels, self.states, strict=True):
            plane.learn(channel, state, rate, spread)

    def _take(self, pixels: Bytes) -> None:
        """Make these pixels of the frame background at once."""
        if cv2.countNonZero(pixels):
            for plane, channel, own in zip(self.planes, self.channels, self._per_plane(pixels), strict=True):
                plane.take(channel, own > 0)


def _split(picture: Bytes, gray: Bytes, shift: tuple[int, int]) -> list[Bytes]:
    """Brightness, then any colour at half the size as video stores it, with the camera's shift undone."""
    right, down = shift
    channels = [read_only(shifted(gray, -right, -down))]
    if picture.ndim == 3:
        height, width = gray.shape
        half = cv2.resize(shifted(picture, -right, -down), ((width + 1) // 2, (height + 1) // 2))
        channels += map(read_only, cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb))[1:])
    return channels

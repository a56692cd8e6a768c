"""One channel of the adaptive background: what each pixel usually is, and how much it varies."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

Bytes = NDArray[Any]
"""Of uint8, which OpenCV's annotations do not keep."""
Floats = NDArray[np.float32]

FREE, CHANGING, HELD = 0, 1, 255
"""What a pixel learns: its mean and variance; under a ghost, its mean; under a thing, only the light."""
THRESHOLD = 128
"""The evidence of a pixel that differs by exactly the allowed number of deviations."""
BLACK = 16
"""Added to a level before light scales it, since dark pixels follow the light too."""
GRAIN_TO_SIGMA = 1.1
LIGHT_DOUBT = 0.5
"""A change of light is never even: this part of it counts as a deviation."""


class Tolerance(NamedTuple):
    """Deviations that are allowed for though they were never seen."""

    noise: float
    brighter: float = 0.0
    darker: float = 0.0
    """Both in parts of the pixel's level. Soft shadows make the second larger."""


class Plane:
    def __init__(self, samples: Sequence[Bytes], tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.mean = median(samples).astype(np.float32)
        # Water and noise change from each sample and pixel to the next. A figure that lingers changes
        # smoothly, and traffic may fill most samples. Neither must count as variance.
        changes = [cv2.subtract(*pair, dtype=cv2.CV_16S) for pair in pairwise(samples)]
        grains = [cv2.convertScaleAbs(change - cv2.blur(change, (9, 9))) for change in changes]
        grain = _in_order(grains)[len(grains) // 4] if grains else np.zeros_like(self.mean)
        self.variance = np.asarray(cv2.blur((np.float32(GRAIN_TO_SIGMA) * grain) ** 2, (5, 5)), np.float32)
        self.gain = 1.0
        self.noise = 0.0

    def evidence(self, plane: Bytes, state: Bytes, deviations: float, jitter: float) -> Bytes:
        """How unlike the background each pixel is. Edges are allowed to have moved by `jitter` pixels.

        It first measures this frame's gain and noise, on a grid of the free pixels.
        """
        gain, noise = _light(plane, self.mean, state)
        if gain:
            self.gain, self.noise = gain, noise
        evidence = np.empty_like(plane)
        terms = self.gain, self.noise, *self.tolerance, jitter / 2, THRESHOLD / deviations**2
        _compare(plane, self.mean, self.variance, evidence, np.array(terms, np.float32))
        return evidence

    def learn(self, plane: Bytes, state: Bytes, rate: float, spread: float) -> None:
        """Move the mean by `rate` of the way, and the variance by `spread`."""
        terms = np.array((self.gain, max(self.noise, self.tolerance.noise), rate, spread), np.float32)
        _learn(plane.ravel(), self.mean.ravel(), self.variance.ravel(), state.ravel(), terms)
        self.gain /= 1 + rate * (self.gain - 1)

    def take(self, plane: Bytes, pixels: NDArray[np.bool_]) -> None:
        self.mean[pixels] = (plane[pixels] + np.float32(BLACK)) / self.gain - BLACK

    def doubt(self, pixels: NDArray[np.bool_], variance: float) -> None:
        self.variance[pixels] = np.maximum(self.variance[pixels], variance)


def median(pictures: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return _in_order(pictures)[(len(pictures) - 1) // 2]


def _in_order(pictures: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Per pixel. A sorting network over whole pictures is many times faster than `np.sort`."""
    rows = list(pictures)
    for turn in range(len(rows)):
        for i in range(turn % 2, len(rows) - 1, 2):
            rows[i], rows[i + 1] = np.minimum(rows[i], rows[i + 1]), np.maximum(rows[i], rows[i + 1])
    return rows


@kernel
def _light(plane: Bytes, mean: Floats, state: Bytes) -> tuple[float, float]:
    """The median gain and the noise that is left after it, or zeros if too little of the scene shows."""
    height, width = plane.shape
    step = max(1, max(height, width) // 32)
    rows, columns = range(step // 2, height, step), range(step // 2, width, step)
    bins = 1024
    gain = noise = 0.0
    for turn in range(2):
        counts = np.zeros(bins, np.int32)
        for y in rows:
            for x in columns:
                # A pixel that is clipped to white says nothing about the light.
                if state[y, x] == FREE and (plane[y, x] < 250 or mean[y, x] < 250):
                    seen, known = plane[y, x] + float(BLACK), max(mean[y, x], 0.0) + BLACK
                    place = 8 * abs(seen - gain * known) if turn else bins * seen / (seen + known)
                    counts[min(int(place + 0.5), bins - 1)] += 1
        total = 0
        for count in counts:
            total += int(count)
        if total < 0.05 * len(rows) * len(columns):
            return 0.0, 0.0
        rank, found = total // (4 if turn else 2) - counts[0], 0
        while rank >= 0:
            found += 1
            rank -= counts[found]
        if turn:
            noise = found / 8 / 0.32  # A quarter of a normal distribution lies within 0.32 deviations.
        else:
            gain = found / (bins - found)
    return gain, noise


@kernel
def _compare(plane: Bytes, mean: Floats, variance: Floats, evidence: Bytes, terms: Floats) -> None:
    gain, noise, floor, brighter, darker = terms[0], terms[1] ** 2, terms[2] ** 2, terms[3], terms[4]
    jitter, scale = terms[5], terms[6]
    white = np.float32(255)
    height, width = plane.shape
    for y in range(height):
        seen, known, spread, out = plane[y], mean[y], variance[y], evidence[y]
        above, below = mean[max(y - 1, 0)], mean[min(y + 1, height - 1)]
        for left in range(width - 2):
            x = left + 1
            light = (gain - np.float32(1)) * (known[x] + np.float32(BLACK))
            expected = known[x] + light
            expected = expected if expected < white else white
            offset = np.float32(seen[x]) - expected
            shade = (darker if offset < 0 else brighter) * expected
            doubt = np.float32(LIGHT_DOUBT) * light
            across, down = known[x + 1] - known[left], below[x] - above[x]
            allowed = (spread[x] if spread[x] > noise else noise) + floor + shade * shade + doubt * doubt
            allowed += jitter * jitter * (across * across + down * down)
            value = scale * offset * offset / allowed
            out[x] = np.int32(value if value < white else white)
        out[0], out[width - 1] = out[1], out[width - 2]


@kernel
def _learn(plane: Bytes, mean: Floats, variance: Floats, state: Bytes, terms: Floats) -> None:
    gain, noise, rate, spread = terms[0], terms[1], terms[2], terms[3]
    black, white = np.float32(BLACK), np.float32(255)
    for i in range(len(plane)):
        seen, known, usual_square = np.float32(plane[i]), mean[i], variance[i]
        expected = gain * (known + black) - black
        expected = expected if expected < white else white
        square, limit = (seen - expected) * (seen - expected), np.float32(9) * (usual_square + noise * noise)
        square = square if square < limit else limit
        target = expected if state[i] == HELD else seen
        # The small constants keep still, black pixels from decaying into slow denormal numbers.
        mean[i] = known + rate * (target - known + np.float32(1e-6))
        # Held pixels learn a little, or water that was once taken for a mover would stay one.
        pace = spread if state[i] == FREE else spread * np.float32(0.02)
        variance[i] = usual_square + pace * (square - usual_square + np.float32(1e-6))

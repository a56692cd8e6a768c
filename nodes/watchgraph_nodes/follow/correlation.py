"""A correlation filter over HOG and colour, with scale, occlusion handling and re-detection."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph_nodes.follow._colors import Colors
from watchgraph_nodes.follow._filter import CorrelationFilter
from watchgraph_nodes.follow._follower import Follower, inside
from watchgraph_nodes.follow._hog import CELL, CHANNELS, hog
from watchgraph_nodes.follow._node import FollowNode
from watchgraph_nodes.follow._patch import Pair, Picture, find_peak, from_middle, sample
from watchgraph_nodes.follow._scale import ScaleFilter

WINDOW = 36
TARGET = 9
"""The sides, in HOG cells, of the search window and of a square target in it."""
COLOR_SHARE = 0.25
MOTION_SHARE = 0.6
"""The part of its score that a candidate loses by being far from where the target is expected."""
CLEAR = 0.5
"""The part of the usual response above which a view is learnt from, and a lost target is taken up again."""
UNMISTAKABLE = 0.85
"""The likeness at which a candidate is taken however far it is from the expected place."""
LEARN_EVERY = 3
LEARNING_RATE = 0.04
ZOOMS = (1.2, 1 / 1.2, 1.44, 1 / 1.44)
"""The sizes at which a lost target is looked for, in turn."""


class Correlation(FollowNode):
    """Follow targets with a correlation filter over HOG and colour. The most accurate method.

    Colour histograms and a motion model weigh the filter's response, and a second filter follows the scale.
    A target that looks much less like itself than usual is lost: nothing is learnt, and the search widens
    over the frame and over sizes until it is back.
    """

    min_confidence: float = Field(
        0.28, ge=0, le=1, description="The part of its usual score below which the target is lost."
    )

    def follower(self, picture: Picture, box: NDArray[np.float64]) -> Follower:
        return _CorrelationFollower(self, picture, box)


class _Candidate(NamedTuple):
    centre: Pair
    size: Pair
    responses: Pair
    """The responses of the filter and of the colour model."""
    nearness: float
    """1 where the target is expected."""


class _CorrelationFollower(Follower):
    def __init__(self, settings: Correlation, picture: Picture, box: NDArray[np.float64]) -> None:
        super().__init__(box)
        self.settings = settings
        self.cells = np.clip(self.size / self.side * TARGET, 3, 0.6 * WINDOW)
        window = self._window(picture, self.centre, self.size)
        self.colors = Colors(_halved(window), 2 * self.cells)
        self.scale = ScaleFilter(picture, self.centre, self.size)
        self.filter = CorrelationFilter(_features(window), self.cells)
        # The filter would overfit a single view, so the first is augmented.
        turned = [self._window(picture, self.centre, self.size, angle) for angle in (-0.2, 0.2)]
        for variant in (cv2.flip(window, 1), cv2.GaussianBlur(window, (0, 0), 2), *turned):
            self.filter.remember(_features(np.asarray(variant)), 0.1)
        self.filter.fit(20)
        self.distractor = 0.0
        """The likeness of the best other thing seen lately."""
        self.views = self.misses = 0
        self.lost_for = 0.0
        # Later views respond less strongly than the one that was fitted.
        self.usual = self._look(picture, self.centre, self.size)[0].responses.clip(0.01) * (0.55, 0.85)

    def find(self, picture: Picture, seconds: float) -> float:
        self.centre = self.motion.predict(seconds, self.side)
        middle = np.clip(self.centre, 0, picture.shape[1::-1])
        best, other = self._look(picture, middle, self.size)
        if not self._convincing(best, picture):
            wider = [self._look(picture, *window)[0] for window in self._elsewhere(picture, middle, best)]
            wider = [candidate for candidate in wider if self._convincing(candidate, picture, CLEAR)]
            if not wider:
                self.misses, self.lost_for = self.misses + 1, self.lost_for + seconds
                return 0.0
            best = max(wider, key=lambda candidate: self._likeness(candidate) * candidate.nearness)
        self.distractor *= math.exp(-seconds / 5)
        if (np.abs(other.centre - best.centre) > 0.6 * self.size).any():
            self.distractor = max(self.distractor, self._likeness(other))
        self.centre, self.size, self.misses, self.lost_for = best.centre, best.size, 0, 0.0
        self.motion.correct(self.centre, self.side)
        if best.responses[0] > CLEAR * self.usual[0]:
            self._learn(picture)
        confidence = self._likeness(best)
        self.usual = np.maximum(self.usual + 0.05 * (best.responses - self.usual), 0.01)
        return confidence

    def _likeness(self, candidate: _Candidate) -> float:
        """About 1 for a usual view. Colour can only halve it, as a change of light upsets colours."""
        shape, color = (candidate.responses / self.usual).tolist()
        return min(shape, 1.5) * min(max(color, 0.5), 1.2)

    def _convincing(self, candidate: _Candidate, picture: Picture, at_least: float = 0.0) -> bool:
        least = self.settings.min_confidence
        # The longer the search, the more chances for something else to pass for the target.
        needed = max(least, at_least, np.interp(self.lost_for, (0, 0.5, 2, 5), (least, CLEAR, CLEAR, 0.6)))
        likeness = self._likeness(candidate)
        # Away from the expected place, it must also outdo the look-alikes that were seen beside the target.
        if candidate.nearness < 2 / 3 and likeness < self.distractor + 0.2:
            return False
        good = likeness * candidate.nearness > needed or likeness > max(UNMISTAKABLE, needed)
        return good and inside(candidate.centre, picture)

    def _uncertainty(self) -> float:
        """How far from its predicted place the target may well be. A jerky one gets more room."""
        return self.motion.spread + self.side * (
            0.15 + 3 * self.motion.prediction_error + 0.5 * self.lost_for
        )

    def _elsewhere(self, picture: Picture, middle: Pair, best: _Candidate) -> list[tuple[Pair, Pair]]:
        """More windows: at first four around `middle`, then a few a frame, outwards over the picture."""
        if not self.alone:
            return []
        stride = (WINDOW - 2 - self.cells) * self.size / self.cells
        if not self.misses:
            return [(middle + stride * (x, y), self.size) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
        sides = np.array(picture.shape[1::-1])
        counts = np.ceil(sides / stride).astype(int)
        tiles = (np.indices(counts).reshape(2, -1).T + 0.5) * sides / counts
        order = np.argsort(np.square(tiles - middle).sum(axis=1), kind="stable")
        turn = order[np.arange(2 * self.misses - 2, 2 * self.misses) % len(order)]
        zoomed = [(best.centre, self.size * ZOOMS[self.misses % len(ZOOMS)])] if self.lost_for > 0.3 else []
        return [(tile, self.size) for tile in tiles[turn]] + zoomed

    def _window(self, picture: Picture, centre: Pair, size: Pair, angle: float = 0.0) -> Picture:
        return sample(picture, centre, size / self.cells * WINDOW, (WINDOW * CELL, WINDOW * CELL), angle)

    def _look(self, picture: Picture, middle: Pair, size: Pair) -> tuple[_Candidate, _Candidate]:
        """The best place in the window at `middle`, and the most convincing one clear of it."""
        window = self._window(picture, middle, size)
        shape = self.filter.respond(_features(window))
        color = self.colors.respond(_halved(window), shape.shape)
        step = size / self.cells / 2
        corner = middle - step * (shape.shape[1] // 2, shape.shape[0] // 2)
        across, down = (
            np.exp(-0.5 * np.square((from_middle(count) * unit + offset) / self._uncertainty()))
            for count, unit, offset in zip(shape.shape[::-1], step, middle - self.centre, strict=True)
        )
        nearness = np.outer(MOTION_SHARE * down, across) + (1 - MOTION_SHARE)
        looks = (1 - COLOR_SHARE) * shape + COLOR_SHARE * color

        def at(place: Pair) -> _Candidate:
            point = round(place[1]), round(place[0])
            responses = np.array([shape[point], color[point]], np.float64)
            return _Candidate(corner + place * step, size, responses, float(nearness[point]))

        best = find_peak(looks * nearness)[0]
        low, high = (
            np.maximum(best - 1.2 * self.cells, 0).astype(int),
            (best + 1.2 * self.cells).astype(int) + 2,
        )
        looks[low[1] : high[1], low[0] : high[0]] = -1
        return at(best), at(find_peak(looks)[0])

    def _learn(self, picture: Picture) -> None:
        self.resize(self.scale.growth(picture, self.centre, self.size), picture)
        self.views += 1
        if self.views <= LEARN_EVERY or self.views % LEARN_EVERY == 0:
            window = self._window(picture, self.centre, self.size)
            self.colors.learn(_halved(window), LEARNING_RATE)
            self.filter.remember(_features(window), max(LEARNING_RATE, 0.5 / (self.views + 1)))
            self.filter.fit(3)


def _halved(window: Picture) -> Picture:
    return np.asarray(cv2.resize(window, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _features(window: Picture) -> NDArray[np.float32]:
    """Per cell: HOG, and brightness and two colour differences against the window's mean."""
    cells = cv2.cvtColor(_halved(_halved(window)), cv2.COLOR_BGR2YCrCb)
    mean, deviation = cv2.meanStdDev(cells)
    tones = cells - mean.ravel().astype(np.float32)
    features = np.zeros((WINDOW, WINDOW, CHANNELS + 4), np.float32)  # the spare channel makes whole vectors
    features[..., :CHANNELS] = hog(window)
    features[..., CHANNELS:-1] = 0.5 * np.tanh(tones / 20)
    features[..., CHANNELS] = tones[..., 0] * (0.25 / (float(deviation[0, 0]) + 10))
    return features

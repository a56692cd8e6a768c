"""Spatio-temporal context (Zhang et al. 2014), with a Kalman prediction and a check by HOG."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph_nodes.follow._follower import Follower, inside
from watchgraph_nodes.follow._hog import CELL, CHANNELS, DIRECTIONS, hog
from watchgraph_nodes.follow._node import FollowNode
from watchgraph_nodes.follow._patch import Pair, Picture, find_peak, from_middle, grid_for, sample

CONTEXT_POINTS = 48 * 48
"""Pixels in the patch of the target and its context."""
HOG_CELLS = 50
TURN = math.radians(10)
PEAK_WIDTH = 2.25
"""The width of the confidence map's peak, in pixels of that patch."""
POWER_FLOOR = 0.03
MARGIN = 0.05
"""How much more like the target another place or angle must be to be taken."""
STRICTER = 0.1
"""The further likeness needed after an occlusion, or away from where the context points."""
LAXER = 0.15
"""The likeness waived while the context is confident, as it is through a partial occlusion."""
PLAINLY_LIKE = 0.75
"""The likeness from which no better place is searched for."""

_CONTRAST = np.zeros((CHANNELS, DIRECTIONS), np.float32)
_CONTRAST[:DIRECTIONS] = np.eye(DIRECTIONS) - 1 / DIRECTIONS


class SpatioTemporalContext(FollowNode):
    """Follow targets by their spatio-temporal context: the gray pattern in and around each.

    A Kalman filter says where to look, and a histogram of oriented gradients (HOG) checks what is found
    and measures how far it has turned. While the check fails the target is hidden: nothing is learnt, the
    filter coasts, and the HOG is searched for around its prediction.
    """

    learning_rate: float = Field(0.075, gt=0, le=1, description="Each frame's share of the context model.")
    kalman: bool = Field(True, description="Look where the target is predicted, not where it last was.")
    hog: bool = Field(True, description="Check by HOG. Without it, a target in the frame is never lost.")
    min_likeness: float = Field(
        0.4, ge=0, le=1, description="The correlation of HOGs below which the target is hidden."
    )

    colored = False

    def follower(self, picture: Picture, box: NDArray[np.float64]) -> Follower:
        return _ContextFollower(self, picture, box)


class _ContextFollower(Follower):
    def __init__(self, settings: SpatioTemporalContext, picture: Picture, box: NDArray[np.float64]) -> None:
        super().__init__(box)
        self.settings = settings
        self.angle = 0.0
        self.hidden = False
        self.usual_peak = 0.0
        columns, rows = grid_for(self._extent(), CONTEXT_POINTS, multiple=4, least=16)
        self.grid = cv2.getOptimalDFTSize(columns), cv2.getOptimalDFTSize(rows)
        self.focus, self.confidence = _weights(*self.grid)
        self.relation, self.power = self._spatial_context(picture)
        if settings.hog:
            self.cells = grid_for(self.size, HOG_CELLS, least=3)
            self.first = self.template = self._hog(picture, self.centre, 0.0)

    def find(self, picture: Picture, seconds: float) -> float:
        if self.settings.kalman:
            self.centre = self.motion.predict(seconds, self.side)
        (centre, peak), likeness = self._most_confident(picture), 1.0
        if self.settings.hog:
            centre, likeness = self._verify(picture, centre, peak > 0.7 * self.usual_peak)
        self.hidden = not likeness or not inside(centre, picture)
        if self.hidden:
            return 0.0
        self.centre = centre
        self.usual_peak += (0.1 if self.usual_peak else 1) * (peak - self.usual_peak)
        self.motion.correct(centre, self.side)
        relation, power = self._spatial_context(picture)
        self.relation += self.settings.learning_rate * (relation - self.relation)
        self.power += self.settings.learning_rate * (power - self.power)
        return likeness

    def place(self, box: NDArray[np.float64]) -> None:
        super().place(box)
        self.angle = 0.0

    def _extent(self) -> Pair:
        return self.size + self.side

    def _prior(self, picture: Picture) -> NDArray[np.complex64]:
        """The spectrum of the context, weighted towards its middle."""
        patch = sample(picture, self.centre, self._extent(), self.grid, self.angle).astype(np.float32)
        patch -= cv2.mean(patch)[0]
        patch *= self.focus
        return _spectrum(patch / np.float32(cv2.norm(patch) + 1))

    def _spatial_context(self, picture: Picture) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        """The numerator and denominator of confidence / prior, which are averaged apart to be stable."""
        prior = self._prior(picture)
        return self.confidence * prior.conj(), np.square(np.abs(prior))

    def _most_confident(self, picture: Picture) -> tuple[Pair, float]:
        spectrum = self.relation * self._prior(picture) * (1 / (self.power + np.float32(POWER_FLOOR)))
        confidence = cv2.idft(spectrum[..., None].view(np.float32), flags=cv2.DFT_REAL_OUTPUT)
        place, peak = find_peak(confidence)
        return self._moved(self.centre, (place - np.array(self.grid) // 2) * self._extent() / self.grid), peak

    def _moved(self, centre: Pair, step: Pair) -> Pair:
        """After a `step` along the target's own axes."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return centre + np.array([[cos, -sin], [sin, cos]]) @ step

    def _hog(self, picture: Picture, centre: Pair, angle: float, rim: int = 0) -> NDArray[np.float32]:
        """The HOG of the box and `rim` more cells on each side, less each cell's mean over the directions."""
        columns, rows = self.cells[0] + 2 * rim, self.cells[1] + 2 * rim
        extent = self.size * (columns, rows) / self.cells
        return hog(sample(picture, centre, extent, (columns * CELL, rows * CELL), angle)) @ _CONTRAST

    def _likeness(self, features: NDArray[np.float32]) -> float:
        lengths = math.sqrt(np.vdot(features, features) * np.vdot(self.template, self.template))
        return float(np.vdot(features, self.template)) / (lengths + 1e-6)

    def _verify(self, picture: Picture, centre: Pair, confident: bool) -> tuple[Pair, float]:
        """The centre and its likeness to the target, or 0 if it is too unlike and so is all nearby."""
        features, angle, doubtful = self._hog(picture, centre, self.angle), self.angle, self.hidden
        likeness = self._likeness(features)
        if likeness < PLAINLY_LIKE:
            other = self._search(picture)
            there = self._hog(picture, other, angle)
            if self._likeness(there) > likeness + MARGIN:
                doubtful |= math.dist(other, centre) > 0.3 * self.side
                centre, features, likeness = other, there, self._likeness(there)
        for turn in (-TURN, TURN):
            while self._likeness(there := self._hog(picture, centre, angle + turn)) > likeness + MARGIN:
                features, likeness, angle = there, self._likeness(there), angle + turn
        if likeness < self.settings.min_likeness + (STRICTER if doubtful else -LAXER * confident):
            return centre, 0.0
        # The first view keeps a part, or the template would follow a box that slides onto the background.
        self.template = self.template + 0.05 * (0.3 * self.first + 0.7 * features - self.template)
        self.angle = angle
        return centre, likeness

    def _search(self, picture: Picture) -> Pair:
        """The place most like the target, as far from the expected one as the motion leaves in doubt."""
        cell = self.size / self.cells
        rim = min(max(round(2.5 * self.motion.spread / cell.mean()), 5), 12)
        around = self._hog(picture, self.centre, self.angle, rim)
        flat, template = around.reshape(len(around), -1), self.template.reshape(len(self.template), -1)
        likeness = cv2.matchTemplate(flat, template, cv2.TM_CCORR_NORMED)[:, :: around.shape[2]]
        away = from_middle(2 * rim + 1) ** 2 * cell.prod() / (self.motion.spread + 0.3 * self.side) ** 2
        likeness = likeness * (0.7 + 0.3 * np.exp(-(away + away[:, None]) / 2))
        return self._moved(self.centre, (find_peak(likeness)[0] - rim) * cell)


@cache
def _weights(columns: int, rows: int) -> tuple[NDArray[np.float32], NDArray[np.complex64]]:
    """The focus of attention, and the spectrum of the confidence map with its peak at the middle index."""
    x, y = from_middle(columns) / columns, from_middle(rows)[:, None] / rows
    focus = np.outer(np.hamming(rows), np.hamming(columns)) * np.exp(-2 * (x * x + y * y))
    distance = np.hypot(np.arange(columns) - columns // 2, np.arange(rows)[:, None] - rows // 2)
    return focus.astype(np.float32), _spectrum(np.exp(-distance / PEAK_WIDTH).astype(np.float32))


def _spectrum(values: NDArray[np.float32]) -> NDArray[np.complex64]:
    return cv2.dft(values, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]

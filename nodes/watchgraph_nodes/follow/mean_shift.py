"""Mean Shift on the colours of Harris corners, found again by feature matching."""

import math
from importlib.util import find_spec
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import UsageError
from watchgraph_nodes.follow._colors import BINS, color_bins
from watchgraph_nodes.follow._follower import Follower, inside
from watchgraph_nodes.follow._keypoints import Keypoints
from watchgraph_nodes.follow._node import FollowNode
from watchgraph_nodes.follow._patch import Pair, Picture, from_middle, grid_for, sample

POINTS = 32 * 32
"""Pixels sampled in the box. The shifts stay within a region three times as wide and high."""
MOST_SHIFTS = 15
LIKE_USUAL = 0.7
"""Below this Bhattacharyya coefficient with its usual colours, the window has slid off the target."""
SEARCH_SECONDS = 0.3, 2.0
"""Matching features is slow. The wait between tries is a twentieth of the time lost, within these bounds."""
CORNER = 0.01
"""The part of the box's strongest Harris response that a peak of it needs to be a corner."""


class MeanShift(FollowNode):
    """Follow targets by Mean Shift over their colours, or over those of their Harris corners.

    When the window's colours change abruptly the target is lost, and the features of its first box are
    matched over the frame to find it again. The box keeps its size.
    """

    corners: bool = Field(
        False,
        description="Count only the 3x3 pixels at each Harris corner, against clutter, as the paper does.",
    )
    features: Literal["sift", "surf", "none"] = Field(
        "sift", description="What a lost target is found by. `surf` needs the extra `surf`."
    )
    min_likeness: float = Field(
        0.8,
        ge=0,
        le=1,
        description="The Bhattacharyya coefficient of consecutive windows at which the target is lost.",
    )

    def check(self) -> None:
        super().check()
        if self.features == "surf" and not find_spec("mahotas"):
            raise UsageError("SURF needs mahotas. Install the extra `surf`, or use features=sift.")

    def follower(self, picture: Picture, box: NDArray[np.float64]) -> Follower:
        return _MeanShiftFollower(self, picture, box)


class _MeanShiftFollower(Follower):
    def __init__(self, settings: MeanShift, picture: Picture, box: NDArray[np.float64]) -> None:
        super().__init__(box)
        self.settings = settings
        self.grid = columns, rows = grid_for(self.size, POINTS)
        self.middle = np.s_[rows : 2 * rows, columns : 2 * columns]
        x, y = 2 * from_middle(columns) / columns, 2 * from_middle(rows)[:, None] / rows
        self.kernel = np.maximum(1 - x * x - y * y, 0)
        bins, counted = self._region(picture, self.centre)
        own = _histogram(bins[self.middle], self.kernel * counted[self.middle])
        self.probability = own / (own + _histogram(bins, np.ones(bins.shape)) + 1e-6)
        self.usual = self.last = self._window_colors(picture, self.centre)
        self.offset = np.zeros(2)
        """From where the shifts come to rest, which is seldom the box's middle, to that middle."""
        self.offset = (self.centre - self._climb(picture, self.centre)) / self.size
        self.keypoints = None
        if settings.features != "none":
            self.keypoints = Keypoints(settings.features, picture, self.centre, self.size)
        self.lost_for = self.until_search = 0.0

    def find(self, picture: Picture, seconds: float) -> float:
        centre = self._climb(picture, self.centre)
        colors = self._window_colors(picture, centre)
        self.lost_for += seconds
        self.until_search -= seconds
        if (
            _likeness(colors, self.last) <= self.settings.min_likeness
            or _likeness(colors, self.usual) < LIKE_USUAL
        ):
            if not self.keypoints or self.until_search > 0:
                return 0.0
            self.until_search = float(np.clip(self.lost_for / 20, *SEARCH_SECONDS))
            matched = self.keypoints.locate(picture, self.centre, math.inf if self.alone else 2 * self.side)
            if matched is None:
                return 0.0
            centre = self._climb(picture, matched)
            colors = self._window_colors(picture, centre)
        likeness = _likeness(colors, self.usual)
        if likeness < LIKE_USUAL or not inside(centre, picture):
            return 0.0
        self.usual = self.usual + 0.03 * (colors - self.usual)
        self.centre, self.last = centre, colors
        self.lost_for = self.until_search = 0.0
        return likeness

    def _region(self, picture: Picture, centre: Pair) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
        """The colour of each point around `centre`, and 1 where it counts."""
        region = sample(picture, centre, 3 * self.size, (3 * self.grid[0], 3 * self.grid[1]))
        counted = np.ones(region.shape[:2], np.uint8)
        if self.settings.corners:
            corners = _corner_windows(region, self.middle)
            counted = corners if corners[self.middle].any() else counted
        return color_bins(region), counted

    def _climb(self, picture: Picture, centre: Pair) -> Pair:
        """Move the window to the centroid of its colours' probability until it rests."""
        centre = centre - self.offset * self.size
        bins, counted = self._region(picture, centre)
        weights = (self.probability[bins] * counted).astype(np.float32)
        grid = np.array(self.grid)
        origin = (3 * grid - 1) / 2
        place = origin
        for _ in range(MOST_SHIFTS):
            moments = cv2.moments(cv2.getRectSubPix(weights, self.grid, place.tolist()))
            if moments["m00"] < 1e-6:
                break
            shift = np.array([moments["m10"], moments["m01"]]) / moments["m00"] - (grid - 1) / 2
            place = np.clip(place + shift, origin - grid, origin + grid)
            if math.hypot(*shift) < 0.1:
                break
        return centre + ((place - origin) / grid + self.offset) * self.size

    def _window_colors(self, picture: Picture, centre: Pair) -> NDArray[np.float64]:
        # Half as many levels as the model has, so that noise alone does not pass for a change.
        return _histogram(
            color_bins(sample(picture, centre, self.size, self.grid) & np.uint8(0xE0)), self.kernel
        )


def _corner_windows(region: Picture, box: tuple[slice, slice]) -> NDArray[np.uint8]:
    """1 in the window in which Harris's response was taken, at each peak of that response."""
    window = np.ones((3, 3), np.uint8)
    strength = cv2.cornerHarris(cv2.cvtColor(region, cv2.COLOR_BGR2GRAY), 3, 3, 0.04)
    peaks = (strength >= cv2.dilate(strength, window)) & (strength > CORNER * max(strength[box].max(), 0))
    return np.asarray(cv2.dilate(peaks.view(np.uint8), window))


def _histogram(bins: NDArray[np.intp], weights: NDArray[np.number]) -> NDArray[np.float64]:
    counts = np.bincount(bins.ravel(), weights.ravel(), BINS)
    return counts / max(counts.sum(), 1e-9)


def _likeness(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """The Bhattacharyya coefficient."""
    return float(np.sqrt(first * second).sum())

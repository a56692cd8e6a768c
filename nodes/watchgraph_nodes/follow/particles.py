"""A particle search over salient colour subspaces, with the particles screened."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph_nodes.follow._follower import ACCELERATION, Follower, inside
from watchgraph_nodes.follow._node import FollowNode
from watchgraph_nodes.follow._patch import Pair, Picture, from_middle, grid_for, sample
from watchgraph_nodes.follow._subspaces import MIXES, PRIMARIES, Reals, histograms, log_ratio, variance_ratio

SUBSPACES = 10
KEPT_VARIANCE = 0.8
POINTS = 14 * 14
"""Pixels sampled in a box."""
LEARNING_RATE = 0.25
SURROUND = 2.0
"""The surroundings reach this many times the box's sides."""
SAME_COLORS = 0.97
"""The Bhattacharyya coefficient that a lost target needs to be seen again."""
CLEAR_OUTLINE = 4.0
"""The log likelihood ratio of target to surroundings below which colours cannot tell its size."""
HELD, REGAINED = 0.5, 0.7
"""The likeness that a target needs to stay seen, and to be seen again."""


class Particles(FollowNode):
    """Follow targets by their histograms in the mixes of colours that best set them off.

    Particles are scattered about the predicted place. Those that rank high in many subspaces and lie close
    together decide where the target is.
    """

    particles: int = Field(100, ge=10, le=5000, description="Candidate places per frame.")
    salient: bool = Field(
        True,
        description="Choose 10 of 49 subspaces and reduce them by PCA. If false, use red, green and blue.",
    )
    screening: bool = Field(True, description="Screen the particles. If false, all are averaged by weight.")
    update_every: int = Field(5, ge=1, description="Frames after which the subspaces are chosen again.")
    seed: int = Field(0, ge=0, description="The seed of the random scatter.")

    def follower(self, picture: Picture, box: NDArray[np.float64]) -> Follower:
        return _ParticleFollower(self, picture, box)


class _ParticleFollower(Follower):
    def __init__(self, settings: Particles, picture: Picture, box: NDArray[np.float64]) -> None:
        super().__init__(box)
        self.settings = settings
        self.random = np.random.default_rng(settings.seed)
        columns, rows = grid_for(self.size, POINTS, multiple=2)
        self.grid = round(SURROUND * columns), round(SURROUND * rows)
        x, y = np.meshgrid(from_middle(self.grid[0]) / columns, from_middle(self.grid[1]) / rows)
        self.offsets = np.column_stack([x.ravel(), y.ravel()])
        """Where the target and its surroundings are sampled, from the centre, in sides of the box."""
        self.kernel = np.maximum(1 - 4 * np.square(self.offsets).sum(axis=1), 0)
        self.ring = (np.abs(self.offsets).max(axis=1) > 0.5).astype(np.float32)
        self.edge = (np.abs(np.hypot(*self.offsets.T) - 0.5) < 0.15).astype(np.float32)
        self.target, self.around = self._histograms(picture)
        self.first = self.target
        self._choose_subspaces()
        self.first_overhang = self._overhang(picture)[0]
        self.views = 0
        self.lost_for = 0.0

    def find(self, picture: Picture, seconds: float) -> float:
        # Particles reach less far than a search window, so the prediction must keep up with a jerky target.
        acceleration = ACCELERATION + 30 * max(self.motion.prediction_error - 0.15, 0)
        self.centre = self.motion.predict(seconds, self.side, acceleration)
        # Half of the particles search widely, and the rest about the best of those.
        half = self.settings.particles // 2
        radius = self._uncertainty() + (2 * self.side * self.lost_for if self.alone else 0)
        wide, wide_distances = self._scatter(picture, self.centre, min(radius, max(picture.shape) / 2), half)
        best = wide[wide_distances.sum(axis=1).argmin()]
        close, close_distances = self._scatter(
            picture, best, 0.12 * self.side, self.settings.particles - half
        )
        centre = self._vote(np.vstack([wide, close]), np.vstack([wide_distances, close_distances]))
        found = self._candidates(picture, centre[None])[0]
        target, around = self.target[self.chosen], self.around[self.chosen]
        # Where the window stands between the surroundings, at 0, and the target, at 1.
        ratio = log_ratio(target, around)
        likeness = float(np.vdot(found - around, ratio) / (np.vdot(target - around, ratio) + 1e-6))
        # Far from where it was lost, much differs from the old surroundings without being the target.
        shared = np.sqrt(found * target).sum(axis=1).mean()
        seen = likeness > REGAINED and shared > SAME_COLORS if self.lost_for else likeness > HELD
        if not seen or not inside(centre, picture):
            self.lost_for += seconds
            return 0.0
        self.centre, self.lost_for = centre, 0.0
        self.motion.correct(centre, self.side)
        self.resize(self._growth(picture), picture)
        self.views += 1
        if self.views % self.settings.update_every == 0:
            target, around = self._histograms(picture)
            # The first view keeps a part, against drift.
            self.target = self.target + LEARNING_RATE * (0.3 * self.first + 0.7 * target - self.target)
            self.around += 0.5 * (around - self.around)
            self._choose_subspaces()
        return likeness

    def _surroundings(self, picture: Picture) -> NDArray[np.uint8]:
        return sample(picture, self.centre, SURROUND * self.size, self.grid).reshape(1, -1, 3)

    def _histograms(self, picture: Picture) -> tuple[Reals, Reals]:
        """Those of the target and of its surroundings, in all subspaces."""
        pixels = self._surroundings(picture)
        return histograms(pixels, self.kernel, MIXES)[0], histograms(pixels, self.ring, MIXES)[0]

    def _choose_subspaces(self) -> None:
        self.chosen, self.axes = PRIMARIES, np.eye(self.target.shape[1], dtype=np.float32)
        if self.settings.salient:
            self.chosen = np.argsort(-variance_ratio(self.target, self.around), kind="stable")[:SUBSPACES]
            _, strengths, axes = np.linalg.svd(np.sqrt(self.target[self.chosen]), full_matrices=False)
            explained = np.cumsum(strengths**2)
            self.axes = axes[: np.searchsorted(explained, KEPT_VARIANCE * explained[-1]) + 1].T

    def _uncertainty(self) -> float:
        """How far from its predicted place the target may well be. A jerky one gets more room."""
        return self.motion.spread + self.side * (0.1 + 1.5 * self.motion.prediction_error)

    def _scatter(
        self, picture: Picture, about: Pair, width: float, count: int
    ) -> tuple[NDArray[np.float64], Reals]:
        """Random places, and each one's squared distance from the model in each subspace."""
        sides = picture.shape[1::-1]
        places = np.clip(np.clip(about, 0, sides) + width * self.random.normal(size=(count, 2)), 0, sides)
        difference = np.sqrt(self._candidates(picture, places)) - np.sqrt(self.target[self.chosen])
        # Of two that look alike, the one nearer to the prediction wins.
        away = np.square(places - self.centre).sum(axis=1) / self._uncertainty() ** 2
        return places, np.square(difference @ self.axes).sum(axis=2) * (1 + away[:, None])

    def _candidates(self, picture: Picture, places: NDArray[np.float64]) -> Reals:
        """Places x chosen subspaces x bins."""
        own = self.kernel > 0
        points = (places[:, None] - 0.5 + self.offsets[own] * self.size).astype(np.float32)
        pixels = cv2.remap(
            picture, points[..., 0], points[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return histograms(np.asarray(pixels), self.kernel[own], MIXES[self.chosen])

    def _vote(self, places: NDArray[np.float64], distances: Reals) -> Pair:
        """The target's centre, from each particle's squared distance to the model in each subspace."""
        total = distances.sum(axis=1) + 1e-9
        weights = np.exp(-2 * total / total.min())
        if self.settings.screening:
            # Few particles are in the top tenth of every subspace, so those in it most often will do.
            tops = (distances <= np.sort(distances, axis=0)[len(places) // 10 - 1]).sum(axis=1)
            valid = tops >= tops.max() / 2
            places, weights = places[valid], weights[valid]
            together = (np.abs(places[:, None] - places) <= self.size / 2).all(axis=2)
            clustered = together.sum(axis=1) >= together.sum(axis=1).max() / 2
            weights = weights * clustered + 1e-30
            weights = weights * together[(together @ weights).argmax()]
        return weights @ places / weights.sum()

    def _growth(self, picture: Picture) -> float:
        """A step towards the size at which as much of the target lies on the box's edge as at first."""
        overhang, contrast = self._overhang(picture)
        excess = overhang - self.first_overhang
        step = 0.2 * (excess - np.clip(excess, -0.05, 0.05))
        return 1 + float(np.clip(step, -0.02, 0.02)) if contrast > CLEAR_OUTLINE else 1.0

    def _overhang(self, picture: Picture) -> tuple[float, float]:
        """Where the box's edge stands between the surroundings (0) and the middle (1), and their contrast."""
        pixels, mixes = self._surroundings(picture), MIXES[self.chosen]
        ratio = log_ratio(self.target[self.chosen], self.around[self.chosen]) / len(mixes)
        middle, edge, around = (
            float(np.vdot(histograms(pixels, weights, mixes), ratio))
            for weights in (self.kernel, self.edge, self.ring)
        )
        return (edge - around) / max(middle - around, 1e-3), middle - around

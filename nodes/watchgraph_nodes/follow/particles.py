"""A particle search over salient colour subspaces, with the particles screened."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph_nodes.follow._follower import Follower, inside
from watchgraph_nodes.follow._life import FollowNode
from watchgraph_nodes.follow._patch import Pair, Picture, from_middle, grid_for, sample
from watchgraph_nodes.follow._subspaces import MIXES, PRIMARIES, Reals, histograms, log_ratio, variance_ratio

SUBSPACES = 10
KEPT_VARIANCE = 0.8
POINTS = 14 * 14
LEARNING_RATE = 0.25
SURROUND = 2.0
"""The surroundings reach this many times the box's sides."""
NEAR, FAR = 0.1, 0.5
"""Standard deviations of the scatter, in sides of the target."""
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
    seed: int = Field(0, ge=0, description="Of the random scatter.")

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
        """Of the points of the target and its surroundings, in sides of the box."""
        self.kernel = np.maximum(1 - 4 * np.square(self.offsets).sum(axis=1), 0)
        self.ring = (np.abs(self.offsets).max(axis=1) > 0.5).astype(np.float32)
        self.target, self.around = self._histograms(picture)
        self._choose_subspaces()
        self.views = 0
        self.lost_for = 0.0

    def find(self, picture: Picture, seconds: float) -> float:
        self.centre = self.motion.predict(seconds, self.side)
        places = self._scatter(picture)
        difference = np.sqrt(self._candidates(picture, places)) - np.sqrt(self.target[self.chosen])
        # Of two that look alike, the one nearer to the prediction wins.
        away = np.square(places - self.centre).sum(axis=1) / (0.35 * self.side + self.motion.spread) ** 2
        distances = np.square(difference @ self.axes).sum(axis=2) * (1 + away[:, None])
        centre = self._vote(places, distances)
        found = self._candidates(picture, centre[None])[0]
        target, around = self.target[self.chosen], self.around[self.chosen]
        # Where the window stands between the surroundings, at 0, and the target, at 1.
        ratio = log_ratio(target, around)
        likeness = float(np.vdot(found - around, ratio) / (np.vdot(target - around, ratio) + 1e-6))
        if likeness < (REGAINED if self.lost_for else HELD) or not inside(centre, picture):
            self.lost_for += seconds
            return 0.0
        self.centre, self.lost_for = centre, 0.0
        self.motion.correct(centre, self.side)
        self.resize(self._growth(picture), picture)
        self.views += 1
        if self.views % self.settings.update_every == 0:
            target, around = self._histograms(picture)
            self.target += LEARNING_RATE * (target - self.target)
            self.around += 0.5 * (around - self.around)
            self._choose_subspaces()
        return likeness

    def _histograms(self, picture: Picture) -> tuple[Reals, Reals]:
        """Of the target and of its surroundings, in all subspaces."""
        pixels = sample(picture, self.centre, SURROUND * self.size, self.grid).reshape(1, -1, 3)
        return histograms(pixels, self.kernel, MIXES)[0], histograms(pixels, self.ring, MIXES)[0]

    def _choose_subspaces(self) -> None:
        self.chosen, self.axes = PRIMARIES, np.eye(self.target.shape[1], dtype=np.float32)
        if self.settings.salient:
            self.chosen = np.argsort(-variance_ratio(self.target, self.around), kind="stable")[:SUBSPACES]
            _, strengths, axes = np.linalg.svd(np.sqrt(self.target[self.chosen]), full_matrices=False)
            explained = np.cumsum(strengths**2)
            self.axes = axes[: np.searchsorted(explained, KEPT_VARIANCE * explained[-1]) + 1].T

    def _scatter(self, picture: Picture) -> NDArray[np.float64]:
        """Half of the particles close by, for precision, and half farther out, for sudden moves."""
        count = self.settings.particles
        far = FAR + (2 * self.lost_for if self.alone else 0)
        widths = np.where(
            np.arange(count) % 2, min(far * self.side, max(picture.shape) / 2), NEAR * self.side
        )
        sides = picture.shape[1::-1]
        return np.clip(
            np.clip(self.centre, 0, sides) + widths[:, None] * self.random.normal(size=(count, 2)), 0, sides
        )

    def _candidates(self, picture: Picture, places: NDArray[np.float64], zoom: float = 1.0) -> Reals:
        """Places x chosen subspaces x bins."""
        own = self.kernel > 0
        points = (places[:, None] - 0.5 + self.offsets[own] * self.size * zoom).astype(np.float32)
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
        """A step of up to 2% towards the size at which the box's histograms are nearest to the model."""
        smaller, larger = (
            np.square(np.sqrt(found) - np.sqrt(self.target[self.chosen])).sum() / len(self.chosen)
            for found in (self._candidates(picture, self.centre[None], zoom) for zoom in (1 / 1.1, 1.1))
        )
        return 1.02 ** float(np.clip(15 * (smaller - larger), -1, 1))

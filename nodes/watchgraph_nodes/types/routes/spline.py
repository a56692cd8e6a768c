"""Routes of equal length, and their least-squares cubic B-splines over chord length."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LENGTH = 0.2
"""Of every route. Like all distances between routes, it is a fraction of the frame's longer side."""
POINTS = 32
CONTROL_COUNTS = range(4, 13)


@dataclass(frozen=True, eq=False)
class Route:
    """A stretch of one track, `LENGTH` long."""

    track: int
    start: float
    end: float
    """When the track was at the first point and at the last."""
    points: NDArray[np.float32]
    """POINTS x 2, equally spaced along the way."""


@dataclass(frozen=True)
class Routes:
    """The routes that were completed in one frame."""

    items: tuple[Route, ...]


def lead_somewhere(points: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Which of N routes end at least half their length from where they began."""
    return ((points[:, -1] - points[:, 0]) ** 2).sum(axis=1) >= (LENGTH / 2) ** 2


@cache
def basis(count: int) -> Floats:
    """POINTS x count: cubic B-splines on clamped, uniform knots."""
    from scipy.interpolate import BSpline

    knots = np.clip(np.arange(-3, count + 1) / (count - 3), 0, 1)
    return BSpline.design_matrix(np.linspace(0, 1, POINTS), knots, 3).toarray()


@cache
def _orthonormal(count: int) -> Floats:
    return np.kron(np.linalg.qr(basis(count))[0], np.eye(2))


def encode(points: NDArray[np.floating], count: int) -> Floats:
    """Fit N routes with `count` control points each.

    A vector holds the control points on orthonormal axes, so that the distance between two vectors is the RMS
    distance between their curves, whatever the count.
    """
    return points.reshape(-1, 2 * POINTS) @ _orthonormal(count) / POINTS**0.5


def decode(vectors: Floats) -> Floats:
    """The curves of N vectors, at POINTS x 2 each."""
    return (vectors @ _orthonormal(vectors.shape[1] // 2).T * POINTS**0.5).reshape(-1, POINTS, 2)


def choose_count(points: NDArray[np.floating], tolerance: float) -> int:
    """The fewest control points that predict held-out points of these routes within `tolerance` of best."""
    held_out = np.arange(POINTS) % 3 == 2
    errors = []
    for count in CONTROL_COUNTS:
        predict = basis(count)[held_out] @ np.linalg.pinv(basis(count)[~held_out])
        errors.append(2 * np.mean((predict @ points[:, ~held_out] - points[:, held_out]) ** 2))
    return CONTROL_COUNTS[int(np.argmax(np.array(errors) <= min(errors) + tolerance**2))]

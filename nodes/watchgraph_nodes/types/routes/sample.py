"""A sample of routes whose size does not grow with the footage."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.types.routes.spline import POINTS, Route

SAMPLE_SIZE = 4096
CELL, HEADINGS, PER_CELL = 0.05, 8, 6
"""Beside the even sample, a few routes are kept for each place and heading."""


@dataclass(frozen=True, eq=False)
class RouteSample:
    """Routes to learn from. Which are kept depends on the routes alone, so merging adds no bias.

    An even sample says what is typical. It would lose a route that is taken every day in a view with
    thousands of others, so a few from each place and heading are kept as well.
    """

    points: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, POINTS, 2), np.float32))
    tracks: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """Equal for the routes of one track."""

    @property
    def even(self) -> NDArray[np.bool_]:
        """Which routes are the even sample."""
        return _lots(self.points) < SAMPLE_SIZE

    def extended(self, routes: Sequence[Route]) -> Self:
        """With more routes of the same video."""
        points = np.array([route.points for route in routes], np.float32).reshape(-1, POINTS, 2)
        return self._with(points, np.array([route.track for route in routes], np.int64))

    @classmethod
    def merge(cls, samples: Iterable["RouteSample"]) -> Self:
        """One sample of several videos."""
        merged = cls()
        for sample in samples:
            merged = merged._with(sample.points, sample.tracks + merged.tracks.max(initial=-1) + 1)
        return merged

    def _with(self, points: NDArray[np.float32], tracks: NDArray[np.int64]) -> Self:
        points, tracks = np.concatenate([self.points, points]), np.concatenate([self.tracks, tracks])
        if len(tracks) <= SAMPLE_SIZE:
            return type(self)(points, tracks)
        lots, cells = _lots(points), _cells(points)
        order = np.lexsort((lots, cells))
        in_cell = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
        kept = np.sort(order[(in_cell < PER_CELL) | (lots[order] < SAMPLE_SIZE)])
        return type(self)(points[kept], tracks[kept])


def _lots(points: NDArray[np.float32]) -> NDArray[np.int64]:
    """Each route's place in the order of their checksums."""
    return np.argsort(np.argsort([crc32(route) for route in points], kind="stable"))


def _cells(points: NDArray[np.float32]) -> NDArray[np.int64]:
    across = round(1 / CELL)
    x, y = np.clip(points[:, POINTS // 2] // CELL, 0, across - 1).astype(np.int64).T
    way = points[:, -1] - points[:, 0]
    heading = np.rint(np.arctan2(way[:, 1], way[:, 0]) * HEADINGS / math.tau).astype(np.int64) % HEADINGS
    return (y * across + x) * HEADINGS + heading

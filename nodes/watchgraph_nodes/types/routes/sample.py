"""A sample of routes whose size does not grow with the footage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.types.routes.spline import POINTS, Route

SAMPLE_SIZE = 4096


@dataclass(frozen=True, eq=False)
class RouteSample:
    """Routes to learn from. Which are kept depends on their checksums alone, so merging adds no bias."""

    points: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, POINTS, 2), np.float32))
    tracks: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """Equal for the routes of one track."""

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
        kept = np.sort(np.argsort([crc32(route) for route in points], kind="stable")[:SAMPLE_SIZE])
        return type(self)(points[kept], tracks[kept])

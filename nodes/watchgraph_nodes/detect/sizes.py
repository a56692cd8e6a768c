import math

import numpy as np
from numpy.typing import NDArray

from watchgraph import Node
from watchgraph_nodes.detect._silhouettes import PersonSize, Silhouettes

_CELLS = 24
_STEP = 0.1
"""Of the logarithm of a height, for a bin and for agreeing with the fit."""
_LEAST_HEIGHT = 10
_LEAST_SHARE, _LEAST_SHARE_IN_TRAFFIC = 0.1, 0.3
_LEAST_PLACES = 4
_WIDEST = 1.5
"""A box is at most this many mean widths of the body. The rest is shadow, or the longest stride."""
_SOLID, _FILLED = 0.4, 0.5
"""A vehicle covers this much of the square on its height, and of its box."""


class Sizes(Node):
    """Learn how tall a person is at each place in the frame, from those who walk alone.

    On level ground, height in the picture is linear in the place of the feet. Where few regions fit such a
    rule, as on a motorway or from overhead, the size stays unknown.
    """

    def start(self) -> None:
        # By place and height: a count, and the sums of foot x, foot y, height, width and area.
        self._bins: dict[tuple[int, int, int], NDArray[np.float64]] = {}
        self._all_area = self._solid_area = 0

    def process(self, silhouettes: Silhouettes) -> None:
        rows, columns = silhouettes.shape
        for left, top, right, bottom, area in silhouettes.extents.tolist():
            width, height = right - left, bottom - top
            if area > _SOLID * height**2 and area > _FILLED * width * height:
                self._solid_area += area
            if min(left, top, columns - right, rows - bottom) == 0 or height < _LEAST_HEIGHT:
                continue
            self._all_area += area
            # By area and not by the box alone, which a shadow widens.
            if height > 1.1 * width and 0.12 < area / height**2 < 0.36:
                key = (left * _CELLS // columns, bottom * _CELLS // rows, int(math.log(height) / _STEP))
                sums = self._bins.setdefault(key, np.zeros(6))
                sums += (1, left + width / 2, bottom, height, width, area)

    def finish(self) -> PersonSize:
        if len(self._bins) < _LEAST_PLACES:
            return PersonSize()
        sums = np.array(list(self._bins.values()))
        count = sums[:, 0]
        x, y, height, width, area = sums.T[1:] / count
        # The root keeps something that stays in one place from outvoting the walkers.
        votes = np.sqrt(count * height)
        plane, fits = _fit_plane(x, y, height, votes)
        fitting = sums[fits, 5].sum()
        # Two cars, one behind the other, have the outline of a person.
        least_share = _LEAST_SHARE_IN_TRAFFIC if self._solid_area > 2 * fitting else _LEAST_SHARE
        if fits.sum() < _LEAST_PLACES or fitting < least_share * self._all_area:
            return PersonSize()
        box_width, body_width = np.average([width / height, area / height**2], axis=1, weights=count * fits)
        least = max(
            0.7 * np.quantile(height, 0.05, weights=votes * fits, method="inverted_cdf"), _LEAST_HEIGHT
        )
        return PersonSize(plane, min(box_width, _WIDEST * body_width), body_width, least)


def _fit_plane(
    x: NDArray[np.float64], y: NDArray[np.float64], height: NDArray[np.float64], votes: NDArray[np.float64]
) -> tuple[tuple[float, float, float], NDArray[np.bool_]]:
    """The best line in y through two samples, refined with a slope in x by reweighted least squares."""

    def agreement(expected: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.exp(-0.5 * ((height / np.maximum(expected, 1) - 1) / _STEP) ** 2)

    pairs = np.random.default_rng(0).choice(len(y), (200, 2), p=votes / votes.sum())
    rise, run = (np.diff(values[pairs]) for values in (height, y))
    slopes = np.clip(rise * run / (run**2 + 1), 0, 1.5)
    weights = max(
        (agreement(line) for line in height[pairs[:, :1]] + slopes * (y - y[pairs[:, :1]])), key=votes.dot
    )
    places = np.column_stack([np.ones(len(x)), x, y])
    for _ in range(10):
        weighted = places.T * (weights * votes / height**2)
        # A slope that the samples do not span stays near 0.
        ridge = np.diag([0, 1, 0.003]) * (weights @ votes)
        plane = np.linalg.solve(weighted @ places + ridge, weighted @ height)
        weights = agreement(places @ plane) + 1e-9
    return (plane[0], plane[1], plane[2]), weights > 0.3

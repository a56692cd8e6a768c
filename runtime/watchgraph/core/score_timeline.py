"""Scores over time, summarised in a fixed space."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_BINS = 16384


class Timeline:
    """The highest value of each series in each bin of time, or NaN. Bins double to stay within `limit`."""

    def __init__(self, limit: int = MOST_BINS) -> None:
        self.limit = limit
        self.step = 0.125
        self.first = 0
        """Bin `n` of each series begins at `(first + n) * step`."""
        self.series: dict[str, NDArray[np.float32]] = {}

    def __len__(self) -> int:
        return len(next(iter(self.series.values()), ()))

    @property
    def times(self) -> NDArray[np.float64]:
        """The middle of each bin."""
        return (self.first + np.arange(len(self)) + 0.5) * self.step

    def add(self, times: NDArray[np.float64], values: Mapping[str, NDArray[Any]], step: float = 0.0) -> None:
        """Add values that each stand for `step` seconds."""
        if not len(times):
            return
        self._cover(times.min(), times.max(), step)
        bins = np.floor(times / self.step).astype(np.int64) - self.first
        for name, column in values.items():
            if name not in self.series:
                self.series[name] = np.full(len(self) or bins.max() + 1, np.nan, np.float32)
            np.fmax.at(self.series[name], bins, column.astype(np.float32))

    def shrink(self, limit: int) -> None:
        self.limit = limit
        if self.series:
            self._cover(math.inf, -math.inf, self.step)

    def _cover(self, start: float, end: float, step: float) -> None:
        count, step = len(self), max(step, self.step)
        if count:
            start, end = min(start, self.first * self.step), max(end, (self.first + count - 1) * self.step)
        while math.floor(end / step) - math.floor(start / step) >= self.limit:
            step *= 2
        first = math.floor(start / step)
        for name, old in self.series.items():
            new = np.full(math.floor(end / step) - first + 1, np.nan, np.float32)
            if step == self.step:
                new[self.first - first :][:count] = old
            else:
                np.fmax.at(new, (self.first + np.arange(count)) // round(step / self.step) - first, old)
            self.series[name] = new
        self.step, self.first = step, first

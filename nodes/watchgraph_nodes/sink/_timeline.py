"""Scores over time, summarised in a fixed space."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Timeline:
    """The highest value of each series in each bin of time, or NaN. Bins double to stay within `limit`."""

    def __init__(self, limit: int = 4096) -> None:
        self.limit = limit
        self.step = 0.125
        self.first = 0
        """Bin `n` of each series begins at `(first + n) * step`."""
        self.series: dict[str, NDArray[np.float32]] = {}

    def __len__(self) -> int:
        return len(next(iter(self.series.values()), ()))

    def add(self, times: NDArray[np.float64], values: Mapping[str, NDArray[Any]]) -> None:
        """`times` ascend."""
        if not len(times):
            return
        self._cover(times[0], times[-1])
        bins = np.floor(times / self.step).astype(np.int64) - self.first
        for name, column in values.items():
            if name not in self.series:
                self.series[name] = np.full(len(self) or bins[-1] + 1, np.nan, np.float32)
            np.fmax.at(self.series[name], bins, column.astype(np.float32))

    def merge(self, other: "Timeline", shift: float = 0.0) -> None:
        """Add `other`, `shift` seconds later."""
        self.step = self.step if self.series else max(self.step, other.step)
        while self.step < other.step:
            self._rebin(self.step * 2, self.first * self.step, (self.first + len(self) - 1) * self.step)
        self.add((other.first + np.arange(len(other)) + 0.5) * other.step + shift, other.series)

    def shrunk(self, limit: int) -> "Timeline":
        smaller = Timeline(limit)
        smaller.merge(self)
        return smaller

    def _cover(self, start: float, end: float) -> None:
        if self.series:
            start = min(start, self.first * self.step)
            end = max(end, (self.first + len(self) - 1) * self.step)
        step = self.step
        while math.floor(end / step) - math.floor(start / step) >= self.limit:
            step *= 2
        self._rebin(step, start, end)

    def _rebin(self, step: float, start: float, end: float) -> None:
        first, count = math.floor(start / step), len(self)
        for name, old in self.series.items():
            new = np.full(math.floor(end / step) - first + 1, np.nan, np.float32)
            if step == self.step:
                new[self.first - first :][:count] = old
            else:
                np.fmax.at(new, (self.first + np.arange(count)) // round(step / self.step) - first, old)
            self.series[name] = new
        self.step, self.first = step, first

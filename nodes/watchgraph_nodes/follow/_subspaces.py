"""Linear mixes of blue, green and red, and how well each tells a target from its surroundings."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

Reals = NDArray[np.float32]
BINS = 32


def _mixes() -> Reals:
    """The 49 of Collins and Liu: weights of -2 to 2, less multiples. Each is scaled and shifted to bins."""
    weights = np.array(
        [mix for mix in product(range(-2, 3), repeat=3) if mix > (0, 0, 0) and math.gcd(*mix) == 1]
    )
    lowest = 255 * np.minimum(weights, 0).sum(axis=1, keepdims=True)
    span = 255 * np.abs(weights).sum(axis=1, keepdims=True)
    return (np.hstack([weights, -lowest]) * (BINS - 1.001) / span).astype(np.float32)


MIXES = _mixes()
PRIMARIES = np.flatnonzero(np.count_nonzero(MIXES[:, :3], axis=1) == 1)


def histograms(pixels: NDArray[np.uint8], weights: Reals, mixes: Reals) -> Reals:
    """Windows x mixes x bins, from `pixels` (windows x points x 3) with a weight per point."""
    counts = np.zeros((len(pixels), len(mixes), BINS), np.float32)
    _count(pixels, weights / weights.sum(), mixes, counts)
    return counts


def log_ratio(target: Reals, around: Reals) -> Reals:
    return np.log(np.maximum(target, 0.001) / np.maximum(around, 0.001))


def variance_ratio(target: Reals, around: Reals) -> Reals:
    """Per mix: the variance of the log likelihood ratio over both classes, against that within them."""
    ratio = log_ratio(target, around)

    def variance(shares: Reals) -> Reals:
        return np.vecdot(shares, ratio * ratio) - np.square(np.vecdot(shares, ratio))

    within = variance(target) + variance(around) + np.float32(1e-3)
    return (variance(np.mean([target, around], axis=0)) / within).astype(np.float32)


@kernel
def _count(pixels: NDArray[np.uint8], weights: Reals, mixes: Reals, counts: Reals) -> None:
    """A value is shared between its two bins, so a slow change of light changes a histogram slowly."""
    f = np.float32
    for window in range(pixels.shape[0]):
        for point in range(pixels.shape[1]):
            blue, green, red = (
                f(pixels[window, point, 0]),
                f(pixels[window, point, 1]),
                f(pixels[window, point, 2]),
            )
            for mix in range(len(mixes)):
                value = mixes[mix, 0] * blue + mixes[mix, 1] * green + mixes[mix, 2] * red + mixes[mix, 3]
                lower = np.uint32(max(value, f(0)))
                upper_part = weights[point] * (value - f(lower))
                counts[window, mix, lower] += weights[point] - upper_part
                counts[window, mix, lower + np.uint32(1)] += upper_part

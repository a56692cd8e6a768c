"""Which colours belong to the top, middle and bottom of a target rather than to its surroundings."""

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.follow._patch import Pair, Picture

BANDS = 3
BINS = 16**3


class Colors:
    """Works on square windows with the target, `size` pixels large, in the middle."""

    def __init__(self, window: Picture, size: Pair) -> None:
        self._size = size
        self._shares = np.zeros((BANDS + 1, BINS), np.float32)
        self.learn(window, 1.0)

    def learn(self, window: Picture, rate: float) -> None:
        bins = color_bins(window)
        bands = np.array_split(_middle(bins, self._size * (0.8, 0.9)), BANDS)
        parts = [*bands, _middle(bins, self._size + np.sqrt(self._size.prod())), _middle(bins, self._size)]
        counts = np.array([np.bincount(part.ravel(), minlength=BINS) for part in parts], np.float32)
        counts[BANDS] -= counts[-1]
        self._shares += rate * (counts[:-1] / counts[:-1].sum(axis=1, keepdims=True) - self._shares)
        own, around = self._shares[:BANDS], self._shares[BANDS]
        self._probability = own / (own + around + 1e-4)

    def respond(self, window: Picture, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """The mean target probability in a box, at each centre in the window's middle `shape` (odd sides)."""
        bins, middle = color_bins(window), len(window) // 2
        top, left = middle - shape[0] // 2, middle - shape[1] // 2
        width, height = round(self._size[0]), round(self._size[1] / BANDS)
        total = np.zeros(shape, np.float32)
        for band, probability in enumerate(self._probability):
            first = top + round((band - BANDS // 2) * 0.9 * height)
            means = cv2.blur(probability.take(bins), (width, height))
            total += means[first : first + shape[0], left : left + shape[1]]
        return total / np.float32(BANDS)


def color_bins(window: Picture) -> NDArray[np.intp]:
    levels = (window >> 4).astype(np.uint16)
    return (levels[..., 0] << 8 | levels[..., 1] << 4 | levels[..., 2]).astype(np.intp)


def _middle(bins: NDArray[np.intp], size: Pair) -> NDArray[np.intp]:
    left, top = (max(0, round((len(bins) - extent) / 2)) for extent in size)
    return bins[top : len(bins) - top, left : len(bins) - left]

"""A correlation filter along scale (Danelljan et al. 2014)."""

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.follow._hog import CELL, hog
from watchgraph_nodes.follow._patch import Pair, Picture, find_peak, grid_for, sample

STEP = 1.05
LEVELS = np.arange(-6, 7)
POINTS = 512
"""Pixels in the patch of each level."""
LEARNING_RATE = 0.04

_TAPER = np.hanning(len(LEVELS) + 2)[1:-1, None]
_PHASES = -2j * np.pi * np.arange(len(LEVELS) // 2 + 1) / len(LEVELS)
_TRANSFORM = (np.exp(np.outer(_PHASES, np.arange(len(LEVELS)))) * _TAPER.T).astype(np.complex64)
_WANTED = np.fft.rfft(np.exp(-0.5 * (LEVELS / 0.8) ** 2))


class ScaleFilter:
    def __init__(self, picture: Picture, centre: Pair, size: Pair) -> None:
        self._grid = grid_for(size, POINTS, CELL, least=3 * CELL)
        self._numerator, self._power = self._fit(self._spectrum(picture, centre, size), 0.0)

    def growth(self, picture: Picture, centre: Pair, size: Pair) -> float:
        """By what factor the target at `centre` is larger than `size`. The filter learns from it."""
        spectrum = self._spectrum(picture, centre, size)
        power = self._power + 0.01 * self._power.mean() + 1e-6
        response = np.fft.irfft(np.vecdot(self._numerator, spectrum) / power, len(LEVELS))
        place, height = find_peak(response[None])
        level = place[0] + LEVELS[0] if height > 0.01 else 0.0
        numerator, power = self._fit(spectrum, level)
        self._numerator += LEARNING_RATE * (numerator - self._numerator)
        self._power += LEARNING_RATE * (power - self._power)
        return STEP**level

    def _spectrum(self, picture: Picture, centre: Pair, size: Pair) -> NDArray[np.complex64]:
        pyramid = np.vstack([sample(picture, centre, size * STEP**level, self._grid) for level in LEVELS])
        features = hog(pyramid).reshape(len(LEVELS), -1)
        return _TRANSFORM @ (features - features.mean(axis=0))

    @staticmethod
    def _fit(
        spectrum: NDArray[np.complex64], level: float
    ) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        """The filter for one pyramid, in which the target stands at `level`."""
        wanted = (_WANTED * np.exp(_PHASES * level)).astype(np.complex64)
        return wanted.conj()[:, None] * spectrum, np.vecdot(spectrum, spectrum).real

"""A linear filter the size of the target, fitted to a memory of the windows that it was seen in."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.follow._patch import Pair, from_middle

Reals = NDArray[np.float32]
Spectrum = NDArray[np.complex64]

SAMPLES = 10
PEAK_WIDTH = 0.085
"""The width of the Gaussian that the filter should respond with, in sides of the target."""
RIDGE = 0.04
RIM_RIDGE = 3.0
"""How much more a weight costs at the box's rim, where the background shows."""


class CorrelationFilter:
    """Least squares over every shift of every remembered window, by conjugate gradients.

    The filter is only as large as the target, so the rest of each window is real background to tell it from,
    and windows need no taper. A full memory merges the two windows that it loses least by.
    """

    def __init__(self, window: Reals, cells: Pair) -> None:
        """`window` is square, side x side x channels, with the target, `cells` large, in its middle."""
        self._side, _, channels = window.shape
        self._width, self._height = (int(count + 1) // 2 * 2 + 1 for count in cells)
        self._scale = np.float32(cells.prod() ** -0.5)
        x, y = 2 * from_middle(self._width) / cells[0], 2 * from_middle(self._height)[:, None] / cells[1]
        self._ridge = (RIDGE * (1 + RIM_RIDGE * (x * x + y * y)))[..., None].astype(np.float32)
        across, down = (
            np.exp(-0.5 * ((np.arange(self._side) - (self._side - size) / 2) * self._scale / PEAK_WIDTH) ** 2)
            for size in (self._width, self._height)
        )
        self._wanted = _spectrum(np.outer(down, across).astype(np.float32)[..., None], self._side)
        self._weights = np.zeros((self._height, self._width, channels), np.float32)
        self._spectrum = np.zeros((len(self._wanted), channels), np.complex64)
        self._samples = np.zeros((SAMPLES, *self._spectrum.shape), np.complex64)
        self._shares = np.zeros(SAMPLES, np.float32)
        self._products = np.zeros((SAMPLES, SAMPLES))
        self.remember(window, 1.0)

    def respond(self, window: Reals) -> Reals:
        """The response at every half cell at which the filter fits in the window. Its sides are odd."""
        spectrum = np.vecdot(self._spectrum, self._transform(window)).reshape(-1, self._side)
        down, across = _synthesis(self._side, 2)
        rows, columns = (2 * (self._side - size) + 1 for size in (self._height, self._width))
        return (down[:rows] @ spectrum @ across[:columns].T).real

    def remember(self, window: Reals, share: float) -> None:
        shares = self._shares
        if shares.all():
            lengths = np.diag(self._products)
            distance = lengths + lengths[:, None] - 2 * self._products
            loss = distance * shares * shares[:, None] / (shares + shares[:, None])
            np.fill_diagonal(loss, np.inf)
            kept, freed = divmod(int(loss.argmin()), SAMPLES)
            part = shares[freed] / (shares[kept] + shares[freed])
            self._store(kept, self._samples[kept] * (1 - part) + self._samples[freed] * part)
            shares[kept], shares[freed] = shares[kept] + shares[freed], 0
        free = int(shares.argmin())
        shares *= 1 - share
        shares[free] = share
        self._store(free, self._transform(window))

    def fit(self, steps: int) -> None:
        """Improve the filter from where it stands."""
        residual = (
            self._gradient(self._wanted - self._responses(self._spectrum)) - self._ridge * self._weights
        )
        direction, error = residual, np.vdot(residual, residual)
        for _ in range(steps):
            if error < 1e-12:
                return
            spectrum = _spectrum(direction, self._side)
            product = self._gradient(self._responses(spectrum)) + self._ridge * direction
            length = error / np.vdot(direction, product)
            self._weights += length * direction
            self._spectrum += length * spectrum
            residual = residual - length * product
            before, error = error, np.vdot(residual, residual)
            direction = residual + error / before * direction

    def _transform(self, window: Reals) -> Spectrum:
        spectrum = _spectrum(window * self._scale, self._side)
        spectrum[0] = 0
        return spectrum

    def _store(self, slot: int, sample: Spectrum) -> None:
        self._samples[slot] = sample
        flat = self._samples.view(np.float32).reshape(SAMPLES, -1)
        self._products[slot] = self._products[:, slot] = flat @ flat[slot]

    def _responses(self, spectrum: Spectrum) -> Spectrum:
        """Frequencies x samples."""
        return (self._samples.swapaxes(0, 1) @ spectrum.conj()[..., None])[..., 0]

    def _gradient(self, errors: Spectrum) -> Reals:
        """The samples correlated with their errors, where the filter has weights."""
        spectrum = (errors.conj() * self._shares)[:, None] @ self._samples.swapaxes(0, 1)
        down, across = _synthesis(self._side, 1)
        columns = across[: self._width] @ spectrum.reshape(down.shape[1], self._side, -1)
        return (down[: self._height] @ columns.reshape(len(columns), -1)).real.reshape(self._weights.shape)


# At these sizes a Fourier transform is as quick by matrices, which skip the zeros around the filter, as by
# SciPy, whose import would cost a short clip a tenth of its time.


def _spectrum(values: Reals, side: int) -> Spectrum:
    """Frequencies x channels, of rows x columns x channels padded with zeros to `side`."""
    rows, columns, channels = values.shape
    waves = _analysis(side)
    half = waves[: side // 2 + 1, :rows] @ values.reshape(rows, -1)
    return (waves[:, :columns] @ half.reshape(-1, columns, channels)).reshape(-1, channels)


@cache
def _analysis(side: int) -> Spectrum:
    return np.fft.fft(np.eye(side)).astype(np.complex64)


@cache
def _synthesis(side: int, zoom: int) -> tuple[Spectrum, Spectrum]:
    """Points x frequencies, down (for half of the frequencies) and across, with `zoom` points a cell."""
    waves = np.exp(2j * np.pi * np.outer(np.arange(side * zoom) / zoom, np.fft.fftfreq(side))) / side
    # The highest frequency stands for both its signs.
    waves[:, side // 2] = waves[:, side // 2].real
    down = waves[:, : side // 2 + 1] * np.r_[1, [2] * (side // 2 - 1), 1]
    return down.astype(np.complex64), waves.astype(np.complex64)

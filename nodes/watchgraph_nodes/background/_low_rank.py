"""Robust PCA by alternating directions, without an SVD."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

Floats = NDArray[np.float32]

BLOCK = 512
"""Pixels handled at a time, so that they stay in the cache through all the iterations."""
SAMPLE = 24000
"""The most pixels from which the singular values are estimated."""
MAX_ITERATIONS = 100


def sparse_part(
    data: NDArray[np.generic],
    sparsity: float,
    growth: float,
    first_mu: float,
    tolerance: float,
    columns: NDArray[np.intp] | None = None,
) -> Floats:
    """E in `data` = A + E, where A has low rank and E is sparse, or only its `columns`. A row is a frame.

    It minimises ||A||* + lambda ||E||1, where lambda is `sparsity` / sqrt(the longer side). Each iteration
    shrinks the singular values of M = data - E + Y / mu. They and their left vectors come from M times its
    transpose, which is only frames by frames, and which a sample of the pixels gives well enough.
    """
    frames, pixels = data.shape
    weight = sparsity / np.sqrt(max(frames, pixels))
    # An odd stride does not fall on the same few columns of every row of the picture.
    sample = data[:, :: math.ceil(pixels / SAMPLE) | 1]
    iterations = _solve(sample, pixels / sample.shape[1], weight, growth, first_mu, tolerance)
    wanted = data if columns is None else data.take(columns, axis=1)
    sparse = np.empty(wanted.shape, np.float32)
    for first in range(0, wanted.shape[1], BLOCK):
        block = _Block(wanted[:, first : first + BLOCK])
        for iteration in iterations:
            block.advance(iteration)
        _store(block.data, block.target, block.multiplier, sparse, first)
    return sparse


class _Iteration(NamedTuple):
    """One step of the solver, in a form that can be applied to any pixel by itself."""

    basis: Floats
    shrunk: Floats
    limit: np.float32
    decay: np.float32


class _Block:
    """The solver's state for some pixels: `target` is M, and `multiplier` is Y / mu."""

    def __init__(self, data: NDArray[np.generic]) -> None:
        self.data = np.array(data, order="C")
        self.target = self.data.astype(np.float32)
        self.multiplier = np.zeros_like(self.target)

    def advance(self, iteration: _Iteration) -> float:
        basis, shrunk, limit, decay = iteration
        low_rank = np.dot(basis, np.dot(shrunk, self.target)).ravel()
        return _step(self.data.ravel(), low_rank, self.target.ravel(), self.multiplier.ravel(), limit, decay)


def _solve(
    sample: NDArray[np.generic], scale: float, weight: float, growth: float, first_mu: float, tolerance: float
) -> list[_Iteration]:
    """Each pixel of the sample stands for `scale` pixels."""
    blocks = [_Block(sample[:, first : first + BLOCK]) for first in range(0, sample.shape[1], BLOCK)]

    def gram() -> NDArray[np.float64]:
        return scale * np.asarray(sum((block.target @ block.target.T).astype(float) for block in blocks))

    squares, vectors = np.linalg.eigh(gram())
    energy, threshold = squares.sum(), np.sqrt(squares[-1]) / first_mu
    iterations: list[_Iteration] = []
    while energy and len(iterations) < MAX_ITERATIONS:
        kept = squares > threshold**2
        basis = vectors[:, kept].astype(np.float32)
        shrunk = np.ascontiguousarray((basis * (1 - threshold / np.sqrt(squares[kept]))).T, np.float32)
        iterations.append(_Iteration(basis, shrunk, np.float32(weight * threshold), np.float32(1 / growth)))
        if scale * sum(block.advance(iterations[-1]) for block in blocks) < tolerance**2 * energy:
            break
        squares, vectors = np.linalg.eigh(gram())
        threshold /= growth
    return iterations


@kernel
def _store(data: NDArray[np.uint8], target: Floats, multiplier: Floats, sparse: Floats, first: int) -> None:
    for frame in range(len(data)):
        row = sparse[frame, first:]
        for i in range(data.shape[1]):
            row[i] = multiplier[frame, i] + np.float32(data[frame, i]) - target[frame, i]


@kernel
def _step(
    data: NDArray[np.uint8],
    low_rank: Floats,
    target: Floats,
    multiplier: Floats,
    limit: np.float32,
    decay: np.float32,
) -> float:
    """Update M and Y / mu for the next iteration, and return ||data - A - E|| squared."""
    residual = np.float32(0)
    for i in range(len(data)):
        rest = np.float32(data[i]) - low_rank[i] + multiplier[i]
        dense = rest if rest < limit else limit
        dense = dense if dense > -limit else -limit
        residual += (dense - multiplier[i]) * (dense - multiplier[i])
        multiplier[i] = dense * decay
        target[i] = np.float32(data[i]) - (rest - dense) + dense * decay
    return float(residual)

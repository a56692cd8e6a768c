"""Robust PCA by alternating directions, without an SVD."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

Floats = NDArray[np.float32]

BLOCK = 512
"""Pixels handled at a time, so that the three steps of an iteration find them in the cache."""
MAX_ITERATIONS = 100


def sparse_part(
    data: NDArray[np.generic], sparsity: float, growth: float, first_mu: float, tolerance: float
) -> Floats:
    """E in `data` = A + E, where A has low rank and E is sparse. A row of `data` is a frame.

    It minimises ||A||* + lambda ||E||1, where lambda is `sparsity` / sqrt(the longer side). Each iteration
    shrinks the singular values of M = data - E + Y / mu. They and their left vectors come from M times its
    transpose, which is only frames by frames.
    """
    frames, pixels = data.shape
    padded = np.pad(data, ((0, 0), (0, -pixels % BLOCK)))
    blocks = np.ascontiguousarray(padded.reshape(frames, -1, BLOCK).swapaxes(0, 1))
    del padded
    target = blocks.astype(np.float32)
    multiplier = np.zeros_like(target)
    gram = sum((block @ block.T).astype(np.float64) for block in target)
    energy = np.trace(gram)
    if not energy:
        return np.zeros(data.shape, np.float32)
    threshold = np.sqrt(np.linalg.eigvalsh(gram)[-1]) / first_mu
    weight = sparsity / np.sqrt(max(frames, pixels))
    for _ in range(MAX_ITERATIONS):
        squares, vectors = np.linalg.eigh(gram)
        kept = squares > threshold**2
        basis = vectors[:, kept].astype(np.float32)
        shrunk = np.ascontiguousarray((basis * (1 - threshold / np.sqrt(squares[kept]))).T, np.float32)
        limit, decay = np.float32(weight * threshold), np.float32(1 / growth)
        gram, residual = np.zeros((frames, frames)), 0.0
        for seen, m, y in zip(blocks, target, multiplier, strict=True):
            residual += _step(
                seen.ravel(), np.dot(basis, shrunk @ m).ravel(), m.ravel(), y.ravel(), limit, decay
            )
            gram += m @ m.T
        threshold /= growth
        if residual < tolerance**2 * energy:
            break
    multiplier += blocks
    multiplier -= target
    del target
    return multiplier.swapaxes(0, 1).reshape(frames, -1)[:, :pixels]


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

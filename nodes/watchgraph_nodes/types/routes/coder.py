"""Iteratively reweighted L1 coding, layer by layer."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.types.routes.spline import Floats

BOUND = 0.0035
"""The residual bound, as an RMS distance: a norm of 0.01 over the coordinates of eight control points."""
RADIUS = 0.05
"""First-layer atoms are blended only this near a route, or two paths would explain the lawn between them."""
REWEIGHTINGS = 3
SOFTENING = 0.1
"""The next weight of a coefficient c is 1 / (c + SOFTENING)."""


@kernel
def _descend(gram: Floats, slope: Floats, weights: Floats, penalty: float, code: Floats) -> float:
    """Minimise half the squared residual plus `penalty` times the weighted L1 norm, by coordinate descent.

    Keeps `slope`, each atom's product with the residual, up to date. Returns the squared residual's change.
    """
    change = 0.0
    for _ in range(500):
        largest = 0.0
        for i in range(len(code)):
            if gram[i, i] > 0:
                step = min(max((slope[i] - penalty * weights[i]) / gram[i, i], -code[i]), 1 - code[i])
                if step != 0:
                    change += step * (step * gram[i, i] - 2 * slope[i])
                    largest = max(largest, abs(step))
                    code[i] += step
                    for j in range(len(code)):
                        slope[j] -= step * gram[i, j]
        if largest < 1e-5:
            break
    return change


@kernel
def sparse_code(atoms: Floats, target: Floats, bound: float, rounds: int) -> Floats:
    """Coefficients in 0 to 1 of least reweighted L1 norm, whose residual is within `bound` of the least.

    That is, residual^2 <= least^2 + bound^2. Where the atoms reach the target it is the plain residual bound,
    and where they do not it still has a solution.
    """
    count = len(atoms)
    gram = np.zeros((count, count))
    slope, weights, code = np.zeros(count), np.zeros(count), np.zeros(count)
    steepest = 0.0
    for i in range(count):
        for k in range(len(target)):
            slope[i] += atoms[i, k] * target[k]
            for j in range(count):
                gram[i, j] += atoms[i, k] * atoms[j, k]
        steepest = max(steepest, slope[i])
    if -_descend(gram, slope, weights, 0.0, code) <= bound * bound:
        return np.zeros(count)
    excess = 0.0
    for reweighted in range(rounds):
        for i in range(count):
            weights[i] = 1 / (code[i] + SOFTENING) if reweighted else 1.0
        # The residual grows with the penalty, so bisection finds the one at which it meets the bound.
        low, high = 0.0, steepest * (1 + SOFTENING)
        for _ in range(18):
            penalty = (low + high) / 2
            excess += _descend(gram, slope, weights, penalty, code)
            if excess > bound * bound:
                high = penalty
            else:
                low = penalty
    return code


@kernel
def remainders(atoms: Floats, roots: int, vectors: Floats) -> Floats:
    """What the dictionary leaves unexplained of each vector.

    The first `roots` atoms are routes. Atom i has the children roots + 2i and roots + 2i + 1, which may be
    used only if it is.
    """
    size = vectors.shape[1]
    result = np.zeros(vectors.shape)
    distances, allowed = np.zeros(roots), np.zeros(len(atoms), np.int64)
    for row in range(len(vectors)):
        rest, nearest = result[row], 0
        for i in range(roots):
            distances[i] = 0.0
            for k in range(size):
                distances[i] += (vectors[row, k] - atoms[i, k]) ** 2
            if distances[i] < distances[nearest]:
                nearest = i
        for k in range(size):
            rest[k] = vectors[row, k] - atoms[nearest, k]
        begin = end = 0
        for i in range(roots):
            if i == nearest or distances[i] < RADIUS * RADIUS:
                allowed[end] = i
                end += 1
        while begin < end:
            # First-layer atoms count as steps away from the nearest, so that a code is a blend of routes.
            layer = np.zeros((end - begin, size))
            for i in range(end - begin):
                for k in range(size):
                    layer[i, k] = atoms[allowed[begin + i], k] - (0.0 if begin else atoms[nearest, k])
            code = sparse_code(layer, rest, BOUND, REWEIGHTINGS)
            following = end
            for i in range(end - begin):
                for k in range(size):
                    rest[k] -= code[i] * layer[i, k]
                parent = allowed[begin + i]
                if (code[i] > 0 or parent == nearest) and roots + 2 * parent < len(atoms):
                    allowed[following], allowed[following + 1] = roots + 2 * parent, roots + 2 * parent + 1
                    following += 2
            begin, end = end, following
    return result


@kernel
def is_near(rows: Floats, vector: NDArray[np.floating], radius: float) -> bool:
    """Whether any row is less than `radius` from the vector."""
    for row in rows:
        square = 0.0
        for k in range(len(vector)):
            square += (row[k] - vector[k]) ** 2
        if square < radius * radius:
            return True
    return False

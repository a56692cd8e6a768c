"""The layered dictionary of usual routes, and how it is learned."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.route._coder import BOUND, REACH, residuals
from watchgraph_nodes.route._sample import RouteSample
from watchgraph_nodes.route._spline import CONTROL_COUNTS, Floats, choose_count, encode

LAYERS = 4
MOST_ROOTS = 256
MIN_TRACKS = 50
MIN_SUPPORT = 3
"""An atom needs this many different tracks, so that an odd route in the sample does not explain itself."""
_ATOMS_PER_ROOT = 2**LAYERS - 1

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class RouteDictionary:
    """The routes that are usual in one view. With no arguments, the empty dictionary."""

    atoms: Floats = field(default_factory=lambda: np.zeros((0, 2 * CONTROL_COUNTS[0])))
    """Layer after layer, each twice the size of the one above. An atom that too few tracks support is 0."""
    usual: Floats = field(default_factory=lambda: np.zeros(101))
    """Percentiles 0 to 100 of the residual, over routes that were held out from learning."""

    @property
    def known(self) -> bool:
        """Whether there were enough routes to say what is usual."""
        return len(self.atoms) > 0

    @property
    def control_points(self) -> int:
        return self.atoms.shape[1] // 2

    def residuals(self, points: NDArray[np.floating]) -> Floats:
        """The RMS distance of N routes from their sparse reconstructions. The dictionary must be `known`."""
        if not self.known:
            raise ValueError("an empty dictionary reconstructs nothing")
        vectors, misfits = encode(points, self.control_points)
        return np.hypot(residuals(self.atoms, len(self.atoms) // _ATOMS_PER_ROOT, vectors), misfits)

    def arrays(self) -> dict[str, Floats]:
        return {"atoms": self.atoms, "usual": self.usual}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The reverse of `arrays`. Raises `ValueError` for any that it cannot have given."""
        atoms, usual = (np.ascontiguousarray(arrays.get(name, ()), float) for name in ("atoms", "usual"))
        if not (
            atoms.ndim == 2
            and len(atoms) in range(0, MOST_ROOTS * _ATOMS_PER_ROOT + 1, _ATOMS_PER_ROOT)
            and atoms.shape[1] / 2 in CONTROL_COUNTS
            and usual.shape == (101,)
            and np.isfinite(atoms).all()
            and np.isfinite(usual).all()
            and (np.diff(usual, prepend=0) >= 0).all()
        ):
            raise ValueError("the route dictionary is damaged")
        return cls(atoms, usual)


def learn(sample: RouteSample) -> RouteDictionary:
    """Learn from all of `sample`, and measure the usual residual by coding each half with the other's atoms."""
    distinct, tracks = np.unique(sample.tracks, return_inverse=True)
    if len(distinct) < MIN_TRACKS:
        return RouteDictionary()
    vectors, _ = encode(sample.points, choose_count(sample.points, BOUND / 4))
    odd = tracks % 2 == 1
    halves = [(RouteDictionary(_grow(vectors[half], tracks[half])), ~half) for half in (odd, ~odd)]
    atoms = _grow(vectors, tracks)
    if not (len(atoms) and all(half.known for half, _ in halves)):
        return RouteDictionary()
    held_out = np.concatenate([half.residuals(sample.points[others]) for half, others in halves])
    return RouteDictionary(atoms, np.percentile(held_out, np.arange(101)))


def _grow(vectors: Floats, tracks: Indices) -> Floats:
    """The first layer covers the routes; each further one splits what its parent leaves unexplained in two."""
    roots = _cover(vectors)
    for _ in range(3):
        groups = np.argmin((roots**2).sum(1) - 2 * vectors @ roots.T, axis=1)
        roots = _means(vectors, groups, len(roots))
    supported = _supported(groups, tracks, len(roots))
    kept = supported[groups]
    layers = [roots[supported]]
    groups, tracks = (supported.cumsum() - 1)[groups[kept]], tracks[kept]
    rest = vectors[kept]
    for _ in range(1, LAYERS):
        parents = len(layers[-1])
        rest = rest - layers[-1][groups]
        # Power iteration, for all parents at once, towards the axis along which their residuals spread most.
        axes = _means(rest * (rest**2).sum(1, keepdims=True), groups, parents)
        for _ in range(4):
            axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-300
            along = (rest * axes[groups]).sum(1)
            axes = _means(rest * along[:, None], groups, parents)
        groups = 2 * groups + (along > 0)
        layers.append(_means(rest, groups, 2 * parents) * _supported(groups, tracks, 2 * parents)[:, None])
    return np.concatenate(layers)


def _cover(vectors: Floats) -> Floats:
    """Choose the farthest vector until none is out of reach, so that rare routes get atoms as well."""
    chosen = [0]
    distances = np.full(len(vectors), np.inf)
    squares = (vectors**2).sum(1)
    while len(chosen) < MOST_ROOTS:
        np.minimum(distances, squares + squares[chosen[-1]] - 2 * (vectors @ vectors[chosen[-1]]), distances)
        if distances.max() < REACH**2:
            break
        chosen.append(int(distances.argmax()))
    return vectors[chosen]


def _means(rows: Floats, groups: Indices, count: int) -> Floats:
    sums = np.stack([np.bincount(groups, column, count) for column in rows.T], axis=1)
    return sums / np.maximum(np.bincount(groups, minlength=count), 1)[:, None]


def _supported(groups: Indices, tracks: Indices, count: int) -> NDArray[np.bool_]:
    pairs = np.unique(tracks * count + groups)
    return np.bincount(pairs % count, minlength=count) >= MIN_SUPPORT

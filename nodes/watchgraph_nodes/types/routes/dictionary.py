"""The layered dictionary of usual routes, and how it is learned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.types.routes.coder import BOUND, RADIUS, is_near, remainders
from watchgraph_nodes.types.routes.sample import RouteSample
from watchgraph_nodes.types.routes.spline import (
    CONTROL_COUNTS,
    POINTS,
    Floats,
    choose_count,
    decode,
    encode,
    lead_somewhere,
)

LAYERS = 4
MOST_ROOTS = 256
MIN_TRACKS = 50
MIN_SUPPORT = 3
"""An atom needs this many different tracks, so that an odd route in the sample does not explain itself."""
PRECISION = 0.0005
"""No part of a residual counts as steadier than this."""
_ATOMS_PER_ROOT = 2**LAYERS - 1

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class RouteDictionary:
    """The routes that are usual in one view. With no arguments, the empty dictionary."""

    atoms: Floats = field(default_factory=lambda: np.zeros((0, 2 * CONTROL_COUNTS[0])))
    """Layer after layer, each twice the size of the one above. An atom that too few tracks support is 0."""
    whitening: Floats = field(default_factory=lambda: np.eye(2 * POINTS))
    """Turns the residuals of usual routes into uncorrelated parts of equal spread."""
    usual_distance: Floats = field(default_factory=lambda: np.zeros(101))
    usual_oddness: Floats = field(default_factory=lambda: np.zeros(101))
    """Percentiles 0 to 100 over held-out routes (for distance, those that lead somewhere)."""

    @property
    def known(self) -> bool:
        """Whether there were enough routes to say what is usual."""
        return len(self.atoms) > 0

    def distance(self, points: NDArray[np.floating], least: float = 0.0) -> Floats:
        """The RMS distance of N routes from their reconstructions: large for an odd place or direction.

        A route that is nearer than `least` to a first-layer atom is not reconstructed, and gets 0.
        """
        distances = np.zeros(len(points))
        if far := [
            n
            for n, route in enumerate(points)
            if not is_near(self._roots, route.ravel(), least * POINTS**0.5)
        ]:
            distances[far] = np.linalg.norm(_residuals(self.atoms, points[far]), axis=1)
        return distances

    @cached_property
    def _roots(self) -> Floats:
        return decode(self.atoms[: len(self.atoms) // _ATOMS_PER_ROOT]).reshape(-1, 2 * POINTS)

    def oddness(self, points: NDArray[np.floating]) -> Floats:
        """The residuals of N routes in units of their usual spread: large for a swerve or scribble too."""
        return np.linalg.norm(_residuals(self.atoms, points) @ self.whitening, axis=1)

    def arrays(self) -> dict[str, Floats]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """The reverse of `arrays`. Raises `ValueError` for any that it cannot have given."""
        parts = [np.ascontiguousarray(arrays.get(part.name, ()), float) for part in fields(cls)]
        atoms, whitening, *usual = parts
        if not (
            all(np.isfinite(part).all() for part in parts)
            and atoms.ndim == 2
            and len(atoms) in range(0, MOST_ROOTS * _ATOMS_PER_ROOT + 1, _ATOMS_PER_ROOT)
            and atoms.shape[1] / 2 in CONTROL_COUNTS
            and whitening.shape == (2 * POINTS, 2 * POINTS)
            and all(table.shape == (101,) and (np.diff(table, prepend=0) >= 0).all() for table in usual)
        ):
            raise ValueError("the route dictionary is damaged")
        return cls(*parts)


def learn(sample: RouteSample) -> RouteDictionary:
    """Learn from all of `sample`, and find the usual residuals by coding each half with the other's atoms."""
    distinct, tracks = np.unique(sample.tracks, return_inverse=True)
    leading = lead_somewhere(sample.points)
    if len(set(tracks[leading].tolist())) < MIN_TRACKS:
        return RouteDictionary()
    vectors = encode(sample.points, choose_count(sample.points, BOUND / 4))
    # Halves are drawn by lot, since tracks in order may well alternate between two routes.
    odd = np.random.default_rng(0).permutation(len(distinct))[tracks] % 2 == 1
    atoms, of_odd, of_even = (_grow(vectors[rows], tracks[rows]) for rows in (np.s_[:], odd, ~odd))
    if not (len(atoms) and len(of_odd) and len(of_even)):
        return RouteDictionary()
    held_out = np.zeros((len(tracks), 2 * POINTS))
    held_out[odd] = _residuals(of_even, sample.points[odd])
    held_out[~odd] = _residuals(of_odd, sample.points[~odd])
    even = sample.even
    held_out, leading = held_out[even], leading[even]
    spread = held_out.T @ held_out / len(held_out) + PRECISION**2 * np.eye(2 * POINTS)
    whitening = np.linalg.inv(np.linalg.cholesky(spread)).T
    return RouteDictionary(
        atoms, whitening, _percentiles(held_out[leading]), _percentiles(held_out @ whitening)
    )


def _percentiles(residuals: Floats) -> Floats:
    return np.percentile(np.linalg.norm(residuals, axis=1), np.arange(101))


def _residuals(atoms: Floats, points: NDArray[np.floating]) -> Floats:
    """What neither spline nor atoms explain, scaled so that a norm is an RMS distance."""
    if not len(atoms):
        raise ValueError("an empty dictionary reconstructs nothing")
    vectors = encode(points, atoms.shape[1] // 2)
    rebuilt = decode(vectors - remainders(atoms, len(atoms) // _ATOMS_PER_ROOT, vectors))
    return (points - rebuilt).reshape(-1, 2 * POINTS) / POINTS**0.5


def _grow(vectors: Floats, tracks: Indices) -> Floats:
    """The first layer covers the routes; each further one splits in two what a parent leaves over."""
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
    """Choose the farthest vector until all are within `RADIUS` of one, so that rare routes get atoms."""
    chosen = [0]
    distances = np.full(len(vectors), np.inf)
    squares = (vectors**2).sum(1)
    while len(chosen) < MOST_ROOTS:
        last = chosen[-1]
        distances = np.minimum(distances, squares + squares[last] - 2 * (vectors @ vectors[last]))
        if distances.max() < RADIUS**2:
            break
        chosen.append(int(distances.argmax()))
    return vectors[chosen]


def _means(rows: Floats, groups: Indices, count: int) -> Floats:
    sums = np.stack([np.bincount(groups, column, count) for column in rows.T], axis=1)
    return sums / np.maximum(np.bincount(groups, minlength=count), 1)[:, None]


def _supported(groups: Indices, tracks: Indices, count: int) -> NDArray[np.bool_]:
    pairs = np.unique(tracks * count + groups)
    return np.bincount(pairs % count, minlength=count) >= MIN_SUPPORT

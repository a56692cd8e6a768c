"""Finding a target again by the local features of its first box."""

import math
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.follow._patch import Pair, Picture

Kind = Literal["sift", "surf"]
LEAST_MATCHES = 3
DISTINCT = 0.75
"""A match counts if it is nearer than this part of the next best (Lowe's ratio)."""


class _Features(NamedTuple):
    places: NDArray[np.float64]
    sizes: NDArray[np.float64]
    descriptors: NDArray[np.float32]


class Keypoints:
    def __init__(self, kind: Kind, picture: Picture, centre: Pair, size: Pair) -> None:
        self._kind = kind
        found = _describe(kind, picture, centre, size.max() + 48)
        own = (np.abs(found.places - centre) <= size / 2).all(axis=1)
        self._own = _Features(found.places[own] - centre, found.sizes[own], found.descriptors[own])
        self._size = size

    def locate(self, picture: Picture, centre: Pair, radius: float) -> Pair | None:
        """The centre of the box that holds the most matches, up to `radius` from `centre`."""
        if len(self._own.places) < LEAST_MATCHES:
            return None
        found = _describe(self._kind, picture, centre, radius)
        if len(found.places) < LEAST_MATCHES:
            return None
        pairs = cv2.BFMatcher().knnMatch(self._own.descriptors, found.descriptors, k=2)
        matches = {a.trainIdx: a.queryIdx for a, b in pairs if a.distance < DISTINCT * b.distance}
        there, own = list(matches), list(matches.values())
        # Matches seldom spread evenly over a target, so each says where the centre is.
        votes = (
            found.places[there] - self._own.places[own] * (found.sizes[there] / self._own.sizes[own])[:, None]
        )
        agree = (np.abs(votes[:, None] - votes) / self._size).max(axis=2) < 0.5
        if agree.sum(axis=1).max(initial=0) < LEAST_MATCHES:
            return None
        return np.median(votes[agree[agree.sum(axis=1).argmax()]], axis=0)


def _describe(kind: Kind, picture: Picture, centre: Pair, radius: float) -> _Features:
    sides = picture.shape[1::-1]
    (left, top), (right, bottom) = (np.clip(centre + sign * radius, 0, sides).astype(int) for sign in (-1, 1))
    rows = np.zeros((0, 4))
    if min(right - left, bottom - top) >= 16:
        gray = cv2.cvtColor(picture[top:bottom, left:right], cv2.COLOR_BGR2GRAY)
        rows = _sift(gray) if kind == "sift" else _surf(gray)
    return _Features(rows[:, :2] + (left + 0.5, top + 0.5), rows[:, 2], rows[:, 3:].astype(np.float32))


def _sift(gray: cv2.typing.MatLike) -> NDArray[np.float64]:
    """A row per feature: x, y, size and descriptor."""
    points, descriptors = cv2.SIFT.create(contrastThreshold=0.02).detectAndCompute(gray, None)
    if not points:
        return np.zeros((0, 4))
    return np.hstack([np.array([(*point.pt, point.size) for point in points]), descriptors])


def _surf(gray: cv2.typing.MatLike) -> NDArray[np.float64]:
    from mahotas.features import surf

    # Its finest filters are too coarse for small targets, and it leaves a wide rim out.
    zoom, rim = 2, 64
    padded = np.pad(cv2.resize(gray, None, fx=zoom, fy=zoom), rim, mode="edge")
    rows = surf.surf(padded, nr_octaves=3, threshold=1.0, max_points=math.prod(gray.shape) // 50)
    return np.hstack([(rows[:, 1::-1] - rim) / zoom, rows[:, 2:3], rows[:, 6:]])

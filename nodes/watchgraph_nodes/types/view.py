"""Telling one camera's view from another's."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

VIEW_SHAPE = 48, 64
SAME_VIEW = 0.4
SLACK = 3
"""How far a camera may have shifted, in pixels of the view: about a twentieth of the frame."""


@dataclass(frozen=True, eq=False)
class View:
    """The strength of a picture's edges, which changes little with the light."""

    edges: NDArray[np.float32]


def view_of(image: NDArray[np.uint8]) -> View:
    small = cv2.resize(image, VIEW_SHAPE[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    return View(np.sqrt(np.hypot(*np.gradient(small))))


def likeness(one: NDArray[np.floating], other: NDArray[np.floating]) -> float:
    """The correlation of two sums of edges. A blank picture could be of any view, so it counts as alike."""
    inside = _inside_bars(one + other)
    one, other = one[inside], other[inside]
    a, b = ((edges - cv2.GaussianBlur(edges, (0, 0), 3)).astype(np.float32) for edges in (one, other))
    if min(a.std(), b.std()) < 1e-3:
        return SAME_VIEW
    return float(cv2.matchTemplate(a, b[SLACK:-SLACK, SLACK:-SLACK], cv2.TM_CCOEFF_NORMED).max())


def _inside_bars(edges: NDArray[np.floating]) -> tuple[slice, slice]:
    """Two views in the same blank surround share its border, which says nothing of either."""

    def inside(profile: NDArray[np.floating]) -> slice:
        lines = np.flatnonzero(profile >= profile.max() / 20).tolist()
        first, stop = lines[0] + 3 * (lines[0] > 0), lines[-1] + 1 - 3 * (lines[-1] < len(profile) - 1)
        return slice(first, stop) if stop - first >= 4 * SLACK else slice(None)

    return inside(edges.sum(axis=1)), inside(edges.sum(axis=0))

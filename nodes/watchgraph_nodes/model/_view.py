"""Telling one camera's view from another's."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

VIEW_SHAPE = 48, 64
SAME_VIEW = 0.4


@dataclass(frozen=True, eq=False)
class View:
    """The strength of a picture's edges, which changes little with the light."""

    edges: NDArray[np.float32]


def view_of(image: NDArray[np.uint8]) -> View:
    small = cv2.resize(image, VIEW_SHAPE[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    return View(np.sqrt(np.hypot(*np.gradient(small))))


def likeness(one: NDArray[np.floating], other: NDArray[np.floating]) -> float:
    """The correlation of two sums of edges. A blank picture could be of any view, so it counts as alike."""
    a, b = (edges - cv2.GaussianBlur(edges, (0, 0), 3) for edges in (one, other))
    scale = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.vdot(a, b) / scale) if scale > 1e-6 else SAME_VIEW

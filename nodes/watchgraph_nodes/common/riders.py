"""Who is on a bicycle or a motorcycle."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import Detections, shared_area


def two_wheelers(found: Detections) -> NDArray[np.bool_]:
    return np.asarray((found.labels == "bicycle") | (found.class_names == "motorcycle"))


def sit_on(people: NDArray[np.float32], mounts: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For N boxes of people and M others, whether the other covers most of their lower half: N x M."""
    legs = people * (1, 1, 1, 0.5) + people[:, 3:] * (0, 0.5, 0, 0)
    return np.asarray(shared_area(legs, mounts) > legs[:, 2:3] * legs[:, 3:] / 2)

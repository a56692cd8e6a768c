"""The class of every track of a video."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DROPPED = 0


@dataclass(frozen=True)
class Census:
    classes: NDArray[np.int32]
    """By id."""
    names: NDArray[np.str_]
    """By id: the detector's name for the class, or empty."""

"""What the things in a frame look like, small enough to travel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BANDS = (0.02, 0.18, 0.5, 0.72, 0.92)
"""The borders of the four bands of a box, from the top: a person's head, trunk, thighs and shins."""
BRIGHTNESS_LEVELS = 5


@dataclass(frozen=True, eq=False)
class Crops:
    """A row for each thing in one frame."""

    boxes: NDArray[np.float32]
    shares: NDArray[np.float16]
    """N x 4 x 16: for each band, the share of each of `COLORS` and then of each level of brightness."""
    pictures: tuple[bytes, ...]
    """JPEG. It is empty for a thing that has not moved since its last picture."""
    colorless: bool = False
    """The whole frame has no colour, as in infrared."""

"""What a camera can see: the samples that `image.sample` takes, and what `events.tamper` makes of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class PictureSample:
    """Enough of one picture to tell whether it is blank, smeared or of another view.

    The top and bottom eighths are left out, since burnt-in text stays sharp whatever covers the lens.
    """

    thumbnail: NDArray[np.uint8]
    contrast: NDArray[np.float32]
    """For each block of a coarse grid, the gray levels by which the thumbnail varies there."""
    edge: NDArray[np.float32]
    """For each block, the gray levels of its sharpest detail."""
    noise: float
    """The contrast that does not last from one picture to the next."""


@dataclass(frozen=True)
class ViewChange:
    """The camera has been turned, or turned back. It is given once the new view has lasted, so it is late."""

    view: int
    """A video opens on view 0. A view that returns has the number that it had before."""
    since: float
    """The recording's time at which the view before was lost."""

"""What a camera can see: the samples that `image.sample` takes, and what `events.tamper` makes of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class PictureSample:
    """Enough of one picture to tell whether it is blank, smeared or of another view."""

    levels: NDArray[np.uint8]
    """The picture, shrunk to a thumbnail of a fixed shape."""
    sharpness: NDArray[np.float16]
    """For each block of a coarse grid, the share of its contrast that lies in fine detail."""


@dataclass(frozen=True)
class ViewChange:
    """The camera has been turned, or turned back. It is given once the new view has lasted, so it is late."""

    view: int
    """A video opens on view 0. A view that returns has the number that it had before."""
    since: float
    """The recording's time at which the view before was lost."""

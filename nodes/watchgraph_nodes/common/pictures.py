"""Small conversions of pictures, shared by the background models, the mask filters and the mask sinks."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Mask


def at_least(levels: NDArray[Any], threshold: int) -> Mask:
    return Mask(np.asarray(cv2.threshold(levels, threshold - 1, 255, cv2.THRESH_BINARY)[1], np.uint8))

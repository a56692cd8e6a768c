"""Clean a mask."""

import cv2
import numpy as np
from pydantic import Field

from watchgraph import STATELESS, Mask, Node
from watchgraph_nodes.common.pictures import at_least


class Morphology(Node):
    """Remove specks from a mask, then close its gaps.

    Specks go by a vote of each pixel's neighbours (a median), which unlike an opening keeps thin figures.
    Sizes are fractions of the picture's longer side, and 0 leaves a step out.
    """

    memory = STATELESS

    speck: float = Field(0.008, ge=0, le=0.2, description="Width of the neighbourhood that votes.")
    gap: float = Field(0.012, ge=0, le=0.2, description="Gaps narrower than this are closed.")

    def process(self, mask: Mask) -> Mask:
        if self.speck:
            side = _odd_pixels(self.speck, mask)
            mask = at_least(cv2.blur(mask, (side, side)), 128)
        if self.gap:
            side = _odd_pixels(self.gap, mask)
            closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
            mask = Mask(np.asarray(closed, np.uint8))
        return mask


def _odd_pixels(fraction: float, mask: Mask) -> int:
    return max(3, int(fraction * max(mask.shape)) | 1)

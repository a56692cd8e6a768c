"""Watch or ignore parts of the picture."""

import cv2
import numpy as np
from pydantic import Field

from watchgraph import STATELESS, Mask, Node


class Zones(Node):
    """Keep the foreground that lies in a watched zone and in no ignored one."""

    memory = STATELESS

    watch: str = Field("", description="Polygons as x,y,x,y,... in fractions of the frame.")
    ignore: str = Field("", description="Polygons to leave out.")

    def process(self, mask: Mask) -> Mask:
        if not self.watch and not self.ignore:
            return mask
        allowed = np.full_like(mask, 0 if self.watch else 255)
        for text, value in ((self.watch, 255), (self.ignore, 0)):
            for polygon in filter(None, text.split(";")):
                corners = np.array(polygon.split(","), float).reshape(-1, 2) * mask.shape[::-1]
                cv2.fillPoly(allowed, [corners.round().astype(np.int32)], value)
        return Mask(mask & allowed)

import cv2
import numpy as np
from pydantic import Field

from watchgraph import STATELESS, Color, Mask, Node, Stamp
from watchgraph_nodes.common.limits import check_object_count
from watchgraph_nodes.common.regions import find_regions
from watchgraph_nodes.detect._silhouettes import Silhouettes, cut_runs

_PIECE = 6


class FindSilhouettes(Node):
    """The outline and coarse colours of each region of a mask, as a small record for `detect.people`."""

    memory = STATELESS

    min_area: float = Field(
        0.0001, ge=0, le=1, description="The smallest region, as a fraction of the frame."
    )

    def process(self, mask: Mask, image: Color, at: Stamp) -> Silhouettes:
        runs, extents = find_regions(mask)
        large = extents[:, 4] >= self.min_area * mask.size
        check_object_count(int(large.sum()), at, f"Raise {self.setting_path('min_area')}.")
        runs = runs[large[runs[:, 3]]]
        runs[:, 3] = (large.cumsum() - 1)[runs[:, 3]]
        count = ((runs[:, 2] - runs[:, 1] + _PIECE - 1) // _PIECE).sum()
        pieces, colors = np.empty((count, 4), np.uint16), np.empty((count, 3), np.uint8)
        if image.shape[:2] != mask.shape:
            image = Color(
                np.asarray(cv2.resize(image, mask.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)
            )
        cut_runs(runs, image, _PIECE, pieces, colors)
        return Silhouettes(mask.shape, extents[large], pieces, colors)

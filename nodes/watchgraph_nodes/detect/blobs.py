import numpy as np
from pydantic import Field

from watchgraph import OTHER, STATELESS, Detections, Mask, Node, Stamp
from watchgraph_nodes.common.limits import check_object_count
from watchgraph_nodes.detect._regions import find_regions


class Blobs(Node):
    """A box around each connected region of a mask, from the top down, with score 1 and no class."""

    memory = STATELESS

    min_area: float = Field(
        0.0003, ge=0, le=1, description="The smallest region, as a fraction of the frame."
    )

    def process(self, mask: Mask, at: Stamp) -> Detections:
        extents = find_regions(mask).extents
        extents = extents[extents[:, 4] >= self.min_area * mask.size]
        count = len(extents)
        check_object_count(count, at, f"Raise {self.node_name}.min_area.")
        boxes = extents[:, :4].astype(np.float32)
        boxes[:, 2:] -= boxes[:, :2]
        boxes *= (self.video.width / mask.shape[1], self.video.height / mask.shape[0]) * 2
        return Detections(boxes, np.ones(count, np.float32), np.full(count, OTHER, np.int32))

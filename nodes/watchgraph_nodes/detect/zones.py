import numpy as np

from watchgraph import Detections
from watchgraph_nodes.common.zoned import Zoned

_GRID = 512


class DetectionZones(Zoned):
    """Keep the boxes whose centre lies in a watched zone and in no ignored one, given as for `mask.zones`."""

    def process(self, detections: Detections) -> Detections:
        cells = detections.centres * (_GRID / self.video.width, _GRID / self.video.height)
        columns, rows = cells.clip(0, _GRID - 1).astype(np.intp).T
        return detections[self.allowed(_GRID, _GRID)[rows, columns] > 0]

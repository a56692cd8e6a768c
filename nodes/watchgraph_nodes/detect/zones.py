import numpy as np

from watchgraph import Detections, Mask
from watchgraph_nodes.mask.zones import Zones

_GRID = 512


class DetectionZones(Zones):
    """Keep the boxes whose centre lies in a watched zone and in no ignored one, given as for `mask.zones`."""

    def start(self) -> None:
        super().start()
        self._inside = super().process(Mask(np.full((_GRID, _GRID), 255, np.uint8))) > 0

    def process(self, detections: Detections) -> Detections:  # type: ignore[override]
        cells = detections.centres * (_GRID / self.video.width, _GRID / self.video.height)
        columns, rows = cells.clip(0, _GRID - 1).astype(np.intp).T
        return detections[self._inside[rows, columns]]

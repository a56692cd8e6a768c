import numpy as np
from pydantic import Field

from watchgraph import STATELESS, Detections, Node, Stamp, shared_area
from watchgraph_nodes.common.limits import check_object_count

_DOUBT = 0.7


class Suppress(Node):
    """Drop a detector's weak boxes and second boxes on one object, but keep strong ones that overlap.

    A box loses up to 70% of its score for lying in or around a better one (soft non-maximum suppression).
    """

    memory = STATELESS

    min_score: float = Field(0.25, ge=0, le=1, description="Boxes left with less are dropped.")

    def process(self, detections: Detections, at: Stamp) -> Detections:
        check_object_count(len(detections), at, "Have the detector report fewer.")
        areas = detections.boxes[:, 2:].prod(axis=1)
        inside = shared_area(detections.boxes, detections.boxes) / np.minimum.outer(areas, areas).clip(1e-6)
        covered = (inside * np.less.outer(detections.scores, detections.scores)).max(axis=1, initial=0)
        scores = (detections.scores * (1 - _DOUBT * covered)).astype(np.float32)
        rescored = Detections(detections.boxes, scores, detections.classes, features=detections.features)
        return rescored[scores >= self.min_score]

import numpy as np
from pydantic import Field

from watchgraph import OTHER, PEDESTRIAN, STATELESS, Detections, Node


class Pedestrians(Node):
    """Class the upright boxes as pedestrians, and drop the others.

    The rule fails for groups, for people fighting and for views from overhead. `track.classes` applies it
    over a track's life, which is steadier.
    """

    memory = STATELESS

    min_aspect: float = Field(
        1.5, ge=0, description="A pedestrian's box has more height per width than this."
    )
    keep_others: bool = Field(False, description="Pass the other boxes on too.")

    def process(self, detections: Detections) -> Detections:
        upright = detections.boxes[:, 3] > self.min_aspect * detections.boxes[:, 2]
        others = np.where(detections.classes == PEDESTRIAN, np.int32(OTHER), detections.classes)
        classes = np.where(upright, np.int32(PEDESTRIAN), others)
        # A guess from the shape is no recognition, so it gives no label.
        features = detections.features | {"class_name": detections.class_names}
        classed = Detections(detections.boxes, detections.scores, classes, features=features)
        return classed if self.keep_others else classed[upright]

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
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
        classes, no_names = _classed(upright.tobytes(), detections.classes.astype(np.int32).tobytes())
        # A guess from the shape is no recognition, so it gives no label.
        features = detections.features | {"class_name": detections.features.get("class_name", no_names)}
        classed = Detections(detections.boxes, detections.scores, classes, features=features)
        return classed if self.keep_others else classed[upright]


@lru_cache(64)
def _classed(upright: bytes, before: bytes) -> tuple[NDArray[np.int32], NDArray[np.str_]]:
    """The classes, and an empty name for each. Frames that share them are stored and read back sooner."""
    classes, names = np.frombuffer(before, np.int32).copy(), np.zeros(len(upright), np.str_)
    classes[classes == PEDESTRIAN] = OTHER
    classes[np.frombuffer(upright, np.bool_)] = PEDESTRIAN
    classes.flags.writeable = names.flags.writeable = False
    return classes, names

import numpy as np
from pydantic import Field

from watchgraph import OTHER, STATELESS, Detections, Node, shared_area


class Unrecognised(Node):
    """Add to a detector's boxes those of the foreground that it has not explained, labelled `unknown`.

    So a weak detector hides nothing that moves. Features that only one side has are dropped.
    """

    memory = STATELESS

    max_covered: float = Field(
        0.2, ge=0, le=1, description="A box is explained if the detector's boxes cover more of it than this."
    )

    def process(self, found: Detections, moving: Detections) -> Detections:
        if len(found) and len(moving):
            shared = shared_area(moving.boxes, found.boxes)
            covered = shared.sum(axis=1) / moving.boxes[:, 2:].prod(axis=1).clip(1e-6)
            covering = (shared / found.boxes[:, 2:].prod(axis=1).clip(1e-6)).max(axis=1)
            moving = moving[(covered <= self.max_covered) & (covering < 0.7)]
        if not len(moving):
            return found
        names = np.concatenate([found.class_names, np.zeros(len(moving), np.str_)])
        features = {
            name: np.concatenate([found.features[name], values]) if len(found) else values
            for name, values in moving.features.items()
            if name in found.features or not len(found)
        }
        return Detections(
            np.concatenate([found.boxes, moving.boxes]),
            np.concatenate([found.scores, moving.scores]),
            np.concatenate([found.classes, np.full(len(moving), OTHER, np.int32)]),
            features=features | {"class_name": names},
        )

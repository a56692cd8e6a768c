from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import OTHER, STATELESS, Detections, Gray, Mask, Node, Stamp
from watchgraph_nodes.common.limits import check_object_count
from watchgraph_nodes.common.regions import brightness_of, find_regions


class Blobs(Node):
    """A box around each connected region of a mask, from the top down, with score 1 and no class.

    Given the `image`, it adds the feature `brightness`: the gray levels by which a region outshines what lies
    beside it. `events.motion` needs that to tell snow from walkers.
    """

    memory = STATELESS

    min_area: float = Field(
        0.0003, ge=0, le=1, description="The smallest region, as a fraction of the frame."
    )

    def process(self, mask: Mask, at: Stamp, image: Gray | None = None) -> Detections:
        regions = find_regions(mask)
        kept = regions.extents[:, 4] >= self.min_area * mask.size
        extents, features = regions.extents[kept], {}
        if image is not None and len(extents):
            if image.shape != mask.shape:
                image = Gray(np.asarray(cv2.resize(image, mask.shape[::-1]), np.uint8))
            features["brightness"] = brightness_of(*regions, image)[kept]
        count = len(extents)
        check_object_count(count, at, f"Raise {self.setting_path('min_area')}.")
        boxes = extents[:, :4].astype(np.float32)
        boxes[:, 2:] -= boxes[:, :2]
        boxes *= (self.video.width / mask.shape[1], self.video.height / mask.shape[0]) * 2
        return Detections(boxes, *_certain_and_unknown(count), features=features)


@lru_cache(64)
def _certain_and_unknown(count: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Scores and classes. Frames that share them are stored and read back sooner."""
    scores, classes = np.ones(count, np.float32), np.full(count, OTHER, np.int32)
    scores.flags.writeable = classes.flags.writeable = False
    return scores, classes

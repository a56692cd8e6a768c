from statistics import median
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Gray, Node, Stamp, warm_up
from watchgraph_nodes.types.sight import PictureSample

LOOK_EVERY, GIVE_EVERY = 0.4, 2.0
COLUMNS, ROWS = 8, 6
THUMBNAIL = 64, 36
DETAIL = 192, 108
CHANGED_EDGE = 1.5


class Sample(Node):
    """Sum up the picture for `events.tamper`: every two seconds, and whenever much of it changes."""

    memory = warm_up(GIVE_EVERY + 1)

    def start(self) -> None:
        self.time = -GIVE_EVERY
        self.detail: NDArray[np.float32] | None = None
        self.given: PictureSample | None = None

    def process(self, image: Gray, at: Stamp) -> PictureSample | None:
        if at.time // LOOK_EVERY == self.time // LOOK_EVERY:
            return None
        is_due, self.time = at.time // GIVE_EVERY != self.time // GIVE_EVERY, at.time
        sample = self._measure(image)
        if not (is_due or self.given is None or _differ(sample, self.given)):
            return None
        self.given = sample
        return sample

    def _measure(self, image: Gray) -> PictureSample:
        margin = len(image) // 8
        middle: NDArray[Any] = image[margin : len(image) - margin]
        while middle.shape[1] >= 3 * DETAIL[0]:
            middle = cv2.resize(middle, None, fx=0.5, fy=0.5)
        fine = cv2.resize(middle, DETAIL).astype(np.float32)
        coarse = cv2.resize(fine, THUMBNAIL, interpolation=cv2.INTER_AREA)
        detail = coarse - cv2.blur(coarse, (5, 5), borderType=cv2.BORDER_REPLICATE)
        before, self.detail = self.detail, detail
        noise = 0.0 if before is None else median(_block_rms(detail - before).ravel().tolist()) / 2**0.5
        edges = cv2.absdiff(fine, cv2.blur(fine, (3, 3))).reshape(ROWS, -1, DETAIL[0]).max(axis=1)
        edge = edges.reshape(ROWS, COLUMNS, -1).max(axis=2)
        thumbnail = np.asarray(cv2.convertScaleAbs(coarse), np.uint8)
        return PictureSample(thumbnail, _block_rms(detail), edge, noise)


def _block_rms(levels: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.sqrt(cv2.resize(levels * levels, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA))


def _differ(one: PictureSample, other: PictureSample) -> bool:
    edges = (one.edge.mean() + 0.5) / (other.edge.mean() + 0.5)
    levels = cv2.norm(one.thumbnail, other.thumbnail, cv2.NORM_L1) / one.thumbnail.size
    return levels > min(2 + other.contrast.mean(), 8) or not 1 / CHANGED_EDGE < edges < CHANGED_EDGE

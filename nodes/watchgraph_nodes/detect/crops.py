import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import COLORS, Color, Detections, Frame, Mask, Node, Stamp, iou, shared_area, warm_up
from watchgraph_nodes.common.regions import find_regions
from watchgraph_nodes.detect._colors import has_color, measure_shares
from watchgraph_nodes.types.crops import BANDS, BRIGHTNESS_LEVELS, Crops

_MOST = 64
_LEAST_AREA = 0.0001
_MARGIN = 0.12
_UNMOVED = 0.6
_REFRESH_SECONDS = 3.0
_ALL_FOREGROUND = np.full((1, 1), 255, np.uint8)


class TakeCrops(Node):
    """Now and then, note the colours of each thing in view and cut out a small picture, for `track.summary`.

    The things are the `detections`, and the regions of the `mask` that those do not cover.
    """

    memory = warm_up(_REFRESH_SECONDS)

    rate: float = Field(2.0, gt=0, le=30, description="Frames a second that are described.")
    side: int = Field(128, ge=16, le=1024, description="The most pixels of a picture's longer side.")
    size: int = Field(
        960, ge=0, description="The longer side of the frame that they are cut from. 0 is full."
    )

    def start(self) -> None:
        self._slot = self._period = -1
        self._pictured = np.zeros((0, 4), np.float32)

    def process(
        self, frame: Frame, mask: Mask | None, detections: Detections | None, at: Stamp
    ) -> Crops | None:
        slot = math.floor(at.time * self.rate + 1e-6)
        if slot == self._slot or at.sparse or (mask is None and detections is None):
            return None
        self._slot = slot
        if (period := int(at.time // _REFRESH_SECONDS)) != self._period:
            self._period, self._pictured = period, self._pictured[:0]
        boxes = self._things(mask, detections)
        if not len(boxes):
            return None
        image = frame.color(self.size).view()
        image.flags.writeable = False
        fractions = boxes / ((self.video.width, self.video.height) * 2)
        shares = np.zeros((len(boxes), len(BANDS) - 1, len(COLORS) + BRIGHTNESS_LEVELS), np.float32)
        measure_shares(image, _ALL_FOREGROUND if mask is None else mask, fractions, shares)
        moved = iou(boxes, self._pictured).max(axis=1, initial=0) < _UNMOVED
        self._pictured = np.vstack([self._pictured, boxes[moved]])
        pictures = [self._jpeg(image, box) if new else b"" for box, new in zip(fractions, moved, strict=True)]
        return Crops(boxes, shares.astype(np.float16), tuple(pictures), not has_color(image, fractions))

    def _things(self, mask: Mask | None, detections: Detections | None) -> NDArray[np.float32]:
        boxes = np.zeros((0, 4), np.float32) if detections is None else detections.boxes
        if mask is not None:
            extents = find_regions(mask).extents
            regions = extents[extents[:, 4] >= _LEAST_AREA * mask.size, :4].astype(np.float32)
            regions[:, 2:] -= regions[:, :2]
            regions *= (self.video.width / mask.shape[1], self.video.height / mask.shape[0]) * 2
            areas = regions[:, 2:].prod(axis=1)
            order = np.argsort(-areas, kind="stable")
            covered = shared_area(regions, boxes).sum(axis=1) > 0.5 * areas
            boxes = np.vstack([boxes, regions[order[~covered[order]][:_MOST]]])
        return boxes

    def _jpeg(self, image: Color, box: NDArray[np.floating]) -> bytes:
        left, top, width, height = (box * (image.shape[1::-1] * 2)).tolist()
        margin = _MARGIN * math.sqrt(width * height) + 1
        x0, y0 = max(int(left - margin), 0), max(int(top - margin), 0)
        cut: NDArray[Any] = image[
            y0 : max(int(top + height + margin), 0), x0 : max(int(left + width + margin), 0)
        ]
        if not cut.size:
            return b""
        if (scale := self.side / max(cut.shape)) < 1:
            shape = max(round(cut.shape[1] * scale), 1), max(round(cut.shape[0] * scale), 1)
            cut = cv2.resize(cut, shape, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
        return cv2.imencode(".jpg", cut, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()

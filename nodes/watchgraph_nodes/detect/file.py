from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import (
    OTHER,
    STATELESS,
    Detections,
    Frame,
    Node,
    Recording,
    Stamp,
    UsageError,
    read_boxes,
)
from watchgraph_nodes.common.limits import MAX_OBJECTS


class DetectionsFile(Node):
    """Another detector's boxes for one video, from a MOTChallenge file such as `det.txt`.

    A row is `frame,id,left,top,width,height,score`, with frames and pixels counted from 1. The id and any
    later columns are not used. The detector may have left frames out.
    Scores that are not all between 0 and 1 are scaled to that range.
    """

    memory = STATELESS

    path: Path = Field(description="The file.")

    def check(self) -> None:
        table = read_boxes(self.path)
        frames = table["frame"]
        crowded = np.arange(len(frames)) - np.searchsorted(frames, frames) >= MAX_OBJECTS
        table.refuse(crowded, f"this frame has more than {MAX_OBJECTS} boxes, which is the limit.")
        sizes = table["boxes"][:, 2:]
        table.refuse(np.full(len(table), (sizes <= 1).all()), "boxes must be in pixels, not fractions.")
        scores = table["score"] if "score" in table else np.full(len(table), np.nan)
        table.refuse(np.isnan(scores) & ~np.isnan(scores).all(), "the score is missing.")
        solid = (sizes > 0).all(axis=1)
        self._frames = frames[solid]
        self._boxes = table["boxes"][solid].astype(np.float32)
        self._scores = _confidences(scores[solid]).astype(np.float32)

    def check_footage(self, videos: Sequence[Recording]) -> None:
        if sum(len(video.files) for video in videos) > 1:
            raise UsageError(f"{self.path} numbers the frames of one file. Run each file with its own.")
        for video in videos:
            self._check_fit(video.width, video.height)
            frames = round(video.files[0].duration * video.rate)
            if frames and len(self._frames) and self._frames[0] >= frames:
                raise UsageError(
                    f"the first box in {self.path} is in frame {self._frames[0] + 1}, but this video has "
                    f"{frames} frames. Are they another video's?"
                )

    def _check_fit(self, width: int, height: int) -> None:
        near, sides = self._boxes[:, :2], self._boxes[:, 2:]
        outside = ((near >= (width, height)) | (near + sides <= 0)).any(axis=1)
        if outside.sum() > 0.05 * len(near):
            raise UsageError(
                f"{outside.mean():.0%} of the boxes in {self.path} lie outside this video's "
                f"{width}x{height} pixels. Were they found at another size?"
            )
        if len(near) and (sides > near).all() and (sides <= np.multiply((width, height), 1.2)).all():
            overrun = (near + sides > np.multiply((width, height), 1.1)).any(axis=1).mean() > 0.2
            # Read as sizes, far corners make a box grow by just as much as it moves.
            spread = near.std(axis=0)
            if overrun or ((spread > 0.02 * width) & ((sides - near).std(axis=0) < 0.3 * spread)).any():
                raise UsageError(
                    f"the boxes in {self.path} look like corners (left,top,right,bottom). "
                    "This format takes left,top,width,height."
                )

    def process(self, frame: Frame, at: Stamp) -> Detections:
        first, end = self._frames.searchsorted((at.frame, at.frame + 1))
        return Detections(
            self._boxes[first:end], self._scores[first:end], np.full(end - first, OTHER, np.int32)
        )


def _confidences(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """On an unknown scale, the best quarter of the boxes count as certain."""
    if not len(scores) or not scores.min() < scores.max():
        return np.ones(len(scores))
    if scores.min() >= 0 and scores.max() <= 1:
        return scores
    above = scores - min(scores.min(), 0)
    return np.minimum(above / (np.percentile(above, 75) or above.max()), 1)

"""Finding the things that move but are too small to follow at the working size."""

from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

TINY, SMALL, DISTANT = 8, 24, 34
"""Pixels of height. Below the first it is noise, and from the second on it spans three cells. In a view
where half of what moves is below the third, a larger region is a group of small people."""
MARGIN = 4
"""Pixels around a larger thing, in which a small one may be a limb of it."""
MOST_THINGS, MOST_AREA = 40, 0.25
"""Snow, rain and leaves must not make the whole picture costly."""
LATELY = 6.0
_JOIN = np.ones((3, 2), np.uint8)


class SmallThings:
    def __init__(self, least_change: float) -> None:
        self.least_change = least_change
        self.votes: deque[tuple[float, int]] = deque()

    def find(self, picture: NDArray[np.uint8], earlier: NDArray[np.uint8], time: float) -> NDArray[np.int32]:
        """Their boxes, as left, top, width and height."""
        changed = cv2.threshold(cv2.absdiff(picture, earlier), self.least_change, 1, cv2.THRESH_BINARY)[1]
        outlines = cv2.findContours(cv2.dilate(changed, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes = np.array([box for box in map(cv2.boundingRect, outlines) if box[3] >= TINY], np.int32)
        if not len(boxes):
            return boxes
        alone = np.zeros(len(boxes), np.bool_)
        vote, area = _sort_out(boxes, alone)
        # Each frame has one vote, or a crowd that merges as it starts to run would end its own closer look.
        self.votes.append((time, 1 if vote > 0 else -1))
        while self.votes[0][0] < time - LATELY:
            self.votes.popleft()
        if area > MOST_AREA * picture.size or sum(vote for _, vote in self.votes) <= 0:
            boxes = boxes[alone]
        return boxes[np.argsort(-boxes[:, 3], kind="stable")[:MOST_THINGS]]


@kernel
def _sort_out(boxes: NDArray[np.int32], alone: NDArray[np.bool_]) -> tuple[int, int]:
    """Mark the small boxes that are near no larger one. Returns a vote for a distant view, and the area."""
    vote = area = 0
    for i in range(len(boxes)):
        alone[i] = boxes[i, 3] < SMALL and boxes[i, 2] < 2 * SMALL
        vote += boxes[i, 3] if boxes[i, 3] < DISTANT else -boxes[i, 3]
        area += boxes[i, 2] * boxes[i, 3]
    for j in range(len(boxes)):
        left, top, width, height = boxes[j, 0], boxes[j, 1], boxes[j, 2], boxes[j, 3]
        if height >= SMALL or width >= 2 * SMALL:
            for i in range(len(boxes)):
                across = left - MARGIN - boxes[i, 2] < boxes[i, 0] < left + width + MARGIN
                if across and top - MARGIN - boxes[i, 3] < boxes[i, 1] < top + height + MARGIN:
                    alone[i] = False
    return vote, area

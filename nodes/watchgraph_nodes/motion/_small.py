"""Finding the things that move but are too small to follow at the working size."""

from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Mask, kernel
from watchgraph_nodes.common.regions import find_regions

TINY, SMALL, DISTANT = 8, 24, 34
"""Pixels of height. Below the first it is noise, and from the second on it spans three cells. In a view
where half of what moves is below the third, a larger region is a group of small people."""
MARGIN = 4
"""Pixels around a larger thing, in which a small one may be a limb of it."""
MOST_THINGS, MOST_AREA = 40, 0.25
"""Snow, rain and leaves must not make the whole picture costly."""
LATELY = 6.0


class SmallThings:
    def __init__(self, least_change: float) -> None:
        self.least_change = least_change
        self.votes: deque[tuple[float, int]] = deque()
        self.majority = 0

    def find(self, picture: NDArray[np.uint8], earlier: NDArray[np.uint8], time: float) -> NDArray[np.int32]:
        """Their boxes, as left, top, width and height."""
        changed = Mask(_changed(picture, earlier, min(int(self.least_change), 255)))
        boxes, are_nested = _tall_boxes(find_regions(changed).extents)
        if are_nested:
            # What lies in a hole of a larger thing is a part of it.
            boxes, _ = _tall_boxes(find_regions(_without_holes(changed)).extents)
        if not len(boxes):
            return boxes
        alone = np.zeros(len(boxes), np.bool_)
        vote, area = _sort_out(boxes, alone)
        # Each frame has one vote, or a crowd that merges as it starts to run would end its own closer look.
        self.votes.append((time, 1 if vote > 0 else -1))
        self.majority += self.votes[-1][1]
        while self.votes[0][0] < time - LATELY:
            self.majority -= self.votes.popleft()[1]
        if area > MOST_AREA * picture.size or self.majority <= 0:
            boxes = boxes[alone]
        if len(boxes) > MOST_THINGS:
            boxes = boxes[np.argsort(-boxes[:, 3], kind="stable")[:MOST_THINGS]]
        return boxes


def _without_holes(mask: Mask) -> Mask:
    framed = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(framed, None, (0, 0), 2)
    return Mask((framed[1:-1, 1:-1] != 2).view(np.uint8))


@kernel
def _changed(picture: NDArray[np.uint8], earlier: NDArray[np.uint8], least: int) -> NDArray[np.uint8]:
    """1 where the pictures differ by more than `least`, and a pixel above, below and right of there."""
    height, width = picture.shape
    differs, limit = np.zeros((height + 2, width + 1), np.uint8), np.uint8(least)
    for y in range(height):
        a, b, out = picture[y], earlier[y], differs[y + 1, 1:]
        for x in range(width):
            out[x] = np.uint8(max(a[x], b[x]) - min(a[x], b[x])) > limit
    joined = np.empty((height, width), np.uint8)
    for y in range(height):
        above, row, below, out = differs[y], differs[y + 1], differs[y + 2], joined[y]
        for x in range(width):
            out[x] = above[x] | row[x] | below[x] | above[x + 1] | row[x + 1] | below[x + 1]
    return joined


@kernel
def _tall_boxes(extents: NDArray[np.int32]) -> tuple[NDArray[np.int32], bool]:
    """From the bottom up, and whether one of them lies within another."""
    boxes, count = np.empty((len(extents), 4), np.int32), 0
    for i in range(len(extents) - 1, -1, -1):
        left, top, right, bottom = extents[i, 0], extents[i, 1], extents[i, 2], extents[i, 3]
        boxes[count, 0], boxes[count, 1] = left, top
        boxes[count, 2], boxes[count, 3] = right - left, bottom - top
        count += bottom - top >= TINY
    for i in range(count):
        for j in range(i + 1, count):
            left, top = boxes[i, 0] - boxes[j, 0], boxes[i, 1] - boxes[j, 1]
            right, bottom = boxes[j, 2] - boxes[i, 2] - left, boxes[j, 3] - boxes[i, 3] - top
            if min(left, top, right, bottom) > 1:
                return boxes[:count], True
    return boxes[:count], False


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

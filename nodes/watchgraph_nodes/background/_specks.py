"""Figures so far away that they are a pixel or two wide, which a vote of neighbours would wipe out."""

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.background._plane import Bytes

STRONG = 150
"""The evidence of a speck's pixels."""
MIN_HEIGHT, MAX_HEIGHT, MAX_WIDTH = 3, 20, 8
MARGIN, MAX_UNREST = 3, 24
"""The mean evidence this far from a speck. Water, leaves and the fringes of light are restless all round."""
MAX_SPECKS = 16
"""More are rain or noise."""


def with_specks(mask: Bytes, evidence: Bytes) -> Bytes:
    """The mask, and a box for each small group of strong pixels that stands alone outside it."""
    specks = np.empty((MAX_SPECKS + 1, 4), np.int64)
    count = _search(cv2.subtract(evidence, mask), evidence, specks)
    if 0 < count <= MAX_SPECKS:
        mask = mask.copy()
        for left, top, right, bottom in specks[:count].tolist():
            mask[top : bottom + 1, left : right + 1] = 255
    return mask


@kernel
def _search(unseen: Bytes, evidence: Bytes, specks: NDArray[np.int64]) -> int:
    """Clears `unseen` as it goes. A group may skip a row, where clothes have the shade of the ground."""
    height, width = unseen.shape
    pending, count = np.empty((MAX_HEIGHT * MAX_WIDTH, 2), np.int64), 0
    for row in range(height):
        line, highest = unseen[row], np.uint8(0)
        for column in range(width):
            highest = max(highest, line[column])
        for column in range(width if highest >= STRONG else 0):
            if line[column] < STRONG:
                continue
            left, top, right, bottom, done, found = column, row, column, row, 0, 1
            pending[0, 0], pending[0, 1], line[column] = column, row, 0
            while done < found:
                x, y = pending[done, 0], pending[done, 1]
                left, right, bottom, done = min(left, x), max(right, x), max(bottom, y), done + 1
                for v in range(max(y - 2, 0), min(y + 3, height)):
                    for u in range(max(x - 1, 0), min(x + 2, width)):
                        if unseen[v, u] >= STRONG and found < len(pending):
                            pending[found, 0], pending[found, 1], unseen[v, u] = u, v, 0
                            found += 1
            fits = found >= MIN_HEIGHT and MIN_HEIGHT <= bottom - top + 1 <= MAX_HEIGHT
            if fits and right - left < MAX_WIDTH and _stands_alone(evidence, left, top, right, bottom):
                specks[count, 0], specks[count, 1], specks[count, 2], specks[count, 3] = (
                    left,
                    top,
                    right,
                    bottom,
                )
                count += 1
                if count == len(specks):
                    return count
    return count


@kernel
def _stands_alone(evidence: Bytes, left: int, top: int, right: int, bottom: int) -> bool:
    total = count = 0
    for y in range(max(top - MARGIN, 0), min(bottom + MARGIN + 1, evidence.shape[0])):
        for x in range(max(left - MARGIN, 0), min(right + MARGIN + 1, evidence.shape[1])):
            if not (left - 1 <= x <= right + 1 and top - 1 <= y <= bottom + 1):
                total += int(evidence[y, x])
                count += 1
    return total <= MAX_UNREST * count

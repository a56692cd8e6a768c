"""Find and undo the shift of a shaking camera."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

REACH = 0.05
"""The largest shift that is looked for, as a fraction of the picture's width."""
ROWS = 30
MISMATCH_LIMIT, POOR_FIT = 24, 4.0


def find_shift(gray: NDArray[np.uint8], background: NDArray[np.float32]) -> tuple[int, int]:
    """How many pixels right and down the scene lies in `gray`. In doubt, none."""
    reach = min(int(REACH * gray.shape[1]), gray.shape[0] // 4)
    return _search(gray, background, reach) if reach else (0, 0)


def shifted(picture: NDArray[Any], right: int, down: int) -> NDArray[Any]:
    """The picture moved by whole pixels, with its border repeated."""
    if not (right or down):
        return picture
    height, width = picture.shape[:2]
    kept = picture[max(-down, 0) : height - max(down, 0), max(-right, 0) : width - max(right, 0)]
    borders = max(down, 0), max(-down, 0), max(right, 0), max(-right, 0)
    return np.asarray(cv2.copyMakeBorder(kept, *borders, cv2.BORDER_REPLICATE))


@kernel
def _search(gray: NDArray[np.uint8], background: NDArray[np.float32], reach: int) -> tuple[int, int]:
    best_x = best_y = reach - reach  # A literal 0 would compile `_mismatch` a second time.
    best = at_rest = _mismatch(gray, background, best_x, best_y, reach)
    nearest = np.inf
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        nearest = min(nearest, _mismatch(gray, background, x, y, reach))
    if nearest > 1.1 * at_rest:
        return 0, 0
    # Fine texture gives no slope to follow from afar, so a poor fit is first looked for everywhere.
    step, radius = 3, max(reach // 3 * 3, 3) if at_rest > POOR_FIT else 3
    while step:
        from_x, from_y = best_x, best_y
        for y in range(from_y - radius, from_y + radius + 1, step):
            for x in range(from_x - radius, from_x + radius + 1, step):
                if (x != from_x or y != from_y) and max(abs(x), abs(y)) <= reach:
                    mismatch = _mismatch(gray, background, x, y, reach)
                    if mismatch < best:
                        best, best_x, best_y = mismatch, x, y
        if best_x == from_x and best_y == from_y:
            step //= 2
        radius = step
    # One figure before a bare wall also fits better when shifted, but by little over the whole picture.
    if at_rest - best > max(0.07 * at_rest, 0.3):
        return best_x, best_y
    return 0, 0


@kernel
def _mismatch(
    gray: NDArray[np.uint8], background: NDArray[np.float32], dx: int, dy: int, reach: int
) -> float:
    """Compares slopes, which light changes little, and limits each term, so that movers count for little."""
    height, width = gray.shape
    rows, columns = range(reach, height - reach - 2, max(1, height // ROWS)), width - 2 * reach - 2
    limit = np.float32(MISMATCH_LIMIT)
    total = np.float32(0)
    upper, lower = reach, reach + 2
    for y in rows:
        # Rows take turns at the two diagonals, since each is blind to the edges that run along it.
        upper, lower = lower, upper
        seen, seen_below = gray[y + dy, upper + dx :], gray[y + dy + 2, lower + dx :]
        known, known_below = background[y, upper:], background[y + 2, lower:]
        for x in range(columns):
            term = abs(np.float32(seen[x]) - np.float32(seen_below[x]) - known[x] + known_below[x])
            total += term if term < limit else limit
    return float(total) / max(1, len(rows) * columns)

"""Move boxes with the pixels inside them, between two looks of a detector."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

GRID = 10
"""A box is known by this many samples across and down."""
X, Y, LEVEL, WEIGHT = range(4)

_BACKGROUND_WEIGHT = 0.2
_WORST_DIFFERENCE = 50.0
_COST_PER_PIXEL = 0.15


@kernel
def take_samples(
    gray: NDArray[np.uint8],
    mask: NDArray[np.uint8],
    corners: NDArray[np.float64],
    samples: NDArray[np.float32],
) -> None:
    """Fill `samples` (boxes x GRID² x 4) for boxes in the pixels of `gray`. The foreground counts most."""
    height, width = gray.shape
    for box in range(len(corners)):
        left, top, right, bottom = corners[box]
        total = 0.0
        for k in range(GRID * GRID):
            # In a scattered order, so that a poor match shows after a few.
            cell = k * 37 % (GRID * GRID)
            x = min(max(int(left + (right - left) * (cell % GRID + 1.5) / (GRID + 2)), 0), width - 1)
            y = min(max(int(top + (bottom - top) * (cell // GRID + 1) / (GRID + 1)), 0), height - 1)
            moving = mask[y * mask.shape[0] // height, x * mask.shape[1] // width]
            sample = samples[box, k]
            sample[X], sample[Y], sample[LEVEL] = x, y, gray[y, x]
            sample[WEIGHT] = 1.0 if moving else _BACKGROUND_WEIGHT
            total += sample[WEIGHT]
        for k in range(GRID * GRID):
            samples[box, k, WEIGHT] /= total


@kernel
def find_shifts(
    gray: NDArray[np.uint8],
    samples: NDArray[np.float32],
    radii: NDArray[np.int64],
    shifts: NDArray[np.float64],
    errors: NDArray[np.float64],
) -> None:
    """Correct the expected `shifts` in place, by up to `radii`. `errors` are mean differences in gray."""
    for box in range(len(samples)):
        own, radius = samples[box], radii[box]
        x0, y0 = round(shifts[box, 0]), round(shifts[box, 1])
        best, x, y = _difference(gray, own, x0, y0, np.inf), x0, y0
        for dy in range(-radius, radius + 1):
            for dx in range(-radius, radius + 1):
                penalty = _COST_PER_PIXEL * (abs(dx) + abs(dy))
                cost = penalty + _difference(gray, own, x0 + dx, y0 + dy, best - penalty)
                if cost < best:
                    best, x, y = cost, x0 + dx, y0 + dy
        errors[box] = middle = _difference(gray, own, x, y, np.inf)
        for axis in range(2):
            before = _difference(gray, own, x - (1 - axis), y - axis, np.inf)
            after = _difference(gray, own, x + (1 - axis), y + axis, np.inf)
            bend = before + after - 2 * middle
            part = min(max((before - after) / (2 * bend), -0.5), 0.5) if bend > 0 and middle > 2 else 0.0
            shifts[box, axis] = (y if axis else x) + part


@kernel
def _difference(
    gray: NDArray[np.uint8], samples: NDArray[np.float32], dx: int, dy: int, limit: float
) -> float:
    height, width = gray.shape
    total = 0.0
    for k in range(len(samples)):
        x = min(max(int(samples[k, X]) + dx, 0), width - 1)
        y = min(max(int(samples[k, Y]) + dy, 0), height - 1)
        total += samples[k, WEIGHT] * min(abs(gray[y, x] - samples[k, LEVEL]), _WORST_DIFFERENCE)
        if total >= limit:
            break
    return total

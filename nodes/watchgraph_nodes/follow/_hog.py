"""Histograms of oriented gradients, in the compact form of Felzenszwalb et al."""

import math

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

CELL = 4
DIRECTIONS = 18
CHANNELS = DIRECTIONS + DIRECTIONS // 2 + 1
FLAT = 1000.0
"""Added to a block's energy, so that the noise of a plain surface is not raised to the level of edges."""


def hog(patch: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Per cell of a gray or colour patch: 18 directions, 9 orientations and their total."""
    counts = np.zeros((patch.shape[0] // CELL + 2, patch.shape[1] // CELL + 2, DIRECTIONS), np.float32)
    _count(patch.reshape(len(patch), -1), patch.shape[1], counts)
    features = np.empty((len(counts) - 2, counts.shape[1] - 2, CHANNELS), np.float32)
    _normalise(counts, np.zeros(counts.shape[:2], np.float32), features)
    return features


@kernel
def _count(pixels: NDArray[np.uint8], width: int, counts: NDArray[np.float32]) -> None:
    """Share each pixel's gradient, in its steepest channel, between the nearest 2 directions and 4 cells.

    `counts` has a border of one cell all round, which takes the shares that fall outside.
    """
    f = np.float32
    height, length = pixels.shape
    depth = length // width
    dx, dy = np.zeros(length, np.float32), np.zeros(length, np.float32)
    gx, gy = np.zeros(width, np.float32), np.zeros(width, np.float32)
    line = np.zeros(counts.shape[1] * DIRECTIONS, np.float32)
    rows = counts.reshape(len(counts), -1)
    for y in range(height):
        above, below = pixels[max(y - 1, 0)], pixels[min(y + 1, height - 1)]
        right, left, inner = pixels[y, 2 * depth :], pixels[y], dx[depth:]
        for i in range(length):
            dy[i] = f(below[i]) - f(above[i])
        for i in range(length - 2 * depth):
            inner[i] = f(right[i]) - f(left[i])
        for x in range(width):
            u = v = steepest = f(0)
            for channel in range(depth):
                at = np.uint64(x * depth + channel)
                slope = dx[at] * dx[at] + dy[at] * dy[at]
                u, v = (dx[at] if slope > steepest else u), (dy[at] if slope > steepest else v)
                steepest = max(slope, steepest)
            gx[x], gy[x] = u, v
        for x in range(width):
            # This arctangent vectorises, and is good to a quarter of a degree.
            # `gx` and `gy` are reused for the length and the direction.
            u, v = gx[x], gy[x]
            ratio = min(abs(u), abs(v)) / max(abs(u), abs(v), f(1))
            turn = ratio * (f(0.125) + f(0.0434) * (f(1) - ratio))
            turn = f(0.25) - turn if abs(v) > abs(u) else turn
            turn = f(0.5) - turn if u < 0 else turn
            turn = f(1) - turn if v < 0 else turn
            gx[x], gy[x] = math.sqrt(u * u + v * v), min(turn * f(DIRECTIONS), f(DIRECTIONS - 0.001))
        for x in range(width):
            cell, far = (x + CELL // 2) // CELL, (f((x + CELL // 2) % CELL) + f(0.5)) / f(CELL)
            direction = int(gy[x])
            upper = gx[x] * (gy[x] - f(direction))
            lower = gx[x] - upper
            first = cell * DIRECTIONS + direction
            second = first + 1 if direction < DIRECTIONS - 1 else cell * DIRECTIONS
            line[np.uint64(first)] += lower - lower * far
            line[np.uint64(second)] += upper - upper * far
            line[np.uint64(first + DIRECTIONS)] += lower * far
            line[np.uint64(second + DIRECTIONS)] += upper * far
        cell, far = (y + CELL // 2) // CELL, (f((y + CELL // 2) % CELL) + f(0.5)) / f(CELL)
        near_row, far_row = rows[cell], rows[cell + 1]
        for i in range(len(line)):
            near_row[i] += line[i] - line[i] * far
            far_row[i] += line[i] * far
            line[i] = 0


@kernel
def _normalise(counts: NDArray[np.float32], energy: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    """Divide each cell by each of the four 2x2 blocks that hold it, clip at 0.2 and add up."""
    f, half = np.float32, DIRECTIONS // 2
    rows, columns = out.shape[:2]
    for y in range(rows + 2):
        for x in range(columns + 2):
            own, total = counts[min(max(y, 1), rows), min(max(x, 1), columns)], f(0)
            for d in range(half):
                total += (own[d] + own[d + half]) * (own[d] + own[d + half])
            energy[y, x] = total
    for y in range(rows + 1):
        for x in range(columns + 1):
            block = energy[y, x] + energy[y, x + 1] + energy[y + 1, x] + energy[y + 1, x + 1]
            energy[y, x] = f(1) / math.sqrt(block + f(FLAT))
    for y in range(rows):
        for x in range(columns):
            own, cell = counts[y + 1, x + 1], out[y, x]
            a, b, c, e = energy[y, x], energy[y, x + 1], energy[y + 1, x], energy[y + 1, x + 1]
            for d in range(DIRECTIONS):
                cell[d] = own[d]
            for d in range(half):
                cell[DIRECTIONS + d] = own[d] + own[d + half]
            cell[CHANNELS - 1] = total = f(0)
            for d in range(CHANNELS):
                v, most = cell[d], f(0.2)
                cell[d] = f(0.5) * (min(v * a, most) + min(v * b, most) + min(v * c, most) + min(v * e, most))
                total += cell[d]
            cell[CHANNELS - 1] = total * f(0.12)

"""Block matching on a grid of cells, only where the picture changed."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.motion._sums import CELL, difference_sums, level_sums

DX, DY, FIT, CHANGE, TEXTURE = range(5)
"""A field's layers: the shift since the last picture, the share of the change that the shift explains, and
the variance of the change and of the cell itself."""

Field = NDArray[np.float32]


def empty_field(picture: NDArray[np.uint8]) -> Field:
    """The grid is centred, with at least a pixel to spare at each border."""
    height, width = picture.shape
    return np.zeros(((height - 2) // CELL, (width - 2) // CELL, 5), np.float32)


def first_centre(picture: NDArray[np.uint8], field: Field) -> tuple[int, int]:
    (height, width), (rows, columns) = picture.shape, field.shape[:2]
    return (width - (columns - 1) * CELL) // 2, (height - (rows - 1) * CELL) // 2


@kernel
def _misfit(now: NDArray[np.uint8], here: int, before: NDArray[np.uint8], there: int, stride: int) -> float:
    """The mean squared difference of two cells, nearly blind to a change of brightness."""
    total, squares = difference_sums(now, here, before, there, stride)
    return float(squares - 0.9 * total * total / CELL**2) / CELL**2


@kernel
def _variance(picture: NDArray[np.uint8], here: int, stride: int) -> float:
    total, squares = level_sums(picture, here, stride)
    return float(squares - total * total / CELL**2) / CELL**2


@kernel
def match(
    picture: NDArray[np.uint8],
    earlier: NDArray[np.uint8],
    coarse: Field,
    zoom: float,
    last: Field,
    wanted: NDArray[np.bool_],
    noise: float,
    reach: int,
    toll: float,
) -> Field:
    """Where each `wanted` cell came from.

    The search starts from the best of nine guesses, from the `coarse` field, which is `zoom` times smaller,
    and the `last` field of this size. If none fits well, it tries every second shift up to `reach` pixels.
    It then walks downhill, and ends with a parabola for the fraction.
    """
    height, width = picture.shape
    now, before = picture.ravel(), earlier.ravel()
    field = np.zeros_like(last)
    rows, columns = field.shape[:2]
    side = reach + 1
    for row in range(rows):
        for column in range(columns):
            if not wanted[row, column]:
                continue
            y = (height - rows * CELL) // 2 + row * CELL
            x = (width - columns * CELL) // 2 + column * CELL
            here = y * width + x
            texture = field[row, column, TEXTURE] = _variance(now, here, width)
            change = field[row, column, CHANGE] = _misfit(now, here, before, here, width)
            if min(change, texture) < noise:
                continue

            best, lowest, dx, dy = change, change, 0, 0
            for guess in range(9 + side * side):
                if guess < 4:
                    r = min(max(int((row + 0.5) / zoom + (guess & 1) - 0.5), 0), coarse.shape[0] - 1)
                    c = min(max(int((column + 0.5) / zoom + (guess >> 1) - 0.5), 0), coarse.shape[1] - 1)
                    u, v = round(zoom * coarse[r, c, DX]), round(zoom * coarse[r, c, DY])
                elif guess < 9:
                    r = min(max(row + (guess == 5) - (guess == 6), 0), rows - 1)
                    c = min(max(column + (guess == 7) - (guess == 8), 0), columns - 1)
                    u, v = round(last[r, c, DX]), round(last[r, c, DY])
                elif guess == 9 and best < 0.15 * min(change, texture):
                    break
                else:
                    u, v = 2 * ((guess - 9) % side) - reach, 2 * ((guess - 9) // side) - reach
                tried = (u == dx and v == dy) or (u == 0 and v == 0)
                if not tried and 0 <= x - u <= width - CELL and 0 <= y - v <= height - CELL:
                    misfit = _misfit(now, here, before, here - v * width - u, width)
                    charged = misfit * (1 + toll * (abs(u) + abs(v)))
                    if charged < lowest:
                        best, lowest, dx, dy = misfit, charged, u, v

            for _ in range(CELL):
                if not (1 <= x - dx < width - CELL and 1 <= y - dy < height - CELL):
                    break
                there = here - dy * width - dx
                left = _misfit(now, here, before, there + 1, width)
                right = _misfit(now, here, before, there - 1, width)
                up = _misfit(now, here, before, there + width, width)
                down = _misfit(now, here, before, there - width, width)
                nearby = min(min(left, right), min(up, down))
                if nearby < 0.95 * best:
                    best = nearby
                    if nearby == min(left, right):
                        dx += 1 if right < left else -1
                    else:
                        dy += 1 if down < up else -1
                    continue
                flat = 0.1 * best + 1
                part_x = min(max((left - right) / (2 * (max(left + right - 2 * best, 0) + flat)), -0.5), 0.5)
                part_y = min(max((up - down) / (2 * (max(up + down - 2 * best, 0) + flat)), -0.5), 0.5)
                best = max(best - ((left - right) * part_x + (up - down) * part_y) / 4, 0)
                field[row, column, DX] = dx + part_x
                field[row, column, DY] = dy + part_y
                field[row, column, FIT] = 1 - best / min(change, texture)
                break
    return field

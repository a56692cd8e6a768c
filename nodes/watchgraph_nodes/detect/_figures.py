"""Explain a mask as upright figures of known size: a head, a body and legs, each a rectangle.

Of the pixels that no other figure claims, a figure gains from the foreground that it covers and loses for
the background. Figures are placed greedily, and then each again given the others.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

X, FOOT, HEIGHT, FIT, REGION = range(5)
"""The columns of a table of figures. The fit is the gain per area of the figure."""
LEAST_FIT = 0.28

_PART_BORDERS = (1.0, 0.86, 0.45, 0.0)
_PART_WIDTHS = (0.6, 1.2, 0.94)
_SCALES = (1.0, 0.9, 1.1)
_COST_OF_SCALE = 0.03
_COST_OF_BACKGROUND = 0.5
_ARM = 0.07
"""A figure claims this much of its height on either side too, or a third would fit between two."""


class Canvas(NamedTuple):
    """A person's size, and room to work in."""

    plane: NDArray[np.float64]
    body_width: float
    least_height: float
    mask: NDArray[np.uint8]
    claims: NDArray[np.uint8]
    sums: NDArray[np.float32]
    gains: NDArray[np.float32]
    """By the place of the feet, which may be below the frame: the best gain, and the height that has it."""
    heights: NDArray[np.float32]


def new_canvas(
    shape: tuple[int, int], plane: tuple[float, ...], body_width: float, least_height: float
) -> Canvas:
    rows, columns = shape
    mask, claims = np.zeros((2, rows, columns), np.uint8)
    sums = np.zeros((rows + 1, columns + 1), np.float32)
    gains, heights = np.zeros((2, rows * 3 // 2, columns), np.float32)
    return Canvas(np.array(plane), float(body_width), float(least_height), mask, claims, sums, gains, heights)


@kernel
def place_figures(
    canvas: Canvas, extents: NDArray[np.int64], regions: NDArray[np.int64], figures: NDArray[np.float64]
) -> int:
    """Fill `figures` for each of `regions` in turn, and return their number. Some may end up unfit."""
    count = 0
    for region in regions:
        left, top, right, bottom, _ = extents[region]
        usual = max(canvas.plane[0] + canvas.plane[1] * (left + right) / 2 + canvas.plane[2] * bottom, 1.0)
        # The feet may be hidden, or above a shadow.
        first = max(0, min(bottom - int(0.15 * usual), top + int(0.5 * usual)))
        last = min(len(canvas.gains), max(bottom + int(0.3 * usual), top + int(1.2 * usual)))
        window = (left, right, first, last)
        _score(canvas, window)
        earlier = count
        while count < len(figures):
            figure = figures[count]
            _choose(canvas, window, figure)
            if figure[FIT] < LEAST_FIT:
                break
            figure[REGION] = region
            _claim(canvas, figure, 1)
            _score(canvas, _around(figure, window, 1.4 * canvas.body_width + 2 * _ARM, 1.2))
            count += 1
        placed = count - earlier
        for turn in range(2 * placed if placed > 1 else 0):
            figure = figures[earlier + turn % placed]
            if figure[FIT] >= LEAST_FIT:
                _claim(canvas, figure, -1)
                near = _around(figure, window, 0.15, 0.15)
                _score(canvas, near)
                _choose(canvas, near, figure)
                _claim(canvas, figure, 1 if figure[FIT] >= LEAST_FIT else 0)
    return count


Window = tuple[int, int, int, int]
"""Places of the feet: the first x, the x after the last, and the same in y."""


@kernel
def _around(figure: NDArray[np.float64], window: Window, across: float, down: float) -> Window:
    x, foot = int(figure[X]), int(figure[FOOT])
    dx, dy = int(across * figure[HEIGHT]) + 1, int(down * figure[HEIGHT]) + 1
    return (
        max(window[0], x - dx),
        min(window[1], x + dx + 1),
        max(window[2], foot - dy),
        min(window[3], foot + dy + 1),
    )


@kernel
def _part(part: int, x: float, foot: float, height: float, body_width: float) -> Window:
    half = 0.5 * _PART_WIDTHS[part] * body_width * height
    top, bottom = foot - _PART_BORDERS[part] * height, foot - _PART_BORDERS[part + 1] * height
    return int(x + 1 - half), int(x + 1 + half), int(top + 0.5), int(bottom + 0.5)


@kernel
def _claim(canvas: Canvas, figure: NDArray[np.float64], change: int) -> None:
    claims, arm = canvas.claims, int(_ARM * figure[HEIGHT] + 0.5)
    for part in range(3):
        left, right, top, bottom = _part(part, figure[X], figure[FOOT], figure[HEIGHT], canvas.body_width)
        for y in range(max(top, 0), min(bottom, claims.shape[0])):
            for x in range(max(left - arm, 0), min(right + arm, claims.shape[1])):
                claims[y, x] += change


@kernel
def _score(canvas: Canvas, window: Window) -> None:
    left, right, first, last = window
    plane, body_width, least_height, mask, claims, sums, gains, heights = canvas
    tallest = plane[0] + max(plane[1] * left, plane[1] * right) + max(plane[2] * first, plane[2] * last)
    tallest = max(1.1 * tallest, 0.0)
    margin = int(0.6 * body_width * tallest) + 2
    x0, x1, y1 = max(left - margin, 0), min(right + margin, mask.shape[1]), min(last, mask.shape[0])
    y0 = min(max(first - int(tallest) - 1, 0), y1)
    for x in range(x0, x1 + 1):
        sums[y0, x] = 0
    for y in range(y0, y1):
        total = 0.0
        sums[y + 1, x0] = 0
        for x in range(x0, x1):
            if claims[y, x] == 0:
                total += 1.0 if mask[y, x] else -_COST_OF_BACKGROUND
            sums[y + 1, x + 1] = sums[y, x + 1] + total
    for foot in range(first, last):
        for x in range(left, right):
            usual = plane[0] + plane[1] * x + plane[2] * foot
            best, best_height = 0.0, usual
            for choice in range(len(_SCALES) if usual >= least_height else 0):
                height = _SCALES[choice] * usual
                gain = -_COST_OF_SCALE * body_width * usual * usual if choice else 0.0
                for part in range(3):
                    a, b, top, bottom = _part(part, float(x), float(foot), height, body_width)
                    a, b, top, bottom = (
                        max(a, x0),
                        min(b, x1),
                        min(max(top, y0), y1),
                        min(max(bottom, y0), y1),
                    )
                    gain += sums[bottom, b] - sums[bottom, a] - sums[top, b] + sums[top, a]
                if gain > best:
                    best, best_height = gain, height
            gains[foot, x], heights[foot, x] = best, best_height


@kernel
def _choose(canvas: Canvas, window: Window, figure: NDArray[np.float64]) -> None:
    gains, best = canvas.gains, 0.0
    figure[FIT] = 0
    for foot in range(window[2], window[3]):
        for x in range(window[0], window[1]):
            if gains[foot, x] > best:
                best, height = gains[foot, x], canvas.heights[foot, x]
                figure[X], figure[FOOT], figure[HEIGHT] = x, foot, height
                figure[FIT] = best / (canvas.body_width * height * height)

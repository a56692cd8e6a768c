"""Cutting windows out of a picture. A pixel's centre is at its index plus a half."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

Pair = NDArray[np.float64]
"""x and y, or width and height."""
Picture = NDArray[np.uint8]


def sample(
    picture: Picture, centre: Pair, extent: Pair, grid: tuple[int, int], angle: float = 0.0
) -> Picture:
    """The window of size `extent` at `centre`, turned by `angle` radians, as `grid` (width, height) pixels.

    Beyond the picture its edge is repeated.
    """
    (x, y), (width, height) = centre.tolist(), extent.tolist()
    # Bilinear sampling aliases when it skips pixels, so cut finer and average.
    fine = min(4, max(1, round(math.sqrt(width * height / (grid[0] * grid[1])) * 0.75)))
    columns, rows = grid[0] * fine, grid[1] * fine
    cos, sin = math.cos(angle), math.sin(angle)
    a, b, c, d = cos * width / columns, -sin * height / rows, sin * width / columns, cos * height / rows
    u, v = (columns - 1) / 2, (rows - 1) / 2
    to_picture = np.array([[a, b, x - 0.5 - a * u - b * v], [c, d, y - 0.5 - c * u - d * v]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(picture, to_picture, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(patch, grid, interpolation=cv2.INTER_AREA) if fine > 1 else patch)


def grid_for(extent: Pair, area: float, multiple: int = 1, least: int = 4) -> tuple[int, int]:
    """A grid of about `area` points with the shape of `extent`, as far as `least` points a side allow."""
    width = min(max(math.sqrt(area * extent[0] / extent[1]), least), area / least)
    return multiple * round(width / multiple), multiple * round(area / width / multiple)


def from_middle(count: int) -> NDArray[np.float32]:
    """Each of `count` points' offset from their middle."""
    return np.arange(count, dtype=np.float32) - np.float32((count - 1) / 2)


def find_peak(surface: NDArray[np.floating]) -> tuple[Pair, float]:
    """Where the highest point is (x and y, between samples, by a parabola) and how high."""
    row, column = divmod(int(surface.argmax()), surface.shape[1])
    place = np.array(
        [column + _parabola_vertex(surface[row], column), row + _parabola_vertex(surface[:, column], row)]
    )
    return place, float(surface[row, column])


def _parabola_vertex(line: NDArray[np.floating], top: int) -> float:
    if not 0 < top < len(line) - 1:
        return 0.0
    before, at, after = line[top - 1 : top + 2].tolist()
    bend = 2 * at - before - after
    return (after - before) / (2 * bend) if bend > 0 else 0.0

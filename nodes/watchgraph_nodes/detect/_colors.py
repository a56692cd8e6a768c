"""The colours of boxes, by their everyday names."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import COLORS, kernel
from watchgraph_nodes.types.crops import BANDS, BRIGHTNESS_LEVELS

BLACK, GRAY, WHITE, RED, ORANGE, YELLOW, GREEN, BLUE, PURPLE, PINK, BROWN = range(len(COLORS))
_NAMES = len(COLORS)
_GRID = 8
_BACKGROUND_WEIGHT = 0.1
_LEAST_CHROMA = 9.0
"""In levels. Compression leaves less than this in a picture without colour."""


@kernel
def name_color(blue: float, green: float, red: float) -> int:
    value = max(blue, green, red)
    chroma = value - min(blue, green, red)
    if chroma < 14 + 0.14 * value or value < 42:
        return BLACK if value < 80 else GRAY if value < 185 else WHITE
    if value == red:
        hue = 60 * (green - blue) / chroma % 360
    elif value == green:
        hue = 120 + 60 * (blue - red) / chroma
    else:
        hue = 240 + 60 * (red - green) / chroma
    pale = value > 170 and chroma < 0.45 * value
    if hue < 14 or hue >= 335:
        return PINK if pale else RED
    if hue < 42:
        return ORANGE if value > 160 and not pale else BROWN
    if hue < 72:
        return YELLOW if value > 130 else BROWN if hue < 55 else GREEN
    if hue < 175:
        return GREEN
    if hue < 258:
        return BLUE
    return PINK if hue > 300 and value > 150 else PURPLE


@kernel
def measure_shares(
    image: NDArray[np.uint8], mask: NDArray[np.uint8], boxes: NDArray[np.float64], shares: NDArray[np.float32]
) -> None:
    """Fill `Crops.shares` for boxes in fractions of the frame, mostly from the foreground in them."""
    for box in range(len(boxes)):
        left, top, width, height = boxes[box]
        for band in range(len(BANDS) - 1):
            total = 0.0
            for k in range(_GRID * _GRID):
                down = BANDS[band] + (BANDS[band + 1] - BANDS[band]) * (k // _GRID + 0.5) / _GRID
                x = min(max(left + width * (0.22 + 0.56 * (k % _GRID + 0.5) / _GRID), 0.0), 0.9999)
                y = min(max(top + height * down, 0.0), 0.9999)
                weight = 1.0 if mask[int(y * mask.shape[0]), int(x * mask.shape[1])] else _BACKGROUND_WEIGHT
                pixel = image[int(y * image.shape[0]), int(x * image.shape[1])]
                blue, green, red = float(pixel[0]), float(pixel[1]), float(pixel[2])
                shares[box, band, name_color(blue, green, red)] += weight
                level = np.sqrt((blue + green + red) / 766) * (BRIGHTNESS_LEVELS + 1) - 2
                level = min(max(level, 0.0), BRIGHTNESS_LEVELS - 1.001)
                shares[box, band, _NAMES + int(level)] += weight * (1 - level % 1)
                shares[box, band, _NAMES + int(level) + 1] += weight * (level % 1)
                total += weight
            for k in range(shares.shape[2]):
                shares[box, band, k] /= total


@kernel
def has_color(image: NDArray[np.uint8], boxes: NDArray[np.float64]) -> bool:
    """Whether the frame, or one of the boxes, strays from the frame's own tint. Infrared is often pink."""
    sums, rows, columns = np.ones(3), image.shape[0], image.shape[1]
    # Pass -2 sums the frame's tint, pass -1 tests the whole frame, and the others test a box each.
    for box in range(-2, len(boxes)):
        left, top, width, height = 0.0, 0.0, 1.0, 1.0
        if box >= 0:
            left, top, width, height = boxes[box]
        side, colored = 24 if box < 0 else _GRID, 0
        for k in range(side * side):
            x = min(max(left + width * (k % side + 0.5) / side, 0.0), 0.9999)
            y = min(max(top + height * (k // side + 0.5) / side, 0.0), 0.9999)
            pixel = image[int(y * rows), int(x * columns)]
            if box == -2:
                for channel in range(3):
                    sums[channel] += pixel[channel]
            elif max(pixel[0], pixel[1], pixel[2]) < 250:
                plain = max(pixel[0], pixel[1], pixel[2]) - min(pixel[0], pixel[1], pixel[2])
                blue, green, red = pixel[0] * sums[1] / sums[0], float(pixel[1]), pixel[2] * sums[1] / sums[2]
                colored += min(plain, max(blue, green, red) - min(blue, green, red)) > _LEAST_CHROMA
        if colored > 0.06 * side * side:
            return True
    return False

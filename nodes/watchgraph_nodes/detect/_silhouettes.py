"""The shape and colours of the foreground, small enough to travel, and how an object looks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

STRIPES = 6
"""An object's appearance is the mean colour of this many stripes of its box, from the top down."""


@dataclass(eq=False)
class Silhouettes:
    """The regions of a mask, in its pixels."""

    shape: tuple[int, int]
    extents: NDArray[np.int32]
    """A row per region: left, top, the x and y after the last, and its number of pixels."""
    pieces: NDArray[np.uint16]
    """From the top down, a row per few pixels side by side: y, first x, the x after the last, and region."""
    colors: NDArray[np.uint8]
    """The mean colour of each piece."""


@dataclass(frozen=True)
class PersonSize:
    """How large people are in a video's masks."""

    plane: tuple[float, float, float] | None = None
    """The height with the feet at (x, y) is a + b x + c y. `None` if it is not known."""
    box_width: float = 0.0
    """Per height."""
    body_width: float = 0.0
    """The silhouette's mean width, per height."""
    least_height: float = 0.0
    """No one is looked for where people would be shorter than this."""


@kernel
def cut_runs(
    runs: NDArray[np.int32],
    image: NDArray[np.uint8],
    longest: int,
    pieces: NDArray[np.uint16],
    colors: NDArray[np.uint8],
) -> None:
    piece = 0
    for run in runs:
        y, first, length = run[0], run[1], run[2] - run[1]
        parts = (length + longest - 1) // longest
        for part in range(parts):
            left, right = first + length * part // parts, first + length * (part + 1) // parts
            pieces[piece, 0], pieces[piece, 1], pieces[piece, 2], pieces[piece, 3] = y, left, right, run[3]
            for channel in range(3):
                total = 0
                for x in range(left, right):
                    total += image[y, x, channel]
                colors[piece, channel] = total // (right - left)
            piece += 1


@kernel
def measure_bulk(pieces: NDArray[np.uint16], lengths: NDArray[np.float64], bulk: NDArray[np.float64]) -> None:
    """Add to `bulk` each region's pixels that lie in runs of at least its entry in `lengths`."""
    first = end = y = counted = 0
    for piece in range(len(pieces)):
        if pieces[piece, 0] != y or pieces[piece, 1] != end:
            first, counted = int(pieces[piece, 1]), 0
        y, end, region = int(pieces[piece, 0]), int(pieces[piece, 2]), pieces[piece, 3]
        if end - first >= lengths[region]:
            bulk[region] += end - first - counted
            counted = end - first


@kernel
def paint(pieces: NDArray[np.uint16], wanted: NDArray[np.bool_], mask: NDArray[np.uint8]) -> None:
    for piece in range(len(pieces)):
        if wanted[pieces[piece, 3]]:
            for x in range(pieces[piece, 1], pieces[piece, 2]):
                mask[pieces[piece, 0], x] = 1


@kernel
def sum_stripes(
    pieces: NDArray[np.uint16],
    colors: NDArray[np.uint8],
    people: NDArray[np.float64],
    regions: NDArray[np.float64],
    bulky: NDArray[np.bool_],
    stripes: NDArray[np.float32],
) -> None:
    """Sum colours and pixels by stripe: for the boxes of `people`, then for what they leave of `regions`."""
    for piece in range(len(pieces)):
        y, x, region = pieces[piece, 0] + 0.5, (pieces[piece, 1] + pieces[piece, 2]) / 2, pieces[piece, 3]
        owner, down, nearest = len(people) + region, (y - regions[region, 1]) / regions[region, 3], -np.inf
        for row in range(0 if bulky[region] else len(people)):
            top, height = people[row, 1], people[row, 3]
            if top <= y < top + height:
                aside = abs((x - people[row, 0]) / people[row, 2] - 0.5)
                # Who stands lower in the picture is in front.
                nearness = top + height * (1 - aside / 2)
                if aside < 0.7 and nearness > nearest:
                    owner, down, nearest = row, (y - top) / height, nearness
        stripe, length = min(int(down * STRIPES), STRIPES - 1), pieces[piece, 2] - pieces[piece, 1]
        for channel in range(3):
            stripes[owner, stripe, channel] += length * colors[piece, channel]
        stripes[owner, stripe, 3] += length

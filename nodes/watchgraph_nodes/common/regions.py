"""The connected regions of a mask, found from its runs: only the foreground costs time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph import Mask, kernel


class Regions(NamedTuple):
    """In the pixels of the mask. Pixels that touch at a corner are connected."""

    runs: NDArray[np.int32]
    """From the top down, a row per run of foreground: y, first x, the x after the last, and its region."""
    extents: NDArray[np.int32]
    """A row per region: left, top, the x and y after the last, and its number of pixels."""


def find_regions(mask: Mask) -> Regions:
    flat = np.ascontiguousarray(mask).reshape(-1)
    flat.flags.writeable = False  # Or the kernel would be compiled twice.
    words = flat[: len(flat) // 8 * 8].view(np.uint64)
    room = 4096
    while True:
        runs, extents = np.empty((room, 4), np.int32), np.empty((room, 5), np.int32)
        run_count, region_count = _label(flat, words, mask.shape[1], runs, extents)
        if run_count >= 0:
            return Regions(runs[:run_count], extents[:region_count])
        room *= 8


@kernel
def labels_of(runs: NDArray[np.int32], shape: tuple[int, int]) -> NDArray[np.int32]:
    """Each pixel's region, or -1."""
    labels = np.full(shape, -1, np.int32)
    for run in range(len(runs)):
        for x in range(runs[run, 1], runs[run, 2]):
            labels[runs[run, 0], x] = runs[run, 3]
    return labels


@kernel
def brightness_of(
    runs: NDArray[np.int32], extents: NDArray[np.int32], image: NDArray[np.uint8]
) -> NDArray[np.float32]:
    """For each region, by how much the middles of its runs are brighter than the pixels beside them."""
    sums, last = np.zeros(len(extents), np.float32), image.shape[1] - 1
    for run in range(len(runs)):
        row, first, end, region = image[runs[run, 0]], runs[run, 1], runs[run, 2], runs[run, 3]
        beside = (float(row[max(first - 2, 0)]) + float(row[min(end + 1, last)])) / 2
        middle = (float(row[(first + end - 1) // 2]) + float(row[(first + end) // 2])) / 2
        sums[region] += (middle - beside) * (end - first) / extents[region, 4]
    return sums


@kernel
def _label(
    flat: NDArray[np.uint8],
    words: NDArray[np.uint64],
    width: int,
    runs: NDArray[np.int32],
    extents: NDArray[np.int32],
) -> tuple[int, int]:
    """Return the numbers of runs and regions, or -1 when `runs` is too short."""
    count = above = at = 0
    while at < len(flat):
        if at & 7 == 0:
            word = at >> 3
            while word < len(words) and words[word] == 0:
                word += 1
            at = word << 3
            if at == len(flat):
                break
        if flat[at] == 0:
            at += 1
            continue
        if count == len(runs):
            return -1, -1
        y = at // width
        row_start = y * width
        first = at - row_start
        while at < row_start + width and flat[at] != 0:
            at += 1
        end = at - row_start
        runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = y, first, end, count
        while runs[above, 0] < y - 1 or (runs[above, 0] == y - 1 and runs[above, 2] < first):
            above += 1
        # Until the second loop, the last column links a run to an earlier one of its region.
        other, root = above, count
        while runs[other, 0] == y - 1 and runs[other, 1] <= end:
            other_root = other
            while runs[other_root, 3] != other_root:
                runs[other_root, 3] = runs[runs[other_root, 3], 3]
                other_root = runs[other_root, 3]
            runs[max(root, other_root), 3] = min(root, other_root)
            root = min(root, other_root)
            other += 1
        count += 1
    regions = 0
    for run in range(count):
        y, first, end, parent = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        if parent == run:
            region = regions
            regions += 1
            extents[region, 0], extents[region, 1], extents[region, 2], extents[region, 4] = first, y, end, 0
        else:
            region = runs[parent, 3]
        runs[run, 3] = region
        extents[region, 0] = min(extents[region, 0], first)
        extents[region, 2] = max(extents[region, 2], end)
        extents[region, 3] = y + 1
        extents[region, 4] += end - first
    return count, regions

"""Split a region where it narrows, as between two vehicles that touch in the picture.

Each pixel's depth is its distance from the background. The region is flooded from its deepest pixels
down, and two lobes that meet stay apart if the neck between them is much thinner than both.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

LEFT, TOP, RIGHT, BOTTOM, AREA, PEAK_X, PEAK_Y = range(7)
_STEP = 2
"""Every second pixel is enough."""
_NECK, _LEAST_DEPTH, _LEAST_SHARE = 0.75, 2.5, 0.3
_TRIM = 0.4
"""What is thinner than this share of a lobe's depth is a shadow or a scrap, and no part of its box."""


def find_lobes(mask: NDArray[np.uint8], neck, least, share, trim) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """A row for each lobe, in the pixels of `mask`, and the mask at every second pixel with its holes filled."""
    solid = np.pad(mask[::_STEP, ::_STEP], 1)
    cv2.drawContours(solid, cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, 1, -1)
    depth = np.asarray(cv2.distanceTransform(solid, cv2.DIST_L2, 3), np.float32)
    places = np.flatnonzero(solid)
    order = places[np.argsort((depth.ravel()[places] * -8).astype(np.int16), kind="stable")]
    return _flood(depth.ravel(), order, depth.shape[1], neck, least, share, trim), solid[1:-1, 1:-1]


@kernel
def _flood(depth: NDArray[np.float32], order: NDArray[np.int64], width: int, _NECK, _LEAST_DEPTH, _LEAST_SHARE, _TRIM) -> NDArray[np.float64]:
    owners, parents, peaks = np.full(len(depth), -1), np.arange(len(order)), np.empty(len(order), np.int64)
    count = 0
    for place in order:
        own, deepest = -1, 0.0
        for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
            other = owners[place + step]
            if other < 0:
                continue
            other = _root(parents, other)
            if own >= 0 and other != own:
                # Lobes are numbered from the deepest.
                large, small = min(own, other), max(own, other)
                peak = depth[peaks[small]]
                if depth[place] > _NECK * peak or peak < max(_LEAST_DEPTH, _LEAST_SHARE * depth[peaks[large]]):
                    parents[small] = own = other = large
            if depth[place + step] > deepest:
                own, deepest = other, depth[place + step]
        if own < 0:
            own, peaks[count] = count, place
            count += 1
        owners[place] = own
    lobes = np.zeros((count, 7))
    lobes[:, LEFT] = lobes[:, TOP] = np.inf
    for place in order:
        own = _root(parents, owners[place])
        lobe, x, y, radius = lobes[own], place % width - 0.75, place // width - 0.75, depth[place] - 0.5
        if not lobe[AREA]:
            lobe[PEAK_X], lobe[PEAK_Y] = _STEP * (place % width - 1), _STEP * (place // width - 1)
        lobe[AREA] += _STEP * _STEP
        if depth[place] >= _TRIM * depth[peaks[own]]:
            lobe[LEFT], lobe[RIGHT] = min(lobe[LEFT], _STEP * (x - radius)), max(lobe[RIGHT], _STEP * (x + radius))
            lobe[TOP], lobe[BOTTOM] = min(lobe[TOP], _STEP * (y - radius)), max(lobe[BOTTOM], _STEP * (y + radius))
    return lobes[lobes[:, AREA] > 0]


@kernel
def _root(parents: NDArray[np.int64], lobe: int) -> int:
    while parents[lobe] != lobe:
        lobe = parents[lobe]
    return lobe

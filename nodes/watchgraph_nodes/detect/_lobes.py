"""Split a region where it narrows, as between two vehicles that touch in the picture.

Each pixel's depth is its distance from the background. The region is flooded from its deepest pixels
down, and two lobes that meet stay apart if the neck between them is much thinner than both.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

_LEFT, _TOP, _RIGHT, _BOTTOM, _AREA = range(5)
_STEP = 2
"""Every second pixel is enough."""
_NECK, _LEAST_DEPTH, _LEAST_SHARE = 0.75, 2.5, 0.3
_TRIM = 0.4
"""What is thinner than this share of a lobe's depth is a shadow or a scrap, and no part of its box."""


def find_lobes(mask: NDArray[np.uint8]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The box and the area of each lobe of a mask of 0 and 1. Cracks and holes count as filled."""
    roomy = cv2.copyMakeBorder(mask[::_STEP, ::_STEP], 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(0,))
    solid = cv2.morphologyEx(roomy, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cv2.drawContours(
        solid, cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), -1
    )
    depth = np.asarray(cv2.distanceTransform(solid, cv2.DIST_L2, 3), np.float32).ravel()
    places = np.flatnonzero(solid)
    order = places[np.argsort((depth[places] * -8).astype(np.int16), kind="stable")]
    lobes = _flood(depth, order, solid.shape[1])
    corners = (lobes[:, :_AREA] - 2) * _STEP + 0.5
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), lobes[:, _AREA] * _STEP**2


@kernel
def _flood(depth: NDArray[np.float32], order: NDArray[np.int64], width: int) -> NDArray[np.float64]:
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
                peak, top = depth[peaks[small]], depth[peaks[large]]
                # Beside a much thicker lobe, as a bonnet is beside a cabin, the neck must be thinner still.
                neck = _NECK * peak * (peak / top) ** 0.3
                if depth[place] > neck or peak < max(_LEAST_DEPTH, _LEAST_SHARE * top):
                    parents[small] = own = other = large
            if depth[place + step] > deepest:
                own, deepest = other, depth[place + step]
        if own < 0:
            own, peaks[count] = count, place
            count += 1
        owners[place] = own
    lobes = np.zeros((count, 5))
    lobes[:, _LEFT] = lobes[:, _TOP] = np.inf
    for place in order:
        own = _root(parents, owners[place])
        lobe, x, y, radius = lobes[own], place % width, place // width, depth[place] - 0.5
        lobe[_AREA] += 1
        if depth[place] >= _TRIM * depth[peaks[own]]:
            lobe[_LEFT], lobe[_RIGHT] = min(lobe[_LEFT], x - radius), max(lobe[_RIGHT], x + radius)
            lobe[_TOP], lobe[_BOTTOM] = min(lobe[_TOP], y - radius), max(lobe[_BOTTOM], y + radius)
    return lobes[lobes[:, _AREA] > 0]


@kernel
def _root(parents: NDArray[np.int64], lobe: int) -> int:
    while parents[lobe] != lobe:
        lobe = parents[lobe]
    return lobe

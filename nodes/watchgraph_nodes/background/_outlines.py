"""Tell things from ghosts, light and noise, by the outlines of the regions that changed."""

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.background._plane import Bytes, Floats, Plane

NOISE, SCENERY, THING = 0, 1, 2
MIN_PIXELS = 12
STREAK_LENGTH, STREAK_WIDTH = 15, 3.0
"""A longer and thinner region is rain, or an edge that has shifted."""
MIN_EVIDENCE = 150
GHOST_EDGE = 0.7
"""A ghost's outline shows in the background: in the frame it is weaker than this part of that."""
NEW_EDGE = 0.6
"""Light only scales the edges that were there. A thing changes them by more than this part."""
MIN_STEP = 7.0
"""Gray levels across the outline. Light fades out more softly."""
MAX_HOLE = 0.25
"""Holes up to this part of their region are filled."""


def sort_regions(
    changed: Bytes, evidence: Bytes, gray: Bytes, background: Plane
) -> tuple[Bytes, list[NDArray[np.int32]]]:
    """The mask of the things in `changed`, and the outlines of the regions where the scenery changed."""
    outlines, family = cv2.findContours(changed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    mask = np.zeros_like(changed)
    if not outlines:
        return mask, []
    ends = np.cumsum([len(outline) for outline in outlines])
    points, parents = np.concatenate(outlines).reshape(-1, 2), family.reshape(-1, 4)[:, 3].copy()
    kinds = _judge(points, ends, parents, changed, evidence, gray, background.mean, background.gain).tolist()
    things = [outline for outline, kind in zip(outlines, kinds, strict=True) if kind == THING]
    cv2.drawContours(mask, things, -1, 255, cv2.FILLED)
    return mask, [outline for outline, kind in zip(outlines, kinds, strict=True) if kind == SCENERY]


@kernel
def _judge(
    points: NDArray[np.int32],
    ends: NDArray[np.int64],
    parents: NDArray[np.int32],
    changed: Bytes,
    evidence: Bytes,
    gray: Bytes,
    background: Floats,
    gain: float,
) -> Bytes:
    """The kind of each outline. A hole, which follows its region in the list, takes its kind if it stays."""
    height, width = gray.shape
    reach = max(2, max(height, width) // 240)
    kinds, areas = np.zeros(len(ends), np.uint8), np.zeros(len(ends))
    for index in range(len(ends)):
        outline = points[ends[index - 1] if index else 0 : ends[index]]
        count = len(outline)
        left, top, right, bottom, twice_area = width, height, 0, 0, 0
        for i in range(count):
            x, y = outline[i, 0], outline[i, 1]
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
            twice_area += x * outline[i - 1, 1] - y * outline[i - 1, 0]
        areas[index] = (abs(twice_area) + count) / 2
        parent = parents[index]
        if parent >= 0:
            if areas[index] > min(MAX_HOLE * areas[parent], 0.01 * height * width):
                kinds[index] = kinds[parent]
            continue
        if areas[index] < MIN_PIXELS or (
            count > 2 * STREAK_LENGTH and areas[index] < STREAK_WIDTH * count / 2
        ):
            continue

        surplus = 0
        for row in range(top, bottom + 1):
            inside, strength = changed[row, left : right + 1], evidence[row, left : right + 1]
            for i in range(len(inside)):
                surplus += (inside[i] & 1) * (np.int64(strength[i]) - MIN_EVIDENCE)
        if surplus < 0:
            continue

        seen = known = new = 0.0
        steps = 0
        for i in range(0, count, 1 + count // 100):
            x, y, ahead = outline[i, 0], outline[i, 1], (i + 2) % count
            along_x, along_y = outline[ahead, 0] - outline[i - 2, 0], outline[ahead, 1] - outline[i - 2, 1]
            length = max(abs(along_x), abs(along_y))
            if length and reach <= x < width - reach and reach <= y < height - reach:
                dx, dy = round(-reach * along_y / length), round(reach * along_x / length)
                seen_step = float(gray[y + dy, x + dx]) - float(gray[y - dy, x - dx])
                known_step = gain * (background[y + dy, x + dx] - background[y - dy, x - dx])
                seen, known, new = (
                    seen + abs(seen_step),
                    known + abs(known_step),
                    new + abs(seen_step - known_step),
                )
                steps += 1
        is_new = new > max(NEW_EDGE * max(seen, known), MIN_STEP * steps)
        kinds[index] = THING if is_new and seen >= GHOST_EDGE * known else SCENERY
    return kinds

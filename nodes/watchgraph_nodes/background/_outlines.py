"""Tell things from ghosts, light and noise, by the outlines of the regions that changed."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.background._plane import Bytes, Floats, Plane

Outlines = list[NDArray[Any]]

NOISE, LIGHT, GHOST, THING = range(4)
MIN_PIXELS = 9
STREAK_LENGTH, STREAK_WIDTH = 15, 3.0
"""A longer and thinner region is rain, or an edge that has shifted."""
MIN_EVIDENCE = 150
GHOST_EDGE = 0.65
"""A ghost's outline shows in the background: in the frame it is weaker than this part of that."""
NEW_EDGE = 0.6
"""Light only scales the edges that were there. A thing changes them by more than this part."""
MAX_HOLE, MAX_HOLE_OF_FRAME = 0.25, 0.01
"""Holes up to this part of their region, and of the frame, are filled."""


def sort_regions(
    regions: Bytes,
    changed: Bytes,
    evidence: Bytes,
    channels: Sequence[Bytes],
    planes: Sequence[Plane],
    min_step: float,
) -> list[Outlines]:
    """The outlines of `regions` by kind. They may be parts of `changed`, and are judged where it ends.

    A thing's outline is a step of `min_step` gray levels or more. Light fades out more softly.
    """
    outlines, family = cv2.findContours(regions, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    by_kind: list[Outlines] = [[], [], [], []]
    if not outlines:
        return by_kind
    ends = np.cumsum([len(outline) for outline in outlines])
    points = np.concatenate(outlines, dtype=np.int32).reshape(-1, 2)
    parents = family.reshape(-1, 4)[:, 3].astype(np.int32)
    solid = _solid(points, ends, parents, changed, evidence)
    sums = np.zeros((len(outlines), 5))
    for channel, plane in zip(channels, planes, strict=True):
        _add_steps(points, ends, solid, changed, channel, plane.mean, plane.gain, sums)
    min_step *= len(planes) ** 0.5
    kinds: list[int] = []
    for is_solid, parent, steps in zip(solid.tolist(), parents.tolist(), sums.tolist(), strict=True):
        # A hole comes after its region. If it is large, it is drawn with it and so stays open.
        kinds.append(NOISE if not is_solid else kinds[parent] if parent >= 0 else _kind(steps, min_step))
    for outline, kind in zip(outlines, kinds, strict=True):
        by_kind[kind].append(outline)
    return by_kind


def filled(outlines: Outlines, like: Bytes) -> Bytes:
    mask = np.zeros_like(like)
    cv2.drawContours(mask, outlines, -1, 255, cv2.FILLED)
    return mask


def _kind(steps: Sequence[float], min_step: float) -> int:
    seen, known, new, outer, inner = steps
    if seen < GHOST_EDGE * known and outer > inner:
        return GHOST
    return THING if new > max(NEW_EDGE * max(seen, known), min_step * outer) else LIGHT


@kernel
def _solid(
    points: NDArray[np.int32],
    ends: NDArray[np.int64],
    parents: NDArray[np.int32],
    changed: Bytes,
    evidence: Bytes,
) -> NDArray[np.bool_]:
    """Whether each region or hole is large, thick and clear enough to matter."""
    height, width = changed.shape
    solid, areas = np.zeros(len(ends), np.bool_), np.zeros(len(ends))
    for index in range(len(ends)):
        outline = points[ends[index - 1] if index else 0 : ends[index]]
        count = len(outline)
        left, top, right, bottom, twice_area = width, height, 0, 0, 0
        for i in range(count):
            x, y = outline[i, 0], outline[i, 1]
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
            twice_area += x * outline[i - 1, 1] - y * outline[i - 1, 0]
        areas[index] = area = (abs(twice_area) + count) / 2
        streak = count > 2 * STREAK_LENGTH and area < STREAK_WIDTH * count / 2
        if parents[index] >= 0:
            solid[index] = area > min(MAX_HOLE * areas[parents[index]], MAX_HOLE_OF_FRAME * height * width)
        elif area >= MIN_PIXELS and not streak:
            surplus = 0
            for row in range(top, bottom + 1):
                inside, strength = changed[row, left : right + 1], evidence[row, left : right + 1]
                for i in range(len(inside)):
                    surplus += (inside[i] & 1) * (np.int64(strength[i]) - MIN_EVIDENCE)
            solid[index] = surplus >= 0
    return solid


@kernel
def _add_steps(
    points: NDArray[np.int32],
    ends: NDArray[np.int64],
    solid: NDArray[np.bool_],
    changed: Bytes,
    channel: Bytes,
    background: Floats,
    gain: float,
    sums: NDArray[np.float64],
) -> None:
    """Sum the steps across each outline: in the frame, in the background, and their differences.

    The full-size channel also counts the places where the outline leaves `changed`, and where it does not.
    """
    height, width = changed.shape
    reach, halved = max(2, max(height, width) // 240), int(channel.shape[1] < width)
    for index in range(len(ends)):
        outline = points[ends[index - 1] if index else 0 : ends[index]]
        count = len(outline) if solid[index] else 0
        for i in range(0, count, 1 + count // 100):
            x, y, ahead = outline[i, 0], outline[i, 1], (i + 2) % count
            along_x, along_y = outline[ahead, 0] - outline[i - 2, 0], outline[ahead, 1] - outline[i - 2, 1]
            length = max(abs(along_x), abs(along_y))
            if not (length and reach <= x < width - reach and reach <= y < height - reach):
                continue
            dx, dy = round(-reach * along_y / length), round(reach * along_x / length)
            if changed[y + dy, x + dx] and changed[y - dy, x - dx]:
                sums[index, 4] += 1 - halved
                continue
            one, other = ((y + dy) >> halved, (x + dx) >> halved), ((y - dy) >> halved, (x - dx) >> halved)
            seen = float(channel[one]) - float(channel[other])
            known = gain * (background[one] - background[other])
            sums[index, 0] += abs(seen)
            sums[index, 1] += abs(known)
            sums[index, 2] += abs(seen - known)
            sums[index, 3] += 1 - halved

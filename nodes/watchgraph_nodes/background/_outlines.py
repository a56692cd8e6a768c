"""Tell things from ghosts, light and noise, by the outlines of the regions that changed."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.background._plane import Bytes, Floats, Plane

Outlines = list[NDArray[Any]]

NOISE, LIGHT, GHOST, THING = range(4)
MIN_PIXELS = 12
STREAK_LENGTH, STREAK_WIDTH = 15, 3.0
"""A longer and thinner region is rain, or an edge that has shifted."""
MIN_EVIDENCE = 150
GHOST_EDGE = 0.65
"""A ghost's outline shows in the background: in the frame it is weaker than this part of that."""
NEW_EDGE = 0.6
"""Light only scales the edges that were there. A thing changes them by more than this part."""
MAX_HOLE = 0.25
"""Holes up to this part of their region are filled."""


def sort_regions(
    changed: Bytes, evidence: Bytes, gray: Bytes, background: Plane, min_step: float
) -> tuple[Bytes, Outlines]:
    """The mask of the things in `changed`, and the outlines of its ghosts and patches of light.

    A thing's outline is a step of `min_step` gray levels or more. Light fades out more softly.
    """
    kinds = _by_kind(changed, changed, evidence, gray, background, min_step)
    return _filled(kinds[THING], changed), kinds[LIGHT] + kinds[GHOST]


def ghosts_among(parts: Bytes, changed: Bytes, evidence: Bytes, gray: Bytes, background: Plane) -> Bytes:
    """Those `parts` of the changed regions that are ghosts, by where they border on the background."""
    return _filled(_by_kind(parts, changed, evidence, gray, background, 0.0)[GHOST], parts)


def _filled(outlines: Outlines, like: Bytes) -> Bytes:
    mask = np.zeros_like(like)
    cv2.drawContours(mask, outlines, -1, 255, cv2.FILLED)
    return mask


def _by_kind(
    regions: Bytes, changed: Bytes, evidence: Bytes, gray: Bytes, background: Plane, min_step: float
) -> list[Outlines]:
    outlines, family = cv2.findContours(regions, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    by_kind: list[Outlines] = [[] for _ in range(4)]
    if outlines:
        ends = np.cumsum([len(outline) for outline in outlines])
        points, parents = np.concatenate(outlines).reshape(-1, 2), family.reshape(-1, 4)[:, 3].copy()
        kinds = _judge(
            points, ends, parents, changed, evidence, gray, background.mean, background.gain, min_step
        )
        for outline, kind in zip(outlines, kinds.tolist(), strict=True):
            by_kind[kind].append(outline)
    return by_kind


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
    min_step: float,
) -> Bytes:
    """The kind of each outline. A hole, which follows its region in the list, takes its kind if it stays."""
    height, width = gray.shape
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

        kinds[index] = _kind_by_edges(outline, changed, gray, background, gain, min_step)
    return kinds


@kernel
def _kind_by_edges(
    outline: NDArray[np.int32], changed: Bytes, gray: Bytes, background: Floats, gain: float, min_step: float
) -> int:
    """Compare the steps across the outline in the frame with those in the background."""
    height, width = gray.shape
    reach, count = max(2, max(height, width) // 240), len(outline)
    seen = known = new = 0.0
    steps = inner = 0
    for i in range(0, count, 1 + count // 100):
        x, y, ahead = outline[i, 0], outline[i, 1], (i + 2) % count
        along_x, along_y = outline[ahead, 0] - outline[i - 2, 0], outline[ahead, 1] - outline[i - 2, 1]
        length = max(abs(along_x), abs(along_y))
        if not (length and reach <= x < width - reach and reach <= y < height - reach):
            continue
        dx, dy = round(-reach * along_y / length), round(reach * along_x / length)
        if changed[y + dy, x + dx] and changed[y - dy, x - dx]:
            inner += 1
            continue
        seen_step = float(gray[y + dy, x + dx]) - float(gray[y - dy, x - dx])
        known_step = gain * (background[y + dy, x + dx] - background[y - dy, x - dx])
        seen, known, new = seen + abs(seen_step), known + abs(known_step), new + abs(seen_step - known_step)
        steps += 1
    if seen < GHOST_EDGE * known and steps > inner:
        return GHOST
    return THING if new > max(NEW_EDGE * max(seen, known), min_step * steps) else LIGHT

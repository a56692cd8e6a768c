"""Tell things from ghosts, light and noise, by the outlines of the regions that changed."""

from collections.abc import Sequence
from itertools import accumulate

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.background._plane import Bytes, Floats, Plane

NOTHING, GHOST, THING, RELIT = range(4)
"""Noise and soft patches of light are nothing. A relit region has a hard edge, but shows the background."""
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
MIN_RELIT, SAME_LINES = 0.004, 0.5
"""The least part of the frame that a relit region covers, and how well its lines agree with the known."""
MIN_LINES, MIN_SLOPE = 60, 2.0


class Outlines:
    """The regions of a mask, each of a kind. They may be parts of `changed`, and are judged where it ends.

    A thing's outline is a step of `min_step` gray levels or more: light fades out more softly.
    """

    def __init__(
        self,
        mask: Bytes,
        changed: Bytes,
        evidence: Bytes,
        channels: Sequence[Bytes],
        planes: Sequence[Plane],
        min_step: float,
    ) -> None:
        self.kinds: list[int] = []
        self.changed, self.evidence = changed, evidence
        if not cv2.hasNonZero(mask):
            return
        outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        self._points = points = np.concatenate(outlines, dtype=np.int32).reshape(-1, 2)
        self._ends = ends = np.array(list(accumulate(map(len, outlines))))
        parents = family.reshape(-1, 4)[:, 3].astype(np.int32)
        solid = _solid(points, ends, parents, changed, evidence)
        steps = np.zeros((len(outlines), 5))
        for channel, plane in zip(channels, planes, strict=True):
            _add_steps(points, ends, solid, changed, channel, plane.mean, plane.gain, steps)
        self._kinds = _kinds(solid, parents, steps, min_step * len(planes) ** 0.5)
        _find_relit(points, ends, parents, changed, channels[0], planes[0].mean, self._kinds)
        self.kinds = self._kinds.tolist()

    def paint(self, kind: int, canvas: Bytes, value: int) -> Bytes:
        if kind in self.kinds:
            _fill(self._points, self._ends, self._kinds == kind, canvas, value)
        return canvas

    def mask_of(self, kind: int) -> Bytes:
        return self.paint(kind, np.zeros(self.changed.shape, np.uint8), 255)


@kernel
def _kinds(
    solid: NDArray[np.bool_], parents: NDArray[np.int32], steps: NDArray[np.float64], min_step: float
) -> NDArray[np.int64]:
    kinds = np.empty(len(solid), np.int64)
    for i in range(len(solid)):
        seen, known, new, outer, inner = steps[i, 0], steps[i, 1], steps[i, 2], steps[i, 3], steps[i, 4]
        if not solid[i]:
            kinds[i] = NOTHING
        elif parents[i] >= 0:
            # A hole comes after its region. If it is large, it is painted with it and so stays open.
            kinds[i] = kinds[parents[i]]
        elif seen < GHOST_EDGE * known and outer > inner:
            kinds[i] = GHOST
        else:
            kinds[i] = THING if new > max(NEW_EDGE * max(seen, known), min_step * outer) else NOTHING
    return kinds


@kernel
def _find_relit(
    points: NDArray[np.int32],
    ends: NDArray[np.int64],
    parents: NDArray[np.int32],
    changed: Bytes,
    gray: Bytes,
    background: Floats,
    kinds: NDArray[np.int64],
) -> None:
    """A thing hides the background's lines. A lamp or infrared only changes their shades."""
    height, width = changed.shape
    for index in range(len(ends)):
        if kinds[index] != THING:
            continue
        if parents[index] >= 0:
            kinds[index] = kinds[parents[index]]
            continue
        left, top, right, bottom = width, height, 0, 0
        for i in range(ends[index - 1] if index else 0, ends[index]):
            x, y = points[i, 0], points[i, 1]
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
        area = (right - left) * (bottom - top)
        if area < MIN_RELIT * height * width:
            continue
        # Directions are doubled, so that light and dark may change places.
        step, count, both, seen_sum, known_sum = max(2, int((area / 300) ** 0.5)), 0, 0.0, 0j, 0j
        for y in range(top + 3, bottom - 2, step):
            for x in range(left + 3, right - 2, step):
                inside = changed[y, x - 3] & changed[y, x + 3] & changed[y - 3, x] & changed[y + 3, x]
                known = complex(
                    background[y, x + 2] - background[y, x - 2], background[y + 2, x] - background[y - 2, x]
                )
                square = known.real**2 + known.imag**2
                if inside and square >= MIN_SLOPE**2:
                    seen = complex(
                        float(gray[y, x + 2]) - gray[y, x - 2], float(gray[y + 2, x]) - gray[y - 2, x]
                    )
                    seen, known = (
                        seen * seen * (1 / (seen.real**2 + seen.imag**2 + 1)),
                        known * known * (1 / square),
                    )
                    count, both = count + 1, both + (seen * known.conjugate()).real
                    seen_sum, known_sum = seen_sum + seen, known_sum + known
        # The lines of a bus agree with those of the road by running the same way everywhere.
        if count >= MIN_LINES and both - (seen_sum * known_sum.conjugate()).real / count > SAME_LINES * count:
            kinds[index] = RELIT


@kernel
def _fill(
    points: NDArray[np.int32], ends: NDArray[np.int64], chosen: NDArray[np.bool_], canvas: Bytes, value: int
) -> None:
    """As `cv2.drawContours`, which is slow on outlines that have a point for every pixel.

    An outline runs down on the left of what it encloses, and up on the right.
    """
    turns = np.zeros(canvas.shape, np.int8)
    for painting in (False, True):
        for index in range(len(ends)):
            outline = points[ends[index - 1] if index else 0 : ends[index]]
            for i in range(len(outline) if chosen[index] else 0):
                x, y = outline[i, 0], outline[i, 1]
                if not painting:
                    turns[y, x] += (outline[i + 1 - len(outline), 1] > y) - (outline[i - 1, 1] > y)
                    continue
                canvas[y, x], depth = value, turns[y, x]
                while depth > 0:
                    x += 1
                    canvas[y, x] = value
                    depth += turns[y, x]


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

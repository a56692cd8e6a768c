"""Where tracks went: when they stood in a zone, and when they crossed a line.

Every function takes many paths at once, so that a question about a million tracks needs no loop over them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.shapes import Points

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

DITHER = np.array([0.35, 0.15])
"""Feet that are this near a line, across and up the picture in the object's heights, are still on it."""


@dataclass(frozen=True)
class Paths:
    """The points of several tracks, one track after the other. A track goes straight from point to point."""

    lengths: Indices
    """Points per track, at least one."""
    time: Floats
    x: Floats
    y: Floats
    """The feet, in pixels."""
    height: Floats

    @property
    def lasts(self) -> Indices:
        return np.cumsum(self.lengths) - 1

    @property
    def firsts(self) -> Indices:
        return self.lasts - self.lengths + 1

    def track_at(self, points: Indices) -> Indices:
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)[points].astype(np.intp)


class Stays(NamedTuple):
    """In order of track, then of time."""

    track: Indices
    start: Floats
    end: Floats


class Crossings(NamedTuple):
    """In order of track, then of time."""

    track: Indices
    time: Floats
    forward: Flags


def feet(boxes: NDArray[Any], width: int, height: int) -> Floats:
    """The middle of each box's lower edge, kept off the picture's border, where zones end too."""
    return np.rint(boxes[:, :2] + boxes[:, 2:] * (0.5, 1)).clip(1, (width - 1, height - 1))


def stays(paths: Paths, zones: Sequence[Points]) -> Stays:
    """The stretches of time that each track spent in any of the zones."""
    corners = np.concatenate(zones)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    is_last = np.zeros(len(paths.x), bool)
    is_last[paths.lasts] = True
    apart = np.zeros_like(is_last)
    for beyond in (paths.x < left, paths.x > right, paths.y < top, paths.y > bottom):
        apart |= beyond & (np.roll(beyond, -1) | is_last)
    # A step goes from a point to the next. A track's last point is a step of no length.
    steps = np.flatnonzero(~apart)
    ends = steps + ~is_last[steps]
    x, y = paths.x[steps], paths.y[steps]
    dx, dy = paths.x[ends] - x, paths.y[ends] - y

    # Cut the steps at the edges. Each piece then lies on one side, which its middle tells.
    cuts = [np.arange(len(steps), dtype=np.float64)]
    for zone in zones:
        for edge in np.stack([zone, np.roll(zone, -1, axis=0)], axis=1):
            before, after = _beside(edge, x, y), _beside(edge, x + dx, y + dy)
            over = np.flatnonzero(before * after < 0)
            cuts.append(over + np.minimum(before[over] / (before[over] - after[over]), np.float32(0.99999)))
    knots = np.sort(np.concatenate(cuts), kind="stable")
    step = knots.astype(np.intp)
    start = (knots - step).astype(np.float32)
    end = np.roll(start, -1)
    end[np.diff(step, append=-1) != 0] = 1
    middle = (start + end) / 2
    middles = x[step] + middle * dx[step], y[step] + middle * dy[step]
    inside = np.logical_or.reduce([_contains(zone, *middles) for zone in zones])

    point = steps[step]
    goes_on = inside & np.roll(inside, -1) & (np.diff(point, append=len(is_last) + 1) <= 1) & ~is_last[point]
    enters, leaves = np.flatnonzero(inside & ~np.roll(goes_on, 1)), np.flatnonzero(inside & ~goes_on)
    return Stays(
        paths.track_at(point[enters]),
        _between(paths.time, point[enters], ends[step[enters]], start[enters]),
        _between(paths.time, point[leaves], ends[step[leaves]], end[leaves]),
    )


def crossings(paths: Paths, line: Points, ended: Flags | bool = True) -> Crossings:
    """Each time that a track got from one side of the line to the other, between its ends.

    However often it steps over while it is on the line, it has crossed once it is clear on the other side.
    A track may also begin on the line, or have `ended` there, but not both.
    """
    beside, clear, steps = _sides(paths, line)
    is_known = clear.copy()
    is_known[paths.firsts] = is_known[paths.lasts] = True
    known = np.flatnonzero(is_known)
    place = known.searchsorted(steps, "right")
    before, after, track = known[place - 1], known[place], paths.track_at(steps)
    is_over = np.broadcast_to(ended, len(paths.lengths))[track]
    share = beside[steps] / (beside[steps] - beside[steps + 1])
    where = np.column_stack([_between(side, steps, steps + 1, share) for side in (paths.x, paths.y)])
    along = (where - line[0]) @ (line[1] - line[0]) / np.sum((line[1] - line[0]) ** 2)
    counts = (
        (np.diff(place, append=-1) != 0)
        & ((beside[before] > 0) != (beside[after] > 0))
        & (clear[after] | (clear[before] & is_over))
        & (along >= 0)
        & (along <= 1)
    )
    time = _between(paths.time, steps, steps + 1, share)
    return Crossings(track[counts], time[counts], beside[after[counts]] > 0)


def unsettled(paths: Paths, line: Points | None) -> Flags:
    """The few points of each path that what it does next still depends on."""
    needed = np.zeros(len(paths.x), bool)
    needed[paths.lasts] = True
    if line is not None:
        _, clear, steps = _sides(paths, line)
        clear[paths.firsts] = True
        last_clear = np.maximum.reduceat(np.where(clear, np.arange(len(clear)), 0), paths.firsts)
        track = paths.track_at(steps)
        pending = steps[(np.diff(track, append=-1) != 0) & (steps >= last_clear[track])]
        needed[last_clear] = needed[pending] = needed[pending + 1] = True
    return needed


def _sides(paths: Paths, line: Points) -> tuple[Floats, Flags, Indices]:
    """Each point's distance to the line's right, whether it is clear of it, and the steps that go over."""
    beside = _beside(line, paths.x, paths.y)
    normal = (line[1] - line[0])[::-1]
    clear = np.abs(beside) > paths.height * float(np.hypot(*normal * DITHER))
    right = beside > 0
    goes_over = right != np.roll(right, -1)
    goes_over[paths.lasts] = False
    return beside, clear, np.flatnonzero(goes_over)


def _beside(line: Points, x: Floats, y: Floats) -> Floats:
    """The distance times the line's length: above 0 to its right on the screen, where y points down."""
    (x1, y1), (x2, y2) = line.tolist()
    return (y - y1) * (x2 - x1) - (x - x1) * (y2 - y1)


def _contains(zone: Points, x: Floats, y: Floats) -> Flags:
    inside = np.zeros(len(x), bool)
    for (x1, y1), (x2, y2) in zip(zone.tolist(), np.roll(zone, -1, axis=0).tolist(), strict=True):
        if y1 != y2:
            inside ^= ((y < y1) != (y < y2)) & (x < x1 + (y - y1) * ((x2 - x1) / (y2 - y1)))
    return inside


def _between(values: Floats, first: Indices, second: Indices, share: Floats) -> Floats:
    start = values[first].astype(np.float64)
    return start + share * (values[second] - start)

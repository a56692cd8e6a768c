"""Where tracks went: when they stood in a zone, and when they crossed a line.

Every function takes many paths at once, so that a question about a million tracks needs no loop over them.
"""

from collections.abc import Iterator, Sequence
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
    # Cut each path where it meets an edge. A piece then lies all inside or all outside, as its middle does.
    # A position is a point's index, plus the share of the way to the next.
    cuts = [cut for zone in zones for cut in _cuts(paths, zone)]
    starts = np.sort(np.concatenate([paths.firsts, *cuts], dtype=np.float64))
    track = paths.track_at(starts.astype(np.intp))
    is_last = _ends_run(track)
    ends = np.where(is_last, paths.lasts[track], np.roll(starts, -1))
    x, y = _at((starts + ends) / 2, paths.x, paths.y)
    inside = np.logical_or.reduce([_contains(zone, x, y) for zone in zones])
    goes_on = inside & np.roll(inside, -1) & ~is_last
    enters, leaves = np.flatnonzero(inside & ~np.roll(goes_on, 1)), np.flatnonzero(inside & ~goes_on)
    return Stays(track[enters], *_at(starts[enters], paths.time), *_at(ends[leaves], paths.time))


def crossings(paths: Paths, line: Points, ended: Flags | bool = True) -> Crossings:
    """Each time that a track got from one side of the line to the other, between its ends.

    However often it steps over while it is on the line, it has crossed once it is clear on the other side.
    A track may also begin on the line, or have `ended` there, but not both.
    """
    beside, clear, steps = _sides(paths, line)
    has_side = clear.copy()
    has_side[paths.firsts] = has_side[paths.lasts] = True
    sided = np.flatnonzero(has_side)
    place = sided.searchsorted(steps, "right")
    before, after, track = sided[place - 1], sided[place], paths.track_at(steps)
    is_over = np.broadcast_to(ended, len(paths.lengths))[track]
    time, x, y = _at(steps + _share(beside, steps), paths.time, paths.x, paths.y)
    along = _along(line, x, y)
    counts = (
        _ends_run(after)
        & ((beside[before] > 0) != (beside[after] > 0))
        & (clear[after] | (clear[before] & is_over))
        & (along >= 0)
        & (along <= 1)
    )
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
        pending = steps[_ends_run(track) & (steps >= last_clear[track])]
        needed[last_clear] = needed[pending] = needed[pending + 1] = True
    return needed


def _cuts(paths: Paths, zone: Points) -> Iterator[Floats]:
    """For each edge, the positions at which paths meet it."""
    (left, top), (right, bottom) = zone.min(axis=0).tolist(), zone.max(axis=0).tolist()
    is_near = np.ones(len(paths.x), bool)
    for beyond in (paths.x < left, paths.x > right, paths.y < top, paths.y > bottom):
        is_near[:-1] &= ~(beyond[:-1] & beyond[1:])
    is_near[paths.lasts] = False
    points = np.flatnonzero(is_near | np.roll(is_near, 1))
    x, y, is_step = paths.x[points], paths.y[points], is_near[points[:-1]]
    for edge in np.stack([zone, np.roll(zone, -1, axis=0)], axis=1):
        if (edge[0] != edge[1]).any():
            beside = _beside(edge, x, y)
            side = (beside > 0).view(np.int8) - (beside < 0)
            steps = np.flatnonzero((side[:-1] != side[1:]) & is_step)
            share = _share(beside, steps)
            meets = np.abs(_along(edge, *_at(steps + share, x, y)) - 0.5) < 0.501
            yield (points[steps] + share)[meets]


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


def _along(line: Points, x: Floats, y: Floats) -> Floats:
    """0 level with the line's first point, and 1 with its second."""
    (x1, y1), (dx, dy) = line[0].tolist(), (line[1] - line[0]).tolist()
    return ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy)


def _share(beside: Floats, steps: Indices) -> Floats:
    """How far into each step the line is met."""
    return beside[steps] / (beside[steps] - beside[steps + 1])


def _at(positions: Floats, *columns: Floats) -> list[Floats]:
    points = positions.astype(np.intp)
    share = positions - points
    return [(start := c[points]) + share * (c.take(points + 1, mode="clip") - start) for c in columns]


def _ends_run(values: Indices) -> Flags:
    ends = np.ones(len(values), bool)
    np.not_equal(values[:-1], values[1:], out=ends[:-1])
    return ends

"""Tell the tracks that move from those that flicker, sway, tick, fade or fall as snow."""

import math

import numpy as np
from numpy.typing import NDArray

from watchgraph import Recording, Stamp
from watchgraph_nodes.common.tracker import BoxTracker
from watchgraph_nodes.events._trail import PATIENCE, Edges, Trail, extent, overlap

SMALLEST_SIDE = 0.015
"""Narrower boxes are widened to this, so that a pixel more or less does not make them strangers."""
STRIDES, SOLID_CREDIT, RESTLESS_SECONDS = 3, 0.9, 0.3
CLUTTER_CELL, CLUTTER_SECONDS, MAX_CLUTTER = 0.125, 10.0, 4.0
SPARSE_SECONDS, LONGEST_SKIP = 0.7, 2.2
"""Frames this far apart, by the camera's doing or at all, show a passer-by too few times to be followed."""
SIGHTING = 0.03
"""The height from which a box that appears in such a frame counts by itself."""
CAPTIONS = 0.125
"""The parts of the picture's height, at its top and bottom, in which burnt-in clocks stand."""
FLAKE_WIDTH, FLAKE_SPEED, DARTING_SPEED = 0.04, 4.0, 12.0
"""Speeds are in its own lengths a second. A runner makes three."""
SNOWFALL = 2.5
"""It is snowing while this many flakes have fallen lately."""


class FadingCount:
    def __init__(self) -> None:
        self._count = self._time = 0.0

    def at(self, time: float, seconds: float) -> float:
        return self._count and self._count * math.exp((self._time - time) / seconds)

    def add(self, time: float, seconds: float) -> None:
        self._count, self._time = self.at(time, seconds) + 1, time


class MovementJudge:
    def __init__(self, video: Recording, travel: float, large: float, pause: float) -> None:
        """A box must `travel` steadily, or be `large` and restless. A `pause` does not end its movement."""
        self.travel, self.large, self.pause = travel, large, pause
        self.side = max(video.width, video.height)
        self.height = video.height / self.side
        self.tracker = BoxTracker()
        self.trails: list[Trail] = []
        """One for each of the tracker's rows."""
        self.last: Stamp | None = None
        self.interval = 1 / video.rate
        self.is_slow_camera = self.is_sparse = self.interval >= SPARSE_SECONDS
        self.clutter: dict[tuple[int, int], FadingCount] = {}
        """By cell: how many boxes lately came to nothing there."""
        self.flakes = FadingCount()

    def update(
        self, boxes: NDArray[np.float32], brightness: list[float], at: Stamp
    ) -> list[tuple[int, Stamp]]:
        """Take one frame's boxes. Return the index of each that is moving, and since when it has been."""
        self._keep_pace(at)
        if at.after_break:
            self._keep([False] * len(self.trails))
        if not (len(boxes) or self.trails):
            return []
        sizes = np.maximum(boxes[:, 2:], SMALLEST_SIDE * self.side)
        corners = boxes[:, :2] + (boxes[:, 2:] - sizes) / 2
        rows = self.tracker.update(np.hstack([corners, sizes]), at.time).tolist()
        every: list[Edges] = (np.hstack([corners, corners + sizes]) / self.side).tolist()
        before = [trail.edges for trail in self.trails] if self.is_sparse else []
        moving = []
        for index, (row, edges, shine) in enumerate(zip(rows, every, brightness, strict=True)):
            if row == len(self.trails):
                self.trails.append(Trail.begin(edges, shine, at))
            else:
                self._follow(self.trails[row], edges, shine, at)
            trail = self.trails[row]
            if self.is_sparse and not trail.proven and self._is_sighting(trail, before, at):
                trail.restart(at)
                trail.proven = True
            if trail.proven and trail.stepped is at:
                moving.append((index, trail.since))
        self._drop_lost(at.time)
        return moving

    def may_reach_back_to(self, time: float) -> bool:
        """Whether something in view began to move by then, and could go on or yet be proven."""
        return any(trail.since.time <= time and (trail.proven or trail.strides) for trail in self.trails)

    def _keep_pace(self, at: Stamp) -> None:
        last, self.last = self.last, at
        if last and not at.after_break:
            self.interval = max(at.time - last.time, 0.01)
            is_next = at.frame - last.frame == 1 and self.interval >= SPARSE_SECONDS
            self.is_sparse = self.is_slow_camera or is_next or self.interval > LONGEST_SKIP
        else:
            self.is_sparse = self.is_slow_camera

    def _follow(self, trail: Trail, edges: Edges, brightness: float, at: Stamp) -> None:
        is_large = min(extent(edges), extent(trail.edges)) >= self.large
        if not trail.follow(edges, brightness, at.time, is_large, self.is_sparse):
            trail.restart(at)
        elif trail.step(at, self.interval, self.pause) and not trail.proven:
            doubt = 1 + min(self._clutter_at(edges), MAX_CLUTTER)
            is_steady = trail.credit >= SOLID_CREDIT and trail.strides >= STRIDES - self.is_sparse
            is_restless = is_large and trail.stirs >= max(2, doubt * RESTLESS_SECONDS / self.interval)
            has_travelled = is_steady and abs(trail.travelled) >= self.travel * doubt
            trail.proven = is_restless or (has_travelled and not self._is_flake(trail))

    def _is_sighting(self, trail: Trail, before: list[Edges], at: Stamp) -> bool:
        _, top, _, bottom = edges = trail.edges
        if any(overlap(edges, other) > 0.5 for other in before):
            return False
        if extent(edges) >= self.large:
            return True
        in_caption = bottom < CAPTIONS * self.height or top > (1 - CAPTIONS) * self.height
        least = SIGHTING * (1 + min(self._clutter_at(edges), MAX_CLUTTER) / 2) * (1 + _could_be_flake(trail))
        return bottom - top >= least and not in_caption

    def _is_flake(self, trail: Trail) -> bool:
        """Small and lit, and darting or falling: fast at first, and at any speed once it is snowing."""
        if not (trail.velocity and _could_be_flake(trail)):
            return False
        left, top, right, bottom = trail.edges
        speed = abs(trail.velocity) / max(right - left, bottom - top)
        is_snowing = self.flakes.at(trail.seen, self._memory) >= SNOWFALL
        if trail.travelled.imag > 0.4 * abs(trail.travelled):
            return is_snowing or speed > FLAKE_SPEED
        return speed > (FLAKE_SPEED if is_snowing else DARTING_SPEED)

    def _drop_lost(self, time: float) -> None:
        kept = [time - trail.seen < PATIENCE for trail in self.trails]
        if all(kept):
            return
        for trail, is_kept in zip(self.trails, kept, strict=True):
            if not (is_kept or trail.proven):
                is_flake = trail.strides > 1 and self._is_flake(trail)
                count = (
                    self.flakes if is_flake else self.clutter.setdefault(_cell(trail.edges), FadingCount())
                )
                count.add(time, self._memory)
        self._keep(kept)

    def _keep(self, rows: list[bool]) -> None:
        self.tracker.keep(np.array(rows, bool))
        self.trails = [trail for trail, is_kept in zip(self.trails, rows, strict=True) if is_kept]

    @property
    def _memory(self) -> float:
        return max(CLUTTER_SECONDS, 10 * self.interval)

    def _clutter_at(self, edges: Edges) -> float:
        count = self.clutter.get(_cell(edges))
        return count.at(self.tracker.time, self._memory) if count else 0.0


def _could_be_flake(trail: Trail) -> bool:
    left, top, right, bottom = trail.edges
    return trail.brightness > 0 and min(right - left, bottom - top) <= FLAKE_WIDTH


def _cell(edges: Edges) -> tuple[int, int]:
    return int((edges[0] + edges[2]) / 2 / CLUTTER_CELL), int((edges[1] + edges[3]) / 2 / CLUTTER_CELL)

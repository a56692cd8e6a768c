"""Tell the tracks that move from those that flicker, sway, tick, fade or fall as snow."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph import Detections, Recording, Stamp, kernel
from watchgraph_nodes.common.kalman import SPEED
from watchgraph_nodes.common.tracker import BoxTracker
from watchgraph_nodes.events._trail import PATIENCE, Edges, Trail, extent, overlap

SMALLEST_SIDE = 0.015
"""Narrower boxes are widened to this, so that a pixel more or less does not make them strangers."""
STRIDES, SOLID_CREDIT, RESTLESS_SECONDS = 3, 0.9, 0.3
CLUTTER_CELL, CLUTTER_SECONDS, MAX_CLUTTER = 0.125, 10.0, 4.0
SUDDEN_EXTENT, SETTLING_SECONDS = 0.2, 2.5
"""So large a box out of nowhere may be a light. Until the mask has learnt it, only long travel counts."""
SPARSE_SECONDS, LONGEST_SKIP = 0.7, 2.2
"""Frames this far apart, by the camera's doing or at all, show a passer-by too few times to be followed."""
SIGHTING = 0.035
"""The height from which a box that appears in such a frame counts by itself."""
CAPTIONS = 0.125
"""The parts of the picture's height, at its top and bottom, in which burnt-in clocks stand."""
FLAKE_WIDTH = 0.045
DRIFTING, FALLING, DARTING = 1.2, 4.0, 12.0
"""Speeds are in its own lengths a second. A runner makes three."""
SNOWFALL = 1.5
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
        # A panorama shows people no larger for being wide.
        self.side = max(min(video.width, video.height * 16 / 9), video.height)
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
        self.lit_until = -math.inf

    def update(self, detections: Detections, at: Stamp) -> list[tuple[int, Stamp]]:
        """Take one frame's boxes. Return the index of each that is moving, and since when it has been."""
        has_past = self.last is not None and not at.after_break
        self._keep_pace(at)
        if at.after_break:
            self._keep([False] * len(self.trails))
        if not ((count := len(detections)) or self.trails):
            return []
        squares, widened = detections.boxes.astype(np.float64), np.empty((count, 4))
        _widen(squares, widened, float(self.side))
        rows = self.tracker.update(squares, at.time).tolist()
        brightness = (
            detections.features["brightness"].tolist()
            if "brightness" in detections.features
            else [0.0] * count
        )
        every: list[Any] = widened.tolist()
        speeds = self.tracker.state[:, :2, SPEED].tolist()
        before = [trail.edges for trail in self.trails] if self.is_sparse else []
        moving = []
        for index, (row, edges, shine) in enumerate(zip(rows, every, brightness, strict=True)):
            if row == len(self.trails):
                if has_past and not self.is_sparse and extent(edges) >= SUDDEN_EXTENT:
                    self.lit_until = at.time + SETTLING_SECONDS
                self.trails.append(Trail(edges, at.time, edges, at, at, shine))
            else:
                self._follow(self.trails[row], edges, shine, complex(*speeds[row]) / self.side, at)
            trail = self.trails[row]
            if trail.proven and not trail.misfits and trail.stepped is at:
                moving.append((index, trail.since))
            elif self.is_sparse and self._is_sighting(trail, before):
                moving.append((index, at))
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

    def _follow(self, trail: Trail, edges: Edges, brightness: float, velocity: complex, at: Stamp) -> None:
        is_large = extent(edges) >= self.large and extent(trail.edges) >= self.large
        had_forecast = trail.velocity is not None
        carries_on = trail.follow(edges, brightness, at.time, is_large, self.is_sparse)
        trail.velocity = (velocity + trail.velocity) / 2 if trail.velocity and carries_on else velocity
        if self.is_sparse and had_forecast and not trail.credit:
            # Among so few frames the tracker finds a partner for any leaf, so few tracks are ever lost.
            self._add_clutter(edges)
        if not carries_on:
            trail.restart(at)
        elif trail.step(at, self.interval, self.pause):
            if trail.strides > 1 and self._is_flake(trail):
                if trail.flake_until < 0:
                    self.flakes.add(at.time, self._memory)
                trail.flake_until = at.time + PATIENCE
            trail.proven = at.time > trail.flake_until and (trail.proven or self._proves(trail, is_large))

    def _proves(self, trail: Trail, is_large: bool) -> bool:
        if self.is_sparse and self._is_in_caption(trail.edges):
            return False
        is_settling = trail.seen < self.lit_until
        doubt = 1 + MAX_CLUTTER if is_settling else self._doubt_at(trail.edges)
        may_stir = is_large and not (self.is_sparse or is_settling)
        if may_stir and trail.stirs >= max(2, doubt * RESTLESS_SECONDS / self.interval):
            return True
        credit, strides = (SOLID_CREDIT * doubt, 2) if self.is_sparse else (SOLID_CREDIT, STRIDES)
        return (
            trail.credit >= credit
            and trail.strides >= strides
            and abs(trail.travelled) >= self.travel * doubt
        )

    def _is_sighting(self, trail: Trail, before: list[Edges]) -> bool:
        edges = trail.edges
        if self._is_in_caption(edges) or any(overlap(edges, other) > 0.5 for other in before):
            return False
        least = SIGHTING * max(self._doubt_at(edges), 2.5 * _could_be_flake(trail))
        return edges[3] - edges[1] >= least

    def _is_in_caption(self, edges: Edges) -> bool:
        return edges[3] < CAPTIONS * self.height or edges[1] > (1 - CAPTIONS) * self.height

    def _is_flake(self, trail: Trail) -> bool:
        """Small and lit, and darting or falling: fast at first, and more slowly once it is snowing."""
        if not (trail.velocity and _could_be_flake(trail)):
            return False
        left, top, right, bottom = trail.edges
        speed = abs(trail.velocity) / max(right - left, bottom - top)
        is_snowing = self.flakes.at(trail.seen, self._memory) >= SNOWFALL
        if trail.travelled.imag > 0.4 * abs(trail.travelled):
            return speed > (DRIFTING if is_snowing else FALLING)
        return speed > (FALLING if is_snowing else DARTING)

    def _drop_lost(self, time: float) -> None:
        kept = [time - trail.seen < PATIENCE for trail in self.trails]
        if all(kept):
            return
        for trail, is_kept in zip(self.trails, kept, strict=True):
            if not (is_kept or trail.proven) and trail.flake_until < 0:
                self._add_clutter(trail.edges)
        self._keep(kept)

    def _keep(self, rows: list[bool]) -> None:
        self.tracker.keep(np.array(rows, bool))
        self.trails = [trail for trail, is_kept in zip(self.trails, rows, strict=True) if is_kept]

    @property
    def _memory(self) -> float:
        return max(CLUTTER_SECONDS, 10 * self.interval)

    def _add_clutter(self, edges: Edges) -> None:
        self.clutter.setdefault(_cell(edges), FadingCount()).add(self.tracker.time, self._memory)

    def _doubt_at(self, edges: Edges) -> float:
        """How many times the usual proof a box needs here."""
        count = self.clutter.get(_cell(edges))
        return 1 + min(count.at(self.tracker.time, self._memory), MAX_CLUTTER) if count else 1.0


@kernel
def _widen(boxes: NDArray[np.float64], edges: NDArray[np.float64], side: float) -> None:
    """Fill in the `Edges` of each box, and make it a square, since the mask may thin a figure to a sliver."""
    for i in range(len(boxes)):
        longer = max(boxes[i, 2], boxes[i, 3], SMALLEST_SIDE * side)
        for axis in range(2):
            centre = boxes[i, axis] + boxes[i, axis + 2] / 2
            size = max(boxes[i, axis + 2], SMALLEST_SIDE * side)
            boxes[i, axis], boxes[i, axis + 2] = centre - longer / 2, longer
            edges[i, axis], edges[i, axis + 2] = (centre - size / 2) / side, (centre + size / 2) / side


def _could_be_flake(trail: Trail) -> bool:
    left, top, right, bottom = trail.edges
    return trail.brightness > 0 and min(right - left, bottom - top) <= FLAKE_WIDTH


def _cell(edges: Edges) -> tuple[int, int]:
    return int((edges[0] + edges[2]) / 2 / CLUTTER_CELL), int((edges[1] + edges[3]) / 2 / CLUTTER_CELL)

"""How one track's box has behaved: whether it travels, stirs or only flickers.

Lengths are fractions of the frame's longer side, and displacements are complex numbers. A *step* is an edge
of the box moving outwards by at least `STEP`.
"""

import math
from dataclasses import dataclass

from watchgraph import Stamp

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""

STEP = 0.004
"""An edge that has shifted by less is taken to be where it was."""
JUMP = 2 * STEP
PATIENCE = 0.5
"""Seconds for which a box that vanished can be taken up again."""
SLOWEST_STEP = 4.0
"""Seconds."""
CHANCE_FIT, MAX_CREDIT = 0.3, 2.0
"""A box gains credit by fitting its forecast better than by chance."""


@dataclass(slots=True)
class Trail:
    edges: Edges
    seen: float
    anchor: Edges
    """Where it was at its last step."""
    stepped: Stamp
    since: Stamp
    """When its movement began."""
    brightness: float
    velocity: complex | None = None
    """The tracker's, once it has seen two boxes."""
    credit: float = 0.0
    travelled: complex = 0j
    strides: int = 0
    """The number of steps that went in one direction."""
    stirs: int = 0
    """The number of steps in quick succession, in any direction."""
    misfits: int = 0
    """How many of its newest boxes lay far from their forecasts."""
    proven: bool = False
    """It has been accepted as a real mover."""
    flake_until: float = -math.inf
    """Until when it counts as a snowflake, so that one that merges with another for a moment stays one."""

    def follow(self, edges: Edges, brightness: float, time: float, is_large: bool, is_sparse: bool) -> bool:
        """Take the track's next box, and say whether it was near enough to its forecast to carry on."""
        elapsed, jump = max(time - self.seen, 0.01), way(self.edges, edges)
        expected = (self.velocity or 0j) * elapsed
        forecast = _shifted(self.edges, expected)
        fit = max(overlap(edges, forecast), overlap(edges, self.edges))
        if is_sparse and abs(expected) > JUMP:
            fit = max(fit, 1.5 - 4 * abs(jump - expected) / abs(expected))
        if self.proven and fit < 2 * CHANCE_FIT:
            # A figure that the mask has thinned to a sliver, or missed once, is still the same mover.
            fit = max(fit, overlap(_squared(edges), _squared(forecast)))
        # The first jump has no forecast. The next one will tell.
        fits = fit >= 0.1 or is_large or self.velocity is None
        self.misfits = 0 if fits else self.misfits + 1
        carries_on = fits or (self.proven and self.misfits < 2)
        self.credit = min(max(self.credit + fit - CHANCE_FIT, 0), MAX_CREDIT) if carries_on else 0
        self.proven &= is_large or self.credit > 0
        self.edges, self.seen, self.brightness = edges, time, (self.brightness + brightness) / 2
        return carries_on

    def restart(self, at: Stamp) -> None:
        self.anchor, self.stepped, self.since = self.edges, at, at
        self.travelled, self.strides, self.stirs, self.proven = 0j, 0, 0, False

    def step(self, at: Stamp, interval: float, pause: float) -> bool:
        """Count the newest box as a step if it reaches out from the last one, and say whether it does."""
        (left, top, right, bottom), anchor = self.edges, self.anchor
        outwards = anchor[0] - left, anchor[1] - top, right - anchor[2], bottom - anchor[3]
        rest = at.time - self.stepped.time
        lively = rest < max(PATIENCE, 1.5 * interval)
        if max(outwards) < STEP:
            # Shrinking is how a mover leaves the frame, but also how a parked car fades into the background.
            if min(outwards) <= -2 * STEP:
                self.anchor, self.stepped = self.edges, at if lively and self.proven else self.stepped
            return False
        if not lively and rest > (pause if self.proven else SLOWEST_STEP):
            self.restart(at)
            return False
        stride, had_strides = way(anchor, self.edges), self.strides > 0
        if not lively and abs(stride) > JUMP:
            # A digit of a burnt-in clock changes all at once, whereas a mover gathers speed.
            self.strides, self.travelled = 0, 0j
        elif (stride * self.travelled.conjugate()).real >= 0.5 * abs(stride) * abs(self.travelled):
            self.strides, self.travelled = self.strides + 1, self.travelled + stride
        else:
            self.strides, self.travelled = self.strides // 2, self.travelled / 2 + stride
        self.stirs = self.stirs + 1 if lively else 1
        if had_strides and not (self.proven or self.strides > 1 or self.stirs > 1):
            self.since = at
        self.anchor, self.stepped = self.edges, at
        return True


def overlap(a: Edges, b: Edges) -> float:
    """`watchgraph.iou` for one pair, on which arrays, or even `min` and `max`, would cost much more."""
    (left, top, right, bottom), (left_b, top_b, right_b, bottom_b) = a, b
    across = (right if right < right_b else right_b) - (left if left > left_b else left_b)
    down = (bottom if bottom < bottom_b else bottom_b) - (top if top > top_b else top_b)
    shared = across * down if across > 0 and down > 0 else 0.0
    return shared / ((right - left) * (bottom - top) + (right_b - left_b) * (bottom_b - top_b) - shared)


def way(start: Edges, end: Edges) -> complex:
    """The displacement of the centre."""
    return complex(end[0] + end[2] - start[0] - start[2], end[1] + end[3] - start[1] - start[3]) / 2


def area(edges: Edges) -> float:
    return (edges[2] - edges[0]) * (edges[3] - edges[1])


def extent(edges: Edges) -> float:
    """The side of a square of its area, or its height if that is less."""
    return min(math.sqrt(area(edges)), edges[3] - edges[1])


def _shifted(edges: Edges, by: complex) -> Edges:
    return edges[0] + by.real, edges[1] + by.imag, edges[2] + by.real, edges[3] + by.imag


def _squared(edges: Edges) -> Edges:
    left, top, right, bottom = edges
    x, y, half = (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top) / 2
    return x - half, y - half, x + half, y + half

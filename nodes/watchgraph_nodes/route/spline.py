import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from watchgraph import PEDESTRIAN, Node, Stamp, Tracks
from watchgraph_nodes.types.routes.spline import LENGTH, POINTS, Route, Routes

LONGEST_GAP = 2.0
"""Seconds. Where a track was for longer than this is not guessed."""
_ALONG = np.linspace(0, LENGTH, POINTS)


@dataclass(slots=True)
class _Trail:
    seen: float
    next_start: float
    steps: list[tuple[float, float, float, float]]
    """Chord length so far, time, x and y."""


class Spline(Node):
    """Cut each track into routes of equal length, sampled over chord length for a cubic B-spline.

    A route is a fifth of the frame's longer side long and overlaps the one before by half, so a track that
    breaks gives fewer routes but no different ones. No route spans a jump or a long gap in a track. The
    dictionary that a route is compared with chooses its number of control points.
    """

    min_step: float = Field(
        0.005,
        gt=0,
        le=0.05,
        description="Movement below this fraction of the frame's longer side is jitter and adds no length.",
    )
    pedestrians_only: bool = Field(False, description="Leave out the tracks of other classes.")

    def start(self) -> None:
        self.trails: dict[int, _Trail] = {}
        self.side = max(self.video.width, self.video.height)
        self.swept = -math.inf

    def process(self, tracks: Tracks, at: Stamp) -> Routes | None:
        now = at.time
        if self.pedestrians_only:
            tracks = tracks[tracks.classes == PEDESTRIAN]
        if at.after_break:
            self.trails = {}
        if now - self.swept > LONGEST_GAP:
            self.trails = {track: t for track, t in self.trails.items() if now - t.seen <= LONGEST_GAP}
            self.swept = now
        trails, side, min_step = self.trails, self.side, self.min_step
        routes = []
        for track, (left, top, width, height) in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
            x, y = (left + width / 2) / side, (top + height / 2) / side
            trail = trails.get(track)
            if trail is not None and now - trail.seen <= LONGEST_GAP:
                trail.seen = now
                length, _, last_x, last_y = trail.steps[-1]
                step = math.hypot(x - last_x, y - last_y)
                if step < min_step:
                    continue
                if step < LENGTH / 2:
                    trail.steps.append((length + step, now, x, y))
                    if length + step >= trail.next_start + LENGTH:
                        routes.append(_cut(track, trail))
                    continue
            trails[track] = _Trail(now, 0.0, [(0.0, now, x, y)])
        return Routes(tuple(routes)) if routes else None


def _cut(track: int, trail: _Trail) -> Route:
    lengths, times, x, y = np.array(trail.steps).T
    along = trail.next_start + _ALONG
    points = np.interp(along, lengths, x + 1j * y).astype(np.complex64).view(np.float32).reshape(POINTS, 2)
    trail.next_start += LENGTH / 2
    del trail.steps[: lengths.searchsorted(trail.next_start, "right") - 1]
    return Route(track, float(times[0]), float(times[-1]), points)

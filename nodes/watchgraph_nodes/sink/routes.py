"""A picture of where things went."""

import hashlib
import math
from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Events, Node, Span, Stamp, Tracks
from watchgraph_nodes.common.draw import ALERT, WHITE, Ink, draw_path, feet, save_jpeg
from watchgraph_nodes.sink.thumbnails import picture_at

_STEP_SECONDS = 0.3
_LAYER_SECONDS = 20.0
_LOST_SECONDS = 2.0
_ORDINARY: Ink = (255, 225, 110)


@dataclass(frozen=True)
class RoutesPicture:
    path: str
    """Below the output folder. Empty if nothing was tracked."""


class DrawRoutes(Node):
    """Draw every track of a recording on its scene, as `routes.jpg` in the folder of its first file.

    Busier routes are brighter. A track is red while it takes part in an event.
    """

    sink = True

    size: int = Field(800, ge=16, description="The longer side in pixels at most.")

    def start(self, events: Events | None = None) -> None:
        self._events = deque(events or ())
        self._scale = min(1.0, self.size / max(self.video.width, self.video.height))
        shape = max(1, round(self.video.height * self._scale)), max(1, round(self.video.width * self._scale))
        self._layer, self._alerts = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
        self._traffic = np.zeros(shape, np.float32)
        self._places: dict[int, tuple[float, tuple[float, float]]] = {}
        self._drawn = self._counted = -math.inf

    def process(self, tracks: Tracks, at: Stamp) -> None:
        if at.time - self._drawn < _STEP_SECONDS or not len(tracks):
            return
        self._drawn = at.time
        involved = self._involved(at.time)
        before = {track: seen for track, seen in self._places.items() if at.time - seen[0] < _LOST_SECONDS}
        for track, place in feet(tracks).items():
            if track in before:
                layer = self._alerts if track in involved else self._layer
                draw_path(layer, [before[track][1], place], self._scale, WHITE, bold=track in involved)
            before[track] = at.time, place
        self._places = before
        if at.time - self._counted > _LAYER_SECONDS:
            self._counted = at.time
            self._traffic += self._layer
            self._layer[:] = 0

    def finish(self) -> RoutesPicture:
        traffic = np.log1p((self._traffic + self._layer) / 255)
        if not (traffic.any() or self._alerts.any()):
            return RoutesPicture("")
        file = self.video.files[0]
        time = max(file.begin, file.offset)
        drawn = hashlib.sha256(traffic.tobytes() + self._alerts.tobytes()).hexdigest()
        self.cached_output(
            "routes.jpg", file, Span(time, time + 1e-3), drawn, partial(self._write, time, traffic)
        )
        return RoutesPicture(f"{file.folder}/routes.jpg")

    def _write(self, time: float, traffic: NDArray[np.float32], path: Path) -> None:
        scene = picture_at(self.reader, time, self.size)
        picture = np.zeros((*traffic.shape, 3), np.uint8) if scene is None else scene // 2
        brightness = np.sqrt(traffic / max(traffic.max(), math.log(2)))
        for cover, ink in ((brightness, _ORDINARY), (self._alerts / 255, ALERT)):
            drawn = np.nonzero(cover)
            share = cover[drawn][:, None]
            picture[drawn] = picture[drawn] * (1 - share) + np.array(ink) * share
        save_jpeg(path, picture)

    def _involved(self, time: float) -> set[int]:
        while self._events and self._events[0].last.time < time - _STEP_SECONDS:
            self._events.popleft()
        involved: set[int] = set()
        for event in self._events:
            if event.first.time > time:
                break
            if time - _STEP_SECONDS <= event.last.time:
                involved.update(event.tracks)
        return involved

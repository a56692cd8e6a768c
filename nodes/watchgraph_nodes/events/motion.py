"""Events for whenever something moves."""

import math
from dataclasses import replace

from pydantic import Field

from watchgraph import Detections, Event, Events, Node, Stamp
from watchgraph_nodes.events._steady import Movers


class Motion(Node):
    """Raise an event of kind `motion` while anything moves.

    A small region counts once it has travelled steadily, which rain, leaves and the digits of a clock do
    not. A large one may also stir in place. The event reaches back to when the movement began.
    """

    min_size: float = Field(
        0.0001, gt=0, le=1, description="The smallest box that counts, as a fraction of the frame's area."
    )
    min_seconds: float = Field(0.3, ge=0, description="Shorter events are dropped.")
    max_gap: float = Field(2.0, ge=0, description="Events at most this many seconds apart are merged.")
    pause: float = Field(15.0, ge=0, description="Seconds that a mover may stand still within one event.")
    travel: float = Field(
        0.015, ge=0, le=1, description="How far a small region must go, as a fraction of the longer side."
    )
    large: float = Field(
        0.07, ge=0, description="A box this tall, and as large as such a square, need not travel."
    )
    sensitivity: float = Field(1.0, gt=0, description="Divides `min_size`, `travel` and `large`.")

    def start(self) -> None:
        self.side = max(self.video.width, self.video.height)
        self.area = self.video.width * self.video.height
        self.min_area = self.min_size / self.sensitivity * self.area
        self.movers = Movers(self.travel / self.sensitivity, self.large / self.sensitivity, self.pause)
        self.events: list[Event] = []

    def process(self, detections: Detections, at: Stamp) -> None:
        side = self.side
        boxes = [
            (x / side, y / side, (x + width) / side, (y + height) / side)
            for x, y, width, height in detections.boxes.tolist()
            if width * height >= self.min_area
        ]
        if moving := self.movers.update(boxes, at):
            edges = max((mover.edges for mover in moving), key=lambda e: (e[2] - e[0]) * (e[3] - e[1]))
            left, top, right, bottom = (edge * side for edge in edges)
            first = min((mover.since for mover in moving), key=lambda stamp: stamp.time)
            size = math.sqrt((right - left) * (bottom - top) / self.min_area)
            box = left, top, right - left, bottom - top
            self._add(Event(first, at, at, "motion", size / (1 + size), "", box))

    def finish(self) -> Events:
        lasting = (event for event in self.events if event.last.time - event.first.time >= self.min_seconds)
        return Events(tuple(replace(event, reason=self._reason(event)) for event in lasting))

    def _add(self, event: Event) -> None:
        while self.events and event.first.time - self.events[-1].last.time <= self.max_gap:
            earlier = self.events.pop()
            first = earlier.first if earlier.first.time < event.first.time else event.first
            event = replace(earlier if earlier.score >= event.score else event, first=first, last=event.last)
        self.events.append(event)

    def _reason(self, event: Event) -> str:
        assert event.box
        return (
            f"Something moved, covering up to {event.box[2] * event.box[3] / self.area:.2%} of the picture."
        )

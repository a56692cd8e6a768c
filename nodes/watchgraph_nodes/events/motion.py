"""Events for whenever something moves."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
from pydantic import Field

from watchgraph import Box, Detections, Event, EventChanges, EventLog, Events, Node, Stamp
from watchgraph_nodes.events._movement import MovementJudge

USUAL_PROOF = 0.5
"""Seconds in which a walker of ordinary size proves to be moving."""


class Motion(Node):
    """Raise an event of kind `motion` while anything moves.

    A small region counts once it has travelled steadily, which rain, leaves and the digits of a clock do
    not, unless it falls like snow. A large one may also stir in place, and on a slow camera it need only
    appear. The event reaches back to when the movement began.
    """

    min_size: float = Field(
        0.00004, gt=0, le=1, description="The smallest box that counts, as a fraction of the frame's area."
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

    def answers_within(self) -> float:
        return max(self.min_seconds, USUAL_PROOF)

    def start(self) -> None:
        self.area = self.video.width * self.video.height
        self.min_area = self.min_size / self.sensitivity * self.area
        travel, large = self.travel / self.sensitivity, self.large / self.sensitivity
        self.judge = MovementJudge(self.video, travel, large, self.pause)
        self.log = EventLog()
        self.event: Event | None = None
        self.closed_at, self.was_moving = -math.inf, False
        self.names: Counter[str] = Counter()

    def process(self, detections: Detections, at: Stamp) -> EventChanges | None:
        boxes = detections.boxes.tolist()
        areas = [width * height for _, _, width, height in boxes]
        if areas and min(areas) < self.min_area:
            return self.process(detections[np.array(areas) >= self.min_area], at)
        first, largest = None, -1
        for index, since in self.judge.update(detections, at):
            first = first if first and first.time <= since.time else since
            largest = largest if largest >= 0 and areas[largest] >= areas[index] else index
        if self.event and self._is_over(self.event, first, at):
            self.log.close(None)
            self.closed_at, self.event = self.event.last.time, None
            self.names.clear()
        if first:
            if "class_name" in detections.features and (name := str(detections.class_names[largest])):
                self.names[name] += 1
            self._grow(first if first.time > self.closed_at else at, at, tuple(boxes[largest]))
        elif self.event and self.was_moving and self.judge.is_sparse and not at.after_break:
            # On a slow camera, the movement went on until some time before this frame.
            self.event = replace(self.event, last=at)
            if at.time - self.event.first.time >= self.min_seconds:
                self.log.report(None, self.event)
        self.was_moving = bool(first)
        return self.log.changes()

    def finish(self) -> Events:
        return Events(self.log.events())

    def _is_over(self, event: Event, first: Stamp | None, at: Stamp) -> bool:
        """`first` is when the movement in this frame began, if there is any."""
        gap = max(self.max_gap, 1.5 * self.judge.interval) if self.judge.is_sparse else self.max_gap
        limit = event.last.time + gap
        if (first or at).time <= limit:
            return False
        return bool(first) or at.time > limit + self.pause or not self.judge.may_reach_back_to(limit)

    def _grow(self, first: Stamp, at: Stamp, box: Box) -> None:
        size = math.sqrt(box[2] * box[3] / self.min_area)
        score, event = size / (1 + size), self.event
        if event and event.first.time < first.time:
            first = event.first
        peak = at
        if event and event.box and event.score >= score:
            peak, score, box = event.peak, event.score, event.box
        reason = event.reason if event and box is event.box and not self.names else self._reason(box)
        self.event = Event(first, at, peak, "motion", score, reason, box)
        # On a slow camera, one sighting stands for all the time up to the next frame.
        if at.time - first.time + self.judge.is_sparse * self.judge.interval >= self.min_seconds:
            self.log.report(None, self.event)

    def _reason(self, box: Box) -> str:
        name = self.names.most_common(1)[0][0] if self.names else ""
        who = f"{'An' if name[0] in 'aeiou' else 'A'} {name}" if name else "Something"
        return f"{who} moved, covering up to {box[2] * box[3] / self.area:.2%} of the picture."

"""A crowding alarm. Once installed, any graph can `use: crowding.alarm`."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from watchgraph import Event, EventChanges, EventLog, Events, Node, Stamp, Tracks


class Crowding(Node):
    """Raise an event while too many people are in view. A rule judges each by itself, so it cannot."""

    most: int = Field(5, ge=0, description="How many may be there at once.")
    seconds: float = Field(2.0, ge=0, description="How long there must be more, and then how long no more.")

    def answers_within(self) -> float:
        return self.seconds

    def start(self) -> None:
        self.log = EventLog()
        self.crowd: Event | None = None

    def process(self, tracks: Tracks, at: Stamp) -> EventChanges | None:
        if self.crowd and at.time - self.crowd.last.time > max(self.seconds, 1):
            self.log.close("crowd")
            self.crowd = None
        # Without a detector everyone is `unknown`.
        ids = tuple(tracks.ids[np.isin(tracks.labels, ("person", "unknown"))].tolist())
        if len(ids) > self.most:
            if self.crowd is None or len(ids) > len(self.crowd.tracks):
                first, score = self.crowd.first if self.crowd else at, len(ids) / (len(ids) + self.most)
                reason = f"{len(ids)} were in view at once, and the limit is {self.most}."
                self.crowd = Event(first, at, at, "crowding", score, reason, tracks=ids)
            self.crowd = replace(self.crowd, last=at)
            # An alert cannot be taken back, so the event is reported only once it is certain.
            if at.time - self.crowd.first.time >= self.seconds:
                self.log.report("crowd", self.crowd)
        return self.log.changes()

    def finish(self) -> Events:
        return Events(self.log.events())

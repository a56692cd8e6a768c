"""A clip of each event."""

import math
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from watchgraph import (
    Detections,
    Event,
    Events,
    Memory,
    Node,
    Span,
    Stamp,
    Tracks,
    VideoWriter,
    moment_text,
    warm_up,
)
from watchgraph_nodes.common.draw import ALERT, Painter, draw_label, draw_place
from watchgraph_nodes.sink._stems import file_stems


class Clip(NamedTuple):
    path: str
    """Below the output folder. Empty if no frame could be read."""
    start: float
    end: float
    """In the recording's time."""


@dataclass(frozen=True)
class Clips:
    """One for each event of a video, in the same order."""

    items: tuple[Clip, ...]


class WriteClips(Node):
    """Write each event to `FOLDER/clips/` as H.264, with boxes and trails, and its own tracks in red.

    Detections are drawn in white. An event that runs on into the next file of a recording is still
    one clip.
    """

    sink = True

    before: float = Field(2.0, ge=0, description="Seconds shown before the event.")
    after: float = Field(2.0, ge=0, description="Seconds shown after it.")
    longest: float = Field(
        120.0, gt=0, description="Of a longer event, only this many seconds around its peak are shown."
    )
    size: int = Field(960, ge=0, description="The longer side in pixels at most; 0 for the source's.")
    rate: float = Field(15.0, ge=0, description="Show about this many frames a second at most. 0 is all.")
    trail: float = Field(2.0, ge=0, description="Seconds of each track's past that are drawn.")

    def remembers(self) -> Memory:
        # A clip belongs to the piece in which it begins.
        return warm_up(self.trail + 1, ahead=self.before + self.longest + self.after + 1)

    def start(self, events: Events) -> None:
        jobs = zip(map(self._span, events), range(len(events)), events, file_stems(events), strict=True)
        self._waiting = deque(sorted(job for job in jobs if self.owns(job[0].start)))
        self._clips = [Clip("", 0.0, 0.0)] * len(events)
        self._painter = Painter(self.video.width, self.trail)

    def process(self, tracks: Tracks | None, detections: Detections | None, at: Stamp) -> None:
        if self._waiting and at.time >= self._waiting[0][0].start - self.trail - 1:
            self._painter.add(at.time, tracks, detections)
        self._write_until(at.time)

    def finish(self) -> Clips:
        self._write_until(math.inf)
        return Clips(tuple(self._clips))

    def merge_pieces(self, values: list[Clips]) -> Clips:
        return Clips(tuple(map(max, zip(*(clips.items for clips in values), strict=True))))

    def _span(self, event: Event) -> Span:
        first = max(event.first.time, min(event.peak.time - self.longest / 2, event.last.time - self.longest))
        last = min(event.last.time, first + self.longest)
        return Span(max(0.0, first - self.before), last + self.after + 0.5 / self.video.rate)

    def _write_until(self, time: float) -> None:
        while self._waiting and self._waiting[0][0].end <= time:
            span, index, event, stem = self._waiting.popleft()
            self._clips[index] = self._write(event, span, f"clips/{stem}.mp4")
            self._painter.forget(self._waiting[0][0].start if self._waiting else math.inf)

    def _write(self, event: Event, span: Span, name: str) -> Clip:
        file = event.first.file
        writer, start, end = None, span.start, span.start
        with ExitStack() as stack:
            for at, frame in self.reader.frames(span, rate=self.rate, size=self.size, exact=False):
                picture = frame.color().copy()
                height, width = picture.shape[:2]
                if writer is None:
                    path = self.output_path(name, file)
                    writer = VideoWriter(path, width, height, self.video.rate, quick=True)
                    stack.enter_context(writer)
                    start = at.time
                during = event.first.time <= at.time <= event.last.time
                followed = self._painter.paint(picture, at.time, event.tracks)
                # The place is known at the peak only: later, whatever was there may have moved on.
                if during and event.box and not followed and abs(at.time - event.peak.time) <= 0.5:
                    draw_place(picture, event.box, width / self.video.width)
                draw_label(picture, moment_text(at), 0, height)
                if during:
                    draw_label(picture, event.kind, width, height, ALERT)
                writer.write(picture, at.time - start)
                end = at.time
        return Clip(f"{file.folder}/{name}" if writer else "", start, end)

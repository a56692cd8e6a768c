"""A clip of each event."""

import math
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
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
from watchgraph_nodes.common.draw import ALERT, Painter, draw_label, draw_place, draw_shapes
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


class _FrameBoxes(NamedTuple):
    time: float
    tracks: Tracks | None
    detections: Detections | None


def _renumbered(event: Event, seen: list[_FrameBoxes]) -> tuple[Event, list[_FrameBoxes]]:
    """With the tracks counted from the clip's start, so that it is the same whatever came long before."""
    numbers: dict[int, int] = {}

    def anew(tracks: Tracks) -> Tracks:
        ids = [numbers.setdefault(track, len(numbers) + 1) for track in tracks.ids.tolist()]
        return replace(tracks, ids=np.array(ids))

    seen = [item._replace(tracks=anew(item.tracks)) if item.tracks else item for item in seen]
    return replace(event, tracks=tuple(sorted(numbers[n] for n in event.tracks if n in numbers))), seen


class WriteClips(Node):
    """Write each event to `FOLDER/clips/` as H.264, with boxes and trails, and its own tracks in red.

    Detections are drawn in white. An event that runs on into the next file of a recording is still
    one clip. Tracks show their numbers except in joined files: there, deleting the oldest file changes
    every number, and all the clips would have to be cut again.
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
    shapes: dict[str, list[tuple[float, float]]] = Field(
        {}, description="Zones and lines to draw, by name. The site file gives each camera's."
    )

    def remembers(self) -> Memory:
        # A clip belongs to the piece in which it begins.
        return warm_up(self.trail + 1, ahead=self.before + self.longest + self.after + 1)

    def start(self, events: Events) -> None:
        jobs = zip(map(self._span, events), range(len(events)), events, file_stems(events), strict=True)
        self._waiting = deque(sorted(job for job in jobs if self.owns(job[0].start)))
        self._clips = [Clip("", 0.0, 0.0)] * len(events)
        self._seen: deque[_FrameBoxes] = deque()

    def process(self, tracks: Tracks | None, detections: Detections | None, at: Stamp) -> None:
        if self._waiting and at.time >= self._waiting[0][0].start - self.trail - 1:
            self._seen.append(_FrameBoxes(at.time, tracks, detections))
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
            while self._seen and self._seen[0].time < span.start - self.trail - 1:
                self._seen.popleft()
            self._clips[index] = self._clip(event, span, f"clips/{stem}.mp4")

    def _clip(self, event: Event, span: Span, name: str) -> Clip:
        seen = list(takewhile(lambda item: item.time < span.end, self._seen))
        numbered = len(self.video.files) == 1
        if not numbered:
            event, seen = _renumbered(event, seen)
        boxes = [
            (
                time,
                (tracks.ids.tobytes(), tracks.boxes.tobytes(), tracks.labels.tolist()) if tracks else None,
                detections.boxes.tobytes() if detections else None,
            )
            for time, tracks, detections in seen
        ]
        moments = event.first.time, event.last.time, event.peak.time
        shown = moments, event.kind, event.box, event.tracks, boxes, numbered
        file = event.first.file
        times = self.cached_output(name, file, span, shown, partial(self._write, event, span, seen, numbered))
        return Clip(f"{file.folder}/{name}", *times) if times else Clip("", span.start, span.start)

    def _write(
        self, event: Event, span: Span, seen: list[_FrameBoxes], numbered: bool, path: Path
    ) -> tuple[float, float] | None:
        """Returns the times of the first and last frame."""
        painter = Painter(self.video.width, self.trail, numbered)
        for item in seen:
            painter.add(*item)
        writer, start, end = None, span.start, span.start
        with ExitStack() as stack:
            for at, frame in self.reader.frames(span, rate=self.rate, size=self.size, exact=False):
                picture = frame.color().copy()
                height, width = picture.shape[:2]
                if writer is None:
                    writer = stack.enter_context(
                        VideoWriter(path, width, height, self.video.rate, quick=True)
                    )
                    start = at.time
                draw_shapes(picture, self.shapes.items(), self.video.width, self.video.height)
                during = event.first.time <= at.time <= event.last.time
                followed = painter.paint(picture, at.time, event.tracks)
                # The place is known at the peak only: later, whatever was there may have moved on.
                if during and event.box and not followed and abs(at.time - event.peak.time) <= 0.5:
                    draw_place(picture, event.box, width / self.video.width)
                draw_label(picture, moment_text(at), 0, height)
                if during:
                    draw_label(picture, event.kind, width, height, ALERT)
                writer.write(picture, at.time - start)
                end = at.time
        return (start, end) if writer else None

"""A picture of each event."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from pydantic import Field

from watchgraph import STATELESS, Box, Events, InputError, Node, Reader, Span, Stamp
from watchgraph_nodes.common.draw import Picture, draw_label, draw_place, draw_shapes, save_jpeg
from watchgraph_nodes.sink._stems import file_stems

_SHARE_DECODED = 0.02
_FREE_PIXELS = 1e8
"""Decoded in about a tenth of a second, so that a short video gets all its thumbnails."""


@dataclass(frozen=True)
class Thumbnails:
    """A path below the output folder for each event of a video. Empty if no frame could be read."""

    paths: tuple[str, ...]


def picture_at(reader: Reader, time: float, size: int) -> Picture | None:
    try:
        return reader.frame_at(time, size).color().copy()
    except InputError:
        return None


class WriteThumbnails(Node):
    """Write the peak of each event to `FOLDER/thumbnails/`, with its place marked."""

    sink = True
    memory = STATELESS

    size: int = Field(640, ge=16, description="The longer side in pixels at most.")
    every: bool = Field(
        True,
        description="If false, decode at most 2% of the footage, highest events first. The others' places "
        "are marked on a dimmed view of the scene.",
    )
    shapes: dict[str, list[tuple[float, float]]] = Field(
        {}, description="Zones and lines to draw, by name. The site file gives each camera's."
    )

    def start(self, events: Events) -> None:
        self._events = events

    def finish(self) -> Thumbnails:
        events = self._events.items
        own = [index for index, event in enumerate(events) if self.owns(event.peak.time)]
        spared = set() if self.every or not own else self._too_costly().intersection(own)
        self._scene = cache(partial(picture_at, self.reader, size=self.size))
        paths, stems = [""] * len(events), list(file_stems(events))
        for index in own:
            event, name = events[index], f"thumbnails/{stems[index]}.jpg"
            time = self.video.files[0].begin if index in spared else event.peak.time
            shown = event.box, index in spared
            write = partial(self._write, time, *shown)
            if self.cached_output(name, event.first.file, Span(time, time + 1e-3), shown, write):
                paths[index] = f"{event.first.file.folder}/{name}"
        return Thumbnails(tuple(paths))

    def _write(self, time: float, box: Box | None, is_spared: bool, path: Path) -> bool:
        picture = self._scene(time) if is_spared else picture_at(self.reader, time, self.size)
        if picture is None:
            return False
        if is_spared:
            picture = picture // 2
            draw_label(picture, "the place only, not the moment", 0, picture.shape[0])
        draw_shapes(picture, self.shapes.items(), self.video.width, self.video.height)
        if box:
            draw_place(picture, box, picture.shape[1] / self.video.width, spotlight=True)
        save_jpeg(path, picture)
        return True

    def merge_pieces(self, values: list[Thumbnails]) -> Thumbnails:
        return Thumbnails(tuple(map(max, zip(*(piece.paths for piece in values), strict=True))))

    def _too_costly(self) -> set[int]:
        video, spared = self.video, set()
        seconds = sum(min(file.duration, file.end - file.begin) for file in video.files)
        budget = _SHARE_DECODED * seconds * video.rate + _FREE_PIXELS / (video.width * video.height)
        costs = [self._frames_to_decode(event.peak) for event in self._events]
        for index, _ in sorted(enumerate(self._events), key=lambda pair: -pair[1].score):
            if costs[index] <= budget:
                budget -= costs[index]
            else:
                spared.add(index)
        return spared

    def _frames_to_decode(self, at: Stamp) -> int:
        packets = self.reader.scan(at.file).packets
        if packets is None:
            return 1
        keyframes = packets.key_frames
        return 1 + at.frame - int(np.max(keyframes[keyframes <= at.frame], initial=0))

"""A picture of each event."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from watchgraph import STATELESS, Events, InputError, Node, Reader, Stamp
from watchgraph_nodes.common.draw import Picture, draw_label, draw_place, save_jpeg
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

    def start(self, events: Events) -> None:
        self._events = events

    def finish(self) -> Thumbnails:
        events = self._events.items
        own = [index for index, event in enumerate(events) if self.owns(event.peak.time)]
        spared = set() if self.every or not own else self._too_costly().intersection(own)
        scene = picture_at(self.reader, 0.0, self.size) if spared else None
        paths, stems = [""] * len(events), list(file_stems(events))
        for index in own:
            event = events[index]
            if scene is not None and index in spared:
                picture: Picture | None = scene // 2
            else:
                picture = picture_at(self.reader, event.peak.time, self.size)
            if picture is None:
                continue
            if index in spared:
                draw_label(picture, "the place only, not the moment", 0, picture.shape[0])
            if event.box:
                draw_place(picture, event.box, picture.shape[1] / self.video.width, spotlight=True)
            name = f"thumbnails/{stems[index]}.jpg"
            save_jpeg(self.output_path(name, event.first.file), picture)
            paths[index] = f"{event.first.file.folder}/{name}"
        return Thumbnails(tuple(paths))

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

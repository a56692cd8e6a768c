"""Reading any stretch of a recording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from watchgraph.data import Frame
from watchgraph.errors import InputError
from watchgraph.footage.container import READ_ERRORS, container_of, open_video
from watchgraph.footage.images import read_image
from watchgraph.footage.picture import ArrayFrame, Converter, VideoPicture
from watchgraph.footage.recording import Gap, Recording, SourceFile, Span, Stamp
from watchgraph.footage.scan import FileScan, scan_file

_EVERYTHING = Span()


@dataclass
class ReadLog:
    """What reading found, by file name."""

    gaps: dict[str, list[Gap]] = field(default_factory=dict)
    passed_over: dict[str, list[tuple[float, float, int]]] = field(default_factory=dict)


class Reader:
    def __init__(self, recording: Recording, scan: Callable[[SourceFile], FileScan] = scan_file) -> None:
        self.recording = recording
        self.scan = lru_cache(4)(scan)
        self.log = ReadLog()

    def frames(
        self, span: Span = _EVERYTHING, *, rate: float = 0.0, size: int = 0
    ) -> Iterator[tuple[Stamp, Frame]]:
        shape = self.recording.width, self.recording.height
        stride = max(1, round(self.recording.rate / rate)) if rate else 1
        for file in self.recording.files:
            scan = self.scan(file)
            times = scan.times + file.offset
            first, last = np.searchsorted(times, [max(span.start, file.begin), min(span.end, file.end)])
            step = max(1, (last - first) // 8) if span.sparse else stride
            wanted = [i for i in range(first, last) if i % step == 0]
            if not wanted:
                continue
            if scan.packets is None:
                for i in wanted:
                    if (picture := read_image(file.path / scan.images[i])) is not None:
                        yield Stamp(i, float(times[i]), False, file), ArrayFrame(picture, size, shape)
                continue
            with open_video(file.path) as stream:
                converter, packets = None, scan.packets
                entry = max([0, *(k for k in packets.keys if packets.frame[k] <= first)])
                index = int(packets.frame[entry]) - 1
                try:
                    for number, packet in enumerate(container_of(stream).demux(stream)):
                        for frame in stream.decode(packet) if number >= entry else ():
                            index = max(0, index + 1)
                            if index >= last:
                                break
                            if index >= first and index % step == 0:
                                converter = converter or Converter(frame)
                                stamp = Stamp(index, float(times[index]), False, file)
                                yield stamp, VideoPicture(frame, converter, shape, size)
                        if index >= last:
                            break
                except READ_ERRORS:
                    continue

    def frame_at(self, time: float, size: int = 0) -> Frame:
        for _, frame in self.frames(Span(time), size=size):
            return frame
        raise InputError(f"no frame can be read at {time:.1f} s")

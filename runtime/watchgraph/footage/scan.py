"""One pass over a file's packets: when each frame is shown, where it lies, and what is lost."""

from array import array
from dataclasses import dataclass, field

import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from watchgraph.errors import InputError
from watchgraph.footage.container import READ_ERRORS, container_of, open_video
from watchgraph.footage.images import DEFAULT_FPS, image_names
from watchgraph.footage.recording import Gap, SourceFile

Indices = NDArray[np.int64]
NO_TIME = -(2**63)


@dataclass
class Packets:
    """A file's video packets, in the order of decoding."""

    position: Indices
    size: Indices
    seek_time: Indices
    frame: Indices
    """The frame that each one shows, or -1."""
    keys: Indices
    """The packets at which decoding can begin."""


@dataclass
class FileScan:
    """What a file holds, found without decoding it."""

    times: NDArray[np.float64]
    """Seconds from the first frame to each frame, in the order of display."""
    gaps: list[Gap] = field(default_factory=list)
    packets: Packets | None = None
    images: list[str] = field(default_factory=list)


def nominal_rate(stream: VideoStream, fps: float | None) -> float:
    if stream.start_time is None:
        return fps or float(stream.codec_context.framerate or DEFAULT_FPS)
    return float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)


def scan_file(file: SourceFile) -> FileScan:
    if file.path.is_dir():
        names = image_names(file.path)
        return FileScan(np.arange(len(names)) / (file.fps or DEFAULT_FPS), images=names)
    rows = array("q")
    with open_video(file.path) as stream:
        rate, tick = nominal_rate(stream, file.fps), float(stream.time_base or 0)
        try:
            for p in container_of(stream).demux(stream):
                if p.size:
                    pts = NO_TIME if p.pts is None else p.pts
                    rows.extend((p.pos or 0, p.size, pts, p.is_keyframe, p.is_discard))
        except READ_ERRORS:
            pass
    if not rows:
        raise InputError("holds no frames")
    position, size, pts, key, hidden = np.array(rows).reshape(-1, 5).T
    times = np.arange(len(pts)) / rate if (pts == NO_TIME).any() else pts * tick
    order = np.argsort(times, kind="stable")
    order = order[hidden[order] == 0]
    frame = np.full(len(pts), -1)
    frame[order] = np.arange(len(order))
    key[0] = 1
    packets = Packets(position, size, pts, frame, np.flatnonzero(key))
    return FileScan(np.round(times[order] - times[order[0]], 6), [], packets)

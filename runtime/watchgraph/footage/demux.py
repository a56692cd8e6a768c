"""A table of a file's video packets, as the demuxer gives them."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import av.logging
import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from watchgraph.errors import InputError
from watchgraph.footage.container import container_of, is_bare, read_packets
from watchgraph.footage.timeline import Times

Indices = NDArray[np.int64]
NO_TIME = -(2**63)


@dataclass
class Demuxed:
    """A row per packet, in the order of decoding."""

    position: Indices
    size: Indices
    ticks: Indices
    times: Times
    """Seconds, or NaN."""
    is_key: NDArray[np.bool_]
    is_hidden: NDArray[np.bool_]
    """Decoded but not shown, as before the start of a file that was trimmed by stream copy."""
    is_corrupt: NDArray[np.bool_]
    complaints: list[int]
    """The packets before which the demuxer logged an error; one past the last is the end of the file."""
    reached: float
    """The last time that any stream covers."""


def demux(stream: VideoStream) -> Demuxed:
    name, index = stream.container.format.name, stream.index
    rows, complaints = array("q"), []
    last = {}
    # AVI stores no times of display, and FFmpeg's guesses at them are wrong for B-frames.
    by_decoding = name == "avi"
    with _counting_errors():
        errors = av.logging.get_last_error()[0]
        for packet in read_packets(stream, every_stream=True):
            last[packet.stream_index] = packet
            if packet.stream_index != index:
                continue
            if av.logging.get_last_error()[0] != errors:
                errors, error = av.logging.get_last_error()
                if error and error[1] == name:
                    complaints.append(len(rows) // 6)
            ticks = packet.pts
            if ticks is None or by_decoding:
                ticks = packet.dts
            position, flags = packet.pos, (packet.is_keyframe, packet.is_discard, packet.is_corrupt)
            rows.extend((-1 if position is None else position, packet.size))
            rows.extend((NO_TIME if ticks is None else ticks, *flags))
        count, error = av.logging.get_last_error()
        if count != errors and error and error[1] == name:
            complaints.append(len(rows) // 6)
    if not rows:
        raise InputError("holds no frames")
    positions, sizes, stamps, *columns = np.array(rows).reshape(-1, 6).T.copy()
    times = np.where((stamps == NO_TIME) | is_bare(stream), np.nan, stamps * float(stream.time_base or 0))
    ends = [float(((p.pts or 0) + (p.duration or 0)) * (p.time_base or 0)) for p in last.values()]
    is_key, is_hidden, is_corrupt = (column > 0 for column in columns)
    return Demuxed(positions, sizes, stamps, times, is_key, is_hidden, is_corrupt, complaints, max(ends))


def claimed_duration(stream: VideoStream) -> float:
    """Seconds of video by the header, or 0."""
    container, tick = container_of(stream), stream.time_base or 0
    if is_bare(stream):
        return 0.0
    # FFmpeg shortens an AVI's duration to suit the size of the file, which hides that it was cut.
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    return max(0.0, float(ticks * tick) if ticks else (container.duration or 0) / av.time_base)


@contextmanager
def _counting_errors() -> Iterator[None]:
    """A demuxer that steps over damage says so only in FFmpeg's log, which PyAV ignores by default."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.PANIC)
    try:
        yield
    finally:
        av.logging.set_level(level)

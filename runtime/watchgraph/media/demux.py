"""A table of a file's video packets, as the demuxer gives them."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import av.logging
import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from watchgraph.core.errors import InputError
from watchgraph.media.container import container_of, is_bare, log_level, read_packets
from watchgraph.media.timeline import Times

Indices = NDArray[np.int64]
UNKNOWN = -(2**63)
_AVI_CHUNK_HEADER = 8
_LEAST_BYTES_A_SECOND = 10
"""A header that claims more time than this allows holds a placeholder or garbage."""
_STATE_THEIR_END = ("matroska,webm", "asf", "nut")
"""Formats whose duration counts from time 0, however late the first frame."""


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
    last_held: float
    """Seconds for which the last packet's frame is shown."""
    sound_ends: float
    """When the other streams end, if the header's duration counts them too."""


def demux(stream: VideoStream) -> Demuxed:
    name, index = stream.container.format.name, stream.index
    rows, count, complaints, last = array("q"), 0, [], {}
    with _complaints_of(name) as has_complained:
        for packet in read_packets(stream, every_stream=True):
            last[packet.stream_index] = packet
            if has_complained():
                complaints.append(count)
            if packet.stream_index == index:
                rows.extend([UNKNOWN if v is None else v for v in (packet.pos, packet.pts, packet.dts)])
                rows.extend((packet.size, packet.is_keyframe, packet.is_discard, packet.is_corrupt))
                count += 1
        if has_complained():
            complaints.append(count)
    if not count:
        raise InputError("holds no frames")
    position, shown, decoded, size, *flags = np.array(rows).reshape(count, -1).T
    # Without a time of display for each frame, FFmpeg's guesses and ours would be wrong for B-frames.
    by_decoding = name == "avi" or ((shown == UNKNOWN).mean() > 0.01 and (decoded != UNKNOWN).any())
    ticks = decoded if by_decoding else shown
    if name == "avi" and count < stream.frames and (ticks != UNKNOWN).all():
        complaints += _restore_from_index(stream, position, ticks)
    times = np.where((ticks == UNKNOWN) | is_bare(stream), np.nan, ticks * float(stream.time_base or 0))
    held = float((last.pop(index).duration or 0) * (stream.time_base or 0))
    ends = [float(((p.pts or 0) + (p.duration or 0)) * (p.time_base or 0)) for p in last.values()]
    sound = max(ends, default=0.0) if name in (*_STATE_THEIR_END, "flv") else -np.inf
    is_key, is_hidden, is_corrupt = (column > 0 for column in flags)
    return Demuxed(position, size, ticks, times, is_key, is_hidden, is_corrupt, complaints, held, sound)


def claimed_duration(stream: VideoStream, start: float) -> float:
    """Seconds by the header from the first frame, which is at `start`, or 0."""
    container, tick = container_of(stream), stream.time_base or 0
    name, length = container.format.name, (container.duration or 0) / av.time_base
    if is_bare(stream):
        return 0.0
    # FFmpeg shortens an AVI's duration to suit the size of the file, which hides that it was cut.
    ticks = stream.frames if name == "avi" else stream.duration
    if name in _STATE_THEIR_END:
        length -= start if length > start else 0
    elif ticks:
        length = float(ticks * tick)
    return length if 0 < length * _LEAST_BYTES_A_SECOND <= (container.size or 0) else 0.0


def _restore_from_index(stream: VideoStream, position: Indices, ticks: Indices) -> list[int]:
    """FFmpeg times an AVI's frames by counting them, so after a lost stretch all come too early.

    Correct `ticks` by the file's index, and return the packets that follow a loss.
    """
    stored = {entry.pos + _AVI_CHUNK_HEADER: entry.timestamp for entry in stream.index_entries}
    shift = (
        np.array([stored.get(*pair) for pair in zip(position.tolist(), ticks.tolist(), strict=True)]) - ticks
    )
    shift = np.maximum.accumulate(np.maximum(shift, 0))
    ticks += shift
    return np.flatnonzero(np.diff(shift, prepend=0)).tolist()


@contextmanager
def _complaints_of(demuxer: str) -> Iterator[Callable[[], bool]]:
    """A demuxer that steps over damage says so only in FFmpeg's log."""
    seen = av.logging.get_last_error()[0]

    def has_complained() -> bool:
        nonlocal seen
        before, (seen, error) = seen, av.logging.get_last_error()
        return seen != before and error is not None and error[1] == demuxer

    with log_level(av.logging.PANIC):
        yield has_complained

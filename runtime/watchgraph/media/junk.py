"""Bytes that are no video, in the formats whose demuxers step over them in silence."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

import av
import numpy as np
from av.video.stream import VideoStream
from numpy.lib.stride_tricks import sliding_window_view

from watchgraph.core.recording import SourceFile
from watchgraph.media.container import READ_ERRORS, container_of, open_video, read_packets
from watchgraph.media.demux import Demuxed, Indices
from watchgraph.media.files import open_file

JunkFinder = Callable[[SourceFile, Demuxed], Iterator[tuple[int, int]]]
"""Gives the first and last video packet that each stretch of junk may have touched."""

_LEAST_JUNK = 512
"""Bytes. Recorders put headers and padding of their own between frames."""
_SECTOR = 4096
_PACK = b"\0\0\1\xba"
_CHUNK = 1 << 20
_FALSE_ALARMS = 4
"""Large packets that prove sound, after which no smaller ones are tested."""


def junk_in_program_stream(file: SourceFile, table: Demuxed) -> Iterator[tuple[int, int]]:
    placed = np.flatnonzero(table.position >= 0)
    with open_file(file) as source:
        for start, end in _between_packs(source):
            before, after = np.searchsorted(table.position[placed], [start, end])
            if before:
                following = placed[after] if after < len(placed) else len(table.position)
                yield int(placed[before - 1]), int(following) - 1


def _between_packs(source: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Each part of a program stream states its length, so whatever lies between two is foreign."""
    at, size = 0, source.seek(0, os.SEEK_END)
    while at + 14 <= size:
        source.seek(at)
        head = source.read(14)
        if len(head) < 14:
            return
        if head[:4] == _PACK:
            at += 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12
        elif head[:3] == b"\0\0\1" and head[3] >= 0xB9:
            at += 4 if head[3] == 0xB9 else 6 + int.from_bytes(head[4:6])
        else:
            end, is_blank = _next_pack(source, at)
            # Recorders fill up sectors, and files that they made at full size.
            if end - at >= _LEAST_JUNK and not (is_blank and (end - at < _SECTOR or end == size)):
                yield at, end
            at = end


def _next_pack(source: IO[bytes], at: int) -> tuple[int, bool]:
    """Where it begins, or else the file ends, and whether all before it is blank."""
    is_blank, length = True, _SECTOR
    while True:
        source.seek(at)
        chunk = source.read(length)
        found = chunk.find(_PACK)
        if found >= 0 or len(chunk) <= len(_PACK):
            skipped = chunk[:found] if found >= 0 else chunk
            return at + len(skipped), is_blank and not skipped.strip(b"\0\xff")
        is_blank = is_blank and not chunk[: -len(_PACK)].strip(b"\0\xff")
        at, length = at + len(chunk) - len(_PACK), _CHUNK


def junk_in_bare_stream(file: SourceFile, table: Demuxed) -> Iterator[tuple[int, int]]:
    """Junk becomes the end of the packet before it, which then is large and decodes as well without."""
    excess = np.zeros(len(table.size), np.int64)
    for kind in (table.is_key, ~table.is_key):
        excess[kind] = _excess(table.size[kind])
    keys, false_alarms = np.flatnonzero(table.is_key), 0
    for packet in np.argsort(-excess, kind="stable").tolist():
        if excess[packet] < _LEAST_JUNK or false_alarms == _FALSE_ALARMS:
            return
        key = int(keys[max(0, np.searchsorted(keys, packet, "right") - 1)])
        if key <= packet and _holds_junk(file, table, key, packet, int(excess[packet])):
            yield packet, packet
        else:
            false_alarms += 1


def _excess(sizes: Indices) -> Indices:
    """Bytes by which each is larger than nearly all of its neighbours, if that is by a quarter."""
    if len(sizes) < 2:
        return np.zeros_like(sizes)
    around = sliding_window_view(np.pad(sizes, 4, "symmetric"), 9)
    usual = np.sort(around, axis=1)[:, -3 if len(sizes) > 4 else 0]
    return np.where(4 * sizes > 5 * usual, sizes - usual, 0)


def _holds_junk(file: SourceFile, table: Demuxed, key: int, packet: int, excess: int) -> bool:
    with open_video(file) as stream:
        container_of(stream).seek(int(table.position[key]), stream=stream, unsupported_byte_offset=True)
        *before, last = [bytes(each) for each in islice(read_packets(stream), packet - key + 1)] or [b""]
        if len(last) != table.size[packet]:
            return False
        whole = _last_picture(stream, [*before, last])
        if whole is None:
            return True
        cut = len(last) - max(_LEAST_JUNK // 2, excess // 4)
        # Filler and metadata are units of their own, which no picture needs.
        is_unit = last.endswith(b"\xff" * 16 + b"\x80") or b"\0\0\1" in last[cut:]
        is_unused_end = packet + 1 == len(table.size) and not last[cut:].strip(b"\0\xff")
        if is_unused_end or (is_unit and stream.codec_context.name != "mjpeg"):
            return False
        return bool(whole) and _last_picture(stream, [*before, last[:cut]]) == whole


def _last_picture(stream: VideoStream, packets: list[bytes]) -> bytes | None:
    """What the last of the packets decodes to, or `None` if it is damaged."""
    codec = av.CodecContext.create(stream.codec_context.name, "r")
    assert isinstance(codec, av.VideoCodecContext)
    codec.extradata, codec.thread_count = stream.codec_context.extradata, 1
    codec.options = {"skip_loop_filter": "all"}
    picture = b""
    for number, content in enumerate([*packets, None]):
        packet = av.Packet(content) if content else None
        if packet:
            packet.pts = number
        try:
            frames = codec.decode(packet)
        except READ_ERRORS:
            if number == len(packets) - 1:
                return None
            continue
        for frame in frames:
            if frame.pts == len(packets) - 1:
                if frame.is_corrupt:
                    return None
                picture = frame.to_ndarray(format="gray", threads=1).tobytes()
    return picture

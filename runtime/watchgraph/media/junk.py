"""Bytes that are no video, in the formats whose demuxers step over them in silence."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

import av
import numpy as np
from av.video.stream import VideoStream
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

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
"""Suspect inter frames that prove sound, after which no more are tested: each test decodes a GOP twice."""
_LAST_ROWS, _SAME_ROWS = 16, 4
"""Damage garbles a picture down to its last rows, which otherwise vary by only so many gray levels."""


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
    """Junk becomes part of a packet. The packets that look wrong are tested by decoding them."""
    excess = np.zeros(len(table.size), np.int64)
    for kind in (table.is_key, ~table.is_key):
        excess[kind] = _excess(table.size[kind])
    oversized = [
        packet for packet in np.argsort(-excess, kind="stable").tolist() if excess[packet] >= _LEAST_JUNK
    ]
    with open_video(file, glance=True) as stream:
        # FFmpeg's other decoders report a damaged frame, but that of HEVC draws one without complaint.
        is_hevc = stream.codec_context.name == "hevc"
        garbled = [*_garbled_packets(stream)] if is_hevc else []
    keys = np.flatnonzero(table.is_key)
    patience = 3 * _FALSE_ALARMS + len(keys) // 10 if is_hevc else _FALSE_ALARMS
    for packet in dict.fromkeys(garbled + oversized):
        key = int(keys[max(0, np.searchsorted(keys, packet, "right") - 1)])
        if key > packet or (key < packet and not patience):
            continue
        if _holds_junk(file, table, key, packet, int(excess[packet])):
            yield packet, packet
        elif key < packet:
            patience -= 1


def _garbled_packets(stream: VideoStream) -> Iterator[int]:
    """Inter frames that hold zeros or text, and keyframes whose last rows are unlike the previous one's."""
    before, block = None, _LEAST_JUNK // 2
    for number, packet in enumerate(read_packets(stream)):
        if packet.is_keyframe:
            picture = _last_picture(stream, [bytes(packet)])
            rows = None if picture is None or not picture.size else picture[-_LAST_ROWS:].astype(np.int16)
            if not _look_alike(rows, before):
                yield number
            before = rows
        elif packet.size >= _LEAST_JUNK:
            blocks = np.frombuffer(bytes(packet), np.uint8, packet.size // block * block)
            if blocks.reshape(-1, block).max(axis=1).min() < 0x80:
                yield number


def _look_alike(one: NDArray[np.int16] | None, other: NDArray[np.int16] | None) -> bool:
    if one is None or other is None or one.shape != other.shape:
        return False
    return bool(np.abs(one - other).mean() <= _SAME_ROWS)


def _excess(sizes: Indices) -> Indices:
    """Bytes by which each is larger than nearly all of its neighbours, if that is by a quarter."""
    if len(sizes) < 2:
        return np.zeros_like(sizes)
    around = sliding_window_view(np.pad(sizes, 4, "symmetric"), 9)
    usual = np.sort(around, axis=1)[:, -3 if len(sizes) > 4 else 0]
    return np.where(4 * sizes > 5 * usual, sizes - usual, 0)


def _holds_junk(file: SourceFile, table: Demuxed, key: int, packet: int, excess: int) -> bool:
    """A sound frame needs its packet up to the end, and no further. A damaged one stops early or reads on."""
    with open_video(file, glance=True) as stream:
        container_of(stream).seek(int(table.position[key]), stream=stream, unsupported_byte_offset=True)
        *before, last = [bytes(each) for each in islice(read_packets(stream), packet - key + 1)] or [b""]
        if len(last) != table.size[packet]:
            return False
        whole, codec = _last_picture(stream, [*before, last]), stream.codec_context.name
        if whole is None or not whole.size:
            return whole is None

        def decodes_alike(content: bytes) -> bool:
            picture = _last_picture(stream, [*before, content])
            return picture is not None and np.array_equal(picture, whole)

        cut = max(0, len(last) - max(_LEAST_JUNK // 2, excess // 4))
        # Filler and metadata are units of their own, which no picture needs.
        is_unit = last.endswith((b"\xff" * 16 + b"\x80", b"\0\0\3")) or b"\0\0\1" in last[cut:]
        is_unused_end = packet + 1 == len(table.size) and not last[cut:].strip(b"\0\xff")
        if is_unused_end or (is_unit and codec != "mjpeg"):
            return False
        return decodes_alike(last[:cut]) or (codec == "hevc" and not decodes_alike(last + b"\xa5" * 64))


def _last_picture(stream: VideoStream, packets: list[bytes]) -> NDArray[np.uint8] | None:
    """What the last of the packets decodes to: empty if it gives no frame, and `None` if it is damaged."""
    codec = av.CodecContext.create(stream.codec_context.name, "r")
    assert isinstance(codec, av.VideoCodecContext)
    codec.extradata, codec.thread_count = stream.codec_context.extradata, 1
    codec.options = {"skip_loop_filter": "all"}
    picture: NDArray[np.uint8] = np.zeros(0, np.uint8)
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
                picture = np.array(frame.to_ndarray(format="gray", threads=1), np.uint8)
    return picture

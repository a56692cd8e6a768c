"""Decoding chosen frames of one file, and no more packets than they need."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from av import VideoFrame
from av.codec.hwaccel import HWAccel
from av.format import Flags
from av.packet import Packet, PacketSideData

from watchgraph.core.recording import SourceFile
from watchgraph.media.container import (
    READ_ERRORS,
    container_of,
    has_flag,
    is_bare,
    open_video,
    read_packets,
)
from watchgraph.media.demux import UNKNOWN, Indices
from watchgraph.media.scan import Packets
from watchgraph.media.timeline import REORDER

_READ_THROUGH = 50
"""Packets that are quicker to read past than to seek over."""
_ROUGH_BYTES_A_PIXEL = 1 / 16
"""A GOP that spends less after its keyframe changes too little to need deblocking."""


class Decoding(NamedTuple):
    shrink: float = 1.0
    """The factor by which pictures will be scaled down, if that may excuse inexact decoding."""
    threaded: bool = False
    device: HWAccel | None = None


class Cursor:
    """A place among a file's packets. Seeks land where they like, so packets are known by their position."""

    def __init__(
        self, file: SourceFile, packets: Packets, options: dict[str, str], device: HWAccel | None
    ) -> None:
        self._file, self._packets, self._options, self._device = file, packets, options, device
        self._files = ExitStack()
        self._open()

    def read(self, first: int, stop: int) -> Iterator[tuple[int, Packet]]:
        if not 0 <= first - self._next <= _READ_THROUGH and not self._seek(first):
            self._open()
        for packet in islice(self._source, stop - self._next):
            self._next += 1
            if self._next > first:
                while self._carried:
                    packet.set_sidedata(self._carried.popitem()[1])
                yield self._next - 1, packet
            else:
                self._carry(packet)

    def close(self) -> None:
        self._files.close()

    def _carry(self, skipped: Packet) -> None:
        """Keep what the demuxer says only once."""
        for kind in ("palette", "new_extradata"):
            if skipped.has_sidedata(kind):
                self._carried[kind] = skipped.get_sidedata(kind)

    def _open(self) -> None:
        self.close()
        self.stream = self._files.enter_context(open_video(self._file, device=self._device))
        self.stream.codec_context.options |= self._options
        # PyAV frees a decoder with the GIL held, for which a thread of it that logs an error would wait.
        self._files.callback(self.stream.codec_context.flush_buffers)
        self._carried: dict[str, PacketSideData] = {}
        source = read_packets(self.stream)
        first = list(islice(source, 1))
        for packet in first:
            self._carry(packet)
        self._source: Iterator[Packet] = chain(first, source)
        self._next = 0

    def _seek(self, target: int) -> bool:
        packets = self._packets
        by_bytes = is_bare(self.stream) or (
            has_flag(self.stream, Flags.ts_discont) and not has_flag(self.stream, Flags.no_byte_seek)
        )
        for aim in (target, target - REORDER, target - 30 * REORDER):
            place = int((packets.position if by_bytes else packets.ticks)[max(0, aim)])
            if place == UNKNOWN:
                continue
            try:
                container_of(self.stream).seek(place, stream=self.stream, unsupported_byte_offset=by_bytes)
            except READ_ERRORS:
                continue
            source = read_packets(self.stream)
            for packet in islice(source, 30 * REORDER):
                self._carry(packet)
                found = np.flatnonzero((packets.position == packet.pos) & (packets.size == packet.size))
                if len(found) == 1:
                    if found[0] > target:
                        break
                    self._source, self._next = chain([packet], source), int(found[0])
                    return True
        return False


class Decoder:
    """Gives a frame the same number and the same pixels wherever the reading began."""

    def __init__(self, file: SourceFile, packets: Packets, pixels: int, decoding: Decoding) -> None:
        """Pictures that will shrink need less deblocking: none in a frame to which no other refers.

        In other frames errors add up with each change, and in a busy or noisy GOP would look like motion.
        """
        self._file, self._packets = file, packets
        shrink, threaded, self._device = decoding
        spent = np.add.reduceat(packets.size, packets.keys) - packets.size[packets.keys]
        self._is_rough = (spent < pixels * _ROUGH_BYTES_A_PIXEL) & (shrink >= 3)
        self._not_deblocked = "noref" if shrink >= 2 else "default"
        self._options = {"threads": "auto", "thread_type": "frame"} if threaded else {}
        self._cursors: dict[bool, Cursor] = {}
        self.spoilt: list[range] = []
        """The frames found to be damaged so far."""

    def close(self) -> None:
        for cursor in self._cursors.values():
            cursor.close()

    def frames(self, wanted: Indices) -> Iterator[tuple[int, VideoFrame]]:
        """Those of the `wanted` frames that are sound, in order."""
        packets = self._packets
        entries = np.searchsorted(packets.key_frames, wanted, "right") - 1
        is_rough = self._is_rough[np.maximum(entries, 0)]
        stops = packets.of_frame[wanted] + 1
        if not packets.order_known:
            # Frames are counted as they come, which is right only from the second keyframe on.
            entries = np.searchsorted(packets.key_frames, wanted - REORDER, "right") - 2
            stops += REORDER
        entries, stops = np.maximum(entries, 0), np.maximum.accumulate(stops)
        jumps = np.flatnonzero((packets.keys[entries[1:]] > stops[:-1]) | np.diff(is_rough)) + 1
        for run in np.split(np.arange(len(wanted)), jumps) if len(wanted) else ():
            self._use(bool(is_rough[run[0]]))
            yield from self._sound(
                self._run(int(entries[run[0]]), int(stops[run[-1]]), wanted[run]), wanted[run]
            )

    def _use(self, rough: bool) -> None:
        if rough not in self._cursors:
            options = {"skip_loop_filter": "all" if rough else self._not_deblocked}
            self._cursors[rough] = Cursor(self._file, self._packets, options | self._options, self._device)
        self._cursor = self._cursors[rough]

    def _run(self, entry: int, stop: int, wanted: Indices) -> Iterator[tuple[int, VideoFrame]]:
        packets = self._packets
        needed = set(packets.of_frame[wanted].tolist()) if packets.order_known else None
        decoded = self._decode(int(packets.keys[entry]), stop, needed)
        first = next(decoded, None)
        if entry and (first is None or first.pts != packets.keys[entry] or not first.key_frame):
            # With intra refresh a keyframe only begins to repair the picture.
            decoded, first = self._decode(int(packets.keys[max(0, entry - 2)]), stop, needed), None
        number = last = newest = -1
        for frame in chain([first] if first else [], decoded):
            if frame.pts is None or not 0 <= frame.pts < len(packets.frame):
                continue
            newest = max(newest, frame.pts)
            if packets.order_known:
                number = int(packets.frame[frame.pts])
            else:
                number = int(packets.frame[newest]) if frame.key_frame or number < 0 else number + 1
            if frame.is_corrupt:
                self._spoil(frame.pts)
            if number > last:
                last = number
                yield number, frame

    def _decode(self, first: int, stop: int, needed: set[int] | None) -> Iterator[VideoFrame]:
        """The frames of a run of packets, each with its packet's number as `pts`."""
        for number, packet in self._cursor.read(first, stop):
            codec = self._cursor.stream.codec_context
            if number == first:
                codec.flush_buffers()
            is_needed = needed is None or number in needed or number == first
            codec.skip_frame = "DEFAULT" if is_needed else "NONREF"
            packet.pts, packet.dts = number, None
            try:
                yield from codec.decode(packet)
            except READ_ERRORS:
                # Frames shown before the keyframe at which decoding began lack their references.
                if number == first or self._packets.frame[number] > self._packets.frame[first]:
                    self._spoil(number)
        try:
            yield from self._cursor.stream.codec_context.decode(None)
        except READ_ERRORS:
            self._spoil(stop - 1)

    def _spoil(self, packet: int) -> None:
        frames = self._packets.spoilt_by(packet)
        last = self.spoilt[-1] if self.spoilt else range(0)
        if last and last.start <= frames.stop and frames.start <= last.stop:
            self.spoilt[-1] = range(min(last.start, frames.start), max(last.stop, frames.stop))
        elif frames:
            self.spoilt.append(frames)

    def _sound(
        self, frames: Iterator[tuple[int, VideoFrame]], wanted: Indices
    ) -> Iterator[tuple[int, VideoFrame]]:
        """Damage to a reference shows only after the frames shown before it, so those wait for it."""
        packets, chosen = self._packets, set(wanted.tolist())
        held: deque[tuple[int, int, VideoFrame]] = deque()
        for number, frame in chain(frames, [(len(packets.frame), None)]):
            if frame is not None and number in chosen:
                packet = packets.of_frame[number]
                held.append((packets.frame[max(0, packet - REORDER) : packet + 1].max(), number, frame))
            while held and (held[0][0] <= number or len(held) > REORDER):
                _, ready, picture = held.popleft()
                if not any(ready in spoilt for spoilt in self.spoilt[-REORDER:]):
                    yield ready, picture

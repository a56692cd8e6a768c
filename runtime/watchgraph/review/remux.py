"""Copying packets from several files into one, with their sound and without re-encoding."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, Self, cast

import av
import numpy as np
from av.packet import Packet
from av.video.stream import VideoStream

from watchgraph.core.recording import SourceFile
from watchgraph.media.container import READ_ERRORS, container_of, open_video, read_packets
from watchgraph.media.scan import FileScan
from watchgraph.media.timeline import REORDER, Times, usual_step
from watchgraph.review.playback import frame_shown

_TICK = Fraction(1, 90000)
_MP4_CODECS = {"h264", "hevc", "av1", "vp9", "mpeg4", "aac", "mp3", "mp3float", "opus"}
"""Those that players expect there. All else goes into Matroska."""
_SILENCE = {"pcm_mulaw": b"\xff", "pcm_alaw": b"\xd5"}
_SOUND_LAG_PACKETS = 250
"""Sound is stored at most this many video packets behind the pictures that it goes with."""


@dataclass
class Cut:
    """A run of one file's video packets that can be decoded alone."""

    file: SourceFile
    first: int
    times: Times
    """When each packet from `first` on is shown, in the file's time. NaN for one that is left out."""
    start: float
    end: float
    layout: tuple[Any, ...]
    """The codecs and their settings. Only cuts that agree in it can share a file."""
    position: float = field(default=0.0, init=False)
    """Where `start` lies in the file that is written."""

    @classmethod
    def of(cls, file: SourceFile, scan: FileScan, start: float, end: float) -> Self | None:
        """From the keyframe at or before `start`, to `end` or the few frames beyond that it needs."""
        packets = scan.packets
        assert packets is not None
        key = max(0, int(np.searchsorted(packets.key_frames, frame_shown(scan, start), "right")) - 1)
        first_frame, stop_frame = int(packets.key_frames[key]), int(np.searchsorted(scan.times, end - 1e-6))
        if first_frame >= stop_frame or start >= scan.duration:
            return None
        first = int(packets.keys[key])
        with open_video(file) as stream:
            layout = tuple(map(_layout_of, (stream, *_sounds(stream))))
            frames = (
                packets.frame[first:]
                if packets.order_known
                else _shown_order(stream, scan, first, stop_frame)
            )
        if scan.gaps and scan.gaps[-1].end_s >= scan.duration and first + len(frames) == len(packets.frame):
            frames = frames[:-1]  # The file is cut off, most likely within its last packet.
        count = int(np.flatnonzero((frames >= first_frame) & (frames < stop_frame)).max(initial=-1)) + 1
        if not count:
            return None
        # B-frames are stored after the frame that follows them.
        while count < len(frames) and frames[count] < frames[:count].max():
            count += 1
        frames, step = frames[:count], usual_step(scan.times, scan.duration)
        times = np.where(frames >= first_frame, scan.times[frames], np.nan)
        if frames[0] < 0:
            # A file trimmed by stream copy begins with frames that are not shown, but that others need.
            hidden = np.flatnonzero(frames < 0)
            times[hidden] = times[frames >= 0].min() - step * (
                len(hidden) - packets.ticks[first + hidden].argsort().argsort()
            )
        last = int(frames.max())
        ends = (
            min(scan.times[last] + 3 * step, scan.times[last + 1])
            if last + 1 < len(scan.times)
            else scan.duration
        )
        return cls(file, first, times, float(np.nanmin(times)), float(ends), layout)

    @property
    def suffix(self) -> str:
        return ".mp4" if {codec for codec, *_ in self.layout} <= _MP4_CODECS else ".mkv"

    @property
    def has_sound(self) -> bool:
        return len(self.layout) > 1


def _sounds(stream: VideoStream) -> list[Any]:
    return [sound for sound in container_of(stream).streams.audio if sound.codec_context and sound.rate]


def _layout_of(stream: Any) -> tuple[Any, ...]:
    codec = stream.codec_context
    shape = (codec.width, codec.height) if stream.type == "video" else (codec.rate, codec.layout.nb_channels)
    return codec.codec.canonical_name, *shape, bytes(codec.extradata or b"")


def _shown_order(stream: VideoStream, scan: FileScan, first: int, stop_frame: int) -> Any:
    """The frame of each packet from `first` on, where only the decoder knows their order."""
    assert scan.packets is not None
    keys = scan.packets.keys
    stop = int(keys[keys >= stop_frame + REORDER].min(initial=len(scan.packets.frame)))
    codec, shown = stream.codec_context, []
    for number, packet in enumerate(islice(read_packets(stream), first, stop)):
        packet.pts, packet.dts = number, None
        with suppress(*READ_ERRORS):
            shown += [frame.pts for frame in codec.decode(packet)]
    shown += [frame.pts for frame in codec.decode(None)]
    order = [number for number in dict.fromkeys(shown) if number is not None]
    frames = np.full(stop - first, -1)
    frames[order] = scan.packets.frame[first] + np.arange(len(order))
    return frames


def write_cuts(path: Path, cuts: list[Cut]) -> None:
    """Write cuts of one layout, each at its `position`."""
    shown = np.concatenate([cut.times[np.isfinite(cut.times)] - cut.start + cut.position for cut in cuts])
    shown = np.round(shown / float(_TICK)).astype(np.int64)
    ranks = shown.argsort(kind="stable").argsort()
    # A packet is decoded as many frames before it is shown as the most reordered one needs.
    in_order, delay = np.sort(shown), int((np.arange(len(shown)) - ranks).max())
    ends = round((cuts[-1].position + cuts[-1].end - cuts[-1].start) / _TICK)
    lasts = np.diff(in_order, append=max(ends, in_order[-1] + 1))
    decoded = np.append(in_order[0] - lasts.min() * np.arange(delay, 0, -1), in_order)
    stamps = zip(shown.tolist(), decoded.tolist(), lasts[ranks].tolist(), strict=False)

    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", options=options) as output:
        sounds: dict[int, _Sound] = {}
        for cut in cuts:
            with open_video(cut.file) as stream:
                sources = [stream, *_sounds(stream)]
                if not len(output.streams):
                    for source in sources:
                        output.add_stream_from_template(source, opaque=True)
                    output.streams[0].time_base = _TICK
                targets = {
                    source.index: target for source, target in zip(sources, output.streams, strict=True)
                }
                for packet, time in _packets(stream, cut):
                    if packet.stream_index == stream.index:
                        packet.stream, packet.time_base = output.streams[0], _TICK
                        packet.pts, packet.dts, packet.duration = next(stamps)
                        output.mux(packet)
                    elif target := targets.get(packet.stream_index):
                        output.mux(list(sounds.setdefault(target.index, _Sound(target)).place(packet, time)))


class _Sound:
    """One stream of sound in the file that is written."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._last = -math.inf
        self._ends: int | None = None

    def place(self, packet: Packet, time: float) -> Iterator[Packet]:
        if time <= self._last + 1e-3:
            return
        self._last, codec = time, cast(Any, packet.stream).codec_context
        if codec.name in _SILENCE:
            # MOV times these by counting samples, so a hole must be filled.
            self._ends = round(time * codec.rate) if self._ends is None else self._ends
            while (missing := min(codec.rate, round(time * codec.rate) - self._ends)) > codec.rate / 20:
                yield self._counted(Packet(_SILENCE[codec.name] * (missing * codec.channels)), codec)
            yield self._counted(packet, codec)
        else:
            packet.stream = self._stream
            packet.pts = packet.dts = round(time / packet.time_base)
            yield packet

    def _counted(self, packet: Packet, codec: Any) -> Packet:
        packet.stream, packet.time_base = self._stream, Fraction(1, codec.rate)
        packet.pts = packet.dts = self._ends
        packet.duration = samples = packet.size // codec.channels
        self._ends = (self._ends or 0) + samples
        return packet


def _packets(stream: VideoStream, cut: Cut) -> Iterator[tuple[Packet, float]]:
    """The cut's video packets, and those of other streams with their times in the written file."""
    number, stop = 0, cut.first + len(cut.times)
    shift: float | None = None
    early: list[Packet] = []
    for packet in read_packets(stream, every_stream=True):
        if packet.stream_index != stream.index:
            if packet.pts is not None and number >= cut.first - _SOUND_LAG_PACKETS:
                early.append(packet)
        else:
            if cut.first <= number < stop and np.isfinite(time := cut.times[number - cut.first]):
                # Sound follows the pictures' times, from which a recorder's jumps have been taken out.
                stamp = packet.dts if packet.pts is None else packet.pts
                if packet.is_keyframe and stamp is not None:
                    shift = time - float(stamp * packet.time_base)
                yield packet, time
            number += 1
            if number > stop + _SOUND_LAG_PACKETS:
                return
        while early and shift is not None:
            sound = early.pop(0)
            if cut.start <= (time := float((sound.pts or 0) * sound.time_base) + shift) < cut.end:
                yield sound, time - cut.start + cut.position

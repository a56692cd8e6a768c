"""Busy footage of any size and length, made from PETS09-S2L1 and kept outside the project."""

from fractions import Fraction
from pathlib import Path

import av
from common import pets, scratch

CODECS = {"h264": "libx264", "hevc": "libx265", "mjpeg": "mjpeg"}
_FRAMES = 375


def busy(seconds: float, width: int = 768, height: int = 576, rate: int = 25, codec: str = "h264") -> Path:
    """Plays forwards and backwards in turn, so that it has no cuts. Long ones repeat the same packets."""
    once = scratch(f"busy-{width}x{height}-{rate}-{codec}.mp4")
    looped = once.with_stem(f"{once.stem}-{seconds:g}s")
    if not once.exists():
        _encode(once.with_suffix(".part"), width, height, rate, CODECS[codec]).replace(once)
    if not looped.exists():
        _repeat(once, looped.with_suffix(".part"), round(seconds * rate)).replace(looped)
    return looped


def _encode(path: Path, width: int, height: int, rate: int, codec: str) -> Path:
    with av.open(pets()) as source:
        # 4K is slow to encode, and its figures need no more than a short stretch.
        count = _FRAMES if width < 3000 else 50
        frames = [frame for frame, _ in zip(source.decode(video=0), range(count), strict=False)]
    with av.open(str(path), "w", "mp4") as output:
        if codec == "mjpeg":
            stream = output.add_stream(codec, rate, {"qmin": "5", "qmax": "5"}, pix_fmt="yuvj420p")
        else:
            options = {"preset": "veryfast", "g": "50", "x265-params": "open-gop=0:log-level=none"}
            stream = output.add_stream(codec, rate, options)
        stream.width, stream.height = width, height
        for number, frame in enumerate(frames + frames[::-1]):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, rate), 0
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def _repeat(once: Path, path: Path, frames: int) -> Path:
    with av.open(once) as source, av.open(str(path), "w", "mp4") as output:
        video = source.streams.video[0]
        copy, written, shift = output.add_stream_from_template(video, opaque=True), 0, 0
        while True:
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux(video)):
                if written >= frames and packet.is_keyframe:
                    return path
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                output.mux(packet)
                written += 1
            shift += video.duration

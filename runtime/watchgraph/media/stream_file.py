"""Saving a stream's packets as they come."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av

from watchgraph.media.stream import Connection, StreamFormat, TimedPacket

_TICK = Fraction(1, 90000)
_IN_MP4 = ("h264", "hevc", "av1", "libdav1d", "vp9", "mpeg4", "mjpeg")
_OPTIONS = {
    # Fragments of a second can be read while the file grows, and after a crash. Closing makes it a plain MP4.
    ".mp4": {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000", "flush_packets": "1"},
    ".mkv": {"cluster_time_limit": "1000", "flush_packets": "1"},
}


def suffix_for(stream: StreamFormat) -> str:
    return ".mp4" if stream.codec in _IN_MP4 else ".mkv"


class StreamFile:
    """Begins with a keyframe, whose time in the connection is `origin`. Failures are `OSError`."""

    def __init__(self, path: Path, connection: Connection, origin: float) -> None:
        self.path, self.size = path, 0
        self._origin, self._step = origin, round(1 / connection.format.rate / _TICK)
        with self._as_os_error():
            self._container = av.open(str(path.absolute()), "w", container_options=_OPTIONS[path.suffix])
            self._stream = self._container.add_stream_from_template(connection.stream, opaque=True)
            self._stream.time_base = _TICK
            self._stream.codec_context.width, self._stream.codec_context.height = connection.format.stored
            if connection.format.codec == "hevc":
                self._stream.codec_context.codec_tag = "hvc1"

    def write(self, item: TimedPacket) -> None:
        packet = item.packet
        packet.stream, packet.time_base, packet.duration = self._stream, _TICK, self._step
        packet.pts, packet.dts = (round((time - self._origin) * _TICK.denominator) for time in item[1:3])
        with self._as_os_error():
            self._container.mux_one(packet)
        self.size += packet.size

    def close(self) -> None:
        # What was written stays readable, and a full disk has been reported by `write`.
        with suppress(av.FFmpegError, OSError):
            self._container.close()

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            code = error.errno if error.errno in errno.errorcode else errno.EIO
            raise OSError(code, error.strerror, str(self.path)) from error

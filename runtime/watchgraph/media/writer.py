"""Writing H.264 that browsers play."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
from av.video.reformatter import ColorRange, Colorspace

from watchgraph.media.picture import Picture

_TICK = Fraction(1, 90000)


class VideoWriter:
    """An MP4 file that keeps each picture's time, counted from the first one written.

    An odd width or height gains a copy of its last column or row, since browsers need even sizes.
    A `lossless` file keeps the size and every value, and is for watchgraph to read, not for browsers.
    A `quick` one is for people to watch: a fixed quantiser spares rate control, up to half of the work.
    """

    def __init__(
        self, path: Path, width: int, height: int, rate: float, lossless: bool = False, *, quick: bool = False
    ) -> None:
        self._path, self._lossless = path, lossless
        self._pad = (0, 0) if lossless else (width % 2, height % 2)
        self._step = max(1, round(1 / rate / _TICK))
        self._origin: float | None = None
        self._last = -1
        self._done = False
        self._container = av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"})
        quality = {"qp": "0"} if lossless else {"qp": "24"} if quick else {"crf": "25"}
        self._stream = stream = self._container.add_stream(
            "libx264rgb" if lossless else "libx264",
            Fraction(rate).limit_denominator(1001),
            {"preset": "ultrafast", **quality},
        )
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = width + self._pad[0], height + self._pad[1]
        stream.pix_fmt = "bgr24" if lossless else "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        stream.codec_context.thread_count = 1
        stream.codec_context.gop_size = max(1, round(2 * rate))
        if not lossless:
            # OpenCV converts by BT.601, and players would assume BT.709 for large pictures.
            stream.codec_context.colorspace = Colorspace.ITU601
            stream.codec_context.color_range = ColorRange.MPEG

    def write(self, picture: Picture, time: float) -> None:
        """Add a BGR or gray picture, shown at `time` seconds."""
        if self._done:
            raise OSError(errno.EIO, "the video is closed, or a write failed", str(self._path))
        if picture.ndim == 2:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        if any(self._pad):
            picture = cv2.copyMakeBorder(picture, 0, self._pad[1], 0, self._pad[0], cv2.BORDER_REPLICATE)
        if self._lossless:
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
        else:
            planes: Picture = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        if self._origin is None:
            self._origin = time
        frame.pts = self._last = max(self._last + 1, round((time - self._origin) * _TICK.denominator))
        frame.time_base = _TICK
        with self._as_os_error():
            self._encode(frame)

    def close(self) -> None:
        with self._as_os_error(), self._container:
            if self._origin is not None and not self._done:
                self._encode(None)
        self._done = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self.close()
        except OSError:
            if not failure:
                raise

    def _encode(self, frame: av.VideoFrame | None) -> None:
        assert isinstance(self._stream, av.VideoStream)
        for packet in self._stream.encode(frame):
            packet.duration = self._step
            self._container.mux(packet)

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            # The muxer crashes the process if it is given another packet after a failed write.
            self._done = True
            code = error.errno if error.errno in errno.errorcode else errno.EIO
            raise OSError(code, error.strerror, str(self._path)) from error

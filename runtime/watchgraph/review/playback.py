"""A finished run's footage, read again: as pictures, and as video that any browser plays."""

import io
import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, pairwise
from threading import Lock

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from watchgraph.catalog.discover import source_of
from watchgraph.core.account import VideoStatus
from watchgraph.core.errors import InputError, OutputError
from watchgraph.core.recording import Recording, SourceFile, Span
from watchgraph.core.site import Site
from watchgraph.media.picture import Picture
from watchgraph.media.reader import Reader
from watchgraph.media.scan import FileScan, scan_file
from watchgraph.media.timeline import usual_step
from watchgraph.running.work import cached_scan
from watchgraph.store.cache import Cache

PLAYED_SIZE = 1280
_MOST_RATE = 30.0
_MOST_OPENED = 16
_LONGEST_FRAME = 0.125
"""Seconds for which one frame may be shown. A picture that stands longer is repeated."""
_TICK = Fraction(1, 90000)
_FRAGMENTS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "250000", "flush_packets": "1"}
# The page names this profile to the browser before it has seen a byte.
_ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "profile": "baseline"}

_scanning = Lock()
"""A scan listens to FFmpeg's log, of which a process has one."""
_opened: dict[tuple[str, str, float], tuple[SourceFile, FileScan]] = {}


def scanned(video: VideoStatus, site: Site) -> tuple[SourceFile, FileScan]:
    """The whole file, or an `InputError` that says why it cannot be read."""
    try:
        with _scanning:
            file = source_of(video, site)
            # The run has scanned it, which spares reading a long file through before it plays.
            try:
                scan = cached_scan(Cache.of_user(), file)
            except (OSError, OutputError):
                scan = scan_file(file)
    except InputError as error:
        raise InputError(f"{video.path}: {error}") from error
    if not len(scan.times):
        raise InputError(f"{video.path}: {scan.gaps[0].cause}")
    return file, scan


def frame_shown(scan: FileScan, time: float) -> int:
    return max(0, int(scan.times.searchsorted(time + 1e-6, "right")) - 1)


def _reader(video: VideoStatus, site: Site) -> tuple[Reader, FileScan]:
    # A live camera's newest file grows.
    key = video.path, video.name, video.duration_s
    kept = _opened.pop(key, None)
    file, scan = _opened[key] = kept or scanned(video, site)
    for old in list(_opened)[:-_MOST_OPENED]:
        _opened.pop(old, None)
    rate = 1 / usual_step(scan.times, 1.0)
    return Reader(Recording(video.width, video.height, rate, (file,)), lambda _: scan, threaded=True), scan


def jpeg_at(video: VideoStatus, site: Site, time: float, size: int) -> bytes:
    reader, scan = _reader(video, site)
    picture = reader.frame_at(min(time, float(scan.times[-1])), size).color()
    return cv2.imencode(".jpg", picture)[1].tobytes()


def fragments(video: VideoStatus, site: Site, start: float, end: float) -> Iterator[bytes]:
    """Fragmented MP4 that fills the time from `start` to `end` of a file exactly, and counts from 0.

    It raises here, and not once it is iterated, if there is no picture.
    """
    reader, scan = _reader(video, site)
    shown = float(scan.times[frame_shown(scan, start)])
    rate = _MOST_RATE if reader.recording.rate > 1.5 * _MOST_RATE else 0.0
    frames = reader.frames(Span(shown, end), rate=rate, size=PLAYED_SIZE, exact=False)
    pictures = ((at.time - start, frame.color()) for at, frame in frames)
    if (first := next(pictures, None)) is None:
        raise InputError(f"{video.name}: no frame can be read at {start:.1f} s")
    return _encoded(chain([(0.0, first[1])], pictures, [(end - start, first[1])]))


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.written: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.written.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        data, self.written = b"".join(self.written), []
        return data


def _repeated(pictures: Iterator[tuple[float, Picture]]) -> Iterator[tuple[Picture, float]]:
    """Each picture with the time at which it ends. A player stalls unless a few more frames are to come."""
    for (start, picture), (end, _) in pairwise(pictures):
        for until in np.linspace(start, end, 1 + math.ceil((end - start) / _LONGEST_FRAME))[1:].tolist():
            yield picture, until


def _encoded(pictures: Iterator[tuple[float, Picture]]) -> Iterator[bytes]:
    """Each picture lasts until the next one's time. The last gives only that time."""
    pipe, tick = _Pipe(), 0
    with av.open(pipe, "w", "mp4", options=_FRAGMENTS) as container:
        stream = container.add_stream("libx264", round(_MOST_RATE), _ENCODING)
        codec = stream.codec_context
        stream.time_base = codec.time_base = _TICK
        codec.gop_size, codec.colorspace, codec.color_range = 50, Colorspace.ITU601, ColorRange.MPEG
        for picture, until in _repeated(pictures):
            height, width = (max(2, side - side % 2) for side in picture.shape[:2])
            if not tick:
                stream.width, stream.height = width, height
            planes: Picture = cv2.cvtColor(picture[:height, :width], cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            frame.pts, frame.time_base = tick, _TICK
            lasts = max(1, round(until / _TICK) - tick)
            for packet in stream.encode(frame):
                packet.duration = lasts
                container.mux(packet)
            tick += lasts
            if data := pipe.take():
                yield data
    yield pipe.take()

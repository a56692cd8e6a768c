"""Opening a video file, and nothing but that file."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import IO, Any, cast

import av
import av.logging
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.packet import Packet
from av.stream import Disposition
from av.video.stream import VideoStream

from watchgraph.core.errors import InputError
from watchgraph.core.recording import SourceFile
from watchgraph.media.files import open_file

MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192

READ_ERRORS = (av.FFmpegError, OSError)

# A demuxer gives up its search for the next packet after 64 KB, but may be asked again.
_RESYNC_BYTES = 32768
_OPTIONS = {
    # FFmpeg gets an open file and no protocol, so no playlist or reference leads it anywhere else.
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_PIXELS),
    "threads": "1",
}
_GLANCE = _OPTIONS | {"skip_frame": "all"}
# Decoding nothing, FFmpeg reads on for five seconds in search of the pixel format. An MP4 needs far less.
_SHORT_GLANCE = _GLANCE | {"format_whitelist": "mov", "analyzeduration": "500000"}
_NOT_CAMERAS = Disposition.attached_pic | Disposition.still_image | Disposition.timed_thumbnails
_TEXT_ART = ("tty", "bin", "adf", "idf", "xbin")
"""FFmpeg would play these files as a terminal shows them."""


class NoVideoError(InputError):
    """FFmpeg knows the file's format, and finds only sound, text or a cover in it."""


class UnknownFormatError(InputError):
    """FFmpeg cannot open the file."""


_levels: list[int] = []
_level_before: int | None = None
_levels_lock = threading.Lock()


class _Guarded:
    """A file in a bucket that keeps a failed read from PyAV, for `check` to raise.

    PyAV would only print the error, or raise it later while it reads another file.
    """

    def __init__(self, source: IO[bytes]) -> None:
        self.name, self.seek, self.tell, self._read = source.name, source.seek, source.tell, source.read
        self._failure: BaseException | None = None
        self._is_told = False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._failure else self._read(size)
        except BaseException as error:
            self._failure = error
            return b""

    def check(self, *, again: bool = True) -> None:
        if self._failure and (again or not self._is_told):
            self._is_told = True
            raise self._failure


_GUARDS: dict[InputContainer, _Guarded] = {}


@contextmanager
def open_container(
    file: SourceFile, *, glance: bool = False, device: HWAccel | None = None
) -> Iterator[InputContainer]:
    """FFmpeg decodes a frame or more to open a file. With `glance` it decodes none."""
    try:
        source = open_file(file)
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}") from error
    with source, ExitStack() as stack:
        guarded = _Guarded(source)
        stack.callback(guarded.check, again=False)
        try:
            given = guarded if file.url else source
            container = stack.enter_context(_glance_at(given) if glance else _open(given, _OPTIONS, device))
        except READ_ERRORS as error:
            raise UnknownFormatError(_why_unreadable(file)) from error
        _GUARDS[container] = guarded
        stack.callback(_GUARDS.pop, container)
        yield container


def _open(source: Any, options: dict[str, str], device: HWAccel | None = None) -> InputContainer:
    source.seek(0)
    return av.open(source, "r", options=options, metadata_errors="replace", hwaccel=device)


def _glance_at(source: Any) -> InputContainer:
    """A short look will do if the rate that FFmpeg guesses from it is that of the whole file."""
    with suppress(*READ_ERRORS):
        container = _open(source, _SHORT_GLANCE)
        rates = [(stream.guessed_rate, stream.average_rate) for stream in container.streams.video]
        if all(guessed and average and abs(guessed / average - 1) < 0.01 for guessed, average in rates):
            return container
        container.close()
    return _open(source, _GLANCE)


@contextmanager
def open_video(
    file: SourceFile, *, glance: bool = False, device: HWAccel | None = None
) -> Iterator[VideoStream]:
    """The file's video stream, with its decoder not yet opened."""
    with open_container(file, glance=glance, device=device) as container:
        streams = video_streams(container)
        stream = next((stream for stream in streams if file.stream in (None, stream.index)), None)
        if stream is None:
            raise InputError(f"no longer holds stream {file.stream}")
        yield prepared(stream)


def video_streams(container: InputContainer) -> list[VideoStream]:
    streams = [stream for stream in container.streams.video if not stream.disposition & _NOT_CAMERAS]
    if not streams or container.format.name in _TEXT_ART:
        raise NoVideoError("holds no video")
    return streams


def moving_streams(container: InputContainer) -> dict[int, float]:
    """The index of each video stream of more than one frame, and when it begins. This reads packets."""
    streams = {stream.index: stream for stream in video_streams(container)}
    starts: dict[int, float] = {}
    counts: Counter[int] = Counter()
    waiting = {index for index, stream in streams.items() if stream.frames != 1}
    for packet in read_packets(next(iter(streams.values())), every_stream=True):
        starts.setdefault(packet.stream_index, float((packet.pts or 0) * (packet.time_base or 0)))
        counts[packet.stream_index] += 1
        if counts[packet.stream_index] > 1:
            waiting.discard(packet.stream_index)
        if not waiting:
            break
    return {index: starts[index] for index in streams if counts[index] > 1}


def container_of(stream: VideoStream) -> InputContainer:
    return cast(InputContainer, stream.container)


def read_packets(stream: VideoStream, *, every_stream: bool = False) -> Iterator[Packet]:
    """The packets from here on, going on past damage for as long as the file could hold more."""
    guarded = _GUARDS.get(container_of(stream))
    for packet in chain(_packets(stream, every_stream), [None]):
        if guarded:
            guarded.check()
        if packet is not None:
            yield packet


def _packets(stream: VideoStream, every_stream: bool) -> Iterator[Packet]:
    container = container_of(stream)
    for _ in range(8 + (container.size or 0) // _RESYNC_BYTES):
        try:
            for packet in container.demux(*(() if every_stream else (stream,))):
                if packet.size:
                    yield packet
            return
        except READ_ERRORS:
            continue
        except IndexError:
            # PyAV trips at the end of a file in which a stream appeared late, as damage can make one.
            return


@contextmanager
def log_level(level: int) -> Iterator[None]:
    """Have PyAV heed FFmpeg's log for a while. By default it ignores it. The level is one for all threads."""
    global _level_before
    with _levels_lock:
        if not _levels:
            _level_before = av.logging.get_level()
        _levels.append(level)
        av.logging.set_level(max(_levels))
    try:
        yield
    finally:
        with _levels_lock:
            _levels.remove(level)
            av.logging.set_level(max(_levels, default=_level_before))


def has_flag(stream: VideoStream, flags: Flags) -> bool:
    return bool(stream.container.format.flags & cast(int, flags.value))


def is_bare(stream: VideoStream) -> bool:
    """Whether the frames come with no container, and so with no timestamps."""
    return has_flag(stream, Flags.no_timestamps) or stream.container.format.name.endswith("_pipe")


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"its frames of {width}x{height} are past the limit of {MAX_SIDE} pixels a side and"
            f" {MAX_PIXELS // 10**6} megapixels: scale it down first"
        )


def prepared(stream: VideoStream) -> VideoStream:
    """The stream, checked against the limits and set to decode on one thread."""
    if stream.codec_context is None:
        raise InputError("its video codec is not one that FFmpeg decodes: export it as H.264")
    check_size(stream.width, stream.height)
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def _why_unreadable(file: SourceFile) -> str:
    try:
        with open_file(file) as source:
            head = source.read(16)
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    if not head:
        return "the file is empty"
    if head[4:8] == b"ftyp":
        return "its index is missing or damaged, as when a recording is cut off: export or repair it"
    if head.startswith((b"#EXTM3U", b"ffconcat")):
        return "is a playlist, and playlists are never followed: give the video files themselves"
    return "is not a video, or its header is damaged"

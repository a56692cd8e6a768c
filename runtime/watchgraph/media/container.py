"""Opening a video file, and nothing but that file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import av
import av.logging
from av.container import InputContainer
from av.format import Flags
from av.packet import Packet
from av.stream import Disposition
from av.video.stream import VideoStream

from watchgraph.core.errors import InputError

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


@contextmanager
def open_video(path: Path, *, glance: bool = False) -> Iterator[VideoStream]:
    """The file's main video stream, with its decoder not yet opened.

    To open a file FFmpeg decodes a frame or more. A `glance` spares that, and is enough for the header.
    """
    options = _OPTIONS | {"skip_frame": "all"} if glance else _OPTIONS
    try:
        source = path.open("rb", buffering=0)
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}") from error
    with source:
        try:
            container = av.open(source, "r", options=options, metadata_errors="replace")
        except READ_ERRORS as error:
            raise InputError(_why_unreadable(path)) from error
        with container:
            yield _main_stream(container)


def container_of(stream: VideoStream) -> InputContainer:
    return cast(InputContainer, stream.container)


def read_packets(stream: VideoStream, *, every_stream: bool = False) -> Iterator[Packet]:
    """The packets from here on, going on past damage for as long as the file could hold more."""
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
    """Have PyAV heed FFmpeg's log for a while. By default it ignores it."""
    before = av.logging.get_level()
    av.logging.set_level(level)
    try:
        yield
    finally:
        av.logging.set_level(before)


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


def _main_stream(container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    # FFmpeg would play a text file, as a terminal shows it.
    if not streams or container.format.name == "tty":
        raise InputError("holds no video")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise InputError("its video codec is not one that FFmpeg decodes: export it as H.264")
    stream = max(streams, key=lambda s: s.width * s.height)
    check_size(stream.width, stream.height)
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def _why_unreadable(path: Path) -> str:
    try:
        with path.open("rb") as source:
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

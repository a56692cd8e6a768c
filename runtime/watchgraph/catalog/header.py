"""A file's size, rate and length, at the least cost."""

from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import av.logging
from av import VideoFrame

from watchgraph.catalog.walk import version_of
from watchgraph.core.errors import InputError
from watchgraph.core.recording import SourceFile
from watchgraph.media.container import (
    MAX_PIXELS,
    READ_ERRORS,
    check_size,
    log_level,
    open_video,
    read_packets,
)
from watchgraph.media.demux import claimed_duration
from watchgraph.media.images import image_names, read_image
from watchgraph.media.picture import Size, display_turn
from watchgraph.media.scan import scan_file
from watchgraph.media.timeline import DEFAULT_FPS, nominal_rate

_TRIES = 1000
"""Packets or images in which a first frame must be found."""


class Header(NamedTuple):
    file: SourceFile
    """With its version and duration."""
    stored: Size
    rate: float
    is_plain: bool = False
    """A video with no tag for turning it, so that its camera's other such files have the same size."""


def read_header(file: SourceFile) -> Header:
    """Decodes nothing, and reads the whole file only if it does not state its length."""
    try:
        file = replace(file, version=version_of(file.path))
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}") from error
    if file.path.is_dir():
        rate = file.fps or DEFAULT_FPS
        return Header(replace(file, duration=len(image_names(file.path)) / rate), (0, 0), rate)
    with open_video(file.path, glance=True) as stream:
        stored, rate = (stream.width, stream.height), nominal_rate(stream, file.fps)
        first = next(read_packets(stream), None)
        duration = claimed_duration(stream, float((first.pts or 0) * first.time_base)) if first else 0
        # PyAV shows the tag only on decoded frames and in this description.
        with log_level(av.logging.INFO):
            description = stream.container.dumps_format()  # type: ignore[attr-defined]
    # Without its clock time an unreadable file raises, and is not taken for one gap of no length.
    duration = duration or scan_file(replace(file, start_time=None)).duration
    return Header(
        replace(file, duration=round(duration, 6)), stored, rate, "matrix" not in description.lower()
    )


def shown_size(file: SourceFile) -> Size:
    """The width and height in a player: with square pixels, and upright. Decodes one frame."""
    frame, aspect = _first_image(file) if file.path.is_dir() else _first_frame(file)
    if frame is None:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"no frame can be decoded: it is damaged, encrypted or past the limit of {limit}")
    width, height = max(1, round(frame.width * (aspect if 0.2 < aspect < 5 else 1))), frame.height
    check_size(width, height)
    return (height, width) if display_turn(frame)[0] else (width, height)


def _first_image(file: SourceFile) -> tuple[VideoFrame | None, float]:
    images = (read_image(file.path / name) for name in image_names(file.path)[:_TRIES])
    return next(filter(None, images), None), 1.0


def _first_frame(file: SourceFile) -> tuple[VideoFrame | None, float]:
    with open_video(file.path, glance=True) as stream:
        stream.codec_context.options |= {"skip_loop_filter": "all"}
        for packet in chain(islice(read_packets(stream), _TRIES), [None]):
            try:
                for frame in stream.decode(packet):
                    aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
                    return frame, float(aspect or 1)
            except READ_ERRORS:
                continue
    return None, 1.0

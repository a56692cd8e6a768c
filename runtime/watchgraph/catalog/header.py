"""A file's size, rate and length, at the least cost."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import av.logging
import numpy as np
from av import VideoFrame

from watchgraph.catalog.memo import Memo, memo_key, remembered
from watchgraph.core.errors import InputError
from watchgraph.core.recording import SourceFile
from watchgraph.media.container import (
    MAX_PIXELS,
    READ_ERRORS,
    check_size,
    log_level,
    moving_streams,
    open_container,
    open_video,
    prepared,
    read_packets,
    video_streams,
)
from watchgraph.media.demux import claimed_duration
from watchgraph.media.files import Entry, entry_at, fetch_ahead, list_folder, open_file
from watchgraph.media.images import images_of, is_image, read_image
from watchgraph.media.picture import Size, display_turn
from watchgraph.media.scan import image_times, skim_video
from watchgraph.media.timeline import nominal_rate, too_close, usual_step

_TRIES = 1000
"""Packets or images in which a first frame must be found."""
_FIRST_STAMPS = 4
_SLOW_STEP = 0.4


class Header(NamedTuple):
    file: SourceFile
    """Its `version` and `duration` are filled in."""
    stored: Size
    rate: float
    is_plain: bool = False
    """A video with no tag for turning it, so that its camera's other such files have the same size."""


class SeveralStreamsError(InputError):
    """A file holds several video streams, and none was chosen."""

    def __init__(self, streams: list[tuple[int, float]]) -> None:
        super().__init__("holds several video streams")
        self.streams = streams
        """The index of each that is no still, and the seconds by which it begins after the first."""


def read_header(file: SourceFile, memo: Memo = None) -> Header:
    """Decodes nothing, and reads the whole file only if its header does not tell its length."""
    file = versioned(file)
    if file.is_images:
        times, step = image_times(file, len(images_of(file)))
        return Header(replace(file, duration=round(float(times.max(initial=0)) + step, 6)), (0, 0), 1 / step)
    if facts := remembered(memo, file, "header", partial(_glance, file)):
        duration, width, height, rate, is_plain = facts
        return Header(replace(file, duration=duration), (width, height), rate, is_plain)
    starts = remembered(memo, file, "streams", partial(_starts, file))
    raise SeveralStreamsError([(index, start - starts[0][1]) for index, start in starts])


def prefetch_headers(files: Iterable[SourceFile], memo: Memo) -> None:
    """Begin to fetch the headers that lie in a bucket and are not remembered."""
    for file in files:
        if file.url and (memo is None or memo_key(file, "header") not in memo):
            fetch_ahead(file)


def versioned(file: SourceFile) -> SourceFile:
    """The file with a `version` that changes whenever its content does.

    In a bucket the listing tells. On a disk, a file's size and times may stay the same though it is
    rewritten, as on a memory card, so its first and last bytes count too.
    """
    try:
        if file.is_images and not file.version:
            images = [entry for entry in list_folder(file.address) if is_image(entry.name)]
            return replace(file, version=version_of_images(images))
        if file.is_images or (file.url and file.version):
            return file
        entry = entry_at(file.address)
        if file.url:
            return replace(file, version=entry.version, size=entry.size)
        digest = hashlib.blake2b(entry.version.encode(), digest_size=12)
        with open_file(file) as video:
            digest.update(video.read(4096))
            video.seek(max(0, video.seek(0, os.SEEK_END) - 4096))
            digest.update(video.read(4096))
        return replace(file, version=digest.hexdigest(), size=entry.size)
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}") from error


def version_of_images(images: Iterable[Entry], times: object = ()) -> str:
    facts = sorted((image.name, image.version) for image in images), times
    return hashlib.blake2b(ascii(facts).encode(), digest_size=12).hexdigest()


def shown_size(file: SourceFile, aspect: float | None = None, memo: Memo = None) -> Size:
    """The width and height in a player: with square pixels, and upright. Decodes one frame."""

    def measure() -> Size:
        frame, stretch = _first_image(file) if file.is_images else first_frame(file)
        if frame is None:
            limit = f"{MAX_PIXELS // 10**6} megapixels"
            raise InputError(
                f"no frame can be decoded: it is damaged, encrypted or past the limit of {limit}"
            )
        width, height = max(1, round(frame.width * (stretch if 0.2 < stretch < 5 else 1))), frame.height
        return (height, width) if display_turn(frame)[0] else (width, height)

    width, height = remembered(memo, file, "size", measure)
    size = with_aspect((width, height), aspect)
    check_size(*size)
    return size


def with_aspect(size: Size, aspect: float | None) -> Size:
    """Stretched to a picture's true shape, along the side that was stored short."""
    width, height = size
    if aspect is None:
        return size
    return (round(height * aspect), height) if width < height * aspect else (width, round(width / aspect))


def first_frame(file: SourceFile) -> tuple[VideoFrame | None, float]:
    """The first frame that decodes, if any, and the sample aspect ratio."""
    with open_video(file, glance=True) as stream:
        stream.codec_context.options |= {"skip_loop_filter": "all"}
        for packet in chain(islice(read_packets(stream), _TRIES), [None]):
            try:
                for frame in stream.decode(packet):
                    aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
                    return frame, float(aspect or 1)
            except READ_ERRORS:
                continue
    return None, 1.0


def _first_image(file: SourceFile) -> tuple[VideoFrame | None, float]:
    images = (read_image(file, name) for name in images_of(file)[:_TRIES])
    return next(filter(None, images), None), 1.0


def _starts(file: SourceFile) -> list[tuple[int, float]]:
    with open_container(file, glance=True) as container:
        return list(moving_streams(container).items()) or [(video_streams(container)[0].index, 0.0)]


def _glance(file: SourceFile) -> list[Any]:
    """Its duration, stored width and height, rate and `is_plain`. Nothing if it has several videos."""
    with open_container(file, glance=True) as container:
        streams = [stream for stream in video_streams(container) if file.stream in (None, stream.index)]
        if len(streams) != 1:
            return []
        stream = prepared(streams[0])
        rate = nominal_rate(stream, file.fps)
        packets = list(islice(read_packets(stream), _FIRST_STAMPS))
        stamps = [float(packet.pts * packet.time_base) for packet in packets if packet.pts is not None]
        duration = claimed_duration(stream, stamps[0] if stamps else 0) if packets else 0
        # Frames that are stamped in bursts, or all alike, last longer than their stamps say.
        most_frames = 1 + duration * min(1.03 * rate, 1.2 * (stream.codec_context.framerate or rate))
        is_crowded = too_close(np.sort(stamps), 1 / rate).any() or stream.frames > most_frames
        # A slow camera may still claim its sensor's rate.
        is_slow = len(stamps) > 1 and np.diff(np.sort(stamps)).min() > max(_SLOW_STEP, 3 / rate)
        # PyAV shows the tag only on decoded frames and in this description.
        with log_level(av.logging.INFO):
            description = container.dumps_format()  # type: ignore[attr-defined]
        stored = stream.width, stream.height
    if not duration or is_crowded or is_slow:
        scan = skim_video(file)
        duration = max([duration, scan.duration, *(gap.end_s for gap in scan.gaps)])
        found = 1 / usual_step(scan.times, 1 / rate)
        rate = rate if 0.9 < found / rate < 1.1 or not (is_crowded or is_slow) else found
    return [round(duration, 6), *stored, rate, "matrix" not in description.lower()]

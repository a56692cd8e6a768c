"""Reading any stretch of a recording."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from av import VideoFrame

from watchgraph.data import Frame
from watchgraph.errors import InputError
from watchgraph.footage import pick, still
from watchgraph.footage.decode import Decoder
from watchgraph.footage.demux import Indices
from watchgraph.footage.frozen import stand_ins
from watchgraph.footage.images import read_image
from watchgraph.footage.picture import Converter, VideoPicture
from watchgraph.footage.recording import Gap, Recording, SourceFile, Span, Stamp
from watchgraph.footage.scan import BAD_IMAGE, FileScan, merge_gaps, scan_file
from watchgraph.footage.timeline import PAUSE

_EVERYTHING = Span()
_SPARSE_FRAMES = 12
_ROUGH_BYTES_A_PIXEL = 1 / 16
_UNDECODABLE = "frames cannot be decoded"
_NOT_CODED_BYTES = 8
"""A packet this small only says that the picture stays, and some decoders give no frame for it."""
_SILENT_LOSS = 0.5
"""Seconds of frames that a decoder may drop without an error before they count as a gap."""


@dataclass
class ReadLog:
    """What reading found, by file name."""

    gaps: dict[str, list[Gap]] = field(default_factory=dict)
    """Damage that only decoding shows."""
    file_was_away: bool = False
    """A whole file could not be read, which may pass, as when a network share comes back."""
    passed_over: dict[str, list[tuple[float, float, int]]] = field(default_factory=dict)
    """Frames left out because nothing moved: the recording's time at the first and the last, and how many."""


class _How(NamedTuple):
    size: int
    stride: int
    prefer_references: bool
    deblock: bool
    freeze: bool


class Reader:
    """Frames of a recording by time. Any number of its iterators may be open at once."""

    def __init__(self, recording: Recording, scan: Callable[[SourceFile], FileScan] = scan_file) -> None:
        self.recording = recording
        self.scan: Callable[[SourceFile], FileScan] = lru_cache(4)(scan)
        self.log = ReadLog()
        self._shape = recording.width, recording.height

    def frames(
        self,
        span: Span = _EVERYTHING,
        *,
        rate: float = 0.0,
        size: int = 0,
        exact: bool = True,
        skip_still: bool = False,
    ) -> Iterator[tuple[Stamp, Frame]]:
        """The sound frames in `span`. The keywords are the settings of `source.video`."""
        shrink = max(self._shape) / size if size and not exact else 1
        stride = max(1, round(self.recording.rate / rate)) if rate else 1
        skip_still = skip_still and not span.sparse
        how = _How(size, stride, prefer_references=shrink >= 2, deblock=shrink < 3, freeze=skip_still)
        if not skip_still:
            return self._frames(span, how)
        earlier = self._frames(Span(span.start - still.LOOK_BACK, span.end), how)
        return still.pass_over(earlier, span.start, self.log.passed_over)

    def frame_at(self, time: float, size: int = 0) -> Frame:
        """The frame that a player shows at `time`, or else the next that is sound."""
        shown = [
            float(self.scan(file).times[frames[-1]] + file.offset)
            for file in self._files_in(Span(time, time + 1e-6))
            if (frames := pick.within(self.scan(file), file, Span(-math.inf, time + 1e-6)))
        ]
        start = max(shown, default=time)
        for span in (Span(start, start + 1e-6), Span(start)):
            for _, frame in self.frames(span, size=size):
                return frame
        raise InputError(f"no frame can be read at {time:.1f} s")

    def _files_in(self, span: Span) -> list[SourceFile]:
        files = self.recording.files
        return [file for file in files if max(file.begin, span.start) < min(file.end, span.end)]

    def _frames(self, span: Span, how: _How) -> Iterator[tuple[Stamp, VideoPicture]]:
        files, rate = self._files_in(span), self.recording.rate
        if span.sparse:
            files = files[:: -math.ceil(len(files) / _SPARSE_FRAMES) or 1][::-1]
        last, longest_step = math.inf, math.inf if span.sparse else max(PAUSE / 2, 3 * how.stride / rate)
        for file in files:
            scan = self.scan(file)
            self.log.file_was_away |= not len(scan.times)
            frames = pick.within(scan, file, span)
            if span.sparse:
                wanted = pick.cheapest(scan, frames, math.ceil(_SPARSE_FRAMES / len(files)))
                # Counting frames would number a keyframe exactly, but at the price of decoding them all.
                scan = replace(scan, packets=scan.packets and replace(scan.packets, order_known=True))
            else:
                wanted = pick.at_stride(scan, file.offset, frames, how.stride, rate, how.prefer_references)
            for count, (at, frame) in enumerate(self._read(file, scan, pick.readable(scan, wanted), how)):
                yield (
                    at._replace(after_break=True) if not count and at.time - last > longest_step else at,
                    frame,
                )
                last = at.time

    def _read(
        self, file: SourceFile, scan: FileScan, wanted: Indices, how: _How
    ) -> Iterator[tuple[Stamp, VideoPicture]]:
        if not len(wanted):
            return

        def is_still(frames: Indices) -> bool:
            if len(pick.readable(scan, frames)) < len(frames):
                return False
            pictures = (frame for _, frame in self._read(file, scan, frames, how._replace(freeze=False)))
            first = next(pictures, None)
            return first is not None and not any(map(still.Reference(first).differs, pictures))

        sources = wanted
        if how.freeze and scan.packets and scan.packets.order_known:
            sources = stand_ins(scan.packets, math.prod(self._shape), wanted, is_still)
        breaks = {*scan.breaks, *([0] if file.after_break else [])}
        converter: Converter | None = None
        stored: tuple[int, int] | None = None
        for source, frame, after_loss in self._decode(file, scan, np.unique(sources), how.deblock):
            converter = converter or Converter(frame)
            picture = VideoPicture(frame, converter, self._shape, how.size)
            was, stored = stored, (frame.width, frame.height)
            jumped = after_loss or was not in (None, stored)
            for number in wanted[sources.searchsorted(source) : sources.searchsorted(source + 1)].tolist():
                yield (
                    Stamp(number, float(scan.times[number] + file.offset), jumped or number in breaks, file),
                    picture,
                )
                jumped = False

    def _decode(
        self, file: SourceFile, scan: FileScan, wanted: Indices, deblock: bool
    ) -> Iterator[tuple[int, VideoFrame, bool]]:
        """Each frame that can be had, and whether a gap, which is logged, comes before it."""
        if scan.packets is None:
            after_loss = False
            for number in wanted.tolist():
                if (image := read_image(file.path / scan.images[number])) is None:
                    self._note(file, [scan.gap_of(range(number, number + 1), BAD_IMAGE)])
                else:
                    yield number, image, after_loss
                after_loss = image is None
            return
        rough_below = 0 if deblock else math.prod(self._shape) * _ROUGH_BYTES_A_PIXEL
        due = 0
        with Decoder(file.path, scan.packets, rough_below) as decoder:
            try:
                for number, frame in decoder.frames(wanted):
                    place = due if wanted[due] == number else int(np.searchsorted(wanted, number))
                    after_loss = place > due and self._lose(file, scan, wanted[due:place], decoder.spoilt)
                    yield number, frame, after_loss
                    due = place + 1
            except InputError as error:
                # The file has gone since its scan, as when a recorder deletes its oldest.
                if file.start_time is None:
                    raise
                self.log.file_was_away = True
                if due < len(wanted):
                    self._note(file, [scan.gap_of(range(wanted[due], wanted[-1] + 1), str(error))])
            else:
                self._lose(file, scan, wanted[due:], decoder.spoilt)

    def _lose(self, file: SourceFile, scan: FileScan, missing: Indices, spoilt: list[range]) -> bool:
        """Log frames that the decoder did not give, and say whether they make a gap."""
        assert scan.packets is not None
        missing = missing[scan.packets.size[scan.packets.of_frame[missing]] > _NOT_CODED_BYTES]
        if not len(missing):
            return False
        lost = [frames for frames in spoilt if frames.start <= missing[-1] and missing[0] < frames.stop]
        if scan.times[missing[-1]] - scan.times[missing[0]] >= _SILENT_LOSS:
            lost.append(range(missing[0], missing[-1] + 1))
        self._note(file, [scan.gap_of(frames, _UNDECODABLE) for frames in lost])
        return bool(lost)

    def _note(self, file: SourceFile, gaps: list[Gap]) -> None:
        if gaps:
            self.log.gaps[file.name] = merge_gaps([*self.log.gaps.get(file.name, []), *gaps])

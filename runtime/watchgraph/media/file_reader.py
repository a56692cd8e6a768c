"""Reading chosen frames of one file, and noting those that cannot be had."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from av import VideoFrame

from watchgraph.core.errors import InputError
from watchgraph.core.recording import Gap, SourceFile, Stamp
from watchgraph.media.decode import Decoder, Decoding
from watchgraph.media.demux import Indices
from watchgraph.media.images import read_image
from watchgraph.media.picture import Converter, Size, VideoPicture
from watchgraph.media.scan import BAD_IMAGE, FileScan, merge_gaps

Pictures = Iterator[tuple[Stamp, VideoPicture]]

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


class FileReader:
    """One file, kept open. Each `read` ends the one before."""

    def __init__(
        self, file: SourceFile, scan: FileScan, log: ReadLog, shape: Size, size: int, decoding: Decoding
    ) -> None:
        self.file, self.scan, self.log, self.shape, self._size = file, scan, log, shape, size
        self._decoder = scan.packets and Decoder(file, scan.packets, math.prod(shape), decoding)
        self._converter: Converter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._decoder:
            self._decoder.close()

    def read(self, wanted: Indices, sources: Indices | None = None) -> Pictures:
        """Those of the `wanted` frames that are sound. Given `sources`, each has the picture of its own."""
        file, times = self.file, self.scan.times
        sources = wanted if sources is None else sources
        breaks = {*self.scan.breaks, *([0] if file.after_break else [])}
        distinct = np.unique(sources)
        for source, frame, jumped in (
            self._decode(self._decoder, distinct) if self._decoder else self._images(distinct)
        ):
            self._converter = self._converter or Converter(frame)
            picture = VideoPicture(frame, self._converter, self.shape, self._size)
            for number in wanted[sources.searchsorted(source) : sources.searchsorted(source + 1)].tolist():
                yield (
                    Stamp(number, float(times[number] + file.offset), jumped or number in breaks, file),
                    picture,
                )
                jumped = False

    def _images(self, wanted: Indices) -> Iterator[tuple[int, VideoFrame, bool]]:
        after_loss = False
        for number in wanted.tolist():
            try:
                image, cause = read_image(self.file, self.scan.images[number]), BAD_IMAGE
            except InputError as error:
                image, cause, self.log.file_was_away = None, str(error), True
            if image is None:
                self._note([range(number, number + 1)], cause)
            else:
                yield number, image, after_loss
            after_loss = image is None

    def _decode(self, decoder: Decoder, wanted: Indices) -> Iterator[tuple[int, VideoFrame, bool]]:
        """Each frame that can be had, and whether a gap, which is logged, comes before it."""
        due = 0
        try:
            for number, frame in decoder.frames(wanted):
                place = due if wanted[due] == number else int(np.searchsorted(wanted, number))
                yield number, frame, place > due and self._lose(wanted[due:place], decoder.spoilt)
                due = place + 1
        except InputError as error:
            # The file has gone since its scan, as when a recorder deletes its oldest.
            if self.file.start_time is None:
                raise
            self.log.file_was_away = True
            if due < len(wanted):
                self._note([range(wanted[due], wanted[-1] + 1)], str(error))
        else:
            self._lose(wanted[due:], decoder.spoilt)

    def _lose(self, missing: Indices, spoilt: list[range]) -> bool:
        """Log frames that the decoder did not give, and say whether they make a gap."""
        packets, times = self.scan.packets, self.scan.times
        assert packets is not None
        missing = missing[packets.size[packets.of_frame[missing]] > _NOT_CODED_BYTES]
        if not len(missing):
            return False
        lost = [frames for frames in spoilt if frames.start <= missing[-1] and missing[0] < frames.stop]
        if times[missing[-1]] - times[missing[0]] >= _SILENT_LOSS:
            lost.append(range(missing[0], missing[-1] + 1))
        self._note(lost, _UNDECODABLE)
        return bool(lost)

    def _note(self, lost: list[range], cause: str) -> None:
        if lost:
            gaps = [self.scan.gap_of(frames, cause) for frames in lost]
            self.log.gaps[self.file.name] = merge_gaps([*self.log.gaps.get(self.file.name, []), *gaps])

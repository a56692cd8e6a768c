"""Reading any stretch of a recording."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from watchgraph.core.errors import InputError
from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Recording, SourceFile, Span, Stamp
from watchgraph.media import pick, still
from watchgraph.media.decode import Decoding
from watchgraph.media.file_reader import FileReader, Pictures, ReadLog
from watchgraph.media.hardware import accelerator
from watchgraph.media.scan import FileScan, scan_file
from watchgraph.media.timeline import PAUSE

_EVERYTHING = Span()
_SPARSE_FRAMES = 12


class Reader:
    """Frames of a recording by time. Any number of its iterators may be open at once."""

    def __init__(
        self,
        recording: Recording,
        scan: Callable[[SourceFile], FileScan] = scan_file,
        *,
        threaded: bool = False,
    ) -> None:
        """A `threaded` one decodes on all cores. It is for playing, since it places damage less exactly."""
        self.recording, self._is_threaded = recording, threaded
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
        hardware: str = "",
    ) -> Iterator[tuple[Stamp, Frame]]:
        """The sound frames in `span`. The keywords are the settings of `source.video`."""
        stride, shrink = self._stride_and_shrink(rate, size, exact)
        decoding = Decoding(shrink, self._is_threaded, accelerator(hardware))
        if span.sparse:
            yield from self._keyframes(span, size, decoding)
            return
        longest_step = max(PAUSE / 2, 3 * stride / self.recording.rate)
        wider = Span(span.start - still.LOOK_BACK, span.end) if skip_still else span
        last = math.inf
        for file in self._files_in(wider):
            scan, stored_size = self.scan(file), None
            choose = partial(pick.at_rate, scan, file, self.recording.rate, stride, shrink >= 2)
            with self._open(file, scan, size, decoding) as source:
                for at, picture in (
                    still.pass_over(source, wider, choose) if skip_still else source.read(choose(span))
                ):
                    if at.time >= span.end:
                        return
                    jumped = (
                        picture.stored_size != stored_size if stored_size else at.time - last > longest_step
                    )
                    last, stored_size = at.time, picture.stored_size
                    if at.time >= span.start:
                        yield at._replace(after_break=True) if jumped else at, picture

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

    def _stride_and_shrink(self, rate: float, size: int, exact: bool) -> tuple[int, float]:
        """Every how many frames one is taken, and by what factor of scaling the decoding may be inexact."""
        stride = max(1, round(self.recording.rate / rate)) if rate else 1
        shrink = max(self._shape) / size if size and not exact else 1
        return stride, shrink

    def _files_in(self, span: Span) -> list[SourceFile]:
        files = self.recording.files
        return [file for file in files if max(file.begin, span.start) < min(file.end, span.end)]

    def _open(self, file: SourceFile, scan: FileScan, size: int, decoding: Decoding) -> FileReader:
        if not len(scan.times):
            # A later scan may succeed, and must not make these frames pass for analysed.
            self.log.file_was_away, self.log.gaps[file.name] = True, list(scan.gaps)
        return FileReader(file, scan, self.log, self._shape, size, decoding)

    def _keyframes(self, span: Span, size: int, decoding: Decoding) -> Pictures:
        files = self._files_in(span)
        files = files[:: -math.ceil(len(files) / _SPARSE_FRAMES) or 1][::-1]
        for file in files:
            scan = self.scan(file)
            wanted = pick.cheapest(
                scan, pick.within(scan, file, span), math.ceil(_SPARSE_FRAMES / len(files))
            )
            # Counting frames would number a keyframe exactly, but at the price of decoding them all.
            scan = replace(scan, packets=scan.packets and replace(scan.packets, order_known=True))
            with self._open(file, scan, size, decoding) as source:
                yield from source.read(wanted)

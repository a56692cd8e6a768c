"""Reading a file's frames from its packets, while another thread is still receiving them."""

import math
import threading
import time
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from av import VideoFrame
from av.packet import Packet

from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Gap, Recording, Span, Stamp
from watchgraph.media import still
from watchgraph.media.container import READ_ERRORS
from watchgraph.media.decode import Decoding
from watchgraph.media.file_reader import Pictures
from watchgraph.media.hardware import accelerator
from watchgraph.media.picture import Converter, VideoPicture
from watchgraph.media.reader import Reader
from watchgraph.media.scan import merge_gaps
from watchgraph.media.stream import StreamFormat, new_decoder
from watchgraph.media.timeline import PAUSE

_UNDECODABLE = "frames cannot be decoded"
_MICROSECONDS = 1_000_000
_EVERYTHING = Span()


class _Waiting(NamedTuple):
    packet: Packet
    shown: float
    due: float
    after_break: bool


class GrowingReader(Reader):
    """`frames` gives each frame once, as soon as it is there, and chooses them as for the finished file."""

    def __init__(self, recording: Recording, stream: StreamFormat, may_thin: Callable[[float], bool]) -> None:
        """`may_thin` is told how long each packet waited, and says whether to halve the rate."""
        super().__init__(recording)
        self.has_changed_size = False
        self._file, self._format, self._may_thin = recording.files[0], stream, may_thin
        self._times: list[float] = []
        self._waiting: deque[_Waiting] = deque()
        self._changed = threading.Condition()
        self._has_ended = self._is_abandoned = False
        self._has_dropped = False

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    @property
    def oldest_due(self) -> float:
        with self._changed:
            return self._waiting[0].due if self._waiting else math.inf

    def put(self, packet: Packet, shown: float, due: float) -> None:
        """`shown` counts from the file's start. `due` is when it should be analysed, by `time.monotonic`."""
        with self._changed:
            if shown >= 0 and not self._is_abandoned:
                insort(self._times, shown)
                self._waiting.append(_Waiting(packet, shown, due, self._has_dropped))
                self._has_dropped = False
                self._changed.notify()

    def drop(self, cause: str) -> int:
        """Forget the packets that wait, and count them. The next must be a keyframe."""
        with self._changed:
            count = len(self._waiting)
            if count:
                first, self._has_dropped = min(item.shown for item in self._waiting), True
                self._note(first, self._times[-1] + 1 / self._format.rate, cause)
                self._waiting.clear()
            return count

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify()

    def abandon(self) -> None:
        """Nothing reads on. Returns once the file has ended."""
        with self._changed:
            self._is_abandoned = True
            self._waiting.clear()
            self._changed.wait_for(lambda: self._has_ended)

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
        stride, shrink = self._stride_and_shrink(rate, size, exact)
        pictures = self._pictures(stride, size, Decoding(shrink, device=accelerator(hardware)))
        return self._passing_over(pictures) if skip_still else pictures

    def _passing_over(self, pictures: Pictures) -> Pictures:
        seen: deque[Stamp] = deque()

        def noted() -> Pictures:
            for item in pictures:
                seen.append(item[0])
                yield item

        stretches, before = self.log.passed_over.setdefault(self._file.name, []), -1
        for at, picture in still.pass_over_stream(noted()):
            passed = [seen.popleft() for _ in range(bisect_left(seen, at.frame, key=lambda at: at.frame) + 1)]
            if len(passed) > 1:
                stretches.append((passed[0].time, passed[-2].time + 1e-6, passed[-2].frame - before))
            before = at.frame
            yield at, picture

    def _pictures(self, stride: int, size: int, decoding: Decoding) -> Pictures:
        file, converter, stored = self._file, None, self._format.stored
        for shown, frame, jumped in self._decoded(stride, decoding):
            converter = converter or Converter(frame)
            if (frame.width, frame.height) != stored:
                stored, jumped, self.has_changed_size = (frame.width, frame.height), True, True
            at = Stamp(bisect_left(self._times, shown - 1e-6), round(shown + file.offset, 6), jumped, file)
            yield at, VideoPicture(frame, converter, self._shape, size)

    def _decoded(self, stride: int, decoding: Decoding) -> Iterator[tuple[float, VideoFrame, bool]]:
        """One frame from each slot of `stride`: if pictures are shrunk, the first to be decoded."""
        is_shrunk = decoding.shrink >= 2
        decoder = new_decoder(self._format.codec, self._format.extradata, decoding.device)
        decoder.options |= {"skip_loop_filter": "noref" if is_shrunk else "default"}
        offset, rate = self._file.offset, self._format.rate

        def slot_of(shown: float) -> float:
            return math.floor(((shown + offset) * rate + 0.5) / stride) if stride > 1 else shown

        served = deque([slot_of(-1 / rate)], maxlen=32)
        wanted: set[int] = set()
        last, jumped, spoilt_from = -math.inf, self._file.after_break, None
        for item in self._packets():
            if item is not None:
                jumped |= item.after_break
                slot, item.packet.dts = slot_of(item.shown), None
                item.packet.pts = round(item.shown * _MICROSECONDS)
                if spoilt_from is not None and not item.packet.is_keyframe:
                    self._note(spoilt_from, item.shown + 1 / rate, _UNDECODABLE)
                    continue
                spoilt_from = None
                is_wanted = slot not in served or not is_shrunk
                if is_wanted and self._may_thin(time.monotonic() - item.due):
                    is_wanted = item.packet.is_keyframe
                if slot not in served:
                    served.append(slot)
                if is_wanted:
                    wanted.add(item.packet.pts)
                decoder.skip_frame = "DEFAULT" if is_wanted else "NONREF"
            try:
                frames = decoder.decode(item and item.packet)
            except READ_ERRORS:
                frames, spoilt_from, jumped = [], item and item.shown, True
            for frame in frames:
                shown = (frame.pts or 0) / _MICROSECONDS
                if frame.is_corrupt:
                    spoilt_from, jumped = shown, True
                elif frame.pts in wanted and shown > last and (last < 0 or slot_of(shown) > slot_of(last)):
                    yield shown, frame, jumped or (last >= 0 and shown - last > max(PAUSE, 3 * stride / rate))
                    last, jumped = shown, False
                wanted.discard(frame.pts or 0)

    def _packets(self) -> Iterator[_Waiting | None]:
        """And `None` at the end."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._has_ended)
                item = self._waiting.popleft() if self._waiting else None
            yield item
            if item is None:
                return

    def _note(self, start: float, end: float, cause: str) -> None:
        with self._changed:
            known = self.log.gaps.get(self._file.name, [])
            self.log.gaps[self._file.name] = merge_gaps([*known, Gap(start, end + 1e-3, cause)])

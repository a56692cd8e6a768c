"""A stream as a feed: kept connected, saved as clock-named files, and never far ahead of its analysis."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from queue import SimpleQueue

from watchgraph.catalog.header import with_aspect
from watchgraph.core.errors import InputError, describe, write_error
from watchgraph.core.recording import Recording, SourceFile
from watchgraph.core.times import wall_seconds
from watchgraph.live.feed import Feed, Part
from watchgraph.live.files import CLOCK_NAME, folders_of
from watchgraph.live.journal import begin_journal
from watchgraph.live.setup import Setup
from watchgraph.media.address import Address
from watchgraph.media.growing import GrowingReader
from watchgraph.media.stream import Connection, StreamBreak, TimedPacket, connect
from watchgraph.media.stream_file import StreamFile, suffix_for

_DROPPED = "not analysed: the machine was overloaded"
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10.0
_STEADY = 30.0
"""Seconds after which a connection counts as good, and its start-up as over."""
_EARLY = 2.0
"""Seconds by which packets may be ahead of the clock before the stream counts as faster than real time."""
_MOST_ALIGNMENT = 0.2
"""Seconds by which the clock times may be moved, so that `run` picks the same frames as the live run."""
_AHEAD = 50
"""Packets that may wait when a stream comes faster than real time."""


@dataclass
class _Saving:
    file: StreamFile
    reader: GrowingReader
    origin: float
    offset: float
    """The time of its first frame in the connection, and in the recording."""
    least_lag: float = math.inf
    most_lag: float = -math.inf
    """Of the packets' arrivals behind the clock times that they are given."""
    was_held_back: bool = False
    """The stream was slowed down for the analysis, so its pace says nothing of the camera's clock."""

    def drift(self, seconds: float, limit: float) -> float:
        """By how much to correct the clock times after this file, which lasts `seconds`."""
        is_real_time = self.most_lag - self.least_lag < seconds / 20 and not self.was_held_back
        is_off = self.least_lag > limit or (self.most_lag < -limit and is_real_time)
        return self.least_lag if is_off else 0.0


class Recorder(Feed):
    def __init__(self, address: Address, camera: str, setup: Setup) -> None:
        self.source, self.heard, self.silent_after = repr(address), time.monotonic(), setup.limits.silence
        self._address, self._camera, self._folders = address, camera, folders_of(setup.output, camera)
        self._limits, self._seal = setup.limits, setup.seal
        self._zone, self._aspect = setup.site.tzinfo, setup.site.camera(camera).aspect
        graph = setup.plan_for(camera).graph
        self._analysed_rate = graph.steps[graph.source].resolved.get("rate")
        self._parts: SimpleQueue[Part | None] = SimpleQueue()
        self._readers: deque[GrowingReader] = deque()
        self.stopping = threading.Event()
        self._has_news = self._is_busy = self._is_thinning = self._skips_next = False
        self._started = self._covered = self._connected = 0.0
        self._saving: _Saving | None = None
        self._writing = threading.Lock()

    def parts(self) -> Iterator[Part | None]:
        threading.Thread(target=self._stay_connected, daemon=True).start()
        while (part := self._parts.get()) or not (self.stopping.is_set() and self._parts.empty()):
            self.offered = time.monotonic() if part else None
            yield part
            if part:
                self._readers[0].abandon()
                self._readers.popleft()
                self._has_news = False
        yield None

    def give_up(self, part: Part) -> None:
        self.advise(has_news=True, is_busy=False)
        self._readers[0].abandon()

    def stop(self) -> None:
        """Does not wait for a connection that hangs."""
        self.stopping.set()
        self._break()

    def advise(self, *, has_news: bool, is_busy: bool) -> None:
        self._has_news, self._is_busy = has_news, is_busy

    def _stay_connected(self) -> None:
        wait = 0.0
        while not self.stopping.wait(wait):
            began = time.monotonic()
            try:
                with connect(self._address, self._limits.stall) as connection:
                    try:
                        self._receive(connection)
                    finally:
                        self._break()
            except InputError as error:
                self.trouble = str(error)
            except OSError as error:
                self.trouble = str(write_error(error))
            except Exception as error:
                self.trouble = describe(error).replace(self._address.reveal(), self.source)
            is_steady = time.monotonic() - began > _STEADY
            wait = _FIRST_WAIT if is_steady else min(2 * wait or _FIRST_WAIT, _LONGEST_WAIT)

    def _receive(self, connection: Connection) -> None:
        self._started, self._connected = max(connection.started, self._covered), time.monotonic()
        for item in connection.packets():
            with self._writing:
                if self.stopping.is_set():
                    return
                saving = self._saving
                if item.packet.is_keyframe:
                    self._catch_up()
                if saving is None or (item.packet.is_keyframe and self._is_due(saving, item)):
                    saving = self._begin_file(connection, item)
                saving.file.write(item)
            lag = time.time() - (self._started + item.shown)
            saving.least_lag, saving.most_lag = min(saving.least_lag, lag), max(saving.most_lag, lag)
            self._reached = saving.offset + item.shown - saving.origin + 1
            self._covered = self._started + item.shown + 1 / connection.format.rate
            # Footage from the future, as when a file is served at full speed, is not late for waiting.
            early = max(0.0, -lag - _EARLY)
            saving.reader.put(item.packet, item.shown - saving.origin, item.arrival + early)
            self.heard, self.trouble = time.monotonic(), ""
            if saving.reader.has_changed_size:
                raise StreamBreak("the picture's size changed")
            if early:
                self._wait_for_analysis(saving, early)

    def _wait_for_analysis(self, saving: _Saving, longest: float) -> None:
        deadline = time.monotonic() + longest
        while sum(reader.backlog for reader in list(self._readers)) > _AHEAD and time.monotonic() < deadline:
            self.heard, saving.was_held_back = time.monotonic(), True
            if self.stopping.wait(0.01):
                return

    @property
    def _longest_wait(self) -> float:
        """Of a packet for its analysis. It is twice as long at first, while the nodes load their kernels."""
        return self._limits.backlog * (1 + (time.monotonic() - self._connected < _STEADY))

    def _catch_up(self) -> None:
        readers = list(self._readers)
        if any(time.monotonic() - reader.oldest_due > self._longest_wait for reader in readers):
            self.dropped += sum(reader.drop(_DROPPED) for reader in readers)

    def _may_thin(self, waited: float) -> bool:
        self.delay = max(0.0, waited)
        if waited < self._limits.backlog / 20:
            self._is_thinning = False
        elif waited > self._longest_wait / 4:
            self._is_thinning = True
        self._skips_next = self._is_thinning and not self._skips_next
        self.thinned += self._skips_next
        return self._skips_next

    def _is_due(self, saving: _Saving, item: TimedPacket) -> bool:
        """A file ends between events if it can, and soon after one, so that its results are out."""
        limits, length = self._limits, item.shown - saving.origin
        if saving.file.size > limits.file_bytes:
            return True
        if self._is_busy:
            return length >= 2 * limits.file_seconds
        has_news = self._has_news and len(self._readers) == 1
        return length >= limits.file_seconds / (10 if has_news else 1)

    def _begin_file(self, connection: Connection, item: TimedPacket) -> _Saving:
        before, stream = self._saving, connection.format
        if before:
            self._started += before.drift(item.shown - before.origin, self._limits.drift)
        else:
            # `run` counts the time of joined files by the clock. On its grid, it picks the same frames.
            slot = max(1, round(stream.rate / (self._analysed_rate or stream.rate))) / stream.rate
            self._started += -wall_seconds(self._clock(item)) % min(slot, _MOST_ALIGNMENT)
        start = self._clock(item)
        stem = start.strftime(CLOCK_NAME.replace("%f", f"{start.microsecond // 1000:03}"))
        path = self._folders.footage / f"{stem}{suffix_for(stream)}"
        name = f"{self._folders.name}/{path.name}"
        offset = round(before.offset + item.shown - before.origin, 6) if before else self._time_after_break()
        folder = f"{self._folders.name}/{path.name.replace('.', '_')}"
        file = SourceFile(
            path, name, folder, "", self._camera, start, "this machine's clock", offset=offset, begin=offset
        )
        video = Recording(*with_aspect(stream.shown, self._aspect), stream.rate, (file,))
        reader = GrowingReader(video, stream, self._may_thin)
        part = Part(video, reader, is_saved=True)
        begin_journal(self._folders.journals, part, self._seal)
        path.parent.mkdir(parents=True, exist_ok=True)
        saving = _Saving(StreamFile(path, connection, item.shown), reader, item.shown, offset)
        self._end_file()
        self._saving = saving
        self._readers.append(reader)
        self._parts.put(part)
        return saving

    def _clock(self, item: TimedPacket) -> datetime:
        return datetime.fromtimestamp(round(self._started + item.shown, 3), UTC).astimezone(self._zone)

    def _end_file(self) -> None:
        if saving := self._saving:
            self._saving = None
            saving.file.close()
            saving.reader.end()

    def _break(self) -> None:
        with self._writing:
            self._end_file()
            self._parts.put(None)

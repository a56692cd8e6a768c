"""Signs of life from tasks, by which the driver shows progress, notices a hang and names a crash."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import ray

from watchgraph.running.pulse import FRAME, NODE, Pulse, Reading, new_pulse

BEAT_SECONDS = 0.5


class Beat(NamedTuple):
    reading: Reading
    is_exact: bool
    """The task was still there when it stopped, if it sends no other."""


class Monitor:
    """An actor that holds the latest beat of each task."""

    def __init__(self) -> None:
        self._beats: dict[int, Beat] = {}

    def note(self, flight: int, beat: Beat) -> None:
        self._beats[flight] = beat

    def read(self) -> dict[int, Beat]:
        beats, self._beats = self._beats, {}
        return beats


class _Retracing(Pulse):
    """From where an earlier attempt was last heard of, it reports each call before it is made."""

    def __init__(self, monitor: Any, flight: int, since: Reading) -> None:
        super().__init__(new_pulse())
        self._monitor, self._flight, self._since = monitor, flight, since

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value)
        reading = Reading(*self)
        if index in (NODE, FRAME) and reading[:2] >= self._since[:2]:
            ray.get(self._monitor.note.remote(self._flight, Beat(reading, True)))


@contextmanager
def beating(monitor: Any, flight: int, retrace_from: Reading | None) -> Iterator[Pulse]:
    pulse = _Retracing(monitor, flight, retrace_from) if retrace_from else new_pulse()
    done = threading.Event()

    def beat() -> None:
        last = None
        while last is None or not done.wait(BEAT_SECONDS):
            reading = Reading(*pulse)
            monitor.note.remote(flight, Beat(reading, reading == last or retrace_from is not None))
            last = reading

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield pulse
    finally:
        done.set()

"""Signs of life from tasks, by which the driver shows progress, names a crash, and stops a task."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError

from watchgraph.running.pulse import FRAME, NODE, Pulse, Reading, new_pulse

BEAT_SECONDS = 0.5


class Beat(NamedTuple):
    reading: Reading
    is_exact: bool
    """The task was still there when it stopped, if it sends no other."""


class Monitor:
    """An actor that holds the latest beat of each task, and decides when it may end."""

    def __init__(self) -> None:
        self._beats: dict[int, Beat] = {}
        self._ending: set[int] = set()
        self._held: set[int] = set()

    def note(self, flight: int, beat: Beat) -> None:
        self._beats[flight] = beat

    def read(self) -> dict[int, Beat]:
        beats, self._beats = self._beats, {}
        return beats

    def may_end(self, flight: int) -> bool:
        if flight not in self._held:
            self._ending.add(flight)
        return flight in self._ending

    def hold(self, flights: set[int]) -> set[int]:
        """Keep these from ending until the next call. Returns those for which it was not too late."""
        self._held = flights - self._ending
        return self._held


def stop(monitor: Any, references: Mapping[int, Any]) -> None:
    """Cancel these `stoppable` tasks, except for those that are ending anyway.

    Ray aborts the driver if a task's answer arrives during `ray.cancel` ("Tried to complete task that was
    not pending"), so the tasks are kept from answering meanwhile.
    """
    for flight in ray.get(monitor.hold.remote(set(references))):
        ray.cancel(references[flight], force=True)
    # A cancel is lost if it overtakes its task on the way to a worker. That task must still end.
    monitor.hold.remote(set())


@contextmanager
def stoppable(monitor: Any, flight: int) -> Iterator[None]:
    try:
        yield
    finally:
        # Unlike `ray.get`, a future does not lend the core out, for which Ray would start another worker.
        with suppress(RayError):
            while not monitor.may_end.remote(flight).future().result():
                time.sleep(BEAT_SECONDS)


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

    def send(last: Reading | None) -> Reading:
        reading = Reading(*pulse)
        monitor.note.remote(flight, Beat(reading, reading == last or retrace_from is not None))
        return reading

    def beat(last: Reading) -> None:
        while not done.wait(BEAT_SECONDS):
            last = send(last)

    # The first goes from this thread. A task that hung with the GIL before it would pass for one in a queue.
    threading.Thread(target=beat, args=[send(None)], daemon=True).start()
    try:
        yield pulse
    finally:
        done.set()

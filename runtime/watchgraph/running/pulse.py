"""A sign of life from running work: which node has which frame.

It is written before every call, so it must be cheap, and it must outlast a process that crashes or hangs.
A few numbers in a memory-mapped file do both.
"""

import mmap
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

_LAYOUT = struct.Struct("6d")
STAGE, STEP, FRAME, SECONDS, TICKS, SCANNING = range(6)


class Reading(NamedTuple):
    stage: float = 0
    step: float = 0
    frame: float = -1
    seconds: float = 0
    """Of footage done by this piece of work."""
    ticks: float = 0
    """Rises while work goes on that is no call of a node: reading, or waiting for other work."""
    scanning: float = 0
    """1 while a file's packets are read through, which for a day's file on a network takes minutes."""


Pulse = Any
"""A `memoryview` of doubles, indexed by the constants above."""


def new_pulse() -> Pulse:
    return memoryview(bytearray(_LAYOUT.pack(*Reading()))).cast("d")


@contextmanager
def shared_pulse(path: Path) -> Iterator[Pulse]:
    path.write_bytes(_LAYOUT.pack(*Reading()))
    with path.open("r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    done = threading.Event()

    def publish() -> None:
        # Other machines see a mapped file on network storage only once it is flushed.
        while not done.wait(1.0):
            mapped.flush()

    threading.Thread(target=publish, daemon=True).start()
    try:
        yield memoryview(mapped).cast("d")
    finally:
        done.set()


def read_pulse(path: Path) -> Reading | None:
    """`None` until the work has begun."""
    try:
        return Reading(*_LAYOUT.unpack(path.read_bytes()))
    except (FileNotFoundError, struct.error):
        return None

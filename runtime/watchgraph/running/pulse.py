"""Where running work has got to. It is written before every call of a node, so it is a plain list."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

STAGE, SECONDS, NODE, FRAME, TICKS, WAITING = range(6)


class Reading(NamedTuple):
    stage: int = 0
    seconds: float = 0.0
    """Of footage done by this piece."""
    node: str = ""
    frame: int = -1
    ticks: int = 0
    """Rises while a node reads frames, to cut clips say."""
    waiting: bool = False
    """For other work, or for a file's packets to be read through, which on a network takes minutes."""


Pulse = list[Any]
"""A `Reading`, indexed by the constants above."""


def new_pulse() -> Pulse:
    return list(Reading())


@contextmanager
def waiting(pulse: Pulse) -> Iterator[None]:
    pulse[WAITING] = True
    try:
        yield
    finally:
        pulse[WAITING] = False

"""Keeping the start short."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_is_our_process = False


def claim_process() -> None:
    """For the command and for workers. In a user's program, the collector must keep seeing every object."""
    global _is_our_process
    _is_our_process = True
    # Reading records makes many small objects at once, and no cycles.
    gc.set_threshold(100_000)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and no garbage, so searching among them only wastes time."""
    was_on, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if _is_our_process and len(sys.modules) > modules:
            gc.freeze()
        if was_on:
            gc.enable()

"""How many objects a frame may hold."""

from watchgraph import InputError, Stamp

MAX_OBJECTS = 1000


def check_object_count(count: int, at: Stamp, remedy: str) -> None:
    if count > MAX_OBJECTS:
        raise InputError(f"frame {at.frame} has {count} objects, and the limit is {MAX_OBJECTS}. {remedy}")

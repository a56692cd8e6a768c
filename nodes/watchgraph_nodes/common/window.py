"""Looking a moment back and a moment ahead."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

LONGEST_STEP = 0.5
"""Seconds that one frame can stand for. A longer step passed over footage."""


class Window(Generic[Item]):
    """Gives each item back, late and in order, with all those within `reach` seconds of it."""

    def __init__(self, reach: float) -> None:
        # Rounding must not decide whether a frame exactly `reach` away is in.
        self.reach = reach + 1e-3
        self.times: deque[float] = deque()
        self.items: deque[Item] = deque()
        self.next = 0

    def add(self, time: float, item: Item) -> list[tuple[Item, list[Item]]]:
        ready = []
        while self.next < len(self.times) and self.times[self.next] + self.reach < time:
            ready.append(self._take())
        self.times.append(time)
        self.items.append(item)
        return ready

    def flush(self) -> Iterator[tuple[Item, list[Item]]]:
        while self.next < len(self.times):
            yield self._take()

    def _take(self) -> tuple[Item, list[Item]]:
        oldest = self.times[self.next] - self.reach
        while self.times[0] < oldest:
            self.times.popleft()
            self.items.popleft()
            self.next -= 1
        self.next += 1
        return self.items[self.next - 1], list(self.items)

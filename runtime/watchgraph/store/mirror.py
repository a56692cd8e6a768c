"""Hiding the latency of a cache in a bucket. Its objects never change, so what was seen once still holds."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from watchgraph.core.places import request

LARGEST = 8 << 20
"""Bytes of an object that is kept in memory."""
_ROOM = 128 << 20
_MOST_WRITES = 32
_WRITERS = ThreadPoolExecutor(8)


class Mirror:
    """Remembers the newest objects, and writes in the background. A copy for another process starts empty."""

    def __init__(self) -> None:
        self.entries: dict[str, list[Any]] = {}
        """By partition."""
        self._objects: OrderedDict[str, bytes] = OrderedDict()
        self._bytes = 0
        self._writes: list[Future[None]] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Mirror, ()

    def read(self, url: str) -> bytes:
        if (content := self._objects.get(url)) is None:
            if self._writes:
                self.flush()
            content = self._objects.get(url) or request("cat_file", url)
        self.remember(url, content)
        return content

    def remember(self, url: str, content: bytes) -> None:
        if len(content) <= LARGEST:
            with self._lock:
                self._bytes += len(content) - len(self._objects.pop(url, b""))
                self._objects[url] = content
                while self._bytes > _ROOM:
                    self._bytes -= len(self._objects.popitem(last=False)[1])

    def write_behind(self, write: Callable[[], None]) -> None:
        if len(self._writes) >= _MOST_WRITES:
            self.flush()
        with self._lock:
            self._writes.append(_WRITERS.submit(write))

    def flush(self) -> None:
        """Wait for all that was written, and raise the first error."""
        writes = list(self._writes)
        wait(writes)
        for write in writes:
            write.result()
        with self._lock:
            self._writes = [write for write in self._writes if write not in writes]

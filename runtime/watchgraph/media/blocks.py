"""Reading an object in a store by blocks, each of which is fetched once."""

import hashlib
import io
import os
import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

BLOCK = 512 * 1024
BLOCKS_A_MACHINE = 8192
_FIRST_BLOCK, _LAST_BLOCK = 256 * 1024, 64 * 1024
"""They are smaller, since a header and a first frame seldom need more."""
_READ_AHEAD = 8
_IN_MEMORY = 128

Sharing = Callable[[str, Callable[[], bytes]], bytes]
"""Gives the block of a key: one that another process has fetched, or else from the function."""


def unshared(_key: str, fetch: Callable[[], bytes]) -> bytes:
    return fetch()


class InFolder:
    """Shares blocks between the processes of a machine."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __call__(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        path = self._folder / key
        with suppress(OSError), FileLock(self._folder / f"{key[:3]}.lock"):
            with suppress(FileNotFoundError):
                return path.read_bytes()
            content = fetch()
            # A full disk only costs another fetch.
            with suppress(OSError):
                path.with_suffix(".part").write_bytes(content)
                path.with_suffix(".part").replace(path)
                if key.endswith("00"):
                    self._make_room()
            return content
        return fetch()

    def _make_room(self) -> None:
        kept = [entry for entry in os.scandir(self._folder) if "." not in entry.name]
        room = BLOCKS_A_MACHINE * BLOCK
        for entry in sorted(kept, key=lambda entry: -entry.stat().st_mtime):
            if (room := room - entry.stat().st_size) < 0:
                os.unlink(entry)


class _Blocks:
    """The newest blocks, in this process."""

    def __init__(self) -> None:
        self.sharing: Sharing = unshared
        self._held: OrderedDict[str, Future[bytes]] = OrderedDict()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(16)

    def get(self, key: str, fetch: Callable[[], bytes]) -> Future[bytes]:
        with self._lock:
            block = self._held.pop(key, None)
            if block is None or (block.done() and block.exception()):
                block = self._pool.submit(self.sharing, key, fetch)
            self._held[key] = block
            if len(self._held) > _IN_MEMORY:
                self._held.popitem(last=False)
            return block

    def finish_requests(self) -> None:
        with self._lock:
            blocks = list(self._held.values())
        wait(blocks)


_BLOCKS = _Blocks()


@contextmanager
def shared(sharing: Sharing) -> Iterator[None]:
    before, _BLOCKS.sharing = _BLOCKS.sharing, sharing
    try:
        yield
    finally:
        _BLOCKS.sharing = before
        _BLOCKS.finish_requests()


class BlockReader(io.RawIOBase):
    def __init__(self, name: str, version: str, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self.name, self._size, self._fetch = name, size, fetch
        # Without a version, what another reader fetched may be out of date.
        self._identity = ascii((name, version or os.urandom(8), size))
        inner = [*range(_FIRST_BLOCK, size - _LAST_BLOCK, BLOCK), size - _LAST_BLOCK]
        self._borders = [0, *(inner if size > _FIRST_BLOCK + _LAST_BLOCK else ()), size]
        self._position, self._number, self._in_a_row, self._block = 0, -1, 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        number = bisect_right(self._borders, self._position) - 1
        at = self._position - self._borders[number]
        if number != self._number:
            self._in_a_row = self._in_a_row + 1 if number == self._number + 1 and number else 0
            stop = min(number + 1 + min(2 * self._in_a_row, _READ_AHEAD), len(self._borders) - 1)
            wanted, *_ = [self._request(ahead) for ahead in range(number, stop)]
            self._block, self._number = wanted.result(), number
        content = self._block[at : at + len(buffer)]
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def request_ends(self, *, reading_on: bool) -> None:
        last = len(self._borders) - 2
        for number in (*range(min(_READ_AHEAD if reading_on else 1, last)), last):
            self._request(number)

    def _request(self, number: int) -> Future[bytes]:
        key = hashlib.blake2b(f"{self._identity} {number}".encode(), digest_size=16).hexdigest()
        return _BLOCKS.get(key, lambda: self._fetch(*self._borders[number : number + 2]))

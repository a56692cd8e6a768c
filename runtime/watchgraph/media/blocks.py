"""Reading an object in a store by blocks, each of which is fetched once."""

import hashlib
import io
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

BLOCK = 512 * 1024
_READ_AHEAD = 8
_IN_MEMORY = 128
_ON_DISK = 8192


class _Blocks:
    """The newest blocks, in this process and perhaps in a folder that a machine's workers share."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self._held: OrderedDict[str, Future[bytes]] = OrderedDict()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(16)
        self._written = 0

    def get(self, key: str, fetch: Callable[[], bytes]) -> Future[bytes]:
        with self._lock:
            block = self._held.pop(key, None)
            if block is None or (block.done() and block.exception()):
                block = (
                    self._pool.submit(self._shared, key, fetch) if self.folder else self._pool.submit(fetch)
                )
            self._held[key] = block
            if len(self._held) > _IN_MEMORY:
                self._held.popitem(last=False)
            return block

    def _shared(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        assert self.folder
        path = self.folder / key
        with suppress(OSError), FileLock(self.folder / f"{key[:3]}.lock"):
            with suppress(FileNotFoundError):
                return path.read_bytes()
            content = fetch()
            # A full disk only costs another fetch.
            with suppress(OSError):
                path.with_suffix(".part").write_bytes(content)
                path.with_suffix(".part").replace(path)
                self._make_room(self.folder)
            return content
        return fetch()

    def _make_room(self, folder: Path) -> None:
        self._written += 1
        if self._written % 256 == 0:
            kept = [entry for entry in os.scandir(folder) if "." not in entry.name]
            for entry in sorted(kept, key=lambda entry: entry.stat().st_mtime)[:-_ON_DISK]:
                os.unlink(entry)


_BLOCKS = _Blocks()


def share_blocks(folder: Path | None) -> None:
    """Keep up to 4 GB of fetched blocks in a private folder, which the caller makes and removes."""
    _BLOCKS.folder = folder


class BlockReader(io.RawIOBase):
    def __init__(self, name: str, version: str, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self.name, self._size, self._fetch = name, size, fetch
        # Without a version, what another reader fetched may be out of date.
        self._identity = ascii((name, version or os.urandom(8), size))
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
        number, at = divmod(self._position, BLOCK)
        if number != self._number:
            self._in_a_row = self._in_a_row + 1 if number == self._number + 1 and number else 0
            stop = min(number + 1 + min(self._in_a_row, _READ_AHEAD), -(-self._size // BLOCK))
            wanted, *_ = [self._request(ahead) for ahead in range(number, stop)]
            self._block, self._number = wanted.result(), number
        content = self._block[at : at + len(buffer)]
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def request_ends(self) -> None:
        for number in (0, (self._size - 1) // BLOCK):
            self._request(number)

    def _request(self, number: int) -> Future[bytes]:
        key = hashlib.blake2b(f"{self._identity} {number}".encode(), digest_size=16).hexdigest()
        return _BLOCKS.get(key, lambda: self._fetch(number * BLOCK, min(self._size, (number + 1) * BLOCK)))

"""Where a cache lies: on a disk, or in a bucket, whose latency must be hidden. Paths are below its root."""

import io
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from watchgraph.core.places import (
    Answer,
    file_version,
    names_below,
    put,
    request,
    scratch_folder,
    side_by_side,
    upload,
)

Index = Callable[[dict[str, str | None]], tuple[str, bytes]]
"""From the version of each file that was uploaded, the path and content of a file that lists them."""

_LARGEST_REMEMBERED, _MOST_REMEMBERED = 8 << 20, 128 << 20
_MOST_WRITES = 32
_WRITERS = ThreadPoolExecutor(8)


class Disk:
    def __init__(self, root: str) -> None:
        self.root = root

    def ask(self, method: str, path: str, *args: Any, **options: Any) -> Any:
        """Call a method of fsspec's."""
        return request(method, f"{self.root}/{path}", *args, **options)

    def each(self, ask: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
        return list(map(ask, items))

    def names_in(self, folder: str, prefix: str = "") -> list[str]:
        # NFS remembers a failed look-up, and would then hide what another machine puts there.
        os.makedirs(f"{self.root}/{folder}", exist_ok=True)
        with suppress(FileNotFoundError):
            return sorted(name for name in os.listdir(f"{self.root}/{folder}") if name.startswith(prefix))
        return []

    def open(self, path: str, *, afresh: bool = False) -> IO[bytes]:
        return open(f"{self.root}/{path}", "rb")

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.ask("rm", path, recursive=True)

    def workspace(self, path: str) -> AbstractContextManager[Path]:
        """The folder on this machine in which the files of `path` are written."""
        Path(self.root, path).mkdir(parents=True)
        return nullcontext(Path(self.root, path))

    def keep(self, path: str, workspace: Path, index: Index, last: dict[str, bytes]) -> None:
        """Store the files of a workspace, then their index, and then the files in `last`."""
        for name, content in (index({}), *last.items()):
            Path(self.root, name).write_bytes(content)

    def flush(self) -> None:
        """Wait for all that was written, and raise the first error."""


class Bucket(Disk):
    """It writes in the background. Objects never change, so it remembers those that it has seen lately."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._listed: dict[str, list[str]] = {}
        self._objects: OrderedDict[str, bytes] = OrderedDict()
        self._bytes = 0
        self._writes: list[Future[None]] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Bucket, (self.root,)

    def each(self, ask: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
        return side_by_side(ask, items)

    def names_in(self, folder: str, prefix: str = "") -> list[str]:
        """With a prefix, an earlier answer may serve."""
        if prefix and folder in self._listed:
            return list(self._listed[folder])
        paths = []
        with suppress(FileNotFoundError):
            # Without the prefix, s3fs answers a miss by listing the whole folder above.
            paths = (
                self.ask("find", folder, prefix=prefix) if prefix else self.ask("ls", folder, detail=False)
            )
        names = sorted(name for path in paths if (name := path.rpartition("/")[2]).startswith(prefix))
        if prefix and names:
            self._listed[folder] = list(names)
        return names

    def present(self, folder: str, names: Collection[str]) -> set[str]:
        """Those of `names` that are in a folder. Nobody need ask again about the rest."""
        absent = set(names).difference(self.names_in(folder))
        self._listed |= {f"{folder}/{name}": [] for name in absent}
        return set(names) - absent

    def open(self, path: str, *, afresh: bool = False) -> IO[bytes]:
        if afresh or path not in self._objects:
            self.flush()
        if afresh:
            return self.ask("open", path, "rb")
        content = self._objects.get(path) or self.ask("cat_file", path)
        self._remember(path, content)
        return io.BytesIO(content)

    def remove(self, path: str) -> None:
        self.flush()
        self._listed.pop(path.rpartition("/")[0], None)
        super().remove(path)

    def workspace(self, path: str) -> AbstractContextManager[Path]:
        return scratch_folder()

    def keep(self, path: str, workspace: Path, index: Index, last: dict[str, bytes]) -> None:
        versions, unsent = dict[str, str | None](), {}
        for name in names_below(workspace):
            if (workspace / name).stat().st_size <= _LARGEST_REMEMBERED:
                unsent[name] = (workspace / name).read_bytes()
                self._remember(f"{path}/{name}", unsent[name])
            else:
                upload(workspace / name, f"{self.root}/{path}/{name}")
                versions[name] = file_version(f"{self.root}/{path}/{name}")

        def send() -> None:
            sent = side_by_side(lambda name: put(f"{self.root}/{path}/{name}", unsent[name]), unsent)
            for name, content in (index(versions | dict(zip(unsent, sent, strict=True))), *last.items()):
                self.ask("pipe_file", name, content)
                self._remember(name, content)

        for name, content in last.items():
            folder, _, base = name.rpartition("/")
            self._remember(name, content)
            self._listed.setdefault(folder, []).insert(0, base)
        if len(self._writes) >= _MOST_WRITES:
            self.flush()
        with self._lock:
            self._writes.append(_WRITERS.submit(send))

    def flush(self) -> None:
        writes = list(self._writes)
        wait(writes)
        for write in writes:
            write.result()
        with self._lock:
            self._writes = [write for write in self._writes if write not in writes]

    def _remember(self, path: str, content: bytes) -> None:
        if len(content) <= _LARGEST_REMEMBERED:
            with self._lock:
                self._bytes += len(content) - len(self._objects.pop(path, b""))
                self._objects[path] = content
                while self._bytes > _MOST_REMEMBERED:
                    self._bytes -= len(self._objects.popitem(last=False)[1])

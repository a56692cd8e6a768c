"""An output in a bucket, which has no locks and no renames."""

import threading
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

from watchgraph.core.fingerprint import content_digest
from watchgraph.core.places import (
    PathText,
    file_version,
    names_below,
    request,
    scratch_folder,
    side_by_side,
    upload,
    url_of,
    versions_below,
)
from watchgraph.store.cache import Blob, Cache
from watchgraph.store.output import RUN_FILE, Listed, Output, OutputFolder, Version, as_lines, written_twice

HEARTBEAT_SECONDS = 5.0


def open_output(path: PathText, inputs: Collection[PathText]) -> Output:
    return (OutputBucket if url_of(path) else OutputFolder)(path, inputs)


class OutputBucket(Output):
    """What a cache in the same store holds is copied by the store, and does not pass through this machine."""

    def __init__(self, path: PathText, inputs: Collection[PathText]) -> None:
        super().__init__(path, inputs)
        self._url, self._lock = url_of(path), f"{self.private}/lock"
        self._protocol = self._url.partition("://")[0]
        self._run = uuid.uuid4().hex.encode()
        self._present: dict[str, str] = {}
        self._cached: dict[str, tuple[Cache, Blob]] = {}

    def stage_cached(self, name: str, cache: Cache, blob: Blob) -> None:
        if not cache.root.startswith(f"{self._protocol}://"):
            super().stage_cached(name, cache, blob)
            return
        self.check_free(name)
        if self._cached.setdefault(name, (cache, blob))[1].sha256 != blob.sha256:
            raise written_twice(name)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The lock is an object that its holder keeps rewriting. One that stands still is a dead run's."""
        if found := self._holder():
            for _ in range(3):
                time.sleep(HEARTBEAT_SECONDS)
                if self._holder() not in (found, b""):
                    raise self._busy()
        ended = threading.Event()

        def renew() -> None:
            for beat in count():
                if ended.wait(HEARTBEAT_SECONDS):
                    return
                with suppress(OSError):
                    if self._holds_lock():
                        request("pipe_file", self._lock, b"%s %d" % (self._run, beat))

        # This tries the rights to write, delete and list before any work.
        request("pipe_file", self._lock, self._run)
        heartbeat = threading.Thread(target=renew, daemon=True)
        heartbeat.start()
        try:
            self._present = versions_below(self._url)
            request("rm_file", f"{self.private}/nothing")
            with scratch_folder() as self.scratch:
                yield
        finally:
            ended.set()
            heartbeat.join()
            with suppress(OSError):
                if self._holds_lock():
                    left = request("find", f"{self.private}/scratch", prefix="cache/")
                    side_by_side(partial(request, "rm_file"), [f"{self._protocol}://{name}" for name in left])
                    request("rm_file", self._lock)

    def _holder(self) -> bytes:
        with suppress(FileNotFoundError):
            return request("cat_file", self._lock)
        return b""

    def _holds_lock(self) -> bool:
        return self._holder().startswith(self._run)

    def is_taken(self, name: str) -> bool:
        return name in self._present

    def _version(self, name: str) -> Version:
        return None if ".." in name.split("/") else self._present.get(name)

    def _staged(self) -> Mapping[str, Version]:
        local = names_below(self._new)
        for name in self._cached.keys() & local:
            if content_digest(self._new / name) != self._cached[name][1].sha256:
                raise written_twice(name)
        return dict.fromkeys([*self._cached, *local])

    def _replace(self, new: Listed, stale: list[str], kept: Listed) -> None:
        side_by_side(_check, self._cached.values())
        if not self._holds_lock():
            raise self._busy()
        request("pipe_file", str(self._list), (as_lines(self._own) + as_lines(new)).encode())
        if RUN_FILE in new:
            self._remove(RUN_FILE)
        side_by_side(self._remove, stale)
        side_by_side(self._put, new.keys() - {RUN_FILE})
        if RUN_FILE in new:
            self._put(RUN_FILE)
        present = versions_below(self._url)
        kept |= {name: (present.get(name), lasts) for name, (_, lasts) in new.items()}
        request("pipe_file", str(self._list), as_lines(kept).encode())

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            request("rm_file", f"{self._url}/{name}")

    def _put(self, name: str) -> None:
        if name in self._cached:
            cache, blob = self._cached[name]
            request("cp_file", f"{cache.root}/{blob.path}", f"{self._url}/{name}")
        else:
            upload(self._new / name, f"{self._url}/{name}")


def _check(stored: tuple[Cache, Blob]) -> None:
    cache, blob = stored
    if file_version(f"{cache.root}/{blob.path}") != blob.version:
        cache.read_out(blob)

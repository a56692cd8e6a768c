"""An output in a bucket, which has no locks and no renames."""

import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from watchgraph.core.places import (
    PathText,
    file_version,
    request,
    scratch_folder,
    side_by_side,
    upload,
    url_of,
    versions_below,
)
from watchgraph.store.output import RUN_FILE, Cached, Listed, Output, Version, as_lines
from watchgraph.store.upkeep import repeating

HEARTBEAT_SECONDS = 5.0


def open_output(path: PathText, inputs: Collection[PathText]) -> Output:
    return (OutputBucket if url_of(path) else Output)(path, inputs)


class OutputBucket(Output):
    """What a cache in the same store holds is copied by the store, and does not pass through this machine."""

    def __init__(self, path: PathText, inputs: Collection[PathText]) -> None:
        super().__init__(path, inputs)
        self._url, self._lock = url_of(path), f"{self.private}/lock"
        self._protocol = self._url.partition("://")[0]
        self._run = uuid.uuid4().hex.encode()
        self._present: dict[str, str] = {}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The lock is an object that its holder keeps rewriting. One that stands still is a dead run's."""
        if found := self._holder():
            for _ in range(3):
                time.sleep(HEARTBEAT_SECONDS)
                if self._holder() not in (found, b""):
                    raise self._busy()

        def renew() -> None:
            if self._holds_lock():
                request("pipe_file", self._lock, self._run + uuid.uuid4().bytes)

        # This tries the rights to write, delete and list before any work.
        request("pipe_file", self._lock, self._run)
        try:
            with repeating(renew, HEARTBEAT_SECONDS), scratch_folder() as self.scratch:
                self._present = versions_below(self._url)
                request("rm_file", f"{self.private}/nothing")
                yield
        finally:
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

    def _version(self, name: str, listed: Collection[Version]) -> Version:
        return None if ".." in name.split("/") else self._present.get(name)

    def _replace(self, stale: list[str], kept: Listed) -> None:
        sources = dict(zip(self._new, side_by_side(self._ready, enumerate(self._new)), strict=True))
        if not self._holds_lock():
            raise self._busy()

        def put(name: str) -> None:
            if url_of(sources[name]):
                request("cp_file", sources[name], f"{self._url}/{name}")
            else:
                upload(Path(sources[name]), f"{self._url}/{name}")

        def listed(versions: Mapping[str, str]) -> Listed:
            return {name: (versions.get(name), lasts) for name, (_, lasts) in self._new.items()}

        request("pipe_file", str(self._list), (as_lines(self._own) + as_lines(listed({}))).encode())
        if RUN_FILE in sources:
            self._remove(RUN_FILE)
        side_by_side(self._remove, stale)
        side_by_side(put, sources.keys() - {RUN_FILE})
        if RUN_FILE in sources:
            put(RUN_FILE)
        request("pipe_file", str(self._list), as_lines(kept | listed(versions_below(self._url))).encode())

    def _ready(self, item: tuple[int, str]) -> str:
        """Where a staged file is taken from, once it has proved sound."""
        number, name = item
        source = self._sources[name]
        if not (isinstance(source, Cached) and source.cache.root.startswith(f"{self._protocol}://")):
            return self._on_disk(name, number)
        if file_version(url := f"{source.cache.root}/{source.blob.path}") != source.blob.version:
            source.cache.read_out(source.blob)
        return url

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            request("rm_file", f"{self._url}/{name}")

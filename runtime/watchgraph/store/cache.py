"""Finished work, on any storage that fsspec reaches.

An entry is a folder of its writer's own, and counts once its manifest, written last, is there. So nothing
is locked, renamed or changed, and two workers that do the same work merely leave two entries.
"""

import hashlib
import os
import secrets
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import fsspec
from filelock import FileLock
from platformdirs import user_cache_path

from watchgraph.core.errors import OutputError
from watchgraph.store.seal import DamagedError, Seal, pack

_MANIFEST, _INDEX = ".manifest", "index"


class Blob(NamedTuple):
    path: str
    """Below the cache."""
    sha256: str


@dataclass(frozen=True)
class Entry:
    folder: str = ""
    """Below the cache."""
    note: Any = None
    """What its writer says of it."""
    provisional: bool = False
    """It rests on a failure that the next run may not meet, so it has no manifest."""


@dataclass
class Draft:
    """An entry that is being written: files go below `folder`, on this machine."""

    folder: Path
    seal: Seal
    name: str
    borrowed: dict[str, Blob] = field(default_factory=dict)
    """Files that other entries hold."""

    def save(self, name: str, packed: bytes) -> None:
        (self.folder / name).write_bytes(self.seal.at(name).close(packed))


def user_folder() -> Path:
    """This user's cache on this machine. Nobody else may read it."""
    named = os.environ.get("WATCHGRAPH_CACHE", "")
    home = Path(named) if named and "://" not in named else user_cache_path("watchgraph")
    # A folder of its own keeps eviction away from the user's files.
    folder = home.expanduser().resolve() / "watchgraph-cache"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid"):
        if folder.stat().st_uid != os.getuid():
            raise OutputError(f"the cache {folder} is another user's. Set WATCHGRAPH_CACHE to your own.")
        folder.chmod(0o700)
    # Backup programs pass over a folder with this file, and so does the search for footage.
    (folder / "CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    return folder


def user_seal() -> Seal:
    file = user_folder() / "secret"
    with FileLock(file.with_suffix(".lock")):
        if not file.exists() or len(file.read_bytes().strip(b"\0")) != 64:
            file.write_text(secrets.token_hex(32))
        return Seal(file.read_bytes())


@dataclass
class Cache:
    root: str
    """A folder or a URL."""
    seal: Seal
    careful: bool = False
    """Read every entry through before trusting it."""
    bytes_written: int = 0
    """By this process."""
    memos: set[str] = field(default_factory=set)
    """The partitions of those that this process has used."""

    @classmethod
    def of_user(cls) -> "Cache":
        named = os.environ.get("WATCHGRAPH_CACHE", "")
        root = f"{named.rstrip('/')}/watchgraph-cache" if "://" in named else str(user_folder())
        return cls(root, user_seal())

    @property
    def is_local(self) -> bool:
        return "://" not in self.root

    @cached_property
    def fs(self) -> Any:
        protocol = fsspec.core.split_protocol(self.root)[0] or "file"
        options = {"auto_mkdir": True} if protocol == "file" else {"use_listings_cache": False}
        return fsspec.filesystem(protocol, **options)

    def names_in(self, folder: str) -> list[str]:
        try:
            return sorted(
                path.rpartition("/")[2] for path in self.fs.ls(f"{self.root}/{folder}", detail=False)
            )
        except FileNotFoundError:
            return []

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm(f"{self.root}/{path}", recursive=True)

    def entries(self, partition: str) -> list[Entry]:
        found = []
        for name in (name for name in self.names_in(f"entries/{partition}") if name.endswith(_MANIFEST)):
            folder = f"entries/{partition}/{name.removesuffix(_MANIFEST)}"
            # A manifest that does not open may be half written, or another user's.
            with suppress(DamagedError), self.open(folder + _MANIFEST) as file:
                found.append(Entry(folder, self.seal.at(folder).open(file.read())))
        return [entry for entry in found if not self.careful or self._is_sound(entry)]

    def _is_sound(self, entry: Entry) -> bool:
        try:
            for blob in self.files(entry).values():
                self.read_out(blob)
        except DamagedError:
            self.discard(entry)
            return False
        return True

    def discard(self, entry: Entry) -> None:
        if entry.folder:
            self.remove(entry.folder + _MANIFEST)
            self.remove(entry.folder)

    @contextmanager
    def drafting(self, partition: str) -> Iterator[Draft]:
        name = f"entries/{partition}/{uuid.uuid4().hex}"
        try:
            if self.is_local:
                Path(self.root, name).mkdir(parents=True)
                yield Draft(Path(self.root, name), self.seal.at(name), name)
            else:
                with TemporaryDirectory(prefix="watchgraph-") as folder:
                    yield Draft(Path(folder), self.seal.at(name), name)
        except BaseException:
            with suppress(OSError):
                self.discard(Entry(name))
            raise

    def commit(self, draft: Draft, note: Any, *, provisional: bool = False) -> Entry:
        index = dict(draft.borrowed)
        for file in (Path(top, name) for top, _, names in os.walk(draft.folder) for name in names):
            name = file.relative_to(draft.folder).as_posix()
            with file.open("rb") as content:
                index[name] = Blob(f"{draft.name}/{name}", hashlib.file_digest(content, "sha256").hexdigest())
            self.bytes_written += file.stat().st_size
            if not self.is_local:
                self.fs.put_file(str(file), f"{self.root}/{draft.name}/{name}")
        self._write(f"{draft.name}/{_INDEX}", draft.seal.at(_INDEX).close(pack(_INDEX, index)))
        if not provisional:
            self._write(draft.name + _MANIFEST, draft.seal.close(pack(_MANIFEST, note)))
        return Entry(draft.name, note, provisional)

    @contextmanager
    def memo(self, partition: str) -> Iterator[dict[str, Any]]:
        """A dictionary that is saved if it has grown."""
        entries = self.entries(partition)
        known = {key: value for entry in entries for key, value in entry.note.items()}
        size = len(known)
        self.memos.add(partition)
        yield known
        if len(known) > size:
            with self.drafting(partition) as draft:
                self.commit(draft, known)
            for entry in entries:
                self.discard(entry)

    def open(self, path: str) -> IO[bytes]:
        try:
            return self.fs.open(f"{self.root}/{path}", "rb")
        except FileNotFoundError as error:
            raise DamagedError(f"stored work is gone from {self.root}") from error

    def load(self, entry: Entry, name: str) -> Any:
        """What `Draft.save` was given."""
        with self.open(f"{entry.folder}/{name}") as file:
            return self.seal.at(entry.folder).at(name).open(file.read())

    def files(self, entry: Entry) -> dict[str, Blob]:
        """They may be one per frame, so the manifest does not list them."""
        return self.load(entry, _INDEX)

    def read_out(self, blob: Blob, target: IO[bytes] | None = None) -> None:
        """Copy a file, or only check it."""
        checksum = hashlib.sha256()
        with self.open(blob.path) as file:
            while block := file.read(1 << 20):
                checksum.update(block)
                if target:
                    target.write(block)
        if checksum.hexdigest() != blob.sha256:
            raise DamagedError(f"stored work in {self.root} is damaged")

    def _write(self, path: str, data: bytes) -> None:
        self.fs.pipe_file(f"{self.root}/{path}", data)
        self.bytes_written += len(data)

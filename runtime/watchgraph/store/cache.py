"""Finished work, on a disk or in a bucket.

An entry is a folder of its writer's own, and counts once its manifest, written last, is there. So nothing
is locked, renamed or changed, and two workers that do the same work merely leave two entries.
"""

import hashlib
import os
import secrets
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from watchgraph.core.errors import OutputError, UsageError, write_error
from watchgraph.core.fingerprint import content_digest
from watchgraph.core.places import names_below, private_folder, temporary_home, url_of
from watchgraph.store.seal import DamagedError, Seal, pack
from watchgraph.store.storage import Bucket, Disk

_MANIFEST_START, _MANIFEST, _INDEX = "whole-", ".manifest", "index"
_INDEX_BYTES_A_FILE = 200
_TAG, _TAG_CONTENT = "CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55\n"
_SHORTEST_SECRET = 32


class UnsharedCacheError(UsageError):
    """A machine of the cluster cannot use the cache."""


class Blob(NamedTuple):
    path: str
    """Below the cache."""
    sha256: str
    version: str | None = None
    """In a bucket, this shows that it is unchanged without reading it."""


@dataclass(frozen=True)
class CacheEntry:
    folder: str = ""
    """Below the cache."""
    note: Any = None
    """What its writer says of it."""
    provisional: bool = False
    """It rests on a failure that the next run may not meet, so it has no manifest."""


@dataclass
class CacheDraft:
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
    is_named = named and "://" not in named
    home = Path(named) if is_named else user_cache_path("watchgraph")
    try:
        # A folder of its own keeps eviction away from the user's files.
        return _tagged(home.expanduser().resolve() / "watchgraph-cache")
    except (OSError, OutputError) as error:
        if is_named:
            cause = write_error(error) if isinstance(error, OSError) else error
            raise OutputError(
                f"{cause}. Set WATCHGRAPH_CACHE to your own folder, or give --no-cache."
            ) from None
        return _tagged(temporary_home() / "watchgraph-cache")


def _tagged(folder: Path) -> Path:
    """Backup programs pass over a folder with this file, and so does the search for footage."""
    (private_folder(folder) / _TAG).write_bytes(_TAG_CONTENT)
    return folder


def user_seal(folder: Path | None = None) -> Seal:
    """The secret is WATCHGRAPH_SECRET, or else is kept in `folder`, by default this user's cache."""
    if secret := os.environ.get("WATCHGRAPH_SECRET", "").strip():
        if len(secret) < _SHORTEST_SECRET:
            raise UsageError(f"WATCHGRAPH_SECRET must be {_SHORTEST_SECRET} random characters or more")
        return Seal(secret.encode())
    file = (private_folder(folder) if folder else user_folder()) / "secret"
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
    """The partitions that this process has opened with `memo`."""

    def __post_init__(self) -> None:
        self.is_local = "://" not in self.root
        self.storage = Disk(self.root) if self.is_local else Bucket(self.root)
        self.ask, self.remove, self.flush = self.storage.ask, self.storage.remove, self.storage.flush

    @classmethod
    def of_user(cls, beside: str = "") -> "Cache":
        """Unless the user names one in a bucket, it is kept `beside` the results at that URL, if any."""
        named = os.environ.get("WATCHGRAPH_CACHE", "")
        if "://" in named:
            cache = cls(f"{url_of(named) or named.rstrip('/')}/watchgraph-cache", user_seal())
        elif beside:
            cache = cls(f"{beside}/.watchgraph/cache", user_seal())
        else:
            return cls(str(user_folder()), user_seal())
        cache.ask("pipe_file", _TAG, _TAG_CONTENT)
        return cache

    def look_up(self, partitions: Collection[str]) -> None:
        """Ask a bucket for all these at once, before `entries` is asked for each."""
        if isinstance(self.storage, Bucket):
            self.storage.each(self.entries, self.storage.present("entries", partitions))

    def entries(self, partition: str) -> list[CacheEntry]:
        found = []
        for name in self.storage.names_in(f"entries/{partition}", _MANIFEST_START):
            folder = f"entries/{partition}/{name.removeprefix(_MANIFEST_START).removesuffix(_MANIFEST)}"
            # A manifest that does not open may be half written, or another user's.
            with suppress(DamagedError), self.open(_manifest_of(folder)) as file:
                found.append(CacheEntry(folder, self.seal.at(folder).open(file.read())))
        return [entry for entry in found if not self.careful or self._is_sound(entry)]

    def _is_sound(self, entry: CacheEntry) -> bool:
        try:
            for blob in self.files(entry).values():
                self.read_out(blob)
        except DamagedError:
            self.discard(entry)
            return False
        return True

    def discard(self, entry: CacheEntry) -> None:
        if entry.folder:
            self.remove(_manifest_of(entry.folder))
            self.remove(entry.folder)

    @contextmanager
    def drafting(self, partition: str) -> Iterator[CacheDraft]:
        name = f"entries/{partition}/{uuid.uuid4().hex}"
        try:
            with self.storage.workspace(name) as folder:
                yield CacheDraft(folder, self.seal.at(name), name)
        except BaseException:
            with suppress(OSError):
                self.discard(CacheEntry(name))
            raise

    def commit(self, draft: CacheDraft, note: Any, *, provisional: bool = False) -> CacheEntry:
        """In a bucket, others see the entry only after `flush`."""
        manifest, blobs = draft.seal.close(pack(_MANIFEST, note)), dict(draft.borrowed)
        for name in names_below(draft.folder):
            blobs[name] = Blob(f"{draft.name}/{name}", content_digest(file := f"{draft.folder}/{name}"))
            self.bytes_written += os.path.getsize(file)
        self.bytes_written += len(manifest) + _INDEX_BYTES_A_FILE * len(blobs)

        def index(versions: dict[str, str | None]) -> tuple[str, bytes]:
            known = blobs | {name: blobs[name]._replace(version=new) for name, new in versions.items()}
            return f"{draft.name}/{_INDEX}", draft.seal.at(_INDEX).close(pack(_INDEX, known))

        self.storage.keep(
            draft.name, draft.folder, index, {} if provisional else {_manifest_of(draft.name): manifest}
        )
        return CacheEntry(draft.name, note, provisional)

    @contextmanager
    def memo(self, partition: str) -> Iterator[dict[str, Any]]:
        """A dictionary that lasts from run to run. It is saved at the end if it has grown."""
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

    def open(self, path: str, *, afresh: bool = False) -> IO[bytes]:
        try:
            return self.storage.open(path, afresh=afresh)
        except FileNotFoundError as error:
            raise DamagedError(f"stored work is gone from {self.root}") from error

    def load(self, entry: CacheEntry, name: str) -> Any:
        """What `CacheDraft.save` was given."""
        with self.open(f"{entry.folder}/{name}") as file:
            return self.seal.at(entry.folder).at(name).open(file.read())

    def files(self, entry: CacheEntry) -> dict[str, Blob]:
        """An entry's files by name. There may be one per frame, so the manifest does not list them."""
        return self.load(entry, _INDEX)

    def read_out(self, blob: Blob, target: IO[bytes] | None = None) -> None:
        """Copy a file, or only check it."""
        checksum = hashlib.sha256()
        with self.open(blob.path, afresh=True) as file:
            while block := file.read(1 << 20):
                checksum.update(block)
                if target:
                    target.write(block)
        if checksum.hexdigest() != blob.sha256:
            raise DamagedError(f"stored work in {self.root} is damaged")


def _manifest_of(folder: str) -> str:
    partition, _, name = folder.rpartition("/")
    return f"{partition}/{_MANIFEST_START}{name}{_MANIFEST}"

"""Finished work, on any storage that fsspec reaches.

An entry is a folder of its writer's own, and counts once its manifest, written last, is there. So nothing
is locked, renamed or changed, and two workers that do the same work merely leave two entries.
"""

import hashlib
import io
import os
import secrets
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from watchgraph.core.errors import OutputError, UsageError, write_error
from watchgraph.core.fingerprint import content_digest
from watchgraph.core.places import (
    Answer,
    file_version,
    names_below,
    private_folder,
    put,
    request,
    scratch_folder,
    side_by_side,
    temporary_home,
    upload,
    url_of,
)
from watchgraph.store.mirror import LARGEST, Mirror
from watchgraph.store.seal import DamagedError, Seal, pack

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
    """The partitions of those that this process has used."""

    _mirror: Mirror = field(default_factory=Mirror, init=False)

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

    @property
    def is_local(self) -> bool:
        return "://" not in self.root

    def ask(self, method: str, path: str, *args: Any, **options: Any) -> Any:
        """Call a method of fsspec's on a path below the cache."""
        return request(method, f"{self.root}/{path}", *args, **options)

    def each(self, ask: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
        return list(map(ask, items)) if self.is_local else side_by_side(ask, items)

    def names_in(self, folder: str) -> list[str]:
        if self.is_local:
            # NFS remembers a failed look-up, and would then hide what another machine puts there.
            os.makedirs(f"{self.root}/{folder}", exist_ok=True)
        with suppress(FileNotFoundError):
            if self.is_local:
                return sorted(os.listdir(f"{self.root}/{folder}"))
            return sorted(path.rpartition("/")[2] for path in self.ask("ls", folder, detail=False))
        return []

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.ask("rm", path, recursive=True)

    def look_up(self, partitions: Collection[str]) -> None:
        """Ask a store for all these at once, before `entries` is asked for each."""
        if not self.is_local:
            absent = set(partitions).difference(self.names_in("entries"))
            self._mirror.entries |= {partition: [] for partition in absent}
            side_by_side(self.entries, set(partitions) - absent)

    def entries(self, partition: str) -> list[CacheEntry]:
        if partition in self._mirror.entries:
            return list(self._mirror.entries[partition])
        found, top = [], f"entries/{partition}"
        # Without a prefix, s3fs answers a miss by listing all the partitions.
        listed = self.names_in(top) if self.is_local else self.ask("find", top, prefix=_MANIFEST_START)
        for name in (path.rpartition("/")[2] for path in listed if path.endswith(_MANIFEST)):
            folder = f"{top}/{name.removeprefix(_MANIFEST_START).removesuffix(_MANIFEST)}"
            # A manifest that does not open may be half written, or another user's.
            with suppress(DamagedError), self.open(_manifest_of(folder)) as file:
                found.append(CacheEntry(folder, self.seal.at(folder).open(file.read())))
        found = [entry for entry in found if not self.careful or self._is_sound(entry)]
        if found and not self.is_local:
            self._mirror.entries[partition] = list(found)
        return found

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
            self.flush()
            self._mirror.entries.pop(entry.folder.split("/")[1], None)
            self.remove(_manifest_of(entry.folder))
            self.remove(entry.folder)

    @contextmanager
    def drafting(self, partition: str) -> Iterator[CacheDraft]:
        name = f"entries/{partition}/{uuid.uuid4().hex}"
        try:
            if self.is_local:
                Path(self.root, name).mkdir(parents=True)
                yield CacheDraft(Path(self.root, name), self.seal.at(name), name)
            else:
                with scratch_folder() as folder:
                    yield CacheDraft(folder, self.seal.at(name), name)
        except BaseException:
            with suppress(OSError):
                self.discard(CacheEntry(name))
            raise

    def commit(self, draft: CacheDraft, note: Any, *, provisional: bool = False) -> CacheEntry:
        """In a bucket, others see the entry only after `flush`."""
        entry, top = CacheEntry(draft.name, note, provisional), f"{self.root}/{draft.name}"
        manifest = draft.seal.close(pack(_MANIFEST, note))
        index, unsent = dict(draft.borrowed), {}
        for name in names_below(draft.folder):
            file = draft.folder / name
            index[name] = Blob(f"{draft.name}/{name}", content_digest(file))
            self.bytes_written += (size := file.stat().st_size)
            if not self.is_local and size <= LARGEST:
                unsent[name] = file.read_bytes()
                self._mirror.remember(f"{top}/{name}", unsent[name])
            elif not self.is_local:
                upload(file, f"{top}/{name}")
                index[name] = index[name]._replace(version=file_version(f"{top}/{name}"))

        def send(name: str) -> None:
            index[name] = index[name]._replace(version=put(f"{top}/{name}", unsent[name]))

        def finish() -> None:
            self.each(send, unsent)
            sealed = draft.seal.at(_INDEX).close(pack(_INDEX, index))
            self.ask("pipe_file", f"{draft.name}/{_INDEX}", sealed)
            if not self.is_local:
                self._mirror.remember(f"{top}/{_INDEX}", sealed)
            if not provisional:
                self.ask("pipe_file", _manifest_of(draft.name), manifest)

        self.bytes_written += len(manifest) + _INDEX_BYTES_A_FILE * len(index)
        if self.is_local:
            finish()
        else:
            self._mirror.write_behind(finish)
            if not provisional:
                self._mirror.entries.setdefault(draft.name.split("/")[1], []).insert(0, entry)
        return entry

    def flush(self) -> None:
        self._mirror.flush()

    def fetch_ahead(self, wanted: Iterable[tuple[CacheEntry, str]]) -> None:
        """These will be loaded next."""
        if not self.is_local:
            side_by_side(lambda item: self.open(f"{item[0].folder}/{item[1]}"), wanted)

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
            self.flush()
            for entry in entries:
                self.discard(entry)

    def open(self, path: str, *, afresh: bool = False) -> IO[bytes]:
        try:
            if self.is_local:
                return open(f"{self.root}/{path}", "rb")
            if afresh:
                return self.ask("open", path, "rb")
            return io.BytesIO(self._mirror.read(f"{self.root}/{path}"))
        except FileNotFoundError as error:
            raise DamagedError(f"stored work is gone from {self.root}") from error

    def load(self, entry: CacheEntry, name: str) -> Any:
        """What `CacheDraft.save` was given."""
        with self.open(f"{entry.folder}/{name}") as file:
            return self.seal.at(entry.folder).at(name).open(file.read())

    def files(self, entry: CacheEntry) -> dict[str, Blob]:
        """They may be one per frame, so the manifest does not list them."""
        return self.load(entry, _INDEX)

    def read_out(self, blob: Blob, target: IO[bytes] | None = None) -> None:
        """Copy a file, or only check it."""
        checksum = hashlib.sha256()
        self.flush()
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

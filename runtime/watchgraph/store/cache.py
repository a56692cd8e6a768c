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
    request,
    scratch_folder,
    side_by_side,
    temporary_home,
    upload,
    url_of,
)
from watchgraph.store.seal import DamagedError, Seal, pack

_MANIFEST, _INDEX = ".manifest", "index"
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


def user_seal() -> Seal:
    if secret := os.environ.get("WATCHGRAPH_SECRET", "").strip():
        if len(secret) < _SHORTEST_SECRET:
            raise UsageError(f"WATCHGRAPH_SECRET must be {_SHORTEST_SECRET} random characters or more")
        return Seal(secret.encode())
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

    _looked_up: dict[str, list[Entry]] = field(default_factory=dict)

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
            Path(self.root, folder).mkdir(parents=True, exist_ok=True)
        try:
            return sorted(path.rpartition("/")[2] for path in self.ask("ls", folder, detail=False))
        except FileNotFoundError:
            return []

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.ask("rm", path, recursive=True)

    @contextmanager
    def looking_up(self, partitions: Collection[str]) -> Iterator[None]:
        """Ask a store for all these at once, before `entries` is asked for each."""
        if not self.is_local:
            present = list(set(self.names_in("entries")).intersection(partitions))
            found = zip(present, side_by_side(self.entries, present), strict=True)
            self._looked_up = {partition: [] for partition in partitions} | dict(found)
        try:
            yield
        finally:
            self._looked_up = {}

    def entries(self, partition: str) -> list[Entry]:
        if partition in self._looked_up:
            return self._looked_up[partition]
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
                with scratch_folder() as folder:
                    yield Draft(folder, self.seal.at(name), name)
        except BaseException:
            with suppress(OSError):
                self.discard(Entry(name))
            raise

    def commit(self, draft: Draft, note: Any, *, provisional: bool = False) -> Entry:
        def store(name: str) -> Blob:
            file, path = draft.folder / name, f"{draft.name}/{name}"
            if self.is_local:
                return Blob(path, content_digest(file))
            upload(file, f"{self.root}/{path}")
            return Blob(path, content_digest(file), file_version(f"{self.root}/{path}"))

        names = names_below(draft.folder)
        index = draft.borrowed | dict(zip(names, self.each(store, names), strict=True))
        self.bytes_written += sum((draft.folder / name).stat().st_size for name in names)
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
            return self.ask("open", path, "rb") if self.is_local else io.BytesIO(self.ask("cat_file", path))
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
        self.ask("pipe_file", path, data)
        self.bytes_written += len(data)

"""The output. A list of what watchgraph wrote there tells its own files from the user's."""

import json
import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from watchgraph.core.errors import OutputError, UsageError
from watchgraph.core.fingerprint import content_digest
from watchgraph.core.places import PathText, as_path, names_below, url_of
from watchgraph.store.cache import Blob, Cache

RUN_FILE = "run.json"
_LIST = ".watchgraph/written.jsonl"

Version = int | str | None
"""A file's SHA-256 (in results of format 1 its CRC-32), or an object's tag. `None` stands for any."""
Listed = dict[str, tuple[Version, bool]]
"""By path below the output: the version, and whether the file outlasts other runs."""


class Cached(NamedTuple):
    cache: Cache
    blob: Blob


class Output:
    """A folder that holds the earlier results until there are new ones to take their place.

    Paths are joined as text here, since pathlib would take longer over a small file than copying it does.
    """

    scratch: Path
    """On this machine."""

    def __init__(self, path: PathText, inputs: Collection[PathText]) -> None:
        self.path = as_path(path)
        self.private = self.path / ".watchgraph"
        self._list = self.path / _LIST
        self._inputs = set(map(_real, inputs))
        self._real_folder = cache(lambda name: _real(f"{self.path}/{name}"))
        self._own: Listed = {}
        self._new: Listed = {}
        self._sources: dict[str, Path | Cached] = {}
        self._keeps_results = False

    @property
    def has_results(self) -> bool:
        return RUN_FILE in self._own

    @contextmanager
    def claimed(self, *, keep_results: bool = False) -> Iterator["Output"]:
        """With `keep_results`, new files are added to the earlier ones."""
        self._keeps_results = keep_results
        with self._locked():
            changed = self._read_list()
            if not keep_results:
                self.check_free(changed[0] if changed else RUN_FILE)
            yield self

    def stage(self, name: str, source: Path | Cached, *, lasting: bool = False) -> None:
        """Take a file in the scratch folder or in the cache, to appear as `name` with `publish`."""
        self.check_free(name)
        checksum = source.blob.sha256 if isinstance(source, Cached) else content_digest(source)
        if self._new.setdefault(name, (checksum, lasting))[0] != checksum:
            raise UsageError(
                f"{name} is written twice in this run, and one would be lost. Write a file per frame"
                " in a node that runs per segment, and use output_path(name, file) per video."
            )
        self._sources[name] = source

    def publish(self, folder: Path, *, lasting: Collection[Path] = ()) -> None:
        """Put the files below `folder`, and all that were staged, in the place of the earlier results."""
        for name in names_below(folder):
            self.stage(name, folder / name, lasting=folder / name in lasting)
        stale = [
            name
            for name, (_, lasts) in self._own.items()
            if not (self._keeps_results or lasts or name in self._new or self._is_input(name))
        ]
        self._replace(stale, {name: self._own[name] for name in self._own.keys() - stale})

    def check_free(self, name: str) -> None:
        if (name not in self._own or self._is_input(name)) and self.is_taken(name):
            whose = (
                "is an input of this run" if name in self._own else "was written or changed by someone else"
            )
            raise OutputError(
                f"{self.path / name} {whose}, and is in the way. Move it, or choose another -o."
            )

    def _on_disk(self, name: str, number: int) -> str:
        """A staged file, in the scratch folder."""
        if not isinstance(source := self._sources[name], Cached):
            return str(source)
        with open(f"{self.scratch}/new-{number}", "wb") as file:
            source.cache.read_out(source.blob, file)
        return file.name

    def _read_list(self) -> list[str]:
        """Returns the results that someone has changed since, which makes them theirs."""
        changed = []
        listed: dict[str, dict[Version, bool]] = {}
        for line in self._list.read_bytes().splitlines() if self.is_taken(_LIST) else ():
            with suppress(ValueError, TypeError):  # the last line of a run that was killed
                name, version, lasting = json.loads(line)
                listed.setdefault(name, {})[version] = lasting
        for name, versions in listed.items():
            if (version := self._version(name, versions)) is None:
                continue
            if version in versions or None in versions:
                self._own[name] = (version, versions[version if version in versions else None])
            elif not any(versions.values()):
                changed.append(name)
        return changed

    def _real_place(self, name: str) -> str:
        """With links followed. A folder is resolved only once, since it may hold thousands of files."""
        folder, _, last = name.rpartition("/")
        if os.path.islink(place := f"{self.path}/{name}") or url_of(place):
            return _real(place)
        return os.path.normpath(os.path.join(self._real_folder(folder), last))

    def _is_input(self, name: str) -> bool:
        real = self._real_place(name)
        return real in self._inputs or os.path.dirname(real) in self._inputs

    def _busy(self) -> OutputError:
        return OutputError(f"another run is writing to {self.path}. Wait for it, or choose another -o.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep other runs out, and provide `scratch`."""
        self.scratch = self.private / "scratch"
        self.private.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.private / "lock").acquire(timeout=0)
        except Timeout:
            raise self._busy() from None
        with lock:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def is_taken(self, name: str) -> bool:
        return os.path.lexists(f"{self.path}/{name}")

    def _version(self, name: str, listed: Collection[Version]) -> Version:
        """Of the file that is there now, or `None` if there is none."""
        file = self._real_place(name)
        if not (file.startswith(os.path.join(self._real_folder(""), "")) and os.path.isfile(file)):
            return None
        if any(isinstance(version, int) for version in listed) and (checksum := _crc32(file)) in listed:
            return checksum
        return content_digest(file)

    def _replace(self, stale: list[str], kept: Listed) -> None:
        """run.json goes first and comes last: without it, a mixture does not pass for a finished run."""
        # All that needs room is done first, so a full disk leaves the earlier results as they were.
        names = [
            name
            for name, entry in self._new.items()
            if name == RUN_FILE or entry != self._own.get(name) or not self.is_taken(name)
        ]
        names.sort(key=RUN_FILE.__eq__)
        files = [self._on_disk(name, number) for number, name in enumerate(names)]
        with self._list.open("a") as listed:
            listed.write("\n" + as_lines(self._new))
        with (self.scratch / "list").open("w") as listed:
            print(as_lines(kept | self._new), end="", file=listed, flush=True)
            # Emptied by a power cut, it would make all the results look like the user's files.
            os.fsync(listed.fileno())
        for parent in set(map(os.path.dirname, names)):
            os.makedirs(f"{self.path}/{parent}", exist_ok=True)
        old = filter(self.is_taken, [*reversed([name for name in names if name in self._own]), *stale])
        moves = [
            (name, f"{self.path}/{name}", f"{self.scratch}/old-{number}") for number, name in enumerate(old)
        ]
        moves += [(name, file, f"{self.path}/{name}") for name, file in zip(names, files, strict=True)]
        # Windows does not move a file that a program has open. Then all is put back.
        with ExitStack() as undo:
            for name, source, target in moves:
                try:
                    os.replace(source, target)
                except PermissionError as error:
                    advice = "If a program has it open, close it."
                    raise OutputError(
                        f"cannot replace {self.path / name}: {error.strerror}. {advice}"
                    ) from error
                undo.callback(os.replace, target, source)
            undo.pop_all()
        for parent in set(map(os.path.dirname, stale)) - {""}:
            with suppress(OSError):
                os.removedirs(f"{self.path}/{parent}")
        (self.scratch / "list").replace(self._list)


def as_lines(files: Listed) -> str:
    return "".join(json.dumps([name, *entry]) + "\n" for name, entry in files.items())


def _real(place: PathText) -> str:
    return url_of(place) or os.path.realpath(place)


def _crc32(file: str) -> int:
    checksum = 0
    with open(file, "rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum

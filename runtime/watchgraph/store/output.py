"""The output. A list of what watchgraph wrote there tells its own files from the user's."""

import json
import os
import shutil
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from watchgraph.core.errors import OutputError, UsageError
from watchgraph.core.places import PathText, as_path, names_below, url_of
from watchgraph.store.cache import Blob, Cache

RUN_FILE = "run.json"
_LIST = ".watchgraph/written.jsonl"

Version = int | str | None
"""A file's checksum, or an object's tag. `None` is whatever a run that was publishing has left."""
Listed = dict[str, tuple[Version, bool]]
"""By path below the output: the version, and whether the file outlasts other runs."""


class Output(ABC):
    """Holds the earlier results until there are new ones to take their place."""

    scratch: Path
    """On this machine."""

    def __init__(self, path: PathText, inputs: Collection[PathText]) -> None:
        self.path = as_path(path)
        self.private = self.path / ".watchgraph"
        self._list = self.path / _LIST
        self._inputs = set(map(_real, inputs))
        self._own: Listed = {}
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

    def stage(self, name: str, file: Path) -> None:
        """Take a file from the scratch folder, to appear as `name` with the next `publish`."""
        staged = self._new / name
        self.check_free(name)
        if staged.exists() and _checksum(staged) != _checksum(file):
            raise written_twice(name)
        staged.parent.mkdir(parents=True, exist_ok=True)
        file.replace(staged)

    def stage_cached(self, name: str, cache: Cache, blob: Blob) -> None:
        with (self.scratch / "copy").open("wb") as file:
            cache.read_out(blob, file)
        self.stage(name, self.scratch / "copy")

    def publish(self, folder: Path, *, lasting: Collection[Path] = ()) -> None:
        """Put the files below `folder`, and all that were staged, in the place of the earlier results."""
        for name in names_below(folder):
            self.stage(name, folder / name)
        outlasting = {file.relative_to(folder).as_posix() for file in lasting}
        new: Listed = {name: (version, name in outlasting) for name, version in self._staged().items()}
        stale = [
            name
            for name, (_, lasts) in self._own.items()
            if not (self._keeps_results or lasts or name in new or self._is_input(name))
        ]
        kept = {name: self._own[name] for name in self._own.keys() - stale} | new
        self._replace(new, stale, kept)
        self._own = kept

    def check_free(self, name: str) -> None:
        if self.is_taken(name) and (name not in self._own or self._is_input(name)):
            whose = (
                "is an input of this run" if name in self._own else "was written or changed by someone else"
            )
            raise OutputError(
                f"{self.path / name} {whose}, and is in the way. Move it, or choose another -o."
            )

    @property
    def _new(self) -> Path:
        return self.scratch / "new"

    def _read_list(self) -> list[str]:
        """Returns the results that someone has changed since, which makes them theirs."""
        changed = []
        listed: dict[str, dict[Version, bool]] = {}
        for line in self._list.read_bytes().splitlines() if self.is_taken(_LIST) else ():
            with suppress(ValueError, TypeError):  # the last line of a run that was killed
                name, version, lasting = json.loads(line)
                listed.setdefault(name, {})[version] = lasting
        for name, versions in listed.items():
            if (version := self._version(name)) is None:
                continue
            if version in versions or None in versions:
                self._own[name] = (version, versions[version if version in versions else None])
            elif not any(versions.values()):
                changed.append(name)
        return changed

    def _is_input(self, name: str) -> bool:
        real = _real(self.path / name)
        return real in self._inputs or os.path.dirname(real) in self._inputs

    def _busy(self) -> OutputError:
        return OutputError(f"another run is writing to {self.path}. Wait for it, or choose another -o.")

    @abstractmethod
    def _locked(self) -> AbstractContextManager[None]:
        """Keep other runs out, and provide `scratch`."""

    @abstractmethod
    def is_taken(self, name: str) -> bool: ...

    @abstractmethod
    def _version(self, name: str) -> Version: ...

    @abstractmethod
    def _staged(self) -> Mapping[str, Version]: ...

    @abstractmethod
    def _replace(self, new: Listed, stale: list[str], kept: Listed) -> None:
        """run.json goes first and comes last: without it, a mixture does not pass for a finished run."""


class OutputFolder(Output):
    @contextmanager
    def _locked(self) -> Iterator[None]:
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
        return os.path.lexists(self.path / name)

    def _version(self, name: str) -> Version:
        file = self.path / name
        is_inside = file.is_file() and file.resolve().is_relative_to(self.path.resolve())
        return _checksum(file) if is_inside else None

    def _staged(self) -> Mapping[str, Version]:
        return {name: _checksum(self._new / name) for name in names_below(self._new)}

    def _replace(self, new: Listed, stale: list[str], kept: Listed) -> None:
        # All that needs room is done first, so a full disk leaves the earlier results as they were.
        with self._list.open("a") as listed:
            listed.write("\n" + as_lines(new))
        with (self.scratch / "list").open("w") as listed:
            print(as_lines(kept), end="", file=listed, flush=True)
            # Emptied by a power cut, it would make all the results look like the user's files.
            os.fsync(listed.fileno())
        for parent in {(self.path / name).parent for name in new}:
            parent.mkdir(parents=True, exist_ok=True)
        old = sorted({*stale, *(new.keys() & self._own.keys())}, key=lambda name: name != RUN_FILE)
        moves = [(self.path / name, self.scratch / f"old-{number}") for number, name in enumerate(old)]
        moves = [move for move in moves if move[0].exists()]
        moves += [(self._new / name, self.path / name) for name in sorted(new, key=RUN_FILE.__eq__)]
        # Windows does not move a file that a program has open. Then all is put back.
        with ExitStack() as undo:
            for source, target in moves:
                try:
                    source.replace(target)
                except PermissionError as error:
                    file = target if source.is_relative_to(self.scratch) else source
                    raise OutputError(
                        f"cannot replace {file}: {error.strerror}. If a program has it open, close it."
                    ) from error
                undo.callback(target.replace, source)
            undo.pop_all()
        for name in stale:
            with suppress(OSError):
                for parent in list(Path(name).parents)[:-1]:
                    (self.path / parent).rmdir()
        (self.scratch / "list").replace(self._list)


def written_twice(name: str) -> UsageError:
    return UsageError(
        f"{name} is written twice in this run, and one would be lost. Write a file per frame"
        " in a node that runs per segment, and use output_path(name, file) per video."
    )


def as_lines(files: Listed) -> str:
    return "".join(json.dumps([name, *entry]) + "\n" for name, entry in files.items())


def _real(place: PathText) -> str:
    return url_of(place) or os.path.realpath(place)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum

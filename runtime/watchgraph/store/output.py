"""The output folder. A list of what watchgraph wrote there tells its own files from the user's."""

import json
import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from watchgraph.core.errors import OutputError, UsageError

RUN_FILE = "run.json"


class OutputFolder:
    """Holds the earlier results until there are new ones to take their place."""

    def __init__(self, path: Path, inputs: Collection[Path]) -> None:
        self.path = path
        self.private = path / ".watchgraph"
        self.scratch = self.private / "scratch"
        self._list = self.private / "written.jsonl"
        self._inputs = {file.resolve() for file in inputs}
        self._own: dict[str, tuple[int, bool]] = {}
        """Of earlier runs, by path below the folder: the checksum, and whether it outlasts other runs."""
        self._new = self.scratch / "new"
        self._keeps_results = False

    @property
    def has_results(self) -> bool:
        return RUN_FILE in self._own

    @contextmanager
    def claimed(self, *, keep_results: bool = False) -> Iterator["OutputFolder"]:
        """With `keep_results`, new files are added to the earlier ones."""
        self._keeps_results = keep_results
        self.private.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.private / "lock").acquire(timeout=0)
        except Timeout:
            raise OutputError(
                f"another run is writing to {self.path}. Wait for it, or choose another -o."
            ) from None
        with lock:
            changed = self._read_list()
            if not keep_results:
                self.check_free(changed[0] if changed else RUN_FILE)
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            try:
                yield self
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def stage(self, name: str, file: Path) -> None:
        """Take a file from the scratch folder, to appear as `name` with the next `publish`."""
        staged = self._new / name
        self.check_free(name)
        if staged.exists() and _checksum(staged) != _checksum(file):
            raise UsageError(
                f"{name} is written twice in this run, and one would be lost. Write a file per frame"
                " in a node that runs per segment, and use output_path(name, file) per video."
            )
        staged.parent.mkdir(parents=True, exist_ok=True)
        file.replace(staged)

    def publish(self, folder: Path, *, lasting: Collection[Path] = ()) -> None:
        """Put the files below `folder`, and all that were staged, in the place of the earlier results."""
        for name in _names_below(folder):
            self.stage(name, folder / name)
        outlasting = {file.relative_to(folder).as_posix() for file in lasting}
        new = {name: (_checksum(self._new / name), name in outlasting) for name in _names_below(self._new)}
        stale = [
            name
            for name, (_, lasts) in self._own.items()
            if not (self._keeps_results or lasts or name in new or self._is_input(self.path / name))
        ]
        kept = {name: self._own[name] for name in self._own.keys() - stale} | new
        # All that needs room is done first, so a full disk leaves the earlier results as they were.
        with self._list.open("a") as listed:
            listed.writelines(["\n", *_lines(new)])
        with (self.scratch / "list").open("w") as listed:
            listed.writelines(_lines(kept))
        for parent in {(self.path / name).parent for name in new}:
            parent.mkdir(parents=True, exist_ok=True)
        # run.json goes first and comes last: without it, a mixture does not pass for a finished run.
        for name in [] if self._keeps_results else [RUN_FILE, *stale]:
            (self.path / name).unlink(missing_ok=True)
        for name in sorted(new, key=lambda name: name == RUN_FILE):
            (self._new / name).replace(self.path / name)
        for name in stale:
            with suppress(OSError):
                for parent in list(Path(name).parents)[:-1]:
                    (self.path / parent).rmdir()
        (self.scratch / "list").replace(self._list)
        self._own = kept

    def _read_list(self) -> list[str]:
        """Returns the results that someone has changed since, which makes them theirs."""
        changed = []
        listed: dict[str, dict[int, bool]] = {}
        for line in self._list.read_text().splitlines() if self._list.exists() else ():
            with suppress(ValueError):  # the last line of a run that was killed
                name, checksum, lasting = json.loads(line)
                listed.setdefault(name, {})[checksum] = lasting
        for name, versions in listed.items():
            file = self.path / name
            if not file.is_file() or not file.resolve().is_relative_to(self.path.resolve()):
                continue
            checksum = _checksum(file)
            if checksum in versions:
                self._own[name] = (checksum, versions[checksum])
            elif not any(versions.values()):
                changed.append(name)
        return changed

    def check_free(self, name: str) -> None:
        file = self.path / name
        if os.path.lexists(file) and (name not in self._own or self._is_input(file)):
            whose = (
                "is an input of this run" if name in self._own else "was written or changed by someone else"
            )
            raise OutputError(f"{file} {whose}, and is in the way. Move it, or choose another -o.")

    def _is_input(self, file: Path) -> bool:
        real = file.resolve()
        return real in self._inputs or real.parent in self._inputs


def _names_below(folder: Path) -> list[str]:
    files = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    return sorted(file.relative_to(folder).as_posix() for file in files)


def _lines(files: dict[str, tuple[int, bool]]) -> Iterator[str]:
    return (json.dumps([name, *entry]) + "\n" for name, entry in files.items())


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum

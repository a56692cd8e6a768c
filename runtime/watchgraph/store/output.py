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
        """By path below the folder: the checksum, and whether the file outlasts other runs.

        Only of earlier runs. This one may write a file per frame, so its own are kept on disk alone.
        """
        self._earlier_bytes: int | None = None
        """Of the list."""
        self._cleared = False

    @contextmanager
    def claimed(self, *, keep_results: bool = False) -> Iterator["OutputFolder"]:
        self._cleared = keep_results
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

    def publish(self, folder: Path, *, move: bool, lasting: Collection[Path] = ()) -> None:
        """Put the files below `folder` in their places. Each appears whole or not at all."""
        files = sorted(Path(top, name) for top, _, names in os.walk(folder) for name in names)
        if not files:
            return
        self._clear()
        with self._list.open("a") as listed:
            if self._earlier_bytes is None:
                self._earlier_bytes = listed.tell()
            for file in files:
                name = file.relative_to(folder).as_posix()
                published = self._published(name)
                if published is None:
                    self.check_free(name)
                whole = file if move else Path(shutil.copyfile(file, self.scratch / "copy"))
                checksum = _checksum(whole)
                if published not in (None, checksum):
                    raise UsageError(
                        f"{name} is written twice in this run, and one would be lost. Write a file per frame"
                        " in a node that runs per segment, and use output_path(name, file) per video."
                    )
                print(json.dumps([name, checksum, file in lasting]), file=listed, flush=True)
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                whole.replace(self.path / name)

    def _published(self, name: str) -> int | None:
        """The checksum with which this run has written a file already."""
        if not os.path.lexists(self.path / name):
            return None
        with self._list.open("rb") as lines:
            lines.seek(self._earlier_bytes or 0)
            return next((checksum for listed, checksum, _ in map(json.loads, lines) if listed == name), None)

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

    def _clear(self) -> None:
        if self._cleared:
            return
        self._cleared = True
        # run.json goes first: without it, what is left does not pass for a finished run.
        for name in sorted(self._own, key=lambda name: name != RUN_FILE):
            file = self.path / name
            if not self._own[name][1] and not self._is_input(file):
                file.unlink(missing_ok=True)
                del self._own[name]
                with suppress(OSError):
                    for parent in list(Path(name).parents)[:-1]:
                        (self.path / parent).rmdir()
        kept = self.scratch / "kept"
        kept.write_text("".join(json.dumps([name, *entry]) + "\n" for name, entry in self._own.items()))
        kept.replace(self._list)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum

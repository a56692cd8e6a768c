"""Finished work, by key. An entry is a folder that appears whole or not at all.

A run leases the keys that it needs. Leased entries are not evicted, and the lease of a run that was killed
stays, so that the same command can continue.
"""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from watchgraph.core.errors import OutputError, UsageError

DEFAULT_GB = 20.0
LEASE_DAYS = 14
ONCE = "once"


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def of_user(cls) -> "Cache":
        home = Path(os.environ.get("WATCHGRAPH_CACHE") or user_cache_path("watchgraph"))
        # A folder of its own keeps eviction away from the user's files, and others' pickles out of the cache.
        return cls(home.expanduser().resolve() / "watchgraph-cache")

    @property
    def limit(self) -> float:
        """In bytes."""
        try:
            return float(os.environ.get("WATCHGRAPH_CACHE_GB") or DEFAULT_GB) * 1e9
        except ValueError:
            raise UsageError("WATCHGRAPH_CACHE_GB must be a number of gigabytes, such as 20") from None

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if hasattr(os, "getuid"):
            if self.root.stat().st_uid != os.getuid():
                raise OutputError(
                    f"the cache {self.root} is another user's. Set WATCHGRAPH_CACHE to your own."
                )
            self.root.chmod(0o700)
        for name in ("entries", "runs"):
            (self.root / name).mkdir(exist_ok=True)

    def entry(self, key: str) -> Path:
        return self.root / "entries" / key

    def has(self, key: str) -> bool:
        return self.entry(key).is_dir()

    @contextmanager
    def writing(self, key: str, scratch: Path) -> Iterator[Path]:
        """An entry that holds a file named `ONCE` serves this run only."""
        folder = scratch / uuid.uuid4().hex
        folder.mkdir()
        try:
            yield folder
            size = _size(folder)
            (folder / f"size-{size}").touch()
            try:
                folder.rename(self.entry(key))
            except OSError:
                # A retried task or another run got there first, with the same content.
                if not self.has(key):
                    raise
            else:
                with (self.root / "tally").open("a") as tally:
                    tally.write(f"{size}\n")
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def lease(
        self, keys: Iterable[str], dependencies: Iterable[tuple[list[str], list[str]]] = ()
    ) -> Iterator[Path]:
        """Gives a scratch folder on the cache's disk. The lease ends only if the run does.

        Each dependency is some keys and those made from them. If one of the first is gone, the others go too:
        made again, it may come out with a gap that they know nothing of.
        """
        limit, needed = self.limit, set(keys)
        self.create()
        run = self.root / "runs" / uuid.uuid4().hex
        alive = FileLock(run / "alive")
        with self._lock():
            in_use = {key for _, leased, running in self._leases() if running for key in leased}
            (run / "scratch").mkdir(parents=True)
            alive.acquire()
            (run / "keys.json").write_text(json.dumps(list(needed)))
            for entry in filter(Path.is_dir, map(self.entry, needed)):
                os.utime(entry)
                # A power cut or a disk cleaner can empty files, and no records would pass for quiet footage.
                is_whole = (entry / f"size-{_size(entry)}").exists()
                if not is_whole or ((entry / ONCE).exists() and entry.name not in in_use):
                    self._remove(entry)
            for sources, made in dependencies:
                if not all(map(self.has, sources)):
                    for key in filter(self.has, set(made) - in_use):
                        self._remove(self.entry(key))
        try:
            yield run / "scratch"
        finally:
            shutil.rmtree(run / "scratch", ignore_errors=True)
            alive.release()
        with self._lock():
            for other, leased, running in self._leases():
                expired = time.time() - other.stat().st_mtime > LEASE_DAYS * 86400
                if not running and (leased <= needed or expired):
                    shutil.rmtree(other, ignore_errors=True)
            tally = self.root / "tally"
            if tally.exists() and sum(int(n) for n in tally.read_text().split() if n.isdigit()) > limit:
                self._evict(limit)

    def usage(self) -> tuple[int, int, int]:
        """Entries, bytes and unfinished runs."""
        self.create()
        with self._lock():
            entries = list((self.root / "entries").iterdir())
            return len(entries), sum(map(_size, entries)), len(self._leases())

    def clear(self) -> None:
        """Remove all but what a running command needs."""
        self.create()
        with self._lock():
            for run, _, running in self._leases():
                if not running:
                    shutil.rmtree(run)
            self._evict(-1)

    def _remove(self, entry: Path) -> None:
        # Moved first, so that a half-removed entry never looks finished.
        shutil.rmtree(entry.rename(self.root / "runs" / f"evicted-{uuid.uuid4().hex}"))

    def _lock(self) -> FileLock:
        return FileLock(self.root / "lock")

    def _leases(self) -> list[tuple[Path, set[str], bool]]:
        leases = []
        for run in (self.root / "runs").iterdir():
            try:
                with FileLock(run / "alive", timeout=0):
                    running = False
            except Timeout:
                running = True
            try:
                keys = set(json.loads((run / "keys.json").read_text()))
            except (FileNotFoundError, ValueError):
                keys = set()
            leases.append((run, keys, running))
        return leases

    def _evict(self, limit: float) -> None:
        """Remove the entries that were used longest ago."""
        leased = {key for _, keys, _ in self._leases() for key in keys}
        entries = sorted((self.root / "entries").iterdir(), key=lambda entry: entry.stat().st_mtime)
        sizes = {entry: _size(entry) for entry in entries}
        total = sum(sizes.values())
        for entry in entries:
            if total > limit and entry.name not in leased:
                self._remove(entry)
                total -= sizes[entry]
        (self.root / "tally").write_text(f"{total}\n")


def _size(folder: Path) -> int:
    return sum(
        os.path.getsize(os.path.join(top, name)) for top, _, names in os.walk(folder) for name in names
    )

"""A folder that a recorder keeps filling, as one feed for each camera in it."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from watchgraph.catalog.discover import list_files
from watchgraph.catalog.header import Header, read_header, shown_size
from watchgraph.catalog.join import join
from watchgraph.core.errors import InputError
from watchgraph.core.recording import ROUNDING, Recording, SourceFile
from watchgraph.core.site import Site
from watchgraph.core.times import wall_seconds
from watchgraph.live.entry import Entry
from watchgraph.live.feed import Feed, Part, corrected
from watchgraph.live.limits import Limits
from watchgraph.live.sources import Folder
from watchgraph.media.reader import Reader

_GIVE_UP = 600.0
"""Seconds for which a file that lacks its end must stay unchanged to count as damaged."""
_NEXT_FILE = 90.0
"""Seconds for which the analysis waits for the next file, to go on without a break."""
_SAME_START = 30.0
_SILENT = 60.0


@dataclass
class _Seen:
    file: SourceFile
    size: int
    modified: float
    changed: float
    """When it was last seen to change, by `time.monotonic`."""
    is_news: bool
    lacks_end: bool = False


@dataclass
class _Read:
    """How much of a file has been analysed."""

    file: SourceFile
    size: int | None
    """Of the file then, if it was read to its end."""
    seconds: float
    times: int


class FolderFeed(Feed):
    def __init__(self, source: str, camera: str, site: Site, limits: Limits) -> None:
        self.source, self.heard, self.silent_after = source, time.monotonic(), math.inf
        self._camera, self._site, self._limits = camera, site, limits
        self._seen: dict[Path, _Seen] = {}
        self._read: dict[Path, _Read] = {}
        self._stopping = threading.Event()

    def resume(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            file, status = entry.video.files[0], entry.status
            times = self._read[file.path].times if file.path in self._read else 0
            size = file.size if math.isinf(file.end) else None
            self._read[file.path] = _Read(file, size, status.begin_s + status.duration_s, times + 1)

    def update(
        self, files: Iterable[tuple[SourceFile, os.stat_result]], is_news: Callable[[float], bool]
    ) -> None:
        """All of the camera's files that are there now."""
        seen = {}
        for file, stat in files:
            before = self._seen.get(file.path)
            if before and (before.size, before.modified) == (stat.st_size, stat.st_mtime):
                seen[file.path] = before
            else:
                self.heard = time.monotonic()
                seen[file.path] = _Seen(file, stat.st_size, stat.st_mtime, self.heard, is_news(stat.st_mtime))
        self._seen = seen

    def parts(self) -> Iterator[Part | None]:
        last: Header | None = None
        idle_since = time.monotonic()
        while not self._stopping.is_set():
            waiting = self._waiting()
            found = next(filter(None, (self._open(seen, seen is waiting[-1]) for seen in waiting)), None)
            if found is None:
                if last and time.monotonic() - idle_since > (_NEXT_FILE if waiting else self._limits.rest):
                    last = None
                    yield None
                self._stopping.wait(self._limits.rest / 10)
                continue
            header, part = found
            chains = join([last, header]) if last and _may_join(last.file, header.file) else []
            if len(chains) == 1 and chains[0][1].file.begin < chains[0][1].file.end:
                header = chains[0][1]
                video = replace(part.video, files=(header.file,))
                part = replace(
                    part, video=video, reader=Reader(video, lambda _, p=part: p.reader.scan(p.file))
                )  # type: ignore[misc]
                # Only a recorder that leaves no holes can be missed.
                self.silent_after = max(_SILENT, 2 * header.file.duration)
            elif last:
                yield None
            self.offered = time.monotonic()
            yield part
            last, idle_since, self.offered = header, time.monotonic(), None
        yield None

    def stop(self) -> None:
        self.is_cut_short = True
        self._stopping.set()

    def _waiting(self) -> list[_Seen]:
        """Oldest first."""
        files = self._seen
        new = [s for path, s in files.items() if path not in self._read or self._read[path].size != s.size]
        return sorted(new, key=lambda seen: wall_seconds(self._start_of(seen, 0.0)))

    def _start_of(self, seen: _Seen, duration: float) -> datetime:
        ended = datetime.fromtimestamp(round(seen.modified), UTC).astimezone(self._site.tzinfo)
        return seen.file.start_time or ended - timedelta(seconds=round(duration, 3))

    def _open(self, seen: _Seen, is_newest: bool) -> tuple[Header, Part] | None:
        """The part of the file that is still to be analysed, once the recorder has done with it."""
        rested = time.monotonic() - seen.changed
        if rested < (_GIVE_UP if seen.lacks_end else self._limits.rest / (1 if is_newest else 2)):
            return None
        file = replace(seen.file, camera=self._camera)
        try:
            header = read_header(replace(file, start_time=None))
            shape = corrected(shown_size(file), self._site.camera(self._camera).aspect)
        except InputError:
            header, shape = Header(file, (0, 0), 25.0), (640, 480)
        file = replace(
            header.file,
            size=seen.size,
            start_time=self._start_of(seen, header.file.duration),
            start_time_from=file.start_time_from or _BY_CHANGE,
        )
        if read := self._read.get(file.path):
            assert read.file.start_time and file.start_time
            has_grown = abs(wall_seconds(read.file.start_time) - wall_seconds(file.start_time)) < _SAME_START
            name, folder = (f"{text}~{read.times + 1}" for text in (file.name, file.folder))
            file = replace(file, name=name, folder=folder, begin=read.seconds if has_grown else 0.0)
        video = Recording(*shape, header.rate, (file,))
        reader = Reader(video)
        scan = reader.scan(file)
        if rested < _GIVE_UP and scan.gaps and scan.gaps[-1].end_s >= scan.duration:
            seen.lacks_end = True
            return None
        if read and file.begin > scan.duration - ROUNDING / 10 and file.begin:
            read.size = seen.size
            return None
        self._read[file.path] = _Read(file, seen.size, scan.duration, read.times + 1 if read else 1)
        return header._replace(file=file), Part(video, reader, is_saved=False, is_news=seen.is_news)


_BY_CHANGE = "the time of its last change"


def _may_join(earlier: SourceFile, later: SourceFile) -> bool:
    has_clocks = _BY_CHANGE not in (earlier.start_time_from, later.start_time_from)
    return (
        has_clocks
        and not later.begin
        and bool(earlier.duration and later.duration)
        and (
            wall_seconds(earlier.start_time) < wall_seconds(later.start_time)  # type: ignore[arg-type]
        )
    )


class WatchedFolder:
    """Call `look` again and again. It tells each camera's feed of its files."""

    def __init__(
        self, folder: Folder, output: Path, site: Site, since: float, feed_of: Callable[[str], FolderFeed]
    ) -> None:
        """Files that are there at first, and were last changed before `since`, are history and no alerts."""
        self._folder, self._output, self._site = folder, output, site
        self._since, self._feed_of = since, feed_of
        self._paths: set[str] | None = None
        self._files: list[SourceFile] = []
        self._cameras: dict[Path, str] = {}
        self._feeds: dict[str, FolderFeed] = {}

    def look(self) -> None:
        is_first, stats = self._paths is None, dict(self._stats(self._folder.path))
        if stats.keys() != self._paths:
            self._paths = set(stats)
            self._files = [
                file for file in list_files([self._folder.path], self._site) if str(file.path) in stats
            ]
            # A camera is told by what differs between names, so more files could put one under another.
            self._cameras = {
                file.path: self._cameras.get(file.path) or self._folder.camera_name(file.camera, self._site)
                for file in self._files
            }
        for camera in set(self._cameras.values()) - self._feeds.keys():
            self._feeds[camera] = self._feed_of(camera)
        for camera, feed in self._feeds.items():
            own = ((f, stats[str(f.path)]) for f in self._files if self._cameras[f.path] == camera)
            feed.update(own, lambda modified: not is_first or modified > self._since)

    def _stats(self, root: Path) -> Iterator[tuple[str, os.stat_result]]:
        for top, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name[0] != "." and Path(top, name) != self._output]
            for name in names:
                with suppress(OSError):
                    yield os.path.join(top, name), os.stat(os.path.join(top, name))

"""A folder that a recorder keeps filling, as one feed for each camera in it."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from watchgraph.catalog.header import Header, read_header, shown_size
from watchgraph.catalog.join import join, start_of
from watchgraph.catalog.listing import list_files
from watchgraph.core.errors import InputError
from watchgraph.core.moments import seconds_between, sort_key
from watchgraph.core.recording import ROUNDING, Gap, Recording, SourceFile
from watchgraph.core.site import Site
from watchgraph.live.feed import Feed, Part
from watchgraph.live.files import CameraFolders, names_in
from watchgraph.live.limits import Limits
from watchgraph.live.receipt import read_receipts
from watchgraph.live.sources import Folder
from watchgraph.media.picture import Size
from watchgraph.media.reader import Reader
from watchgraph.media.scan import FileScan, scan_file
from watchgraph.media.timeline import DEFAULT_FPS

_GIVE_UP = 600.0
"""Seconds for which a file that lacks its end must stay unchanged to count as damaged."""
_NEXT_FILE = 90.0
"""Seconds for which the analysis waits for the next file, to go on without a break."""
_SAME_START = 30.0
"""A changed file whose start has moved by more seconds than this is a new recording under the old name."""
_SILENT = 60.0
"""Seconds without a new file, at least, before that is an alert."""
_BY_CHANGE = "the time of its last change"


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

    start: datetime
    size: int | None
    """Of the file then, if it was read to its end."""
    seconds: float
    times: int
    """How often it was read, since it may grow or be replaced."""


class _Opened(NamedTuple):
    header: Header
    shape: Size
    scan: FileScan
    is_news: bool

    def part(self) -> Part:
        file = self.header.file
        video = Recording(*self.shape, self.header.rate, (file,))
        reader = Reader(video, lambda _: self.scan)
        reader.log.gaps[file.name] = list(self.scan.gaps)
        return Part(video, reader, is_saved=False, is_news=self.is_news)


class FolderFeed(Feed):
    def __init__(self, source: str, camera: str, site: Site, limits: Limits) -> None:
        self.source, self.heard, self.silent_after = source, time.monotonic(), math.inf
        self._camera, self._site, self._limits = camera, site, limits
        self._seen: dict[Path, _Seen] = {}
        self._read: dict[Path, _Read] = {}
        self.stopping = threading.Event()

    def resume(self, folders: CameraFolders, settled: Future[None]) -> None:
        settled.result()
        super().resume(folders, settled)
        self._read.clear()
        for receipt in read_receipts(folders, names_in(folders.receipts)):
            path, start = Path(receipt.path), datetime.fromisoformat(receipt.start_time)
            times = self._read[path].times if path in self._read else 0
            self._read[path] = _Read(start, receipt.size, receipt.seconds, times + 1)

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
        while not self.stopping.is_set():
            waiting = self._waiting()
            found = next(filter(None, (self._open(seen, seen is waiting[-1]) for seen in waiting)), None)
            if found is None:
                if last and time.monotonic() - idle_since > (_NEXT_FILE if waiting else self._limits.rest):
                    last = None
                    yield None
                self.stopping.wait(self._limits.rest / 10)
                continue
            if last and (joined := _following(last, found.header)):
                found = found._replace(header=joined)
                # Only a recorder that leaves no holes can be missed.
                self.silent_after = max(_SILENT, 2 * joined.file.duration)
            elif last:
                yield None
            self.offered, self._reached = time.monotonic(), found.header.file.offset + found.scan.duration
            yield found.part()
            last, idle_since, self.offered = found.header, time.monotonic(), None
        yield None

    def stop(self) -> None:
        self.is_cut_short = True
        self.stopping.set()

    def _waiting(self) -> list[_Seen]:
        """Oldest first."""
        files = self._seen
        new = [s for path, s in files.items() if path not in self._read or self._read[path].size != s.size]
        return sorted(new, key=lambda seen: sort_key(self._start_of(seen, 0.0)))

    def _start_of(self, seen: _Seen, duration: float) -> datetime:
        ended = datetime.fromtimestamp(round(seen.modified), UTC).astimezone(self._site.tzinfo)
        return seen.file.start_time or ended - timedelta(seconds=round(duration, 3))

    def _open(self, seen: _Seen, is_newest: bool) -> _Opened | None:
        """The part of the file that is still to be analysed, once the recorder has done with it."""
        rested = time.monotonic() - seen.changed
        if rested < (_GIVE_UP if seen.lacks_end else self._limits.rest / (1 if is_newest else 2)):
            return None
        file, fault = replace(seen.file, camera=self._camera, version="", size=None), ""
        try:
            header = read_header(replace(file, start_time=None))
            shape = shown_size(header.file, self._site.camera(self._camera).aspect)
        except InputError as error:
            header, shape, fault = Header(file, (0, 0), DEFAULT_FPS), (640, 480), str(error)
        file = replace(
            header.file,
            size=seen.size,
            start_time=self._start_of(seen, header.file.duration),
            start_time_from=file.start_time_from or _BY_CHANGE,
        )
        offset = self._time_after_break()
        file = replace(file, offset=offset, begin=offset)
        if read := self._read.get(file.path):
            has_grown = abs(seconds_between(read.start, start_of(file))) < _SAME_START
            name, folder = (f"{text}~{read.times + 1}" for text in (file.name, file.folder))
            file = replace(file, name=name, folder=folder, begin=offset + read.seconds * has_grown)
        scan = FileScan(np.zeros(0), 0.0, [Gap(0.0, 0.0, fault)]) if fault else scan_file(file)
        if rested < _GIVE_UP and scan.gaps and scan.gaps[-1].end_s >= scan.duration:
            seen.lacks_end = True
            return None
        if read and file.begin - offset > max(0.0, scan.duration - ROUNDING / 10):
            read.size = seen.size
            return None
        self._read[file.path] = _Read(start_of(file), seen.size, scan.duration, read.times + 1 if read else 1)
        return _Opened(header._replace(file=file), shape, scan, seen.is_news)


def _following(earlier: Header, later: Header) -> Header | None:
    """The later file with its place in the recording, if it continues the earlier."""
    files = earlier.file, later.file
    if later.file.begin > later.file.offset or any(
        file.start_time_from == _BY_CHANGE or not file.duration for file in files
    ):
        return None
    if seconds_between(*map(start_of, files)) <= 0:
        return None
    (*_, joined), *others = join([earlier, later])
    return joined if not others and joined.file.begin < joined.file.end else None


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
        self._memo: dict[str, Any] = {}
        self._cameras: dict[Path, str] = {}
        self._feeds: dict[str, FolderFeed] = {}

    def look(self) -> None:
        is_first, stats = self._paths is None, dict(self._stats(self._folder.path))
        if stats.keys() != self._paths:
            self._paths = set(stats)
            if len(self._memo) > 4 * len(stats):
                self._memo.clear()
            listed = list_files([self._folder.path], self._site, memo=self._memo).files
            self._files = [file for file in listed if str(file.path) in stats]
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

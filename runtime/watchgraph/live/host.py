"""Some sources' cameras in one process, a few threads each. On Ray this is the actor."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

from filelock import FileLock, Timeout

from watchgraph.core.errors import describe
from watchgraph.live.camera import Camera
from watchgraph.live.feed import Feed
from watchgraph.live.files import private_folder
from watchgraph.live.recorder import Recorder
from watchgraph.live.setup import Setup
from watchgraph.live.sources import Folder, Stream
from watchgraph.live.watched import FolderFeed, WatchedFolder

_TICK = 0.25
_HISTORY = 600.0
"""Files in a watched folder that are so many seconds older than the results folder raise no alerts."""


class Host:
    """It is at work from the moment it exists, also when Ray has made it anew."""

    def __init__(self, setup: Setup, sources: Sequence[Stream | Folder]) -> None:
        self._setup = setup
        self._news: SimpleQueue[str] = SimpleQueue()
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._serve, args=(s,), daemon=True) for s in sources]
        for thread in self._threads:
            thread.start()

    def news(self) -> list[str]:
        """The lines to show since the last call."""
        return [self._news.get() for _ in range(self._news.qsize())]

    def stop(self) -> list[str]:
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        return self.news()

    def _serve(self, source: Stream | Folder) -> None:
        # An actor that Ray has given up for lost may yet be running.
        name = hashlib.blake2b(source.name.encode(errors="replace"), digest_size=6).hexdigest()
        lock = FileLock(private_folder(self._setup.output) / "locks" / name)
        cameras: list[Camera] = []
        look = self._finder(source, cameras)
        complaint = ""
        while not self._stopping.is_set():
            began = time.thread_time()
            try:
                if lock.is_locked or lock.acquire(timeout=0):
                    look()
            except Timeout:
                pass
            except Exception as error:
                if complaint != (complaint := describe(error)):
                    self._news.put(f"{source.name}: {complaint}")
            for camera in cameras:
                camera.tick()
            self._stopping.wait(max(_TICK, 20 * (time.thread_time() - began)))
        for camera in cameras:
            camera.stop()
        for camera in cameras:
            camera.join()
        lock.release()

    def _finder(self, source: Stream | Folder, cameras: list[Camera]) -> Callable[[], None]:
        """A function to call again and again, which starts each of the source's cameras once it appears."""
        setup = self._setup
        if isinstance(source, Folder):
            feed_of = partial(self._folder_feed, source, cameras)
            return WatchedFolder(source, setup.output, setup.site, setup.created - _HISTORY, feed_of).look

        def start_once() -> None:
            if not cameras:
                cameras.append(self._started(source.name, Recorder(source.address, source.name, setup)))

        return start_once

    def _folder_feed(self, folder: Folder, cameras: list[Camera], name: str) -> FolderFeed:
        feed = FolderFeed(str(folder.path), name, self._setup.site, self._setup.limits)
        cameras.append(self._started(name, feed))
        return feed

    def _started(self, name: str, feed: Feed) -> Camera:
        camera = Camera(name, feed, self._setup, self._news.put)
        camera.start()
        return camera

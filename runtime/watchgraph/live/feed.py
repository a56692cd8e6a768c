"""What a camera's analysis is fed: one file of footage after another, each perhaps still growing."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass

from watchgraph.core.recording import Recording, SourceFile
from watchgraph.live.files import CameraFolders, names_in
from watchgraph.live.receipt import read_receipts
from watchgraph.media.reader import Reader

_GRID = 12.0
"""Seconds after which the sampling of the shipped graphs repeats."""


@dataclass(frozen=True)
class Part:
    """One file."""

    video: Recording
    reader: Reader
    """For the graph's source. Its frames come as they arrive, and end with the file."""
    is_saved: bool
    """watchgraph writes the file. Otherwise a recorder did, and what is left unread can be read later."""
    is_news: bool = True
    """Its events are recent enough to be alerts."""

    @property
    def file(self) -> SourceFile:
        return self.video.files[0]


class Feed(ABC):
    source: str
    """For people, and so without a password."""
    trouble = ""
    """Why no footage comes just now."""
    stopping: threading.Event
    heard: float
    """When the camera last gave a sign of life, by `time.monotonic`."""
    silent_after: float
    offered: float | None = None
    """When the part that is being analysed was handed over."""
    delay = 0.0
    """Seconds that the newest analysed frame had to wait."""
    dropped = thinned = 0
    """Frames that were not analysed for lack of time: in whole stretches, and by a lower rate."""
    is_cut_short = False
    """The rest of the present part is left for the next start."""
    _reached = 0.0

    @abstractmethod
    def parts(self) -> Iterator[Part | None]:
        """Until `stop`. `None` is a break: the next part does not continue the last. One comes at the end."""

    @abstractmethod
    def stop(self) -> None: ...

    def resume(self, folders: CameraFolders, settled: Future[None]) -> None:
        """Before `parts`. Once `settled`, there are receipts for all that earlier runs have analysed."""
        for receipt in read_receipts(folders, names_in(folders.receipts)[-1:]):
            self._reached = receipt.reached

    def _time_after_break(self) -> float:
        """A camera's time begins at 0 and never goes back, since its baseline notes when the view changed."""
        return math.ceil(self._reached / _GRID) * _GRID

    def give_up(self, part: Part) -> None:  # noqa: B027
        """The analysis of the present part has failed. Returns once its file is whole."""

    def advise(self, *, has_news: bool, is_busy: bool) -> None:  # noqa: B027
        """Tell it whether an event has ended in the present file, and whether one is under way."""

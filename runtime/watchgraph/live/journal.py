"""What the stream's nodes answered for one file, on disk as it comes: a crash loses a second of it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from watchgraph.core.events import Event
from watchgraph.core.recording import Gap, Recording, SourceFile
from watchgraph.graph.model import Link
from watchgraph.live.feed import Part
from watchgraph.live.files import replace_file
from watchgraph.store.seal import DamagedError, Seal, pack

STAMPS = Link("", "")
"""The stream of each frame's number, time, and whether it follows a break."""
_LENGTH_BYTES = 8


def _lists() -> dict[Link, list[Any]]:
    return defaultdict(list)


@dataclass
class Page:
    """What is new since the last page. A whole journal is its pages added up."""

    streams: dict[Link, list[Any]] = field(default_factory=_lists)
    values: dict[Link, list[Any]] = field(default_factory=_lists)
    """From `finish`: one each time that the node was started anew."""
    ended: dict[Link, list[Event]] = field(default_factory=_lists)
    told: list[float] = field(default_factory=list)
    """When the events began that have been alerts."""
    blind: list[tuple[float, float, str]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    """Fields of `Facts`. Those of a later page replace them."""

    def sealed(self, seal: Seal) -> bytes:
        content = seal.close(pack("the journal", self))
        return len(content).to_bytes(_LENGTH_BYTES) + content


@dataclass
class Facts:
    video: Recording
    is_saved: bool
    is_news: bool
    earlier: tuple[SourceFile, ...] = ()
    """The last files before it, with no break since."""
    first_name: str = ""
    """Of the first file since the last break."""
    under_way: dict[Link, list[Event]] = field(default_factory=dict)
    """The events that are open, if this is the newest file. After a crash they end here."""
    thresholds: dict[Link, float] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    passed_over: int = 0
    is_whole: bool = False
    """Every frame has been offered to the nodes."""
    error: str = ""


def journal_name(file: SourceFile) -> str:
    """The names of one camera's journals sort by time. Entries and receipts have the same names."""
    assert file.start_time is not None
    digest = hashlib.blake2b(file.name.encode(), digest_size=4).hexdigest()
    return f"{max(0.0, file.start_time.timestamp() + file.begin - file.offset):015.3f}-{digest}"


def begin_journal(folder: Path, part: Part, seal: Seal) -> None:
    page = Page(facts={"video": part.video, "is_saved": part.is_saved, "is_news": part.is_news})
    replace_file(folder / journal_name(part.file), page.sealed(seal), durable=True)


class Journal:
    def __init__(self, folder: Path, part: Part, seal: Seal) -> None:
        """That of a saved file has been begun with the file, so that no crash leaves the file unknown."""
        self.path, self.part, self._seal = folder / journal_name(part.file), part, seal
        if not part.is_saved:
            begin_journal(folder, part, seal)
        self.page = Page()
        self.frames = 0
        self.slots: dict[Link, int] = defaultdict(int)
        """How many of the frames each stream has answered."""

    def write(self) -> None:
        page, self.page = self.page, Page()
        with self.path.open("ab") as file:
            file.write(page.sealed(self._seal))


def _pages(path: Path, seal: Seal) -> Iterator[Page]:
    """Up to the first that is damaged, as the last may be after a crash."""
    content, start = path.read_bytes(), 0
    while start < len(content):
        length = int.from_bytes(content[start : start + _LENGTH_BYTES])
        end = start + _LENGTH_BYTES + length
        try:
            yield seal.open(content[start + _LENGTH_BYTES : end])
        except DamagedError:
            return
        start = end


def read_journal(path: Path, seal: Seal) -> tuple[Facts, Page]:
    """As far as it is whole. Streams that had not answered yet are filled up with `None`."""
    whole = Page()
    for page in _pages(path, seal):
        for kind in ("streams", "values", "ended"):
            for link, items in getattr(page, kind).items():
                getattr(whole, kind)[link] += items
        whole.told += page.told
        whole.blind += page.blind
        whole.seconds |= {name: spent + whole.seconds.get(name, 0) for name, spent in page.seconds.items()}
        whole.facts |= page.facts
    if not whole.facts:
        raise DamagedError(f"{path} is damaged, so the results of one file of footage are missing")
    frames = len(whole.streams[STAMPS])
    for slots in whole.streams.values():
        slots += [None] * (frames - len(slots))
    return Facts(**whole.facts), whole

"""The names of each event's clip and thumbnail."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from watchgraph import Event, clock_at


def file_stems(events: Iterable[Event]) -> Iterator[str]:
    """A name for each event's files: it sorts by time, differs from the rest and suits any file system."""
    taken: Counter[str] = Counter()
    for event in events:
        file = event.first.file
        if clock := clock_at(file, event.first.time):
            when = f"{_plain(file.camera)}_{clock:%Y-%m-%d_%H-%M-%S}".lstrip("_-")
        else:
            minutes, second = divmod(int(event.first.time - file.offset), 60)
            when = f"{minutes // 60:02}h{minutes % 60:02}m{second:02}s"
        stem = f"{when}_{_plain(event.kind)}"
        taken[stem.lower()] += 1
        yield stem if taken[stem.lower()] == 1 else f"{stem}.{taken[stem.lower()]}"


def _plain(text: str) -> str:
    # 24 characters of four bytes each, twice over, still fit a file name.
    return re.sub(r"[^\w-]+", "-", text).strip("-")[-24:]

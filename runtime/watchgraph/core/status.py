"""How a run went: the content of `run.json`, which whole-run nodes see as `self.run`."""

import io
import json
from dataclasses import dataclass, field, is_dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from watchgraph.core.account import Stretch, make_account
from watchgraph.core.account import VideoStatus as VideoStatus
from watchgraph.core.recording import Gap
from watchgraph.core.site import Site

RUN_FORMAT = 2
_GAP_LISTS = ("gaps", "pauses", "blind")


@dataclass
class NotRecorded:
    """A stretch of clock time (ISO 8601) for which a camera has no file."""

    camera: str
    start_time: str
    end_time: str


@dataclass
class Coverage:
    """What a run was asked to cover, and so must account for even where there is no footage."""

    since: str | None = None
    until: str | None = None
    """`--from` and `--to`, if they are clock times (ISO 8601)."""
    cameras: list[str] = field(default_factory=list)
    watching: list[str] = field(default_factory=list)
    """Cameras whose newest file is still being written, so nothing is said of the time after the last."""


@dataclass
class RunStatus:
    format: int = RUN_FORMAT
    watchgraph: str = ""
    command: str = ""
    """Repeats the run."""
    graph: dict[str, Any] = field(default_factory=dict)
    """Resolved: itself a graph, with every setting spelt out."""
    node_seconds: dict[str, float] = field(default_factory=dict)
    """CPU time per node, as measured when the work was done: cached work counts."""
    wall_seconds: float = 0.0
    segments: int = 0
    segments_cached: int = 0
    videos: list[VideoStatus] = field(default_factory=list)
    not_recorded: list[NotRecorded] = field(default_factory=list)
    """The stretches of the account that lie between files."""
    files: list[str] = field(default_factory=list)
    """What the run wrote at the top of the output folder, besides this."""
    notes: list[str] = field(default_factory=list)
    """Lines for the closing summary."""
    error: str | None = None
    """What went wrong with the run as a whole, such as too little footage to learn from."""
    site: Site = field(default_factory=Site)
    coverage: Coverage = field(default_factory=Coverage)
    account: list[Stretch] = field(default_factory=list)
    """What became of every moment. Whole-run nodes can read it in `finish`."""

    def draw_up_account(self) -> None:
        """Fill `account` and `not_recorded` from the videos so far."""
        asked = self.coverage
        since, until = (datetime.fromisoformat(time) if time else None for time in (asked.since, asked.until))
        self.account = make_account(
            self.videos, since, until, asked.cameras, self.site.tzinfo, asked.watching
        )
        self.not_recorded = [
            NotRecorded(
                hole.camera, *(_to_the_second(str(time)) for time in (hole.start_time, hole.end_time))
            )
            for hole in self.account
            if not hole.video
        ]

    def to_json(self) -> str:
        # `asdict` and `dumps` would each hold every video's values at once, several times the text's size.
        text = io.StringIO()
        json.dump(self, text, indent=1, default=_as_json)
        return text.getvalue() + "\n"

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "RunStatus":
        status = cls(**content)
        status.not_recorded = [NotRecorded(**entry) for entry in content["not_recorded"]]
        status.videos = [
            VideoStatus(**video | {key: [Gap(**gap) for gap in video.get(key, ())] for key in _GAP_LISTS})
            for video in content["videos"]
        ]
        if status.format == 1:
            _account_for_format_1(status)
        else:
            status.site = Site.from_dict(content["site"])
            status.coverage = Coverage(**content["coverage"])
            status.account = [Stretch(**entry) for entry in content["account"]]
        return status


def _account_for_format_1(status: RunStatus) -> None:
    """Format 1 has no account and no `begin_s`. A file that overlaps the one before was read from its end."""
    timed = [(video, datetime.fromisoformat(video.start_time)) for video in status.videos if video.start_time]
    for (earlier, before), (later, start) in pairwise(timed):
        if later.recording and later.recording == earlier.recording and before.tzinfo == start.tzinfo:
            overlap = earlier.begin_s + earlier.duration_s - (start - before).total_seconds()
            later.begin_s = round(overlap, 3) if overlap >= 1 else 0.0
    status.account = make_account(status.videos, cameras=[hole.camera for hole in status.not_recorded])


def _to_the_second(time: str) -> str:
    return datetime.fromisoformat(time).isoformat(timespec="seconds")


def _as_json(entry: Any) -> Any:
    if isinstance(entry, Site):
        return entry.to_dict()
    if not is_dataclass(entry):
        return str(entry)
    content = vars(entry)
    return content | {key: [gap._asdict() for gap in content[key]] for key in _GAP_LISTS if key in content}

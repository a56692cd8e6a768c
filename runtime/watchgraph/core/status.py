"""How a run went: the content of `run.json`, which whole-run nodes see as `self.run`."""

import io
import json
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from watchgraph.core.recording import Gap

RUN_FORMAT = 1
_STRETCHES = ("gaps", "pauses")


@dataclass
class VideoStatus:
    """What became of one input file or image folder."""

    name: str
    path: str
    folder: str
    status: Literal["complete", "partial", "failed"]
    camera: str = ""
    start_time: str | None = None
    start_time_from: str = ""
    recording: str = ""
    """The name of the first file of the recording that this one is part of."""
    width: int = 0
    height: int = 0
    duration_s: float = 0.0
    """Of the part that was selected."""
    frames: int = 0
    frames_analysed: int = 0
    frames_passed_over: int = 0
    """Not analysed because nothing moved."""
    gaps: list[Gap] = field(default_factory=list)
    pauses: list[Gap] = field(default_factory=list)
    """Where the file is whole but the recorder saved nothing. That is no error."""
    error: str | None = None

    @property
    def read_s(self) -> float:
        lost = sum(gap.end_s - gap.start_s for gap in (*self.gaps, *self.pauses))
        return max(0.0, self.duration_s - lost)


@dataclass
class NotRecorded:
    """A stretch of clock time (ISO 8601) for which a camera has no file."""

    camera: str
    start_time: str
    end_time: str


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
    files: list[str] = field(default_factory=list)
    """What the run wrote at the top of the output folder, besides this."""
    notes: list[str] = field(default_factory=list)
    """Lines that nodes add to the closing summary."""
    error: str | None = None
    """What went wrong with the run as a whole, such as too little footage to learn from."""

    def to_json(self) -> str:
        # `asdict` and `dumps` would each hold every video's values at once, several times the text's size.
        text = io.StringIO()
        json.dump(self, text, indent=1, default=_as_mapping)
        return text.getvalue() + "\n"

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "RunStatus":
        status = cls(**content)
        status.not_recorded = [NotRecorded(**entry) for entry in content["not_recorded"]]
        status.videos = [
            VideoStatus(**video | {key: [Gap(**gap) for gap in video[key]] for key in _STRETCHES})
            for video in content["videos"]
        ]
        return status


def _as_mapping(entry: Any) -> dict[str, Any]:
    content = {part.name: getattr(entry, part.name) for part in fields(entry)}
    return content | {key: [gap._asdict() for gap in content[key]] for key in _STRETCHES if key in content}

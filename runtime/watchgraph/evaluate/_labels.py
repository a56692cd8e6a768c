"""Labelled intervals of frames, from a table of labels or from a reviewer's marks."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from watchgraph.core.errors import UsageError
from watchgraph.core.filters import folded
from watchgraph.core.status import VideoStatus
from watchgraph.core.tables import Table, read_table
from watchgraph.results.marks import CONFIRMED, MARKS_FILE, VERDICTS, checked_verdicts

NEAR, EARLY = 15, 60
"""An event catches a label if they come within NEAR frames and it starts at most EARLY frames before it."""
NORMAL = "normal"


class Interval(NamedTuple):
    first: int
    last: int
    kind: str

    def catches(self, label: "Interval") -> bool:
        return label.first - EARLY <= self.first <= label.last + NEAR and self.last >= label.first - NEAR

    def overlap(self, other: "Interval") -> float:
        """The share of the frames of either that are in both."""
        shared = min(self.last, other.last) - max(self.first, other.first) + 1
        return max(0, shared) / (max(self.last, other.last) - min(self.first, other.first) + 1)

    def shifted(self, frames: int) -> "Interval":
        return Interval(self.first + frames, self.last + frames, self.kind)


ByVideo = dict[str, list[Interval]]


@dataclass
class Labels:
    incidents: ByVideo
    rejected: ByVideo | None = None
    """What was marked as false, if the truth is a reviewer's marks."""
    notes: list[str] = field(default_factory=list)


def read_labels(path: Path, videos: list[VideoStatus]) -> Labels:
    """`path` is a table, or a folder that holds `labels.csv` or else `marks.csv`."""
    if path.is_dir():
        has_only_marks = (path / MARKS_FILE).exists() and not (path / "labels.csv").exists()
        path /= MARKS_FILE if has_only_marks else "labels.csv"
    table = _read(path)
    labels = Labels({video.name: [] for video in videos})
    verdicts = [CONFIRMED] * len(table)
    if _holds_marks(table):
        verdicts, labels.rejected = checked_verdicts(table).tolist(), {video.name: [] for video in videos}
        labels.notes.append(
            "An event is false only if it was marked so. For frames, all but the confirmed count as normal."
        )
    if not len(table):
        labels.notes = [f"{path} holds no labels, so all footage counts as normal."]
    names = _videos_named(table, videos)
    for row, (name, verdict) in enumerate(zip(names, verdicts, strict=True)):
        kind = (folded(table["label"][row]) if "label" in table else "") or "abnormal"
        if name is not None and kind != NORMAL:
            among = labels.incidents if verdict == CONFIRMED or labels.rejected is None else labels.rejected
            among[name].append(Interval(int(table["first_frame"][row]), int(table["last_frame"][row]), kind))
    strangers = [*dict.fromkeys(typed for typed, name in zip(table["video"], names, strict=True) if not name)]
    if strangers and not any(names):
        raise UsageError(
            f"{path}: no label names a video of this run. The first is for '{strangers[0]}', "
            f"and the run's first video is '{videos[0].name}'."
        )
    if strangers:
        listed = ", ".join(strangers[:5]) + ", ..." * (len(strangers) > 5)
        labels.notes.append(
            f"Labels are left out for {len(strangers)} video(s) that are not in this run: {listed}"
        )
    return labels


def _read(path: Path) -> Table:
    table = read_table(
        path,
        {"video": str, "first_frame": int, "last_frame": int, "label": str, "verdict": str},
        optional=["label", "verdict"],
        aliases={
            "video": ["file", "filename"],
            "first_frame": ["start_frame"],
            "last_frame": ["end_frame"],
            "label": ["kind"],
        },
    )
    table.refuse(table["video"] == "", "the video has no name.")
    table.refuse(table["first_frame"] < 0, "frames count from 0.")
    table.refuse(table["last_frame"] < table["first_frame"], "the last frame comes before the first.")
    return table


def _holds_marks(table: Table) -> bool:
    """A table of labels may have a column called `verdict`, or a fifth column, for a purpose of its own."""
    if "verdict" not in table:
        return False
    return table.path.name == MARKS_FILE or any(verdict.lower() in VERDICTS for verdict in table["verdict"])


def _videos_named(table: Table, videos: list[VideoStatus]) -> list[str | None]:
    """For each row, the name of the run's video that it means, if there is one."""
    by_spelling: dict[str, list[str]] = {}
    for video in videos:
        for spelling in _spellings(video.path):
            by_spelling.setdefault(spelling, []).append(video.name)
    by_spelling |= {_plain(video.name): [video.name] for video in videos}
    exact = {video.name for video in videos}
    found: list[str | None] = []
    for typed in table["video"]:
        names = [typed] if typed in exact else by_spelling.get(_plain(typed), [])
        if len(names) > 1:
            table.refuse(table["video"] == typed, f"'{typed}' may be {' or '.join(names[:2])}. Say which.")
        found.append(names[0] if names else None)
    return found


def _plain(path: str) -> str:
    return folded(path).replace("\\", "/")


def _spellings(path: str) -> set[str]:
    """The ends of a path, with and without its extension."""
    whole = PurePosixPath(_plain(path))
    ends = [PurePosixPath(*whole.parts[start:]) for start in range(len(whole.parts))]
    return {str(spelling) for end in ends for spelling in (end, end.with_suffix(""))}

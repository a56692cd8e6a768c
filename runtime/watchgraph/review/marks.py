"""A reviewer's verdicts on events. They are kept in `marks.csv`, which no run replaces."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from watchgraph.core.account import VideoStatus
from watchgraph.core.tables import read_table, write_table
from watchgraph.core.times import wall_seconds
from watchgraph.review.lanes import LaneKey, lane_key
from watchgraph.review.report import Card

MARKS_FILE = "marks.csv"
CONFIRMED, FALSE = VERDICTS = ("confirmed", "false")

_COLUMNS: dict[str, type] = {
    "video": str,
    "first_frame": int,
    "last_frame": int,
    "kind": str,
    "verdict": str,
    "note": str,
    "start_s": float,
    "end_s": float,
    "camera": str,
    "start_time": str,
}
_SLACK_SECONDS = 0.25
"""Added to both ends, so that an event of one frame has a length."""
_SAME_SPAN = 0.5
"""An event of another kind takes over a mark only if they share this much of their time."""


@dataclass
class Mark:
    """Times and frames count from the start of the file `video`."""

    video: str
    first_frame: int
    last_frame: int
    kind: str
    verdict: str
    note: str
    start_s: float
    end_s: float
    camera: str
    start_time: str
    others: dict[str, str] = field(default_factory=dict)
    """Columns that the user has added."""

    @classmethod
    def of(cls, card: Card, video: VideoStatus, verdict: str, note: str) -> Self:
        clock = video.start_time and datetime.fromisoformat(video.start_time) + timedelta(
            seconds=card.start_s
        )
        when = card.start_s, round(card.start_s + card.end - card.start, 3), video.camera
        start_time = clock.isoformat(timespec="milliseconds") if clock else ""
        return cls(card.video, card.first_frame, card.last_frame, card.kind, verdict, note, *when, start_time)

    @property
    def lane(self) -> LaneKey:
        return lane_key(self.start_time, self.camera, self.video)

    @property
    def span(self) -> tuple[float, float]:
        """On its lane, where it stays though a later run names or joins the files otherwise."""
        start = wall_seconds(datetime.fromisoformat(self.start_time)) if self.start_time else self.start_s
        return start, start + self.end_s - self.start_s


def read_marks(path: Path) -> list[Mark]:
    if not path.exists():
        return []
    table = read_table(path, _COLUMNS, optional=("note", "camera", "start_time"), others=str)
    marks = []
    for number in range(len(table)):
        row = {name: column[number : number + 1].tolist()[0] for name, column in table.columns.items()}
        mark = Mark(**{name: row.pop(name, "") for name in _COLUMNS}, others=row)
        # A spreadsheet takes `false` for a truth value, and saves it in capitals.
        mark.verdict = mark.verdict.lower()
        is_this = table.lines == table.lines[number]
        table.refuse(is_this & (mark.verdict not in VERDICTS), "the verdict must be confirmed or false.")
        try:
            _ = mark.span
        except ValueError:
            table.refuse(is_this, "start_time must be empty, or as in 2027-01-05T22:00:00.")
        marks.append(mark)
    return marks


def write_marks(path: Path, marks: list[Mark]) -> None:
    others = list(dict.fromkeys(name for mark in marks for name in mark.others))
    rows = ([*(getattr(mark, name) for name in _COLUMNS), *map(mark.others.get, others)] for mark in marks)
    with TemporaryDirectory(dir=path.parent, prefix=".marks") as folder:
        write_table(Path(folder, path.name), [*_COLUMNS, *others], rows)
        Path(folder, path.name).replace(path)


def match(marks: list[Mark], cards: list[Card]) -> dict[int, Card]:
    """The card of each mark that has one, by the mark's index. Events shift a little from run to run."""
    by_lane = defaultdict(list)
    for card in cards:
        by_lane[card.lane].append(card)
    pairs = []
    for index, mark in enumerate(marks):
        start, end = mark.span
        for card in by_lane[mark.lane]:
            if (shared := min(end, card.end) - max(start, card.start) + 2 * _SLACK_SECONDS) > 0:
                share = shared / (max(end, card.end) - min(start, card.start) + 2 * _SLACK_SECONDS)
                if card.kind == mark.kind or share >= _SAME_SPAN:
                    pairs.append(((card.kind == mark.kind) + share, index, card))
    matched: dict[int, Card] = {}
    taken = set()
    for _, index, card in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in matched and card.id not in taken:
            matched[index] = card
            taken.add(card.id)
    return matched

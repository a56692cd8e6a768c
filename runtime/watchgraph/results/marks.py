"""A reviewer's verdicts on events. They are kept in `marks.csv`, which no run replaces."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.places import url_of
from watchgraph.core.tables import Table, read_table, write_table
from watchgraph.core.times import wall_seconds

MARKS_FILE = "marks.csv"
CONFIRMED = "confirmed"
VERDICTS = (CONFIRMED, "false")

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

    @property
    def span(self) -> tuple[float, float]:
        """Start and end: by the clock if there is one, so that they hold when a later run renames files."""
        start = wall_seconds(datetime.fromisoformat(self.start_time)) if self.start_time else self.start_s
        return start, start + self.end_s - self.start_s


def checked_verdicts(table: Table) -> NDArray[np.str_]:
    """In lower case: a spreadsheet takes `false` for a truth value, and saves it in capitals."""
    verdicts = np.char.lower(table["verdict"].astype(str))
    table.refuse(~np.isin(verdicts, VERDICTS), "the verdict must be confirmed or false.")
    return verdicts


def read_marks(path: Path) -> list[Mark]:
    if not path.exists():
        return []
    table = read_table(path, _COLUMNS, optional=("note", "camera", "start_time"), others=str)
    table.columns["verdict"], marks = checked_verdicts(table), []
    for number in range(len(table)):
        row = {name: column[number : number + 1].tolist()[0] for name, column in table.columns.items()}
        mark = Mark(**{name: row.pop(name, "") for name in _COLUMNS}, others=row)
        try:
            _ = mark.span
        except ValueError:
            table.refuse(
                table.lines == table.lines[number], "start_time must be empty, or as in 2027-01-05T22:00:00."
            )
        marks.append(mark)
    return marks


def write_marks(path: Path, marks: list[Mark]) -> None:
    others = list(dict.fromkeys(name for mark in marks for name in mark.others))
    rows = ([*(getattr(mark, name) for name in _COLUMNS), *map(mark.others.get, others)] for mark in marks)
    with TemporaryDirectory(dir=None if url_of(path) else path.parent, prefix=".marks") as folder:
        draft = Path(folder, path.name)
        write_table(draft, [*_COLUMNS, *others], rows)
        if url_of(path):
            path.write_bytes(draft.read_bytes())
        else:
            draft.replace(path)

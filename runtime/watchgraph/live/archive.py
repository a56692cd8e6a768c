"""Moving a live run's results so far to `earlier/`, where they are a results folder of their own.

The tables and the report are made from all entries, so this is what bounds the cost of an update.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Self

from watchgraph.core.moments import sort_key
from watchgraph.core.status import RunStatus
from watchgraph.live.files import all_cameras, names_in, private_folder, replace_file
from watchgraph.live.receipt import forget_removed_files
from watchgraph.results.marks import MARKS_FILE
from watchgraph.store.output import RUN_FILE

EARLIER = "earlier"


@dataclass(frozen=True)
class Archive:
    """What is to be moved. It is saved first, so that the next start can finish after a crash."""

    name: str
    until: str
    """When the last of its files ends."""
    copied: list[str]
    """The tables and the report, which stay until the next ones replace them."""
    shared: list[str]
    """The folders of each camera's newest file. A later file's event or track may put its pictures there."""
    moved: list[str]
    entries: list[str]

    @classmethod
    def begin(cls, output: Path, status: RunStatus, entries: Iterable[Path], shared: list[str]) -> Self:
        """The published results were made from `entries`, and have `shared` from the last archive."""
        videos = status.videos
        newest = {video.camera: video.folder for video in videos}.values()
        starts = [datetime.fromisoformat(str(video.start_time)) for video in videos]
        ends = (s + timedelta(seconds=v.begin_s + v.duration_s) for s, v in zip(starts, videos, strict=True))
        stem = f"{min(starts, key=sort_key):%Y-%m-%dT%H-%M-%S}"
        names = (stem + f"_{number}" * (number > 1) for number in count(1))
        archive = cls(
            next(name for name in names if not (output / EARLIER / name).exists()),
            max(ends, key=sort_key).isoformat(timespec="milliseconds"),
            [*status.files, RUN_FILE],
            list(newest),
            [*shared, *(video.folder for video in videos if video.folder not in newest), MARKS_FILE, "index"],
            [path.relative_to(output).as_posix() for path in entries],
        )
        replace_file(_saved_at(output), json.dumps(asdict(archive)).encode(), durable=True)
        return archive

    @classmethod
    def unfinished(cls, output: Path) -> Self | None:
        return cls(**json.loads(_saved_at(output).read_bytes())) if _saved_at(output).exists() else None

    def carry_out(self, output: Path) -> None:
        """It may be repeated until `finish`."""
        target = output / EARLIER / Path(self.name).name
        for name in _found(output, self.copied):
            replace_file(target / name, (output / name).read_bytes(), durable=True)
        for name in _found(output, self.shared):
            shutil.copytree(output / name, target / name, symlinks=True, dirs_exist_ok=True)
        for name in _found(output, self.moved):
            if not (target / name).exists():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (output / name).rename(target / name)
        listed = set(self.entries)
        for camera in all_cameras(output):
            for path in (camera.entries / name for name in names_in(camera.entries)):
                if path.relative_to(output).as_posix() in listed:
                    (camera.additions / path.name).unlink(missing_ok=True)
                    path.unlink()
            forget_removed_files(camera)

    def finish(self, output: Path) -> None:
        _saved_at(output).unlink()


def _saved_at(output: Path) -> Path:
    return private_folder(output) / "archiving.json"


def _found(output: Path, names: Iterable[str]) -> Iterator[str]:
    """The names may be someone else's, so those that lead out of the folder are left out."""
    for name in names:
        path = output / name
        if path.exists() and path.resolve() == path and path != output and not Path(name).anchor:
            yield name

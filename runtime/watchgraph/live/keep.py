"""Bounding the saved footage."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from watchgraph.core.recording import SourceFile
from watchgraph.live.files import CLOCK_NAME, CameraFolders, all_cameras, names_in
from watchgraph.live.journal import journal_name

_IN_USE = 3600.0
"""Seconds for which a file is spared while its results are not made. Later, they never will be."""


class _Saved(NamedTuple):
    start: datetime
    path: Path
    size: int
    is_in_use: bool


def saved_bytes(output: Path) -> int:
    return sum(file.size for camera in all_cameras(output) for file in _saved(camera))


def prune(output: Path, limit: int) -> None:
    """Remove the oldest footage, of whichever camera, until the rest fits."""
    files = sorted(file for camera in all_cameras(output) for file in _saved(camera))
    excess = sum(file.size for file in files) - limit
    for file in files:
        if excess > 0 and not file.is_in_use:
            file.path.unlink(missing_ok=True)
            excess -= file.size


def _saved(camera: CameraFolders) -> Iterator[_Saved]:
    """Only a file with a journal or a receipt was written by watchgraph."""
    names, journals = names_in(camera.footage), set(names_in(camera.journals))
    for path in (camera.footage / name for name in names):
        with suppress(ValueError, OSError):
            start = datetime.strptime(path.stem, CLOCK_NAME)
            key = journal_name(SourceFile(name=f"{camera.name}/{path.name}", start_time=start))
            if key in journals or (camera.receipts / key).exists():
                stat = path.stat()
                yield _Saved(
                    start, path, stat.st_size, key in journals and time.time() - stat.st_mtime < _IN_USE
                )

"""The note that a file of footage has been analysed. It outlasts the file's entry, and needs no secret."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from watchgraph.core.account import VideoStatus
from watchgraph.core.recording import SourceFile
from watchgraph.live.files import CameraFolders, names_in, replace_file


class Receipt(NamedTuple):
    path: str
    start_time: str
    size: int | None
    """Of the file then, if it was read to its end."""
    seconds: float
    """How far into the file it was read."""
    reached: float
    """The camera's time at the end of the file."""

    @classmethod
    def of(cls, file: SourceFile, status: VideoStatus) -> Self:
        size = file.size if math.isinf(file.end) else None
        seconds = status.begin_s + status.duration_s
        return cls(str(file.path), str(status.start_time), size, seconds, file.offset + file.duration)

    def write(self, path: Path) -> None:
        replace_file(path, json.dumps(self._asdict()).encode(), durable=True)


def read_receipts(camera: CameraFolders, names: Iterable[str]) -> Iterator[Receipt]:
    for name in names:
        with suppress(FileNotFoundError, ValueError, TypeError):
            yield Receipt(**json.loads((camera.receipts / name).read_bytes()))


def forget_removed_files(camera: CameraFolders) -> None:
    """The newest receipt stays, since it tells the camera's time."""
    for name in names_in(camera.receipts)[:-1]:
        if not any(Path(receipt.path).exists() for receipt in read_receipts(camera, [name])):
            (camera.receipts / name).unlink()

from dataclasses import replace
from pathlib import PurePath
from typing import Any

from pydantic import Field

from watchgraph import Node, TrackPath, TrackPaths, TrackRecords

_BATCH = 1000


class WriteObjects(Node):
    """Write each track's best picture to `FOLDER/objects/`, and give the video's rows for `sink.index`."""

    sink = True

    detector: Any = Field("", description="What labels the tracks, if anything. The index keeps its name.")

    def start(self) -> None:
        self._records = TrackRecords()
        self._paths: list[TrackPath] = []
        self._pictures: list[str] = []

    def process(self, paths: TrackPaths) -> None:
        for path in paths.items:
            self._pictures.append(self._write_picture(path))
            self._paths.append(replace(path, summary=replace(path.summary, picture=b"")))
        if len(self._paths) >= _BATCH:
            self.finish()

    def finish(self) -> TrackRecords:
        detector = PurePath(str(self.detector)).name
        self._records = self._records.extended(self.video, self._paths, self._pictures, detector)
        self._paths, self._pictures = [], []
        return self._records

    def _write_picture(self, path: TrackPath) -> str:
        if not path.summary.picture:
            return ""
        file, name = path.files[-1][0], f"objects/{path.summary.id}.jpg"
        self.output_path(name, file).write_bytes(path.summary.picture)
        return f"{file.folder}/{name}"

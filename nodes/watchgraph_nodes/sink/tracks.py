from collections.abc import Iterator
from typing import TextIO

import numpy as np
from pydantic import Field

from watchgraph import LABELS, Node, SourceFile, Stamp, Tracks
from watchgraph_nodes.common.words import Words

_Row = tuple[int, list[float], float, int]


class TracksFile(Node):
    """Write `tracks.txt` for each input file, in the MOTChallenge format.

    A row is `frame,id,left,top,width,height,score,class,-1,-1`. Frames and pixels count from 1.
    """

    fill: bool = Field(False, description="Interpolate rows for the frames that were not analysed.")
    trackeval: bool = Field(
        False, description="Write -1 for each class, since TrackEval's loader refuses all but pedestrians."
    )
    labels: Words = Field([], description="Write only the tracks with these labels. By default, write all.")

    def check(self) -> None:
        if unknown := [label for label in self.labels if label not in LABELS]:
            raise ValueError(f"'{unknown[0]}' is no label. The labels are {', '.join(LABELS)}.")

    def start(self) -> None:
        self._source: SourceFile | None = None
        self._file: TextIO | None = None
        self._last: tuple[int, list[_Row]] = 0, []

    def process(self, tracks: Tracks | None, at: Stamp) -> None:
        if self._file is None or (at.file is not self._source and at.file != self._source):
            self.finish()
            self._source, self._last = at.file, (0, [])
            self._file = self.output_path("tracks.txt", at.file).open("a", encoding="ascii", newline="")
        if tracks and self.labels:
            tracks = tracks[np.isin(tracks.labels, self.labels)]
        rows: list[_Row] = []
        if tracks:
            classes = [-1] * len(tracks) if self.trackeval else tracks.classes.tolist()
            rows = list(
                zip(tracks.ids.tolist(), tracks.boxes.tolist(), tracks.scores.tolist(), classes, strict=True)
            )
            if self.fill and not at.after_break:
                self._file.writelines(_lines_between(*self._last, at.frame, rows))
            self._file.writelines(_line(at.frame, *row) for row in rows)
        self._last = at.frame, rows

    def finish(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None


def _line(frame: int, identity: int, box: list[float], score: float, kind: int) -> str:
    left, top, width, height = box
    place = f"{left + 1:.1f},{top + 1:.1f},{width:.1f},{height:.1f}"
    return f"{frame + 1},{identity},{place},{score:.3g},{kind},-1,-1\n"


def _lines_between(first: int, earlier: list[_Row], last: int, later: list[_Row]) -> Iterator[str]:
    starts = {identity: box for identity, box, _, _ in earlier}
    for frame in range(first + 1, last if starts else 0):
        share = (frame - first) / (last - first)
        for identity, box, score, kind in later:
            if start := starts.get(identity):
                yield _line(
                    frame,
                    identity,
                    [a + (b - a) * share for a, b in zip(start, box, strict=True)],
                    score,
                    kind,
                )

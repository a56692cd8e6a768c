from typing import TextIO

import numpy as np
from pydantic import Field

from watchgraph import LABELS, Node, SourceFile, Stamp, Tracks
from watchgraph_nodes.common.words import Words


class TracksFile(Node):
    """Write `tracks.txt` for each input file, in the MOTChallenge format.

    A row is `frame,id,left,top,width,height,score,class,-1,-1`. Frames and pixels count from 1.
    """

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

    def process(self, tracks: Tracks | None, at: Stamp) -> None:
        if self._file is None or (at.file is not self._source and at.file != self._source):
            self.finish()
            self._source = at.file
            self._file = self.output_path("tracks.txt", at.file).open("a", encoding="ascii", newline="")
        if tracks and self.labels:
            tracks = tracks[np.isin(tracks.labels, self.labels)]
        if tracks:
            row = f"{at.frame + 1},%d,%.1f,%.1f,%.1f,%.1f,%.3g,%d,-1,-1\n"
            columns = (
                tracks.ids.tolist(),
                tracks.boxes.tolist(),
                tracks.scores.tolist(),
                [-1] * len(tracks) if self.trackeval else tracks.classes.tolist(),
            )
            self._file.writelines(
                row % (identity, left + 1, top + 1, width, height, score, kind)
                for identity, (left, top, width, height), score, kind in zip(*columns, strict=True)
            )

    def finish(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

from typing import TextIO

from watchgraph import Node, SourceFile, Stamp, Tracks


class TracksFile(Node):
    """Write `tracks.txt` for each input file, in the MOTChallenge format.

    A row is `frame,id,left,top,width,height,score,class,-1,-1`. Frames and pixels count from 1.
    """

    def start(self) -> None:
        self._source: SourceFile | None = None
        self._file: TextIO | None = None

    def process(self, tracks: Tracks | None, at: Stamp) -> None:
        if self._file is None or (at.file is not self._source and at.file != self._source):
            self.finish()
            self._source = at.file
            self._file = self.output_path("tracks.txt", at.file).open("a", encoding="ascii", newline="")
        if tracks:
            row = f"{at.frame + 1},%d,%.1f,%.1f,%.1f,%.1f,%.3g,%d,-1,-1\n"
            columns = (
                tracks.ids.tolist(),
                tracks.boxes.tolist(),
                tracks.scores.tolist(),
                tracks.classes.tolist(),
            )
            self._file.writelines(
                row % (identity, left + 1, top + 1, width, height, score, kind)
                for identity, (left, top, width, height), score, kind in zip(*columns, strict=True)
            )

    def finish(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

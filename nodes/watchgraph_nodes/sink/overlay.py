"""The whole video, with what a graph found drawn on it."""

import math

from pydantic import Field

from watchgraph import Detections, Node, Score, Span, Stamp, Tracks
from watchgraph_nodes.common.draw import STALE_SECONDS, Painter, draw_label
from watchgraph_nodes.sink._file_videos import FileVideos


class WriteOverlay(Node):
    """Write every frame to `FOLDER/NODE_NAME.mp4`, with tracks' boxes, ids and trails.

    Detections are drawn in white, and a score stands in the corner. The node reads the video itself, so the
    analysis is still split.
    """

    size: int = Field(1280, ge=0, description="The longer side in pixels at most; 0 for the source's.")
    trail: float = Field(2.0, ge=0, description="Seconds of each track's past that are drawn.")

    def start(self) -> None:
        self._videos = FileVideos(self)
        self._painter = Painter(self.video.width, self.trail)
        self._frames = self.reader.frames(Span(), size=self.size)
        self._next = next(self._frames, None)
        self._scored: tuple[float, Score | None] = (-math.inf, None)

    def process(
        self, tracks: Tracks | None, detections: Detections | None, score: Score | None, at: Stamp
    ) -> None:
        self._painter.add(at.time, tracks, detections)
        self._write_until(at.time)
        self._painter.forget(at.time)
        self._scored = (at.time, score)

    def finish(self) -> None:
        self._write_until(math.inf)
        self._videos.close()

    def _write_until(self, time: float) -> None:
        scored, score = self._scored
        while self._next and self._next[0].time < time:
            at, frame = self._next
            picture = frame.color().copy()
            self._painter.paint(picture, at.time)
            if score and at.time - scored <= STALE_SECONDS:
                draw_label(picture, f"{score.value:.2f} {score.kind}".strip(), 0, picture.shape[0])
            self._videos.write(picture, at)
            self._next = next(self._frames, None)

"""A written video for each file of a recording."""

from watchgraph import Node, SourceFile, Stamp, VideoWriter
from watchgraph_nodes.common.draw import Picture


class FileVideos:
    """Each lasts as long as what was selected of its file: the first and last picture fill the ends."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._file: SourceFile | None = None

    def write(self, picture: Picture, at: Stamp) -> None:
        if at.file != self._file:
            self.close()
            self._open(picture, at)
        self._writer.write(picture, at.time)
        self._picture, self._time = picture, at.time

    def close(self) -> None:
        if self._file:
            with self._writer:
                if self._end > self._time + 1e-4:
                    self._writer.write(self._picture, self._end)
        self._file = None

    def _open(self, picture: Picture, at: Stamp) -> None:
        node, file = self._node, at.file
        path = node.output_path(f"{node.node_name}.mp4", file)
        self._writer = VideoWriter(path, picture.shape[1], picture.shape[0], node.video.rate, quick=True)
        self._file = file
        times = node.reader.scan(file).times + file.offset
        times = times[(file.begin <= times) & (times < file.end)]
        self._end = times.max(initial=at.time)
        if (start := times.min(initial=at.time)) < at.time - 1e-4:
            self._writer.write(picture, start)

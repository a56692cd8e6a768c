"""Any stream of pictures, as a video."""

from watchgraph import Color, Frame, Gray, Mask, Node, Stamp
from watchgraph_nodes.sink._file_videos import FileVideos


class WriteVideo(Node):
    """Write frames, pictures or masks to `FOLDER/NODE_NAME.mp4`, as H.264 at their own size and times.

    It takes pixels, so the video is not split. `sink.overlay` and `sink.masks` do not have that cost.
    """

    def start(self) -> None:
        self._videos = FileVideos(self)

    def process(self, picture: Frame | Color | Gray | Mask, at: Stamp) -> None:
        self._videos.write(picture.color() if isinstance(picture, Frame) else picture, at)

    def finish(self) -> None:
        self._videos.close()

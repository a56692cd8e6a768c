"""Several methods' masks side by side."""

import math

import cv2
import numpy as np
from pydantic import Field

from watchgraph import Frame, Mask, Node, Stamp
from watchgraph_nodes.common.draw import draw_label
from watchgraph_nodes.sink._file_videos import FileVideos


class WriteSideBySide(Node):
    """Write the frame and each method's mask, with its name, in a grid to `FOLDER/NODE_NAME.mp4`."""

    size: int = Field(480, ge=16, description="The longer side of one tile, in pixels at most.")

    def start(self) -> None:
        self.videos = FileVideos(self)
        self.methods: list[str] = []

    def process(self, frame: Frame, masks: dict[str, Mask], at: Stamp) -> None:
        self.methods = self.methods or list(masks)
        picture = frame.color(self.size)
        height, width = picture.shape[:2]
        columns = math.ceil(math.sqrt(len(self.methods) + 1))
        grid = np.zeros((math.ceil((len(self.methods) + 1) / columns) * height, columns * width, 3), np.uint8)
        grid[:height, :width] = picture
        for place, method in enumerate(self.methods, 1):
            row, column = divmod(place, columns)
            tile = grid[row * height : (row + 1) * height, column * width : (column + 1) * width]
            if method in masks:
                tile[:] = cv2.cvtColor(cv2.resize(masks[method], (width, height)), cv2.COLOR_GRAY2BGR)
            cv2.rectangle(tile, (0, 0), (width, height), (96, 96, 96))
            draw_label(tile, method, 0, 0, (96, 96, 96))
        self.videos.write(grid, at)

    def finish(self) -> None:
        self.videos.close()

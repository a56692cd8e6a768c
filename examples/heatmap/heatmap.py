"""Draw where people spend their time: watchgraph run examples/heatmap/graph.yaml FOOTAGE"""

import cv2
import numpy as np
from pydantic import Field

from watchgraph import Node, Stamp, Tracks, feet

CELLS = 96


class Heatmap(Node):
    """Write `heatmap.jpg`: the scene, tinted by how long anyone's feet were at each place."""

    spread: float = Field(
        0.02, gt=0, description="How far each step is blurred, as a fraction of the picture."
    )

    def start(self) -> None:
        self.seconds = np.zeros((CELLS, CELLS), np.float32)
        self.last: Stamp | None = None

    def process(self, tracks: Tracks, at: Stamp) -> None:
        # Frames are not evenly spaced, so each counts for the time since the last.
        step = at.time - self.last.time if self.last and not at.after_break else 0.0
        size = self.video.width, self.video.height
        columns, rows = (feet(tracks.boxes, *size) / size * CELLS).astype(int).T
        np.add.at(self.seconds, (rows, columns), step)
        self.last = at

    def finish(self) -> None:
        if self.last is None:
            return
        scene = self.reader.frame_at(self.last.time, 960).color()
        heat = cv2.resize(cv2.GaussianBlur(self.seconds, (0, 0), self.spread * CELLS), scene.shape[1::-1])
        heat = np.sqrt(heat / max(heat.max(), 1e-9))
        colors = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)
        picture = cv2.blendLinear(scene, colors, 1 - 0.8 * heat, 0.8 * heat)
        self.output_path("heatmap.jpg", self.video.files[0]).write_bytes(
            cv2.imencode(".jpg", picture)[1].tobytes()
        )

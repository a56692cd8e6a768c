"""A neural detector as a node."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from pydantic import Field

from watchgraph import STATELESS, Color, Detections, InputError, Node


class OnnxDetector(Node):
    """Find objects with a network, on every frame.

    It takes 1 x 3 x side x side RGB values from 0 to 1 and gives 1 x (4 + classes) x boxes: centre x,
    centre y, width and height in its own pixels, then a score per COCO class.
    """

    memory = STATELESS

    weights: Path = Field(description="The .onnx file.")
    side: int = Field(640, ge=32, description="Of the network's input.")
    min_score: float = Field(0.3, ge=0, le=1)

    def load(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A worker is one core.
        self.session = onnxruntime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])

    def process(self, image: Color) -> Detections:
        height, width = image.shape[:2]
        square = np.full((max(height, width),) * 2 + (3,), 114, np.uint8)
        square[:height, :width] = image
        batch = cv2.dnn.blobFromImage(square, 1 / 255, (self.side, self.side), swapRB=True)
        output = self.session.run(None, {self.session.get_inputs()[0].name: batch})[0]
        if output.ndim != 3 or output.shape[1] < 5:
            raise InputError(f"{self.weights} gives {output.shape}, not 1 x (4 + classes) x boxes.")

        rows = output[0].T[output[0, 4:].max(axis=0) >= self.min_score]
        centres, sides = np.hsplit(rows[:, :4] * (len(square) / self.side * self.video.width / width), 2)
        corners = np.hstack([centres - sides / 2, centres + sides / 2])
        found = Detections.from_corners(corners, rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1))
        found = found[found.labels != "unknown"]
        best = cv2.dnn.NMSBoxes(found.boxes.tolist(), found.scores.tolist(), 0, 0.6)
        return found[np.array(best, int)]

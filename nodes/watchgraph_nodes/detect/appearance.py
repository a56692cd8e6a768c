import cv2
import numpy as np

from watchgraph import STATELESS, Color, Detections, Node
from watchgraph_nodes.detect._silhouettes import STRIPES


class Appearance(Node):
    """Add the feature `appearance` to any detector's boxes, by which `track.relink` tells objects apart."""

    memory = STATELESS

    def process(self, detections: Detections, image: Color) -> Detections:
        height, width = image.shape[:2]
        boxes = detections.boxes * ((width / self.video.width, height / self.video.height) * 2)
        # The sides of a box are mostly background.
        across = boxes[:, :1] + boxes[:, 2:3] * (0.32, 0.68)
        down = boxes[:, 1:2] + boxes[:, 3:] * np.linspace(0.05, 0.95, STRIPES + 1)
        xs = across.round().clip(0, width).astype(np.intp)[:, None, :]
        ys = down.round().clip(0, height).astype(np.intp)[:, :, None]
        sums = np.diff(np.diff(cv2.integral(image)[ys, xs], axis=1), axis=2)[:, :, 0]
        pixels = np.diff(ys, axis=1) * np.diff(xs, axis=2)
        colors = (sums / np.where(pixels > 0, pixels, np.nan)).astype(np.float32)
        features = detections.features | {"appearance": colors}
        return Detections(detections.boxes, detections.scores, detections.classes, features=features)

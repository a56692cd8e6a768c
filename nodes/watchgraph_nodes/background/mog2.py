"""OpenCV's MOG2."""

import cv2
from pydantic import Field

from watchgraph_nodes.background._opencv import OpenCvSubtractor


class Mog2(OpenCvSubtractor):
    """OpenCV's mixture of Gaussians (Zivkovic), at its own defaults."""

    threshold: float = Field(16.0, gt=0, description="The squared Mahalanobis distance of foreground.")

    def create(self, shadows: bool) -> cv2.BackgroundSubtractor:
        return cv2.createBackgroundSubtractorMOG2(self.history, self.threshold, shadows)

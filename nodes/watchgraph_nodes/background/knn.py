"""OpenCV's KNN."""

import cv2
from pydantic import Field

from watchgraph import Color, Gray
from watchgraph_nodes.background._model import Subtraction
from watchgraph_nodes.background._opencv import OpenCvSubtractor


class Knn(OpenCvSubtractor):
    """OpenCV's nearest neighbours among past samples (Zivkovic and van der Heijden), at its own defaults."""

    threshold: float = Field(400.0, gt=0, description="The squared distance within which a sample is near.")

    def create(self, shadows: bool) -> cv2.BackgroundSubtractor:
        return cv2.createBackgroundSubtractorKNN(self.history, self.threshold, shadows)

    def process(self, image: Gray | Color) -> Subtraction:
        # It draws from the thread's generator, which other nodes use too.
        cv2.setRNGSeed(self.frames + 1)
        return super().process(image)

    def blind_frames(self) -> int:
        return 4

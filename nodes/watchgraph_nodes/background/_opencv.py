"""What the nodes around OpenCV's subtractors share."""

import cv2
from pydantic import Field

from watchgraph import Color, Gray, Node, warm_up
from watchgraph_nodes.background._model import Subtraction, as_gray
from watchgraph_nodes.common.pictures import at_least


class OpenCvSubtractor(Node):
    memory = warm_up(5, sparse=30)

    history: int = Field(500, ge=1, description="How many frames the model remembers.")
    shadows: bool = Field(
        True,
        description="Count shadows as background. Ignored in gray, where any dark thing would pass for one.",
    )

    def create(self, shadows: bool) -> cv2.BackgroundSubtractor:
        raise NotImplementedError

    def start(self) -> None:
        self.frames = 0

    def process(self, image: Gray | Color) -> Subtraction:
        if not self.frames:
            self.subtractor = self.create(self.shadows and image.ndim == 3)
        mask = at_least(self.subtractor.apply(image), 255)
        self.frames += 1
        if self.frames <= self.blind_frames():
            mask[:] = 0
        background = as_gray(self.subtractor.getBackgroundImage()) if self.wants("background") else None
        return Subtraction(mask, background)

    def blind_frames(self) -> int:
        """How many frames an empty model takes wholly for foreground."""
        return 1

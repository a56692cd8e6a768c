"""The mean background with a selective update."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Color, Gray, Memory, Stamp, kernel, warm_up
from watchgraph_nodes.background._model import LookAhead, Pace, Shot, Subtraction, as_gray, differing


class MeanBackground(LookAhead):
    """Start from the bilaterally filtered mean of the first seconds, and update it selectively.

    A pixel within `follow_below` of the background becomes the background. Any other is blended in slowly,
    from this frame and the one before in equal parts.
    """

    threshold: int = Field(30, ge=1, le=255, description="Gray levels by which foreground differs.")
    follow_below: float = Field(30.0, ge=0, description="Smaller differences are taken for changes of light.")
    seconds: float = Field(10.0, gt=0, description="How long larger differences take to blend in.")

    def remembers(self) -> Memory:
        return warm_up(4, sparse=3 * self.seconds)

    def begin(self, frames: Sequence[Shot]) -> None:
        images = [image for image, _ in frames]
        total = np.zeros(images[0].shape[:2], np.float32)
        for image in images:
            cv2.accumulate(as_gray(image), total)
        self.mean = np.asarray(cv2.bilateralFilter(total / len(images), 5, 10, 2), np.float32)
        self.previous = as_gray(images[0])
        self.pace = Pace()

    def subtract(self, image: Gray | Color, at: Stamp) -> Subtraction:
        gray = as_gray(image)
        self.pace.advance(at)
        blend = np.float32(self.pace.fading(self.seconds))
        _update(gray.ravel(), self.previous.ravel(), self.mean.ravel(), np.float32(self.follow_below), blend)
        self.previous, background = gray, as_gray(self.mean)
        return Subtraction(differing(gray, background, self.threshold), background)


@kernel
def _update(
    gray: NDArray[np.uint8],
    previous: NDArray[np.uint8],
    mean: NDArray[np.float32],
    follow_below: np.float32,
    blend: np.float32,
) -> None:
    for i in range(len(gray)):
        seen = np.float32(gray[i])
        blended = mean[i] + blend * (np.float32(0.5) * (seen + np.float32(previous[i])) - mean[i])
        mean[i] = seen if abs(seen - mean[i]) < follow_below else blended

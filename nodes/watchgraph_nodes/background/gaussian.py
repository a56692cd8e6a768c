"""One Gaussian per pixel."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Color, Gray, Mask, Memory, Stamp, kernel, warm_up
from watchgraph_nodes.background._model import Compiled, Pace, Subtraction, as_gray


class SingleGaussian(Compiled):
    """Model each pixel's gray level by a running mean and variance, started from the first frame."""

    seconds: float = Field(30.0, gt=0, description="How long the model remembers.")
    deviations: float = Field(2.5, gt=0, description="Foreground lies this many standard deviations out.")
    first_sigma: float = Field(10.0, gt=0, description="The standard deviation at the start, in gray levels.")
    min_sigma: float = Field(6.0, gt=0, description="It never falls below this.")

    def remembers(self) -> Memory:
        return warm_up(4, sparse=2 * self.seconds)

    def start(self) -> None:
        self.pace = Pace()

    def process(self, image: Gray | Color, at: Stamp) -> Subtraction:
        gray = as_gray(image)
        self.pace.advance(at)
        if self.pace.frames == 1:
            self.mean = gray.astype(np.float32)
            self.variance = np.full_like(self.mean, self.first_sigma**2)
        rate = self.pace.weight(self.seconds) if self.pace.frames > 1 else 0
        mask = np.empty_like(gray)
        terms = np.array((rate, self.deviations**2, self.min_sigma**2), np.float32)
        _update(gray.ravel(), self.mean.ravel(), self.variance.ravel(), mask.ravel(), terms)
        return Subtraction(Mask(mask), as_gray(self.mean) if self.wants("background") else None)


@kernel
def _update(
    gray: NDArray[np.uint8],
    mean: NDArray[np.float32],
    variance: NDArray[np.float32],
    mask: NDArray[np.uint8],
    terms: NDArray[np.float32],
) -> None:
    rate, gate, floor = terms[0], terms[1], terms[2]
    for i in range(len(gray)):
        offset = np.float32(gray[i]) - mean[i]
        mask[i] = 255 if offset * offset >= gate * variance[i] else 0
        # The small constant keeps a black pixel from decaying into slow denormal numbers.
        mean[i] += rate * offset + np.float32(1e-9)
        offset -= rate * offset
        spread = variance[i] + rate * (offset * offset - variance[i])
        variance[i] = spread if spread > floor else floor

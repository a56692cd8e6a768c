"""A mixture of Gaussians per pixel."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Color, Gray, Mask, Memory, Stamp, kernel, warm_up
from watchgraph_nodes.background._model import Compiled, Pace, Subtraction, as_gray

BLOCK = 64
WEIGHT, VARIANCE, MEAN = 0, 1, 2
"""The model is blocks x Gaussians x these values, with a mean for each channel, x the block's pixels."""


class GaussianMixture(Compiled):
    """Model each pixel as a mixture of Gaussians, in gray or in colour.

    A pixel is background when it matches one of the heaviest Gaussians that together hold `share` of the
    weight. When it matches none, a new Gaussian replaces the one with the least weight for its variance.
    """

    components: int = Field(3, ge=2, le=5, description="Gaussians per pixel.")
    seconds: float = Field(20.0, gt=0, description="How long the model remembers.")
    deviations: float = Field(2.5, gt=0, description="A pixel matches within this many standard deviations.")
    share: float = Field(0.7, gt=0, lt=1, description="The part of the weight that is background.")
    new_variance: float = Field(50.0, gt=0, description="A new Gaussian's variance, in gray levels squared.")
    min_variance: float = Field(50.0, gt=0, description="No Gaussian gets narrower than this.")

    def remembers(self) -> Memory:
        return warm_up(4, sparse=self.seconds)

    def start(self) -> None:
        self.pace = Pace()

    def process(self, image: Gray | Color, at: Stamp) -> Subtraction:
        height, width = image.shape[:2]
        count, channels = height * width, 3 if image.ndim == 3 else 1
        if not self.pace.frames:
            blocks = -(-count // BLOCK)
            self.planes = np.zeros((channels, blocks * BLOCK), np.uint8)
            self.model = np.zeros((blocks, self.components, MEAN + channels, BLOCK), np.float32)
            self.model[:, :, VARIANCE] = self.new_variance
            self.model[:, :, MEAN:] = -1e4
        self.pace.advance(at)
        self.planes[:, :count] = image.reshape(count, channels).T
        mask = np.empty(self.planes.shape[1], np.uint8)
        _update(
            self.planes,
            self.model.reshape(len(self.model), -1),
            mask,
            (0,) * self.components,
            (0,) * channels,
            np.float32(self.pace.weight(self.seconds)),
            np.float32(self.deviations**2),
            np.float32(self.share),
            np.float32(self.new_variance),
            np.float32(self.min_variance),
        )
        if self.pace.frames == 1:
            mask[:] = 0
        background = self._background(image.shape) if self.wants("background") else None
        return Subtraction(Mask(mask[:count].reshape(height, width)), background)

    def _background(self, shape: tuple[int, ...]) -> Gray:
        heaviest = self.model[:, :, WEIGHT].argmax(axis=1)[:, None, None]
        means = np.take_along_axis(self.model[:, :, MEAN:], heaviest, axis=1)[:, 0]
        return as_gray(means.transpose(0, 2, 1).ravel()[: np.prod(shape)].reshape(shape))


@kernel
def _update(
    planes: NDArray[np.uint8],
    model: NDArray[np.float32],
    mask: NDArray[np.uint8],
    components: tuple[int, ...],
    channels: tuple[int, ...],
    rate: np.float32,
    gate: np.float32,
    share: np.float32,
    new_variance: np.float32,
    min_variance: np.float32,
) -> None:
    # The counts come as tuple lengths, which are compile-time constants: the inner loops then unroll, every
    # offset into a block is known, and the loop over its pixels vectorises.
    stride = (MEAN + len(channels)) * BLOCK
    zero, one, per_channel = np.float32(0), np.float32(1), np.float32(1 / len(channels))
    for block in range(len(model)):
        state = model[block]
        for i in range(BLOCK):
            pixel = np.uint64(block * BLOCK + i)
            match, match_weight, match_distance = np.int32(-1), -one, zero
            weakest, weakest_weight, weakest_variance = np.int32(0), one, zero
            for k in range(len(components)):
                weight = state[k * stride + WEIGHT * BLOCK + i]
                variance = state[k * stride + VARIANCE * BLOCK + i]
                distance = zero
                for c in range(len(channels)):
                    offset = np.float32(planes[c, pixel]) - state[k * stride + (MEAN + c) * BLOCK + i]
                    distance += offset * offset * per_channel
                if (distance <= gate * variance) & (weight > match_weight):
                    match, match_weight, match_distance = np.int32(k), weight, distance
                if weight * weakest_variance < weakest_weight * variance:
                    weakest, weakest_weight, weakest_variance = np.int32(k), weight, variance
            found = match >= 0
            chosen = match if found else weakest
            chosen_weight = (one - rate) * max(match_weight, zero) + rate
            pull = rate / chosen_weight if found else one
            keep = (one - rate) / (one if found else one - weakest_weight)
            heavier = zero
            for k in range(len(components)):
                weight = state[k * stride + WEIGHT * BLOCK + i]
                variance = state[k * stride + VARIANCE * BLOCK + i]
                heavier += weight if weight > match_weight else zero
                hit = np.int32(k) == np.int32(chosen)
                own_pull = pull if hit else zero
                variance += own_pull * ((match_distance if found else new_variance) - variance)
                state[k * stride + WEIGHT * BLOCK + i] = chosen_weight if hit else keep * weight
                state[k * stride + VARIANCE * BLOCK + i] = (
                    variance if variance > min_variance else min_variance
                )
                for c in range(len(channels)):
                    mean = state[k * stride + (MEAN + c) * BLOCK + i]
                    mean += own_pull * (np.float32(planes[c, pixel]) - mean)
                    state[k * stride + (MEAN + c) * BLOCK + i] = mean
            mask[pixel] = 0 if found & (heavier <= share) else 255

"""Robust PCA over windows of frames."""

from collections.abc import Iterator

import cv2
import numpy as np
from pydantic import Field

from watchgraph import Color, Gray, Memory, Stamp, warm_up
from watchgraph_nodes.background._low_rank import sparse_part
from watchgraph_nodes.background._model import MAX_WAITING_PIXELS, Compiled, Subtraction, as_gray
from watchgraph_nodes.common.pictures import at_least

MAX_WINDOW_PIXELS = 32e6
MIN_FRAMES, MAX_FRAMES = 10, 250


class RobustPca(Compiled):
    """Split each window of frames into a low-rank background and a sparse foreground.

    It solves by alternating directions, and answers up to a window late. Windows of large pictures are cut
    short, to bound the memory. A pixel that varies by less than `threshold` in a window is taken as
    background without solving for it.
    """

    seconds: float = Field(4.0, gt=0, description="The length of a window.")
    threshold: int = Field(
        20, ge=1, le=255, description="Gray levels in the sparse part that are foreground."
    )
    sparsity: float = Field(1.2, gt=0, description="Lambda, in multiples of 1 / sqrt(pixels).")
    growth: float = Field(2.0, gt=1, description="Rho, by which the penalty mu grows in each iteration.")
    first_mu: float = Field(1.25, gt=0, description="The first mu, in multiples of 1 / the spectral norm.")
    tolerance: float = Field(1e-3, gt=0, description="The relative residual at which it stops.")

    def remembers(self) -> Memory:
        return warm_up(self.seconds, ahead=self.seconds)

    def answers_within(self) -> float:
        """At a start it also waits for `MIN_FRAMES`, which a camera may send as slowly as one a second."""
        return self.seconds + MIN_FRAMES

    def start(self) -> None:
        self.solved: list[Gray] = []
        self.waiting: list[Gray] = []
        self.window = 0

    def process(self, image: Gray | Color, at: Stamp) -> Iterator[Subtraction]:
        gray = as_gray(image)
        # Windows lie on a grid of the video's time, so they are the same wherever a segment begins.
        window = int(at.time / self.seconds + 1e-6)
        room = min(MAX_WINDOW_PIXELS / gray.size, MAX_WAITING_PIXELS / (self.video.width * self.video.height))
        full = len(self.waiting) >= min(max(room, MIN_FRAMES), MAX_FRAMES)
        if full or (window != self.window and len(self.solved) + len(self.waiting) >= MIN_FRAMES):
            yield from self.flush()
        self.window = window
        self.waiting.append(gray)

    def flush(self) -> Iterator[Subtraction]:
        if not self.waiting:
            return
        # A short window, such as the last, is filled up from the one before.
        waiting, self.waiting = self.waiting, []
        self.solved = self.solved[len(waiting) :] + waiting
        data = np.reshape(self.solved, (len(self.solved), -1))
        varying = np.flatnonzero(np.ptp(data, axis=0) >= self.threshold)
        sparse = sparse_part(data, self.sparsity, self.growth, self.first_mu, self.tolerance, varying)
        error = np.zeros(waiting[0].shape, np.float32)
        for gray, row in zip(waiting, sparse[-len(waiting) :], strict=True):
            error.ravel()[varying] = row
            background = as_gray(gray - error) if self.wants("background") else None
            yield Subtraction(at_least(cv2.convertScaleAbs(error), self.threshold), background)

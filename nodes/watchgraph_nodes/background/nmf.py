"""Non-negative matrix factorisation over a sliding window."""

import math

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Color, Gray, Memory, Node, Stamp, warm_up
from watchgraph_nodes.background._model import Subtraction, as_gray, differing

FIRST_UPDATES = 10
TINY = np.float32(1e-6)
"""A factor that reached zero could never grow again."""


class SlidingNmf(Node):
    """Factorise the last frames as V = WH; the newest frame's reconstruction is the background.

    Each frame starts from the factors of the one before, so that one multiplicative update is enough.
    """

    window: int = Field(20, ge=2, le=200, description="Frames in V, the newest included.")
    spacing: float = Field(0.25, ge=0, description="Seconds between the frames that stay in V. 0 keeps all.")
    rank: int = Field(1, ge=1, le=10, description="Basis pictures. More of them absorb more of the movers.")
    updates: int = Field(1, ge=1, description="Multiplicative updates for each frame.")
    cold: bool = Field(False, description="Start each frame from random factors. It needs about 10 updates.")
    threshold: int = Field(35, ge=1, le=255, description="Gray levels by which foreground differs.")

    def remembers(self) -> Memory:
        return warm_up(self.window * (self.spacing or 0.25))

    def start(self) -> None:
        self.entered = 0
        self.tick = -math.inf

    def process(self, image: Gray | Color, at: Stamp) -> Subtraction:
        gray = as_gray(image)
        if not self.entered:
            self.frames = np.empty((self.window, gray.size), np.float32)
        tick = at.time // self.spacing if self.spacing else self.entered
        enters, self.tick = tick != self.tick, tick
        self.entered += enters
        newest, count = (self.entered - 1) % self.window, min(self.entered, self.window)
        self.frames[newest] = gray.ravel()
        updates = self.updates
        # Basis pictures that began from one frame would stay alike, so the first full window starts afresh.
        if self.cold or (enters and self.entered in (1, self.window)):
            random = np.random.default_rng(at.frame)
            self.basis = random.random((self.rank, gray.size), np.float32) + TINY
            self.weights = random.random((self.window, self.rank), np.float32) + TINY
            updates = self.updates if self.cold else max(self.updates, FIRST_UPDATES)
        elif enters:
            self.weights[newest] = self.weights[newest - 1]
        for _ in range(updates):
            _update(self.frames[:count], self.basis, self.weights[:count])
        background = as_gray(np.dot(self.weights[newest], self.basis).reshape(gray.shape))
        return Subtraction(differing(gray, background, self.threshold), background)


def _update(frames: NDArray[np.float32], basis: NDArray[np.float32], weights: NDArray[np.float32]) -> None:
    """Lee and Seung's rule for the squared error. Frames are rows here, so this is V' = H'W'."""
    weights *= np.dot(frames, basis.T) / (weights @ np.dot(basis, basis.T) + TINY)
    weights += TINY
    basis *= np.dot(weights.T, frames) / (np.dot(weights.T @ weights, basis) + TINY)
    basis += TINY

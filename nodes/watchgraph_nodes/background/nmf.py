"""Non-negative matrix factorisation over a sliding window."""

import math

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from watchgraph import Color, Gray, Memory, Stamp, kernel, warm_up
from watchgraph_nodes.background._model import Compiled, Subtraction, as_gray, differing
from watchgraph_nodes.background._plane import Bytes, Floats

FIRST_UPDATES = 10
BLOCK = 4096
TINY = np.float32(1e-6)
"""A factor that reached zero could never grow again."""


class SlidingNmf(Compiled):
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
            self.frames = np.empty((self.window, gray.size), np.uint8)
            self.gram = np.zeros((self.window, self.window))
        # A frame replaces the newest in V, unless that one is the last of its `spacing`.
        tick = at.time // self.spacing if self.spacing else self.entered
        enters, self.tick = tick != self.tick, tick
        self.entered += enters
        newest, count = (self.entered - 1) % self.window, min(self.entered, self.window)
        self.frames[newest] = gray.ravel()
        updates = self.updates
        # Basis pictures that began from one frame would stay alike, so the first full window starts afresh.
        if self.cold or (enters and self.entered in (1, self.window)):
            random = np.random.default_rng(at.frame)
            self.weights = random.random((self.window, self.rank), np.float32) + TINY
            if self.rank > 1:
                self.basis = random.random((self.rank, gray.size), np.float32) + TINY
            updates = self.updates if self.cold else max(self.updates, FIRST_UPDATES)
        elif enters:
            self.weights[newest] = self.weights[newest - 1]
        frames, weights = self.frames[:count], self.weights[:count]
        if self.rank == 1:
            gram = self.gram[:count, :count]
            gram[newest] = gram[:, newest] = _gram_row(frames, newest)
            shares = _factorise_rank_1(gram, weights[:, 0], updates)
            fitted = _mix(frames, weights[newest] * shares)
        else:
            _factorise(frames, self.basis, weights, updates)
            fitted = np.dot(weights[newest], self.basis)
        background = as_gray(fitted.reshape(gray.shape))
        return Subtraction(differing(gray, background, self.threshold), background)


def _factorise(frames: Bytes, basis: Floats, weights: Floats, updates: int) -> None:
    """Lee and Seung's rule for the squared error, in place. Frames are rows here, so this is V' = H'W'."""
    for _ in range(updates):
        weights *= _products(frames, basis) / (weights @ np.dot(basis, basis.T) + TINY)
        weights += TINY
        _update_basis(frames, weights, weights.T @ weights, basis)


def _factorise_rank_1(gram: NDArray[np.float64], weights: Floats, updates: int) -> Floats:
    """The same rule at rank 1, where it makes the basis a mix of the frames. Returns each frame's share.

    The old basis cancels out, which leaves a power iteration on `gram`, the frames' products with each other.
    """
    for _ in range(updates):
        mixed = gram @ weights
        weights[:] = mixed / (np.linalg.norm(mixed) + TINY) + TINY
    return weights / np.vdot(weights, weights)


@kernel
def _gram_row(frames: Bytes, row: int) -> NDArray[np.int64]:
    """`frames @ frames[row]`. A block's sum fits 32 bits, which vectorise better than 64."""
    products = np.zeros(len(frames), np.int64)
    for first in range(0, frames.shape[1], BLOCK):
        own = frames[row, first : first + BLOCK]
        for other in range(len(frames)):
            pixels, total = frames[other, first : first + BLOCK], np.int32(0)
            for i in range(len(own)):
                total = np.int32(total + np.int32(own[i]) * np.int32(pixels[i]))
            products[other] += total
    return products


@kernel
def _mix(frames: Bytes, shares: Floats) -> Bytes:
    """`shares @ frames`, rounded to gray levels."""
    mixed, total = np.empty(frames.shape[1], np.uint8), np.empty(BLOCK, np.float32)
    for first in range(0, len(mixed), BLOCK):
        total[:] = 0.5
        for row in range(len(frames)):
            _add_scaled(frames[row, first : first + BLOCK], shares[row], total)
        levels = mixed[first : first + BLOCK]
        for i in range(len(levels)):
            levels[i] = min(np.int32(total[i]), np.int32(255))
    return mixed


@kernel
def _products(frames: Bytes, pictures: Floats) -> Floats:
    """`frames @ pictures.T`. Bytes are read in a quarter of the time of floats."""
    products = np.empty((len(frames), len(pictures)), np.float32)
    for row in range(len(frames)):
        for column in range(len(pictures)):
            frame, picture, total = frames[row], pictures[column], np.float32(0)
            for i in range(len(frame)):
                total += np.float32(frame[i]) * picture[i]
            products[row, column] = total
    return products


@kernel
def _update_basis(frames: Bytes, weights: Floats, overlaps: Floats, basis: Floats) -> None:
    """`basis *= weights.T @ frames / (overlaps @ basis)`, in blocks of pixels that stay in the cache."""
    rank = len(basis)
    for first in range(0, frames.shape[1], BLOCK):
        mixes, fitted = np.zeros((rank, BLOCK), np.float32), np.zeros((rank, BLOCK), np.float32)
        for part in range(rank):
            for row in range(len(frames)):
                _add_scaled(frames[row, first : first + BLOCK], weights[row, part], mixes[part])
            for row in range(rank):
                _add_scaled(basis[row, first : first + BLOCK], overlaps[part, row], fitted[part])
        for part in range(rank):
            picture, mix, fit = basis[part, first : first + BLOCK], mixes[part], fitted[part]
            for i in range(len(picture)):
                picture[i] = picture[i] * mix[i] / (fit[i] + TINY) + TINY


@kernel
def _add_scaled(values: Bytes | Floats, factor: np.float32, total: Floats) -> None:
    for i in range(len(values)):
        total[i] += factor * np.float32(values[i])

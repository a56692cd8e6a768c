"""What a method of following one target must do, and the motion model that the methods share."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.common import kalman
from watchgraph_nodes.follow._patch import Pair, Picture

SMALLEST = 4.0
"""Pixels a side, below which there is nothing to recognise."""
ACCELERATION = 0.6
"""The filter's process noise: by how many of its sizes a second a target's speed changes in a second."""


class BoxMotion:
    """A Kalman filter of a target's centre. Its noises are in sizes of the target."""

    def __init__(self, centre: Pair, size: float) -> None:
        self._state = kalman.begin([centre], 0.1 * size, 3 * size)
        self.prediction_error = 0.14
        """How far, in sizes, the target has lately been from its predicted centre (root mean square)."""
        self._predictions = 0

    @property
    def centre(self) -> Pair:
        return self._state[0, :, kalman.VALUE].copy()

    @property
    def spread(self) -> float:
        """The standard deviation of `centre`."""
        return math.sqrt(self._state[0, 0, kalman.VARIANCE])

    def predict(self, seconds: float, size: float, acceleration: float = ACCELERATION) -> Pair:
        self._predictions += 1
        kalman.predict(self._state, seconds, np.full((1, 2), acceleration * size))
        return self.centre

    def correct(self, centre: Pair, size: float) -> None:
        if self._predictions == 1:
            miss = min(math.dist(centre, self.centre) / size, 1.0)
            self.prediction_error = math.sqrt(0.9 * self.prediction_error**2 + 0.1 * miss**2)
        self._predictions = 0
        kalman.correct(self._state, centre[None], np.full((1, 2), 0.1 * size))


class Follower(ABC):
    """Follows one target, in the pixels of the pictures that it is given."""

    alone = True
    """Whether a lost target may be sought all over the picture. Among many, the detections find it."""

    def __init__(self, box: NDArray[np.float64]) -> None:
        self.centre: Pair = box[:2] + box[2:] / 2
        self.size: Pair = np.maximum(box[2:], SMALLEST)
        self.motion = BoxMotion(self.centre, self.side)

    @abstractmethod
    def find(self, picture: Picture, seconds: float) -> float:
        """Look in the next picture, `seconds` on, and return the confidence in the box, 1 for a usual view.

        At 0 the target is not seen, and the box is only where it is expected.
        """

    def place(self, box: NDArray[np.float64]) -> None:
        """Move to a box that is known to hold the target."""
        self.centre, self.size = box[:2] + box[2:] / 2, np.maximum(box[2:], SMALLEST)
        self.motion.correct(self.centre, self.side)

    def resize(self, factor: float, picture: Picture) -> None:
        """Scale the box, but keep it between `SMALLEST` and twice the picture."""
        most = 2 * max(picture.shape) / self.size.max()
        self.size = self.size * max(min(factor, most), SMALLEST / self.size.min())

    @property
    def box(self) -> NDArray[np.float64]:
        return np.concatenate([self.centre - self.size / 2, self.size])

    @property
    def side(self) -> float:
        """The side of a square with the box's area."""
        return math.sqrt(self.size[0] * self.size[1])


class Coaster(Follower):
    """Goes by motion alone, for a detection that may be noise and is not worth a model yet."""

    def find(self, picture: Picture, seconds: float) -> float:
        self.centre = self.motion.predict(seconds, self.side)
        return 0.0


def inside(centre: Pair, picture: Picture) -> bool:
    return bool(0 <= centre[0] <= picture.shape[1] and 0 <= centre[1] <= picture.shape[0])

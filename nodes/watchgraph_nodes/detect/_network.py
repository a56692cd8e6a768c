"""What every kind of detector does."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Candidates(NamedTuple):
    """A network's boxes, of which several may lie on one object."""

    corners: NDArray[np.floating]
    scores: NDArray[np.floating]
    classes: NDArray[np.intp]


class Network(ABC):
    size: tuple[int, int]
    """The width and height of the pictures that it takes."""
    names: list[str]
    """By class. A number that stands for no class has an empty name."""

    @abstractmethod
    def candidates(self, picture: NDArray[np.uint8], least: float) -> Candidates:
        """The boxes with a score of `least` or more, in the pixels of a BGR picture."""

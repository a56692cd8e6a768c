"""What every kind of detector does."""

from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path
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


def is_onnx(model: Path | str) -> bool:
    return isinstance(model, Path) and not model.is_dir()


def open_network(model: Path | str, provider: str, side: int) -> Network:
    """Each model is loaded once in a process, and again if its file has changed."""
    return _open(model, provider, side, model.stat().st_mtime_ns if isinstance(model, Path) else 0)


@lru_cache(4)
def _open(model: Path | str, provider: str, side: int, _version: int) -> Network:
    if is_onnx(model):
        from watchgraph_nodes.detect._onnx import OnnxNetwork

        return OnnxNetwork(Path(model), provider, side)
    from watchgraph_nodes.detect._hub import HubNetwork

    return HubNetwork(model, provider, side)

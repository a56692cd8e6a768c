"""What passed through a node, so that an empty result can explain itself."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any, get_origin

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph.core.events import Score


def _is_gray(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.dtype == np.uint8 and array.size > 0


@cache
def _size_of(kind: type) -> Callable[[Any], int] | None:
    """How to count the items in a collection, or in a record of nothing but one."""
    if fields := getattr(kind, "__match_args__", None):
        hint = getattr(kind, "__annotations__", {}).get(fields[0])
        if len(fields) == 1 and get_origin(hint) in (list, tuple):
            return lambda record: len(getattr(record, fields[0]))
        if issubclass(kind, tuple):
            return None
    return len if issubclass(kind, Sized) and not issubclass(kind, str | bytes) else None


@dataclass(slots=True)
class PortLog:
    """Of one output."""

    values: int = 0
    filled: int = 0
    """The values that held something: no empty list, black mask or score of 0."""
    items: int = 0
    highest: float | None = None

    def count(self, values: Iterable[Any]) -> None:
        for kind, group in groupby([value for value in values if value is not None], type):
            if kind is Score:
                amounts = [score.value for score in group]
                self.highest = max(*amounts, self.highest or 0.0)
            elif kind is np.ndarray:
                amounts = [cv2.hasNonZero(array) if _is_gray(array) else array.size for array in group]
            elif size_of := _size_of(kind):
                amounts = list(map(size_of, group))
                self.items += sum(amounts)
            else:
                amounts = [1 for _ in group]
            self.values += len(amounts)
            self.filled += len([amount for amount in amounts if amount > 0])

    def add(self, other: "PortLog") -> None:
        self.values += other.values
        self.filled += other.filled
        self.items += other.items
        if other.highest is not None:
            self.highest = max(other.highest, self.highest or 0.0)


@dataclass
class NodeLog:
    """What one node did, in a piece or in a whole run."""

    seconds: float = 0.0
    """Of CPU time."""
    calls: int = 0
    outputs: dict[str, PortLog] = field(default_factory=dict)
    blind: list[tuple[float, float, str]] = field(default_factory=list)

    def add(self, other: "NodeLog") -> None:
        self.seconds += other.seconds
        self.calls += other.calls
        for port, tally in other.outputs.items():
            self.outputs.setdefault(port, PortLog()).add(tally)

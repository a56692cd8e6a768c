"""What passed through a node, so that an empty result can explain itself."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from watchgraph.core.events import Score


@dataclass(slots=True)
class PortLog:
    """Of one output."""

    values: int = 0
    filled: int = 0
    """The values that held something: no empty list, black mask or score of 0."""
    items: int = 0
    highest: float | None = None

    def count(self, value: Any) -> None:
        self.values += 1
        if type(value) is Score:
            self.filled += value.value > 0
            self.highest = max(value.value, self.highest or 0.0)
        elif type(value) is np.ndarray:
            is_picture = value.ndim == 2 and value.dtype == np.uint8 and value.size
            self.filled += cv2.hasNonZero(value) if is_picture else value.size > 0
        elif hasattr(value, "__len__") and not isinstance(value, str | bytes):
            self.filled += (length := len(value)) > 0
            self.items += length
        else:
            self.filled += 1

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

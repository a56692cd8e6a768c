"""The things seen in a frame."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]
"""Left, top, width and height, in the pixels of the source."""

PEDESTRIAN, VEHICLE, OTHER = 1, 3, 8
"""Classes, numbered as in MOTChallenge."""


@dataclass(eq=False)
class _Objects:
    boxes: NDArray[np.float32]
    """N x 4: left, top, width and height, in the pixels of the source."""
    scores: NDArray[np.float32]
    classes: NDArray[np.int32]
    features: dict[str, NDArray[Any]] = field(default_factory=dict, kw_only=True)
    """Further arrays with a row per object."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        arrays = {f.name: getattr(self, f.name)[rows] for f in fields(self) if f.name != "features"}
        return type(self)(**arrays, features={name: values[rows] for name, values in self.features.items()})

    @property
    def centres(self) -> NDArray[np.float32]:
        return self.boxes[:, :2] + self.boxes[:, 2:] / np.float32(2)


@dataclass(eq=False)
class Detections(_Objects):
    """The objects seen in one frame."""

    @classmethod
    def of(cls, boxes: Any = ()) -> Self:
        """Certain detections of no particular class. With no boxes, the empty value."""
        rows = np.asarray(boxes, np.float32).reshape(-1, 4)
        return cls(rows, np.ones(len(rows), np.float32), np.full(len(rows), OTHER, np.int32))


@dataclass(eq=False)
class Tracks(_Objects):
    """The objects in one frame, each with an identity that lasts through the video."""

    ids: NDArray[np.int64]
    """Counted from 1."""

    @classmethod
    def of(cls, boxes: Any = (), ids: Any = ()) -> Self:
        """Certain tracks of no particular class. With no boxes, the empty value."""
        seen = Detections.of(boxes)
        return cls(seen.boxes, seen.scores, seen.classes, np.asarray(ids, np.int64))

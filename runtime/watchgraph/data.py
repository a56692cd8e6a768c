"""The values that travel along a graph's edges. Any other class can be a port's type as well."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NewType, Self

import numpy as np
from numpy.typing import NDArray

from watchgraph.footage.recording import Stamp

Color = NewType("Color", NDArray[np.uint8])
"""Height x width x 3, in OpenCV's order: blue, green, red."""
Gray = NewType("Gray", NDArray[np.uint8])
"""Height x width."""
Mask = NewType("Mask", NDArray[np.uint8])
"""Height x width, 255 for foreground and 0 elsewhere."""

Box = tuple[float, float, float, float]
"""Left, top, width and height, in the pixels of the source."""

PEDESTRIAN, VEHICLE, OTHER = 1, 3, 8
"""Classes, numbered as in MOTChallenge."""


class Frame(ABC):
    """A decoded frame, converted only when asked. The pictures are upright and keep one size per video.

    `size` bounds a picture's longer side in pixels; it is never enlarged. `None` is the graph's working
    size and 0 the source's own. Pictures are shared between nodes: copy one before drawing on it.
    """

    pixels: ClassVar[bool] = True
    """Marks a type whose values stay in the process that decoded them."""

    @abstractmethod
    def gray(self, size: int | None = None) -> Gray: ...

    @abstractmethod
    def color(self, size: int | None = None) -> Color: ...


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


@dataclass(slots=True)
class Score:
    """How much one frame is worth watching, and why."""

    value: float
    box: Box | None = None
    tracks: tuple[int, ...] = ()
    kind: str = ""
    reason: str = ""
    terms: dict[str, float] = field(default_factory=dict)
    """The scores that a fuser made this one from."""


@dataclass(frozen=True)
class Event:
    """One incident, from its first frame to its last, without padding."""

    first: Stamp
    last: Stamp
    peak: Stamp
    kind: str
    score: float
    reason: str
    box: Box | None = None
    """The place, at the peak."""
    tracks: tuple[int, ...] = ()
    shares: dict[str, float] = field(default_factory=dict)
    """Each term's part in the score; they add up to 1."""


@dataclass(frozen=True)
class Events:
    """The events of one video in order of time, and the score that raises one."""

    items: tuple[Event, ...] = ()
    threshold: float = 0.5

    def __iter__(self) -> Iterator[Event]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


def holds_pixels(kind: Any) -> bool:
    return kind in (Color, Gray, Mask) or getattr(kind, "pixels", False) is True

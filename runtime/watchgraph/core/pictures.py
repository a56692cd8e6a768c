"""Pixels: the values that stay in the process that decoded them."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NewType

import numpy as np
from numpy.typing import NDArray

Color = NewType("Color", NDArray[np.uint8])
"""Height x width x 3, in OpenCV's order: blue, green, red."""
Gray = NewType("Gray", NDArray[np.uint8])
"""Height x width."""
Mask = NewType("Mask", NDArray[np.uint8])
"""Height x width, 255 for foreground and 0 elsewhere."""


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


def holds_pixels(kind: Any) -> bool:
    return kind in (Color, Gray, Mask) or getattr(kind, "pixels", False) is True

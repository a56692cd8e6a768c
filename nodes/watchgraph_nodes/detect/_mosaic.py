"""Several parts of a frame, enlarged and laid side by side as one picture for a network."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel

Corners = NDArray[np.float64]
"""N x 4: left, top, right and bottom."""

BLANK = 114
_GAP = 4
_SHRINK = 0.93
_EDGE = 3.0
"""A box that comes this near to where a part was cut out shows only a piece of its object."""


class Mosaic(NamedTuple):
    parts: Corners
    """In the pixels of the source."""
    places: NDArray[np.intp]
    """N x 2: where each part's corner lies in the picture."""
    scale: float

    def draw(self, image: NDArray[np.uint8], source_width: int, picture: NDArray[np.uint8]) -> None:
        step = image.shape[1] / source_width / self.scale
        for part, (x, y) in zip(self.parts, self.places.tolist(), strict=True):
            width, height = _sides(part, self.scale).tolist()
            left, top = part[:2] * self.scale * step + (step - 1) / 2
            picture[y : y + height, x : x + width] = cv2.warpAffine(
                image,
                np.array([[step, 0, left], [0, step, top]]),
                (width, height),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )

    def to_source(self, corners: Corners, frame: tuple[int, int]) -> tuple[Corners, NDArray[np.bool_]]:
        """The picture's boxes in the pixels of the source, and which of them show a whole object."""
        centres = (corners[:, None, :2] + corners[:, None, 2:]) / 2 - self.places
        inside = np.asarray(np.all((centres >= 0) & (centres < _sides(self.parts, self.scale)), axis=2))
        homes = inside.argmax(axis=1)
        parts = self.parts[homes]
        moved = (corners - np.tile(self.places[homes], 2)) / self.scale + np.tile(parts[:, :2], 2)
        beyond = (moved - parts) * (-1, -1, 1, 1)
        cut = parts != (0, 0, *frame)
        whole = inside.any(axis=1) & ~np.any(cut & (beyond > -_EDGE / self.scale), axis=1)
        moved = moved.clip(np.tile(parts[:, :2], 2), np.tile(parts[:, 2:], 2))
        return moved, whole & (moved[:, 2:] - moved[:, :2] >= 1).all(axis=1)

    def shows(self, corners: Corners) -> NDArray[np.bool_]:
        """Which of the source's boxes have their place in the picture."""
        slack = 0.1 * np.tile(corners[:, 2:] - corners[:, :2], 2)
        beyond = (corners[:, None] - self.parts) * (-1, -1, 1, 1)
        return np.asarray(np.any(np.all(beyond <= slack[:, None], axis=2), axis=1))


def whole_frame(frame: tuple[int, int], size: tuple[int, int], largest: float) -> Mosaic:
    scale = min(size[0] / frame[0], size[1] / frame[1], largest)
    return Mosaic(np.array([[0.0, 0.0, *frame]]), np.zeros((1, 2), np.intp), scale)


def pack(parts: Corners, size: tuple[int, int], smallest: float, largest: float) -> Mosaic | None:
    """The parts on shelves, at the largest scale that fits. `None` if not even the smallest does."""
    parts = parts[np.argsort(parts[:, 1] - parts[:, 3], kind="stable")]
    sides = parts[:, 2:] - parts[:, :2]
    scale = min(largest, *(size / sides.max(axis=0)), np.sqrt(np.prod(size) / sides.prod(axis=1).sum()))
    while scale >= smallest:
        if (places := _shelve(_sides(parts, scale).tolist(), size)) is not None:
            return Mosaic(parts, np.array(places), float(scale))
        scale *= _SHRINK
    return None


@kernel
def join_overlapping(parts: Corners) -> Corners:
    """Replace parts that overlap with the box around them, where that takes about as much room as both."""
    parts, count, a = parts.copy(), len(parts), 0
    while a < count:
        for b in range(a):
            left, top = min(parts[a, 0], parts[b, 0]), min(parts[a, 1], parts[b, 1])
            right, bottom = max(parts[a, 2], parts[b, 2]), max(parts[a, 3], parts[b, 3])
            if (right - left) * (bottom - top) <= 1.1 * (_area(parts[a]) + _area(parts[b])):
                # The joined part is tried against the others again.
                count, a = count - 1, a - 1
                for side, value in enumerate((left, top, right, bottom)):
                    parts[b, side], parts[a + 1, side] = parts[a, side], parts[count, side]
                    parts[a, side] = value
                break
        else:
            a += 1
    return parts[:count]


@kernel
def _area(part: NDArray[np.float64]) -> float:
    return (part[2] - part[0]) * (part[3] - part[1])


def _sides(parts: Corners, scale: float) -> NDArray[np.intp]:
    return np.maximum((parts[..., 2:] - parts[..., :2]) * scale + 1e-6, 1).astype(np.intp)


def _shelve(sides: list[list[int]], size: tuple[int, int]) -> list[tuple[int, int]] | None:
    """Each into the first free room that holds it, which leaves a room to its right and one below."""
    rooms, places = [(0, 0, *size)], []
    for width, height in sides:
        room = next((room for room in rooms if width <= room[2] and height <= room[3]), None)
        if room is None:
            return None
        x, y, across, down = room
        right = x + width + _GAP, y, across - width - _GAP, height
        below = x, y + height + _GAP, across, down - height - _GAP
        rooms[rooms.index(room) : rooms.index(room) + 1] = right, below
        places.append((x, y))
    return places

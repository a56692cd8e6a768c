"""Whether a detector should look, and where."""

import math

import cv2
import numpy as np

from watchgraph import Gray, Mask
from watchgraph_nodes.common.regions import find_regions
from watchgraph_nodes.detect._known import KnownObjects
from watchgraph_nodes.detect._mosaic import Corners, Mosaic, join_overlapping, pack, whole_frame

_WHOLE_EVERY = 9
"""Of so many looks, one is at the whole frame."""
_SETTLING_LOOKS, _STANDING_SECONDS = 2, 10.0
"""Looks after the movement has stopped, and the time between later ones."""
_MARGIN, _LEAST_MARGIN = 0.3, 0.02
"""Around a part: in sizes of its object, and at least in longer sides of the frame."""
_GOOD_SIZE = 56
"""In the network's pixels, the size of an object that gains nothing from a closer look."""
_SHARP_SCALE, _LARGEST_SCALE = 0.8, 2.0
"""Video is softer than the photographs that detectors learn from, so only what is too small is enlarged."""
_LEAST_GAIN, _LEAST_SHRINK = 1.15, 0.6
"""Parts must be this much larger than in the whole frame, and may shrink this far to share a picture."""
_CHANGE, _LEAST_PIXELS, _MOST_PARTS = 12, 8, 60
"""A pixel has changed by so many gray levels, and a region needs so many pixels."""


class Gaze:
    """Chooses the parts of a `frame` for a network that takes pictures of `size`."""

    def __init__(self, frame: tuple[int, int], size: tuple[int, int]) -> None:
        self._frame, self._size = frame, size
        self._whole = whole_frame(frame, size, _SHARP_SCALE)
        self._last_gray: Gray | None = None
        self._looked = -math.inf
        self._owed = 0

    def choose(self, known: KnownObjects, gray: Gray, mask: Mask, slot: int, time: float) -> Mosaic | None:
        """`slot` counts the moments at which a look may be taken."""
        look = self._choose(known, gray, mask, slot % _WHOLE_EVERY == 0, time)
        if look:
            self._looked, self._last_gray = time, gray
        return look

    def shrink(self, look: Mosaic, size: tuple[int, int]) -> Mosaic | None:
        """The same parts in a smaller picture, if little is lost by it."""
        least = max(_LEAST_SHRINK * look.scale, self._whole.scale)
        return pack(look.parts, size, least, look.scale)

    def _choose(
        self, known: KnownObjects, gray: Gray, mask: Mask, is_whole_due: bool, time: float
    ) -> Mosaic | None:
        if self._last_gray is None:
            self._owed = _SETTLING_LOOKS
            return self._whole
        moving, changed = self._moving_regions(gray, self._last_gray, mask), known.changed
        if len(moving):
            self._owed = _SETTLING_LOOKS
            return (
                self._whole
                if is_whole_due
                else self._closer(np.vstack([moving, known.expected(time)[changed]]))
            )
        if len(known) and self._owed:
            self._owed -= 1
            return self._whole if self._owed else self._closer(known.corners)
        # What changes outside the foreground is in another light, or in a zone that is ignored.
        stirring = int(time) != int(self._looked) and (changed & known.believed).any()
        is_check_due = time // _STANDING_SECONDS != self._looked // _STANDING_SECONDS
        return self._closer(known.corners) if stirring or (is_check_due and known.believed.any()) else None

    def _moving_regions(self, gray: Gray, before: Gray, mask: Mask) -> Corners:
        """The regions of the foreground that have changed since the last look."""
        extents = find_regions(mask).extents
        extents = extents[extents[:, 4] >= _LEAST_PIXELS]
        if not len(extents):
            return np.zeros((0, 4))
        extents = extents[np.argsort(-extents[:, 4], kind="stable")[:_MOST_PARTS], :4]
        change = cv2.absdiff(gray, before)
        if change.shape != mask.shape:
            change = cv2.resize(change, mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        changed = np.minimum(change, mask) > _CHANGE
        moves = [
            np.count_nonzero(changed[y0:y1, x0:x1]) >= _LEAST_PIXELS / 2
            for x0, y0, x1, y1 in extents.tolist()
        ]
        return np.asarray(extents[moves] * (self._frame[0] / mask.shape[1]))

    def _closer(self, places: Corners) -> Mosaic:
        sizes = np.sqrt((places[:, 2:] - places[:, :2]).prod(axis=1).clip(1))
        margins = np.maximum(_MARGIN * sizes, _LEAST_MARGIN * max(self._frame))[:, None]
        parts = (places + margins * (-1, -1, 1, 1)).round().clip(0, self._frame * 2)
        parts = join_overlapping(parts[(parts[:, 2:] > parts[:, :2]).all(axis=1)])
        largest = min(_GOOD_SIZE / np.sort(sizes)[(len(sizes) - 1) // 2], _LARGEST_SCALE)
        closer = pack(parts, self._size, _LEAST_GAIN * self._whole.scale, largest) if len(parts) else None
        return closer or self._whole

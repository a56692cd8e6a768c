"""A stretch of tracks as flat arrays, and the smooth path through the sightings of one object."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph import Recording, Tracks, kernel

# From blue, green and red to brightness and two opponent colours.
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)
_EDGE = 0.15
_SMOOTHING_SECONDS = 0.4


class Sightings(NamedTuple):
    """A row per box, in order of frame."""

    frames: NDArray[np.int64]
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    """Centre x, centre y, width and height."""
    sizes: NDArray[np.float64]
    """The root of the box's area: the unit of all distances."""
    scores: NDArray[np.float64]
    colors: NDArray[np.float32]
    """NaN where unknown."""
    clear: NDArray[np.float64]
    """For how many seconds the colours count: less where another object stands in front."""
    way_out: NDArray[np.float64]
    """For x and y: -1 or 1 if the box is at that edge of the frame, or else 0."""


def gather(frames: Sequence[Tracks], times: NDArray[np.float64], step: float, video: Recording) -> Sightings:
    numbers = np.repeat(np.arange(len(frames)), [len(tracks) for tracks in frames])
    boxes = np.concatenate([tracks.boxes for tracks in frames], dtype=np.float64)
    scores = np.concatenate([tracks.scores for tracks in frames], dtype=np.float64).clip(0, 1)
    seen = [tracks.features.get("appearance") for tracks in frames if len(tracks)]
    known = [each for each in seen if each is not None]
    colors = np.zeros((len(boxes), 0), np.float32)
    if known and len(known) == len(seen):
        stripes = np.concatenate(known, dtype=np.float32).reshape(len(boxes), -1, 3)
        colors = np.asarray(cv2.transform(stripes, _OPPONENT), np.float32).reshape(len(boxes), -1)
    hidden = np.zeros(len(boxes))
    _measure_hidden(np.lexsort((boxes[:, 0], numbers)), numbers, boxes, hidden)
    clear = step * np.maximum(1 - 2 * hidden, 0.03) * np.maximum(scores, 0.1)
    sizes = np.sqrt(np.maximum(boxes[:, 2] * boxes[:, 3], 1))
    margins = _EDGE * sizes[:, None]
    way_out = 1.0 * (boxes[:, :2] + boxes[:, 2:] + margins > (video.width, video.height)) - (
        boxes[:, :2] < margins
    )
    boxes[:, :2] += boxes[:, 2:] / 2
    return Sightings(numbers, times[numbers], boxes, sizes, scores, colors, clear, way_out)


def path_through(
    seen: Sightings, rows: NDArray[np.int64], times: NDArray[np.float64], step: float
) -> NDArray[np.float64]:
    """A box for each of `times`: straight across the gaps between `rows`, then smoothed."""
    path = np.column_stack([np.interp(times, seen.times[rows], values) for values in seen.values[rows].T])
    path[:, :2] -= path[:, 2:] / 2
    return _smooth(path, _SMOOTHING_SECONDS / step)


def _smooth(path: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """Mirrored through its end points, a steady motion stays as it is."""
    radius = int(min(3 * sigma, len(path) - 1))
    padded = np.pad(path, ((radius, radius), (0, 0)), "reflect", reflect_type="odd")
    blurred = cv2.GaussianBlur(padded, (1, 2 * radius + 1), 0, sigmaY=sigma)
    return np.asarray(blurred[radius : radius + len(path)], np.float64)


@kernel
def _measure_hidden(
    order: NDArray[np.int64],
    frames: NDArray[np.int64],
    boxes: NDArray[np.float64],
    hidden: NDArray[np.float64],
) -> None:
    """The part of each box that one standing lower in the picture covers. `order` is by frame and x."""
    for place, a in enumerate(order):
        for b in order[place + 1 :]:
            width = min(boxes[a, 0] + boxes[a, 2] - boxes[b, 0], boxes[b, 2])
            if frames[b] != frames[a] or boxes[b, 0] >= boxes[a, 0] + boxes[a, 2]:
                break
            feet_a, feet_b = boxes[a, 1] + boxes[a, 3], boxes[b, 1] + boxes[b, 3]
            height = min(feet_a, feet_b) - max(boxes[a, 1], boxes[b, 1])
            if width > 0 and height > 0:
                far = a if feet_a < feet_b else b
                hidden[far] = max(hidden[far], width * height / (boxes[far, 2] * boxes[far, 3]))

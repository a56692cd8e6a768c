"""The grid of cells on a picture, and the flow that a field of matches amounts to."""

import math

import numpy as np
from numpy.typing import NDArray

from watchgraph import Recording, kernel
from watchgraph_nodes.motion._matching import (
    CHANGE,
    DX,
    DY,
    FIT,
    TEXTURE,
    Field,
    empty_field,
    first_centre,
)
from watchgraph_nodes.motion._sums import CELL
from watchgraph_nodes.types.motion import Flow, Grid

LEAST_FIT = 0.3
LEAST_SHIFT = 0.3
"""Pixels. Less is the flicker of compression."""


class Cells:
    """The grid of cells on a video's pictures of one size."""

    def __init__(self, video: Recording, size: int) -> None:
        width, height = video.width, video.height
        step = max(width, height) / size
        self.shape = max(round(width / step), 6 * CELL), max(round(height / step), 6 * CELL)
        blank = np.zeros(self.shape[::-1], np.uint8)
        field = empty_field(blank)
        self.first = left, top = first_centre(blank, field)
        x, y = left * width / self.shape[0], top * height / self.shape[1]
        self.grid = Grid(field.shape[0], field.shape[1], x, y, CELL * step, math.hypot(width, height))

    def flow(self, field: Field, seconds: float, noise: float, grain: float) -> Flow:
        """`noise` is the setting, in gray levels, and `grain` what `grain_of` measured."""
        speed, much = 1 / (seconds * math.hypot(*self.shape)), max((2 * noise) ** 2, 4 * grain)
        points, unmatched = (
            np.empty((field.size // 5, 4), np.float32),
            np.empty((field.size // 5, 2), np.int16),
        )
        moved, lost = _read(field, speed, 2.5 * grain, much, points, unmatched)
        return Flow(points[:moved].copy(), self.grid, unmatched=unmatched[:lost].copy())

    def touching(self, boxes: NDArray[np.int32], zoom: float) -> NDArray[np.bool_]:
        """The cells under boxes that were found on a picture `zoom` times smaller."""
        touched = np.zeros(self.grid[:2], bool)
        _touch(boxes, zoom, *self.first, touched)
        return touched


def grain_of(field: Field) -> float:
    """The change of a still cell, which is large at night. Blank borders and glare have none to tell."""
    changes = field[..., CHANGE][field[..., TEXTURE] > 1]
    return float(np.partition(changes, len(changes) // 10)[len(changes) // 10]) if len(changes) else 0.0


@kernel
def _touch(boxes: NDArray[np.int32], zoom: float, x: int, y: int, touched: NDArray[np.bool_]) -> None:
    for i in range(len(boxes)):
        left, top = (boxes[i, 0] * zoom - x) / CELL + 0.5, (boxes[i, 1] * zoom - y) / CELL + 0.5
        right, bottom = left + boxes[i, 2] * zoom / CELL + 1, top + boxes[i, 3] * zoom / CELL + 1
        for row in range(max(int(top), 0), min(int(bottom), touched.shape[0])):
            for column in range(max(int(left), 0), min(int(right), touched.shape[1])):
                touched[row, column] = True


@kernel
def _read(
    field: Field,
    speed: float,
    least: float,
    much: float,
    points: NDArray[np.float32],
    unmatched: NDArray[np.int16],
) -> tuple[int, int]:
    moved = lost = 0
    for row in range(field.shape[0]):
        for column in range(field.shape[1]):
            dx, dy = field[row, column, DX], field[row, column, DY]
            if field[row, column, FIT] <= LEAST_FIT:
                if field[row, column, CHANGE] > much:
                    unmatched[lost, 0], unmatched[lost, 1] = column, row
                    lost += 1
            elif dx * dx + dy * dy > LEAST_SHIFT**2 and field[row, column, CHANGE] > least:
                points[moved, 0], points[moved, 1] = column, row
                points[moved, 2], points[moved, 3] = dx * speed, dy * speed
                moved += 1
    return moved, lost

"""Overlap of boxes, and the MOTChallenge files that hold them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.tables import Table, read_table

_SIDES = ("left", "top", "width", "height")
_COLUMNS = {"frame": int} | dict.fromkeys(("id", *_SIDES, "score", "class", "visibility", "z"), float)
_ALIASES = {
    "frame": ("frame_id", "frame_number"),
    "id": ("track", "track_id", "object_id"),
    "left": ("bb_left",),
    "top": ("bb_top",),
    "width": ("bb_width", "w"),
    "height": ("bb_height", "h"),
    "score": ("conf", "confidence"),
}
_FARTHEST = 1e6


def shared_area(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.float64]:
    """The area that each of N boxes has in common with each of M: N x M."""
    a = np.asarray(first, np.float64).reshape(-1, 4).T[:, :, None]
    b = np.asarray(second, np.float64).reshape(-1, 4).T[:, None, :]
    sides = np.maximum(
        np.minimum(a[:2] + a[2:], b[:2] + b[2:], order="C") - np.maximum(a[:2], b[:2], order="C"), 0
    )
    return np.asarray(sides[0] * sides[1])


def iou(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.float64]:
    """Intersection over union of each of N boxes with each of M: N x M."""
    a, b = np.asarray(first, np.float64).reshape(-1, 4), np.asarray(second, np.float64).reshape(-1, 4)
    shared = shared_area(a, b)
    return shared / np.maximum(a[:, 2:3] * a[:, 3:] + b[:, 2] * b[:, 3] - shared, 1e-12)


def read_boxes(path: Path) -> Table:
    """Read a MOTChallenge file, whose frames and pixels count from 1.

    The table is sorted by frame. Its `frame` and `boxes` (N x 4) count from 0; `id`, `score`, `class`,
    `visibility` and `z` are there if the file has them.
    """
    optional = ("id", "score", "class", "visibility", "z")
    table = read_table(path, _COLUMNS, optional=optional, aliases=_ALIASES)
    boxes = np.column_stack([table.columns.pop(side) for side in _SIDES]) - (1, 1, 0, 0)
    table.refuse(table["frame"] < 1, "frames count from 1 in this format.")
    table.refuse((boxes[:, 2:] < 0).any(axis=1), "a box cannot have a negative width or height.")
    table.refuse((np.abs(boxes) > _FARTHEST).any(axis=1), "the box is far beyond any picture.")
    order = np.argsort(table["frame"], kind="stable")
    # A separator at the end of each line makes a column with no values.
    filled = {
        name: values for name, values in table.columns.items() if not np.isnan(values).all() or not len(table)
    }
    columns = filled | {"frame": table["frame"] - 1, "boxes": boxes}
    return Table(path, {name: values[order] for name, values in columns.items()}, table.lines[order])

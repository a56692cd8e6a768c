"""The cheapest pairing of two sets."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel


def assign(cost: NDArray[np.floating], limit: float) -> NDArray[np.int64]:
    """For each row of `cost` its column, or -1. The total is least, where a row left alone costs `limit`."""
    rows, columns = cost.shape
    partner = np.empty(rows, np.int64)
    _shortest_paths(
        np.ascontiguousarray(cost, np.float64),
        float(limit),
        partner,
        np.zeros((3, rows + columns)),
        np.empty((3, rows + columns), np.int64),
    )
    return partner


@kernel
def _shortest_paths(
    cost: NDArray[np.float64],
    limit: float,
    partner: NDArray[np.int64],
    reals: NDArray[np.float64],
    integers: NDArray[np.int64],
) -> None:
    """The Hungarian method by augmenting paths. Column `columns + r` stands for leaving row r alone.

    SciPy has this too, but importing it costs a short clip a quarter of its time.
    """
    rows, columns = cost.shape
    row_price, column_price, distance = reals[0], reals[1], reals[2]
    owner, reached_from, done = integers[0], integers[1], integers[2]
    for column in range(columns + rows):
        owner[column] = -1
    for first in range(rows):
        width = columns + first + 1
        for column in range(width):
            distance[column], done[column] = np.inf, 0
        row, so_far, nearest = first, 0.0, 0
        while row >= 0:
            least = np.inf
            for column in range(width):
                if done[column]:
                    continue
                if column == columns + row or (column < columns and cost[row, column] < limit):
                    step = cost[row, column] if column < columns else limit
                    step += so_far - row_price[row] - column_price[column]
                    if step < distance[column]:
                        distance[column], reached_from[column] = step, row
                if distance[column] < least:
                    least, nearest = distance[column], column
            so_far, done[nearest], row = least, 1, owner[nearest]
        row_price[first] += so_far
        for column in range(width):
            if done[column] and column != nearest:
                row_price[owner[column]] += so_far - distance[column]
                column_price[column] -= so_far - distance[column]
        while row != first:
            row = reached_from[nearest]
            owner[nearest] = row
            partner[row], nearest = nearest, partner[row]
    for row in range(rows):
        if partner[row] >= columns:
            partner[row] = -1

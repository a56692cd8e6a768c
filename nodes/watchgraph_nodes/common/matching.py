"""The cheapest pairing of two sets."""

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel


def assign(cost: NDArray[np.floating], limit: float) -> NDArray[np.int64]:
    """For each row of `cost` its column, or -1. The total is least, where a row left alone costs `limit`."""
    partner = np.empty(len(cost), np.int64)
    if not cheapest(cost, float(limit), partner):
        from scipy.optimize import linear_sum_assignment

        savings = np.fmin(cost - limit, 0)
        rows, columns = linear_sum_assignment(savings)
        partner[:] = -1
        partner[rows] = np.where(savings[rows, columns] < 0, columns, -1)
    return partner


@kernel
def cheapest(cost: NDArray[np.floating], limit: float, partner: NDArray[np.int64]) -> bool:
    """Fill in each row's cheapest column below `limit`, or -1. Gives up if two rows want the same."""
    taken = np.zeros(cost.shape[1], np.bool_)
    for row in range(len(cost)):
        partner[row], least = -1, limit
        for column in range(cost.shape[1]):
            if cost[row, column] < least:
                partner[row], least = column, cost[row, column]
        if partner[row] >= 0:
            if taken[partner[row]]:
                return False
            taken[partner[row]] = True
    return True


def assign_sparse(
    pairs: NDArray[np.int64], costs: NDArray[np.float64], rows: int, columns: int
) -> NDArray[np.int64]:
    """As `assign` with the limit 0, from the only `pairs` of a row and a column that cost less.

    Only the rows that compete go into a matrix, so the time grows with the number of pairs.
    """
    partner, cost, open_rows, open_columns = _settle_clear_pairs(pairs, costs, rows, columns)
    if len(open_rows):
        chosen = assign(cost, 0)
        partner[open_rows] = np.where(chosen < 0, -1, open_columns[chosen])
    return partner


@kernel
def _settle_clear_pairs(
    pairs: NDArray[np.int64], costs: NDArray[np.float64], rows: int, columns: int
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
    """A pair is in a best pairing if it saves as much as the next best of its row and its column together."""
    partner, taken = np.full(rows, -1), np.zeros(columns, np.bool_)
    remaining = np.arange(len(costs))
    while True:
        best = np.zeros((rows + columns, 2))
        for k in remaining:
            for end in (pairs[k, 0], rows + pairs[k, 1]):
                best[end, 1] = min(best[end, 1], max(costs[k], best[end, 0]))
                best[end, 0] = min(best[end, 0], costs[k])
        for k in remaining:
            row, column = pairs[k, 0], pairs[k, 1]
            first = (
                costs[k] == best[row, 0] == best[rows + column, 0] and partner[row] < 0 and not taken[column]
            )
            if first and costs[k] <= best[row, 1] + best[rows + column, 1]:
                partner[row], taken[column] = column, True
        left = remaining[(partner[pairs[remaining, 0]] < 0) & ~taken[pairs[remaining, 1]]]
        if len(left) == len(remaining):
            break
        remaining = left
    open_rows, open_columns = np.unique(pairs[remaining, 0]), np.unique(pairs[remaining, 1])
    cost = np.zeros((len(open_rows), len(open_columns)))
    for k in remaining:
        cost[np.searchsorted(open_rows, pairs[k, 0]), np.searchsorted(open_columns, pairs[k, 1])] = costs[k]
    return partner, cost, open_rows, open_columns

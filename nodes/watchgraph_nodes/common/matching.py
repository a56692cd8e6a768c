"""The cheapest pairing of two sets."""

import numpy as np
from numpy.typing import NDArray


def assign(cost: NDArray[np.floating], limit: float) -> NDArray[np.int64]:
    """For each row of `cost` its column, or -1. The total is least, where a row left alone costs `limit`."""
    from scipy.optimize import linear_sum_assignment

    savings = np.fmin(cost - limit, 0)
    rows, columns = linear_sum_assignment(savings)
    partner = np.full(len(cost), -1)
    partner[rows] = np.where(savings[rows, columns] < 0, columns, -1)
    return partner

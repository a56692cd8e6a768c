"""A constant-velocity Kalman filter for many objects at once.

Coordinates are independent of each other, so each needs five numbers and no matrix. A state is an array of
objects x coordinates x 5; noises are given per object and coordinate.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from watchgraph import kernel

VALUE, SPEED, VARIANCE, COVARIANCE, SPEED_VARIANCE = range(5)
State = NDArray[np.float64]


def begin(values: ArrayLike, error: ArrayLike, speed_error: ArrayLike) -> State:
    """At rest at `values` (objects x coordinates), with these standard deviations."""
    state = np.zeros((*np.shape(values), 5))
    state[..., VALUE] = values
    state[..., VARIANCE] = np.square(error)
    state[..., SPEED_VARIANCE] = np.square(speed_error)
    return state


@kernel
def predict(state: State, seconds: float, wander: NDArray[np.float64]) -> None:
    """Move on, in place. `wander` is the standard deviation of the change of speed over one second."""
    for row in range(state.shape[0]):
        for axis in range(state.shape[1]):
            s, noise = state[row, axis], wander[row, axis] * wander[row, axis] * seconds
            s[VALUE] += seconds * s[SPEED]
            s[VARIANCE] += seconds * (2 * s[COVARIANCE] + seconds * (s[SPEED_VARIANCE] + noise / 3))
            s[COVARIANCE] += seconds * (s[SPEED_VARIANCE] + noise / 2)
            s[SPEED_VARIANCE] += noise


@kernel
def correct(state: State, values: NDArray[np.float64], error: NDArray[np.float64]) -> None:
    """Take in measured `values` with standard deviations `error`, in place. NaN is no measurement."""
    for row in range(state.shape[0]):
        for axis in range(state.shape[1]):
            s, surprise = state[row, axis], values[row, axis] - state[row, axis, VALUE]
            if surprise == surprise:
                total = s[VARIANCE] + error[row, axis] * error[row, axis]
                gain, speed_gain = s[VARIANCE] / total, s[COVARIANCE] / total
                s[VALUE] += gain * surprise
                s[SPEED] += speed_gain * surprise
                s[SPEED_VARIANCE] -= speed_gain * s[COVARIANCE]
                s[COVARIANCE] *= 1 - gain
                s[VARIANCE] *= 1 - gain


@kernel
def filter_chains(
    state: State,
    rows: NDArray[np.int64],
    links: NDArray[np.int64],
    times: NDArray[np.float64],
    values: NDArray[np.float64],
    error: NDArray[np.float64],
    speed_error: NDArray[np.float64],
    wander: NDArray[np.float64],
) -> None:
    """Fill in the state of each of `rows` in turn, from its values and the state of the row it links to."""
    for row in rows:
        last = links[row]
        for axis in range(state.shape[1]):
            for part in range(5):
                state[row, axis, part] = state[last, axis, part] if last >= 0 else 0.0
            if last < 0:
                state[row, axis, VALUE] = values[row, axis]
                state[row, axis, VARIANCE] = error[row, axis] * error[row, axis]
                state[row, axis, SPEED_VARIANCE] = speed_error[row, axis] * speed_error[row, axis]
        if last >= 0:
            here = slice(row, row + 1)
            predict(state[here], abs(times[row] - times[last]), wander[here])
            correct(state[here], values[here], error[here])

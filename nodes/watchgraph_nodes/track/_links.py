"""Which sightings are one object, decided from what came before and after.

At the cut between two frames, every track's past is paired afresh with a future, by how well their motions
and appearances agree. That one step mends swapped identities and bridges gaps. It is swept over all cuts,
up to three times. Links are an array with each row's neighbour in its track, or -1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchgraph import kernel
from watchgraph_nodes.common.kalman import (
    COVARIANCE,
    SPEED,
    SPEED_VARIANCE,
    VALUE,
    VARIANCE,
    State,
    filter_chains,
)
from watchgraph_nodes.common.matching import assign_sparse
from watchgraph_nodes.track._sightings import Sightings

Links = NDArray[np.int64]

_SWEEPS = 3
_NEAR_SECONDS = 0.19
"""Links across longer gaps are weighed at one cut in so many seconds, since there are many of them."""
_GATE_SIZES, _GATE_DEVIATIONS = 1.2, 2.5
# For centre x, centre y, width and height, in sizes of the object and seconds.
_ERROR = (0.08, 0.08, 0.2, 0.2)
_FIRST_SPEED_ERROR = (1.5, 1.5, 0.1, 0.1)
_WANDER = (0.45, 0.45, 0.1, 0.1)
_CUT_OFF_WANDER = (0.0, 0.0, 1.5, 1.5)
_LEAVING_SPEED = 0.1
_MOST_LINKS = 6
# Costs are negative log likelihoods.
_END_COST, _END_COST_LEAVING, _COST_PER_SECOND_UNSEEN = 7.0, 3.0, 2.5
_STUDENT_FREEDOM = 6.0
# Differences of colour, in levels.
_COLOR_NEUTRAL = 22.0
"""This one speaks neither for nor against a link."""
_COLOR_FLOOR, _COLOR_NOISE = 6.0, 10.0
"""What remains between two long sightings of one object, and what a sighting of only a second adds."""
_COLOR_WEIGHT, _COLOR_SECONDS = 2.5, 4.0
_HOPELESS = 6.0
"""No likeness of colours makes up for this cost."""


class _Summaries(NamedTuple):
    """For each row, what its track says of motion and appearance up to there, in one direction of time."""

    motion: State
    colors: NDArray[np.float32]
    seconds: NDArray[np.float64]


def improve_links(seen: Sightings, before: Links, first_frame: int, max_gap: float, step: float) -> None:
    """Change `before` at the cut before `first_frame` and all later ones."""
    after = np.full(len(before), -1)
    after[before[before >= 0]] = np.flatnonzero(before >= 0)
    sizes = seen.sizes[:, None]
    # A box that the frame's edge cuts grows or shrinks as fast as its object moves.
    cut_off = np.tile(np.abs(seen.way_out), 2) * _CUT_OFF_WANDER
    errors = _ERROR * (2 - seen.scores[:, None])
    noises = sizes * errors, sizes * (_FIRST_SPEED_ERROR + cut_off), sizes * (_WANDER + cut_off)
    past, future = (
        _Summaries(np.empty((len(before), 4, 5)), np.empty_like(seen.colors), np.empty(len(before)))
        for _ in range(2)
    )

    def summarise(summaries: _Summaries, rows: NDArray[np.int64], links: Links) -> None:
        filter_chains(summaries.motion, rows, links, seen.times, seen.values, *noises)
        _average_colors(summaries.colors, summaries.seconds, rows, links, seen.colors, seen.clear)

    rows = np.arange(len(before))
    cuts = np.flatnonzero(np.diff(seen.frames)) + 1
    cuts = cuts[seen.frames[cuts] >= first_frame]
    ticks = (seen.times[cuts] - seen.times[:1]) // _NEAR_SECONDS
    wide = np.diff(ticks, prepend=-1) > 0
    reaches = np.where(
        wide | (seen.times[cuts] - seen.times[cuts - 1] > _NEAR_SECONDS), max_gap, _NEAR_SECONDS
    )
    firsts = seen.times.searchsorted(seen.times[cuts] - reaches)
    ends = seen.times.searchsorted(seen.times[cuts - 1] + reaches, "right")
    for _ in range(_SWEEPS):
        unchanged, done = before.copy(), 0
        summarise(future, rows[::-1].copy(), after)
        for first, cut, end in zip(firsts.tolist(), cuts.tolist(), ends.tolist(), strict=True):
            summarise(past, rows[done:cut], before)
            done = cut
            heads, tails = _loose_ends(first, cut, end, before, after)
            pairs, costs = _link_costs(heads, tails, seen, past, future, max_gap, step)
            _set_links(heads, tails, assign_sparse(pairs, costs, len(heads), len(tails)), before, after)
        if (before == unchanged).all():
            break


def chains(before: Links) -> list[NDArray[np.int64]]:
    """The rows of each track, the tracks in order of their beginnings."""
    roots = np.where(before < 0, np.arange(len(before)), before)
    while ((further := roots[roots]) != roots).any():
        roots = further
    order = np.argsort(roots, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(roots[order])) + 1) if len(order) else []


@kernel
def _average_colors(
    means: NDArray[np.float32],
    seconds: NDArray[np.float64],
    rows: NDArray[np.int64],
    links: Links,
    colors: NDArray[np.float32],
    clear: NDArray[np.float64],
) -> None:
    for row in rows:
        last = links[row]
        seconds[row] = clear[row] + (
            seconds[last] * np.exp(-clear[row] / _COLOR_SECONDS) if last >= 0 else 0.0
        )
        for k in range(colors.shape[1]):
            old, new = means[last, k] if last >= 0 else np.nan, colors[row, k]
            if old != old or new != new:
                means[row, k] = new if old != old else old
            else:
                means[row, k] = old + (new - old) * clear[row] / seconds[row]


@kernel
def _loose_ends(
    first: int, cut: int, end: int, before: Links, after: Links
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows on either side of the cut whose links cross it or are free to."""
    rows = np.empty(end - first, np.int64)
    heads = count = 0
    for row in range(first, end):
        link = after[row] if row < cut else before[row]
        if link < 0 or (cut <= link < end if row < cut else first <= link < cut):
            rows[count] = row
            count += 1
            heads += row < cut
    return rows[:heads], rows[heads:count]


@kernel
def _link_costs(
    heads: NDArray[np.int64],
    tails: NDArray[np.int64],
    seen: Sightings,
    past: _Summaries,
    future: _Summaries,
    max_gap: float,
    step: float,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The links worth making, as places in `heads` and `tails`, and what each costs less the ending and
    the beginning that it saves."""
    times, sizes, values, pasts, futures = seen.times, seen.sizes, seen.values, past.motion, future.motion
    beginnings = np.empty(len(tails))
    for j, tail in enumerate(tails):
        beginnings[j] = _end_cost(futures[tail], seen.way_out[tail], sizes[tail])
    # Most tails lie in one frame, and are searched by their x. The later ones are all tried.
    later = np.searchsorted(times[tails], times[tails[0]], "right") if len(tails) else 0
    order = np.concatenate((np.argsort(values[tails[:later], 0]), np.arange(later, len(tails))))
    xs, ys, moments = values[tails[order], 0], values[tails[order], 1], times[tails[order]]
    pairs, costs, count = (
        np.empty((_MOST_LINKS * len(heads), 2), np.int64),
        np.empty(_MOST_LINKS * len(heads)),
        0,
    )
    for i, head in enumerate(heads if len(tails) else heads[:0]):
        motion, ending = pasts[head], _end_cost(pasts[head], seen.way_out[head], sizes[head])
        x, _, radius = _expected(motion, moments[0] - times[head], sizes[head])
        begin, stop = np.searchsorted(xs[:later], x - radius), np.searchsorted(xs[:later], x + radius)
        own, gap, y = count, -1.0, 0.0
        for tried in range(begin, len(tails) - (later - stop)):
            k = tried if tried < stop else tried + later - stop
            if moments[k] - times[head] != gap:
                gap = moments[k] - times[head]
                x, y, radius = _expected(motion, gap, sizes[head])
            if gap > max_gap:
                break
            if abs(xs[k] - x) > radius or abs(ys[k] - y) > radius:
                continue
            j = order[k]
            total = _COST_PER_SECOND_UNSEEN * max(gap - step, 0.0) - ending - beginnings[j]
            total = _add_motion_cost(total, motion, futures[tails[j]], gap, sizes[head], sizes[tails[j]])
            if total > _HOPELESS or (total := total + _color_cost(past, future, head, tails[j])) >= 0:
                continue
            place = count if count - own < _MOST_LINKS else own + costs[own:count].argmax()
            if place == count or total < costs[place]:
                pairs[place, 0], pairs[place, 1], costs[place] = i, j, total
                count += place == count
    return pairs[:count], costs[:count]


@kernel
def _expected(motion: State, gap: float, size: float) -> tuple[float, float, float]:
    """Where an object should be after `gap`, and how far from there it may be."""
    s, noise = motion[0], (_WANDER[0] * size) ** 2 * gap
    variance = s[VARIANCE] + gap * (2 * s[COVARIANCE] + gap * (s[SPEED_VARIANCE] + noise / 3))
    radius = _GATE_SIZES * size + _GATE_DEVIATIONS * np.sqrt(variance)
    return s[VALUE] + gap * s[SPEED], motion[1, VALUE] + gap * motion[1, SPEED], radius


@kernel
def _add_motion_cost(
    total: float, past: State, future: State, gap: float, size: float, later_size: float
) -> float:
    for axis in range(4):
        noise = _WANDER[axis] ** 2 * size * later_size * gap
        surprise, volume = _disagreement(past[axis], future[axis], gap, noise)
        total += (_STUDENT_FREEDOM + 2) / 2 * np.log(1 + surprise / _STUDENT_FREEDOM)
        if axis < 2:
            # A vague prediction is easy to agree with. The scale is that of a sharp one.
            total += np.log(np.sqrt(volume) / (0.05 * min(size, later_size) ** 2))
        if total > _HOPELESS:
            break
    return total


@kernel
def _color_cost(past: _Summaries, future: _Summaries, head: int, tail: int) -> float:
    difference, shared = 0.0, 0
    for k in range(past.colors.shape[1]):
        change = past.colors[head, k] - future.colors[tail, k]
        if change == change:
            difference += change * change
            shared += 1
    if not shared:
        return 0.0
    doubt = _COLOR_FLOOR**2 + _COLOR_NOISE**2 * (1 / past.seconds[head] + 1 / future.seconds[tail])
    return _COLOR_WEIGHT * np.log((difference / shared + doubt) / (_COLOR_NEUTRAL**2 + doubt))


@kernel
def _end_cost(motion: State, way_out: NDArray[np.float64], size: float) -> float:
    outwards = max(way_out[0] * motion[0, SPEED], way_out[1] * motion[1, SPEED])
    return _END_COST_LEAVING if outwards > _LEAVING_SPEED * size else _END_COST


@kernel
def _disagreement(a: State, b: State, gap: float, noise: float) -> tuple[float, float]:
    """The squared Mahalanobis distance, in place and speed, from `a` moved on by `gap` to `b`, and the
    determinant of its covariance. `b` was filtered backwards, which turns its speed and covariance."""
    offset, turn = a[VALUE] + gap * a[SPEED] - b[VALUE], a[SPEED] + b[SPEED]
    of_turn = a[SPEED_VARIANCE] + noise + b[SPEED_VARIANCE]
    of_both = a[COVARIANCE] + gap * (a[SPEED_VARIANCE] + noise / 2) - b[COVARIANCE]
    of_offset = a[VARIANCE] + gap * (2 * a[COVARIANCE] + gap * (a[SPEED_VARIANCE] + noise / 3)) + b[VARIANCE]
    volume = of_offset * of_turn - of_both * of_both
    return (
        offset * offset * of_turn - 2 * offset * turn * of_both + turn * turn * of_offset
    ) / volume, volume


@kernel
def _set_links(
    heads: NDArray[np.int64],
    tails: NDArray[np.int64],
    partners: NDArray[np.int64],
    before: Links,
    after: Links,
) -> None:
    for head in heads:
        if after[head] >= 0:
            before[after[head]] = -1
            after[head] = -1
    for i in range(len(heads)):
        if partners[i] >= 0:
            tail = tails[partners[i]]
            if before[tail] >= 0:
                after[before[tail]] = -1
            after[heads[i]], before[tail] = tail, heads[i]

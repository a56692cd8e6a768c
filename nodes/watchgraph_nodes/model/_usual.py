"""From a survey to what is usual at each place, and what would be alarming."""

from statistics import NormalDist

import numpy as np

from watchgraph_nodes.types.baseline import (
    AMOUNTS,
    COLUMNS,
    FIGHT,
    ROWS,
    SIZES,
    SPEEDS,
    Floats,
    Place,
    Usual,
    ViewSurvey,
)

BORROWED = 5.0
"""Seconds of evidence that a place takes from its row, and a row from the whole view."""
LEAST_MARGIN = 1.75
SPREADS = 3.0
"""An alarming speed lies this many standard deviations above the median, on a log scale."""
DOUBT = 1.2
"""Widens the margin when all that is known comes from the video that is being judged."""
TRAFFIC, TRAFFIC_SECONDS = 0.18, 30.0
"""Diagonals a second, and how long it takes to be sure. In a view of faster traffic, flow often mismatches,
which looks like agitation."""


def usual_of(survey: ViewSurvey, learned: bool) -> Usual:
    speeds = _shrunk(survey.speeds)
    median, brisk = SPEEDS.quantile(speeds, 0.5), SPEEDS.quantile(speeds, 0.7)
    margin = _margin(brisk / median, survey.speeds) * (1 if learned else DOUBT)
    evidence = _along_rows(survey.speeds).sum(axis=-1) + 0.02 * survey.speeds.sum() + np.zeros(COLUMNS)
    trust = evidence**2 / (evidence**2 + 10.0**2)
    height = SIZES.quantile(_shrunk(survey.sizes), 0.6)
    headings = _nearby(survey.headings)
    company = (sum(np.roll(headings, turn, axis=-1) for turn in range(-2, 3)) + 1) / (
        headings.sum(axis=-1, keepdims=True) + 1
    )
    agitation = _alarming_agitation(survey, learned)
    maps = median, brisk, median * margin, trust, height, company, agitation
    columns = [_in_steps(values).reshape(ROWS * COLUMNS, *values.shape[2:]).tolist() for values in maps]
    return Usual([Place(*values) for values in zip(*columns, strict=True)], learned, established=learned)


def _in_steps(values: Floats) -> Floats:
    """Steps of 2%, so that a little more footage leaves most events as they were, and their clips cached."""
    return FIGHT * np.exp(np.round(np.log(np.maximum(values, 1e-9) / FIGHT) * 50) / 50)


def _margin(spread: Floats, speeds: Floats) -> Floats:
    """How many times the median an alarming speed is, given the 70th percentile over the median.

    Only the upper side is used, since the lower one holds all who dawdle. A few fast movers widen the spread
    of a quiet place, so that of the view's typical place is taken until there are minutes of evidence.
    """
    seconds = _nearby(speeds).sum(axis=-1)
    typical = np.quantile(spread, 0.5, weights=seconds + 1e-9, method="inverted_cdf")
    own = seconds / (seconds + 300)
    return np.maximum(
        (spread**own * typical ** (1 - own)) ** (SPREADS / NormalDist().inv_cdf(0.7)), LEAST_MARGIN
    )


def _alarming_agitation(survey: ViewSurvey, learned: bool) -> Floats:
    """Water and flags raise the level where they are. Only a model lowers it, as for a distant view."""
    nearby = _nearby(survey.agitation)
    seconds = np.maximum(nearby.sum(axis=-1), 1e-9)
    # A fight of a minute, or of a quarter of the footage, must not become usual.
    persistent = AMOUNTS.quantile(nearby, np.maximum(1 - (60 + survey.seconds[0] / 4) / seconds, 0))
    level = FIGHT
    if learned:
        highest = float(AMOUNTS.quantile(survey.agitation.sum(axis=(0, 1)), 0.995))
        level = min(max(2 * highest, FIGHT / 7), FIGHT)
    brisk = float(SPEEDS.quantile(survey.speeds.sum(axis=(0, 1)), 0.7))
    level *= min(max(brisk / TRAFFIC, 1), 2) ** (min(survey.busy_seconds / TRAFFIC_SECONDS, 1) ** 2)
    return np.maximum(3 * persistent, level)


def _bell(count: int) -> Floats:
    offsets = np.arange(count)
    return np.exp(-((offsets[:, None] - offsets) ** 2))


def _nearby(histograms: Floats) -> Floats:
    return np.einsum("ab,cd,bdk->ack", _bell(ROWS), _bell(COLUMNS), histograms, optimize=True)


def _along_rows(histograms: Floats) -> Floats:
    """In most views, places in one row are equally far from the camera."""
    return (_bell(ROWS) @ histograms.sum(axis=1))[:, None]


def _shrunk(histograms: Floats) -> Floats:
    def shares(counts: Floats) -> Floats:
        return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-12)

    rows = _along_rows(histograms) + BORROWED * shares(histograms.sum(axis=(0, 1)))
    return _nearby(histograms) + BORROWED * shares(rows)

"""Each fast loop against a plain reference."""

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from watchgraph import Recording, iou, shared_area
from watchgraph.testing import run_node
from watchgraph_nodes.common import kalman
from watchgraph_nodes.common.matching import assign
from watchgraph_nodes.detect._regions import find_regions
from watchgraph_nodes.detect.blobs import Blobs


def test_regions_are_those_of_opencv():
    random = np.random.default_rng(0)
    for shape in [*random.integers(1, 50, (100, 2)), (300, 301)]:
        mask = np.where(random.random(shape) < random.random(), np.uint8(255), np.uint8(0))
        extents = find_regions(mask).extents
        extents[:, 2:4] -= extents[:, :2]
        assert sorted(extents.tolist()) == sorted(cv2.connectedComponentsWithStats(mask)[2][1:].tolist())


def test_runs_are_the_pixels_of_each_region_though_boxes_overlap():
    labels = np.zeros((60, 80), np.uint8)
    cv2.circle(labels, (40, 30), 25, 1, 3)
    cv2.circle(labels, (40, 30), 8, 2, -1)
    mask = np.where(labels, np.uint8(255), np.uint8(0))
    painted = np.zeros_like(labels)
    for y, first, end, region in find_regions(mask).runs:
        painted[y, first:end] = region + 1
    assert (painted == labels).all()
    mask[0, 0] = 255
    blobs = run_node(Blobs(min_area=0.01), video=Recording(200, 150), mask=[mask]).answers[0]
    assert blobs.boxes[1].tolist() == [80, 55, 42.5, 42.5]


def test_assignment_is_as_cheap_as_scipys():
    random = np.random.default_rng(0)
    for shape in random.integers(0, 12, (200, 2)):
        cost = random.random(shape).round(random.integers(1, 4)) - 0.2
        partners = assign(cost, 0.3)
        rows = np.flatnonzero(partners >= 0)
        gains = np.minimum(cost - 0.3, 0)
        assert len(set(partners[rows])) == len(rows)
        assert (cost[rows, partners[rows]] - 0.3).sum() == pytest.approx(
            gains[linear_sum_assignment(gains)].sum()
        )


def test_the_kalman_filter_is_the_textbooks():
    state, mean, covariance = kalman.begin([[3.0]], 2, 5), np.array([3.0, 0]), np.diag([4.0, 25])
    for seconds, value in [(0.1, 4), (0.5, np.nan), (2, 11)]:
        kalman.predict(state, float(seconds), np.full((1, 1), 3.0))
        kalman.correct(state, np.full((1, 1), value, float), np.full((1, 1), 2.0))
        move = np.array([[1, seconds], [0, 1]])
        noise = 9 * np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        mean, covariance = move @ mean, move @ covariance @ move.T + noise
        if not np.isnan(value):
            gain = covariance[0] / (covariance[0, 0] + 4)
            mean, covariance = mean + gain * (value - mean[0]), covariance - np.outer(gain, covariance[0])
        assert state[0, 0] == pytest.approx([*mean, *covariance[0], covariance[1, 1]])


def test_overlap():
    assert iou([[0, 0, 2, 2]], [[1, 0, 2, 2], [5, 5, 1, 1], [0, 0, 0, 0]]).tolist() == [[1 / 3, 0, 0]]
    assert shared_area([[0, 0, 4, 4]], [[1, 2, 9, 9], [5, 5, 1, 1]]).tolist() == [[6, 0]]

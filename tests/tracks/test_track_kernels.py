"""Each fast loop against a plain reference."""

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from watchgraph import Recording, iou, shared_area
from watchgraph.testing import run_node
from watchgraph_nodes.common import kalman
from watchgraph_nodes.common.matching import assign, assign_sparse
from watchgraph_nodes.common.regions import find_regions
from watchgraph_nodes.detect._carry import GRID, find_shifts, take_samples
from watchgraph_nodes.detect._lobes import find_lobes
from watchgraph_nodes.detect._mosaic import BLANK, join_overlapping, pack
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


@pytest.mark.parametrize("sparse", [False, True])
def test_assignment_is_as_cheap_as_scipys(sparse):
    random = np.random.default_rng(0)
    for shape in random.integers(0, 12, (200, 2)):
        cost = random.random(shape).round(random.integers(1, 4)) - 0.2
        partners = assign(cost, 0.3)
        if sparse:
            pairs = np.ascontiguousarray(np.argwhere(cost < 0.3))
            partners = assign_sparse(pairs, cost[cost < 0.3] - 0.3, *cost.shape)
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


def test_a_box_finds_its_pixels_again():
    random = np.random.default_rng(0)
    gray = cv2.GaussianBlur(random.integers(0, 256, (90, 120), np.uint8), (0, 0), 1)
    samples = np.empty((1, GRID * GRID, 4), np.float32)
    take_samples(gray, gray, np.array([[40.0, 30, 70, 60]]), samples)
    for shift in random.integers(-6, 7, (20, 2)):
        found, errors = np.zeros((1, 2)), np.empty(1)
        find_shifts(np.roll(gray, shift, (1, 0)), samples, np.array([6]), found, errors)
        assert (found[0].tolist(), errors[0]) == (shift.tolist(), 0)


def test_two_that_touch_are_two_lobes_and_a_hole_makes_none():
    mask = np.zeros((120, 160), np.uint8)
    mask[20:60, 20:60] = mask[54:100, 52:110] = 1
    mask[66:88, 64:100] = 0
    boxes, _ = find_lobes(mask)
    assert np.diag(iou(boxes, [[52, 54, 58, 46], [20, 20, 40, 40]])).tolist() == pytest.approx(
        [1, 1], abs=0.15
    )
    assert len(boxes) == 2


def test_a_mosaic_shows_every_place_once_and_gives_its_boxes_back():
    random = np.random.default_rng(0)
    image = np.zeros((600, 800, 3), np.uint8)
    for count in range(1, 12):
        near = random.integers(0, 500, (count, 2)).astype(float)
        places = np.hstack([near, near + random.integers(30, 90, (count, 2))])
        mosaic = pack(join_overlapping(places), (416, 416), 0.3, 1.5)
        assert mosaic.shows(places).all()
        picture = np.full((416, 416, 3), BLANK, np.uint8)
        mosaic.draw(image, 800, picture)
        sides = (mosaic.parts[:, 2:] - mosaic.parts[:, :2]) * mosaic.scale
        assert (picture[..., 0] == 0).sum() == pytest.approx(sides.prod(axis=1).sum(), rel=0.04)
        inner = np.hstack([mosaic.places + 5, mosaic.places + sides - 5])
        corners, whole = mosaic.to_source(inner, (800, 600))
        assert whole.all()
        assert corners == pytest.approx(mosaic.parts + np.array([5, 5, -5, -5]) / mosaic.scale)
        assert not mosaic.to_source(inner + np.array([0, 0, 5, 0]), (800, 600))[1].any()

import cv2
import numpy as np
import pytest

from watchgraph import Recording
from watchgraph_nodes.common.regions import find_regions, labels_of
from watchgraph_nodes.motion._cells import Cells
from watchgraph_nodes.motion._matching import CHANGE, FIT, TEXTURE, _misfit, _variance
from watchgraph_nodes.motion._patches import ROW, Totals
from watchgraph_nodes.motion._small import TINY, _changed, _tall_boxes, _without_holes
from watchgraph_nodes.motion.agitation import FACTOR, FAINTEST, POWERS, _peaks
from watchgraph_nodes.motion.flow import _census
from watchgraph_nodes.motion.movers import _are_apart

CELLS = Cells(Recording(320, 240, 10), 320)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_sums_of_a_cell_hold_at_the_extremes():
    black, white = np.zeros(64, np.uint8), np.full(64, 255, np.uint8)
    assert _misfit(black, 0, white, 0, 8) == _misfit(white, 0, black, 0, 8) == pytest.approx(0.1 * 255**2)
    assert _variance(white, 0, 8) == 0


def test_changed_pixels_match_opencv(random):
    a, b = random.integers(0, 256, (2, 37, 61), np.uint8)
    expected = cv2.dilate(np.uint8(cv2.absdiff(a, b) > 200), np.ones((3, 2), np.uint8))
    assert np.array_equal(_changed(a, b, 200), expected)


@pytest.mark.parametrize("has_ring", [False, True])
def test_tall_boxes_are_those_of_the_outer_outlines(random, has_ring):
    mask = cv2.dilate(np.uint8(random.random((120, 160)) < 0.004), np.ones((TINY - 1, 2), np.uint8))
    mask[50:60, 70] = 1
    if has_ring:
        cv2.circle(mask, (70, 55), 30, 1)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    expected = [list(box) for box in map(cv2.boundingRect, outlines) if box[3] >= TINY]
    assert _tall_boxes(find_regions(mask).extents)[1] == has_ring
    assert _tall_boxes(find_regions(_without_holes(mask)).extents)[0].tolist() == expected


def test_labels_part_the_pixels_as_opencv_does(random):
    mask = np.uint8(random.random((30, 41)) < 0.3)
    count, expected = cv2.connectedComponents(mask)
    labels = labels_of(find_regions(mask).runs, mask.shape)
    assert len(set(zip(labels.flat, expected.flat, strict=True))) == len(np.unique(labels)) == count


def test_touched_cells_stay_on_the_grid():
    boxes = np.array([[0, 0, 3, 3], [50, 40, 8, 12], [155, 115, 5, 5]], np.int32)
    expected = np.zeros(CELLS.grid[:2], bool)
    expected[:1, :1] = expected[9:13, 12:15] = expected[28:, 38:] = True
    assert np.array_equal(CELLS.touching(boxes, 2.0), expected)


def test_the_census_matches_numpy(random):
    field = np.float32(random.random((14, 19, 5)) * (1, 1, 1, 60, 100))
    textured = field[field[..., TEXTURE] > 36]
    change, texture, fit = textured[:, [CHANGE, TEXTURE, FIT]].T
    expected = field[..., FIT] > 0.4, change < 9, change > texture / 4, (change > texture / 2) & (fit < 0.8)
    assert _census(field, 9.0) == tuple(map(np.count_nonzero, expected))


def test_movers_apart_match_numpy(random):
    rows, others = random.random((2, 20, 11), np.float32)
    near = (np.abs(rows[:, None, :2] - others[:, :2]) < (0.1, 0.15)).all(axis=2).any(axis=1)
    assert np.array_equal(_are_apart(rows, others, 0.1, 0.15), ~near)


def test_frames_that_left_the_window_leave_no_trace(random):
    frames = np.float32(random.random((30, 40, ROW + 2)) ** 8)
    frames[..., ROW:] = random.integers(0, 5, (30, 40, 2))
    sliding, fresh = Totals(CELLS.grid), Totals(CELLS.grid)
    for patches in frames:
        sliding.add(patches, 1)
    for patches in frames[:-2]:
        sliding.add(patches, -1)
    for patches in frames[-2:]:
        fresh.add(patches, 1)
    places, measures = sliding.measures(2.0)
    assert np.array_equal(measures, fresh.measures(2.0)[1])
    rows = np.concatenate(frames[-2:])
    masses = [rows[(rows[:, ROW:] == place).all(axis=1), 0].sum() for place in places]
    assert len(places) > 10
    assert np.exp(measures[:, 0]) * 2 == pytest.approx(masses, rel=1e-5, abs=1e-10)


def test_peaks_match_a_dilation(random):
    places, measures = np.argwhere(np.ones((9, 12))).copy(), random.normal(-2.5, 1, (108, len(POWERS)))
    amounts = FACTOR * np.exp(measures @ POWERS).reshape(9, 12)
    is_peak = (amounts == cv2.dilate(amounts, np.ones((3, 3)))) & (amounts > FAINTEST)
    expected = np.column_stack([np.argwhere(is_peak), amounts[is_peak]])
    assert _peaks(places, measures, POWERS) == pytest.approx(expected)

import cv2
import numpy as np
import pytest

from watchgraph_nodes.background._neighbours import closed, grown, vote
from watchgraph_nodes.background._outlines import _fill

SQUARE = np.ones((5, 5), np.uint8)


@pytest.fixture(params=[(8, 8), (37, 61), (120, 160)], ids=str)
def levels(request):
    return np.random.default_rng(0).integers(0, 256, request.param, np.uint8)


def test_vote_matches_a_blur(levels):
    assert np.array_equal(vote(levels, 121), 255 * (cv2.blur(levels, (3, 3)) >= 121))


def test_growing_and_closing_match_opencv_on_an_empty_surround(levels):
    mask = np.uint8(255) * (levels > 245)
    assert np.array_equal(grown(mask), cv2.dilate(mask, SQUARE))
    assert np.array_equal(
        closed(mask), cv2.morphologyEx(np.pad(mask, 4), cv2.MORPH_CLOSE, SQUARE)[4:-4, 4:-4]
    )


@pytest.mark.parametrize("least", [60, 128, 180])
@pytest.mark.parametrize("mode", [cv2.RETR_CCOMP, cv2.RETR_EXTERNAL], ids=["holes open", "holes filled"])
def test_filling_matches_opencv(levels, least, mode):
    outlines, _ = cv2.findContours(np.uint8(levels >= least), mode, cv2.CHAIN_APPROX_NONE)
    canvas, ends = np.zeros_like(levels), np.cumsum([len(outline) for outline in outlines])
    _fill(np.concatenate(outlines).reshape(-1, 2), ends, np.ones(len(ends), bool), canvas, 7)
    assert np.array_equal(canvas, cv2.drawContours(np.zeros_like(levels), outlines, -1, 7, cv2.FILLED))

"""What the Kalman tracker does with tracks that leave the picture or are hidden."""

import pytest

from watchgraph import Detections, Recording
from watchgraph.testing import run_node
from watchgraph_nodes.track.kalman import KalmanTracker


@pytest.mark.parametrize(("last_left", "ids"), [(0, {1, 2}), (200, {1})])
def test_a_track_that_walks_out_is_not_the_next_who_walks_in_but_a_hidden_one_goes_on(last_left, ids):
    going = [Detections.of([(last_left + 8 * step, 200, 30, 80)]) for step in range(10, -1, -1)]
    coming = [Detections.of([(max(last_left - 70, 0) + 2 * step, 190, 30, 80)]) for step in range(10)]
    frames = [*going, *[Detections.of()] * 8, *coming]
    answers = run_node(KalmanTracker(patience=3), video=Recording(640, 480, 10), detections=frames).answers
    assert {track for tracks in answers for track in tracks.ids.tolist()} == ids


def test_a_long_hidden_track_does_not_jump_to_a_stranger():
    standing, stranger = Detections.of([(200, 200, 30, 80)]), Detections.of([(290, 200, 30, 80)])
    frames = [*[standing] * 10, *[Detections.of()] * 25, *[stranger] * 10]
    answers = run_node(KalmanTracker(patience=3), video=Recording(640, 480, 10), detections=frames).answers
    assert (answers[0].ids.tolist(), answers[-1].ids.tolist()) == ([1], [2])

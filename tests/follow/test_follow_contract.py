"""What holds for every method."""

import numpy as np
import pytest
from support.targets import film, held, overlaps

from watchgraph import PEDESTRIAN, Detections, Recording, Stamp, UsageError, iou
from watchgraph.media.picture import ArrayFrame
from watchgraph.scene import Person, Scene
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.follow.correlation import Correlation
from watchgraph_nodes.follow.mean_shift import MeanShift
from watchgraph_nodes.follow.particles import Particles
from watchgraph_nodes.follow.stc import SpatioTemporalContext

every_method = pytest.mark.parametrize("kind", [Correlation, SpatioTemporalContext, Particles, MeanShift])


@pytest.fixture(scope="module")
def stroll():
    return film(lambda frame: (80 + 3 * frame, 120), frames=12)


@pytest.fixture(scope="module")
def crossing():
    """Two people pass each other, and a third comes and goes. Their shots, at 10 a second."""
    people = [
        Person([(0, 0.1, 0.6), (6, 0.9, 0.6)], 0.25, color=(40, 40, 200)),
        Person([(0, 0.9, 0.64), (6, 0.1, 0.64)], 0.25, color=(200, 90, 30)),
        Person([(1, 0.3, 0.95), (2.5, 0.5, 0.95)], 0.25),
    ]
    return list(Scene(people, 6, noise=2).shots(320, 240, 10))


@every_method
def test_keeps_the_node_contract(kind, stroll):
    pictures, truth = stroll
    answers = check_node(kind(box=truth[0].tolist()), frame=pictures).answers
    assert answers[0].boxes.tolist() == [truth[0].tolist()]
    assert all(found.ids.tolist() == [1] and 0 < found.scores[0] <= 1 for found in answers)
    assert iou(answers[-1].boxes, truth[-1]) > 0.7
    check_node(kind(), frame=pictures, detections=[Detections.of(box) for box in truth])


@every_method
def test_a_vanished_target_is_lost(kind):
    overlap = overlaps(kind, film(lambda frame: (80 + 3 * frame, 120) if frame < 15 else None, frames=45))
    assert held(overlap[:15]) == 1
    assert np.isnan(overlap[15:]).all()


@every_method
def test_a_target_that_leaves_the_frame_is_lost(kind):
    overlap = overlaps(kind, film(lambda frame: (240 + 4 * frame, 120), frames=50))
    assert held(overlap[:14]) == 1
    assert np.isnan(overlap[26:]).all()


@every_method
def test_boxes_are_in_source_pixels_whatever_the_picture(kind, stroll):
    pictures, truth = stroll
    large = [picture.repeat(5, axis=0).repeat(5, axis=1) for picture in pictures[:6]]
    assert held(overlaps(kind, (large, 5 * truth[:6])), 0.7) == 1
    small = [ArrayFrame(picture, size=320) for picture in large]
    answers = run_node(kind(), frame=small, detections=[Detections.of(5 * box) for box in truth[:6]]).answers
    assert iou(answers[-1].boxes, 5 * truth[5]) > 0.8


@every_method
@pytest.mark.parametrize(
    "box", ["0,0,320,240", "100,100,1,1", "0,100,320,2", "319,0,50,240", "-20,-20,50,50"]
)
def test_odd_boxes_and_blank_frames_give_finite_answers(kind, box, stroll):
    black = np.zeros_like(stroll[0][0])
    for pictures in (stroll[0][:3] + [black] * 2, [black] * 3 + stroll[0][:2]):
        with np.errstate(divide="raise", invalid="raise"):
            answers = run_node(kind(box=box), frame=pictures).answers
        assert all(np.isfinite(found.boxes).all() and (found.boxes[:, 2:] > 0).all() for found in answers)


@every_method
def test_detections_start_and_end_tracks(kind, crossing):
    detections = [Detections(shot.tracks.boxes, shot.tracks.scores, shot.tracks.classes) for shot in crossing]
    detections[10] = Detections.of([[5, 5, 20, 30]])
    detections[11] = None
    pictures = [shot.color for shot in crossing]
    answers = run_node(kind(), video=Recording(320, 240, 10), frame=pictures, detections=detections).answers
    pairs = set()
    for frame, (shot, found) in enumerate(zip(crossing, answers, strict=True)):
        assert (found.classes == PEDESTRIAN).all()
        if frame >= 14:
            assert len(found) == len(shot.tracks)
        if len(found) and not 26 < frame < 34:
            overlap = iou(found.boxes, shot.tracks.boxes)
            assert overlap.max(axis=1).min() > 0.4
            pairs |= set(
                zip(shot.tracks.ids[overlap.argmax(axis=1)].tolist(), found.ids.tolist(), strict=True)
            )
    assert pairs == {(1, 1), (2, 2), (3, 3)}


def test_people_in_one_blob_keep_a_box_each():
    pair = [
        Person([(0, 0.1, 0.6), (2, 0.4, 0.6), (4, 0.7, 0.6)], 0.25, color=(40, 40, 200)),
        Person([(0, 0.3, 0.6), (2, 0.47, 0.6), (4, 0.77, 0.6)], 0.25, color=(200, 90, 30)),
    ]
    shots = list(Scene(pair, 3, noise=2).shots(320, 240, 10))
    blobs = [Detections.of(shot.tracks.boxes) for shot in shots]
    for frame, blob in enumerate(blobs[20:], 20):
        near, far = blob.boxes[:, :2].min(axis=0), (blob.boxes[:, :2] + blob.boxes[:, 2:]).max(axis=0)
        blobs[frame] = Detections.of([*near, *(far - near)])
    node, pictures = SpatioTemporalContext(), [shot.color for shot in shots]
    last = run_node(node, video=Recording(320, 240, 10), frame=pictures, detections=blobs).answers[-1]
    assert last.ids.tolist() == [1, 2]
    assert np.diag(iou(last.boxes, shots[-1].tracks.boxes)).min() > 0.4


@pytest.mark.parametrize(("pause", "identities"), [(1, [1]), (60, [2])])
def test_a_track_outlasts_a_short_break_only(pause, identities, stroll):
    pictures, truth = stroll
    stamps = [Stamp(frame, frame / 25 + pause * (frame >= 6), frame == 6) for frame in range(12)]
    detections = [Detections.of(box) for box in truth]
    answers = run_node(SpatioTemporalContext(), stamps=stamps, frame=pictures, detections=detections).answers
    assert answers[-1].ids.tolist() == identities


@pytest.mark.parametrize(
    "typed", ["58,98,44,44", " 58, 98, 44, 44 ", "58 98\t44 44", "(58;98;44.0;44)", [58, 98, 44, 44]]
)
def test_a_box_as_people_type_it(typed, stroll):
    assert run_node(Correlation(box=typed), frame=stroll[0][:1]).answers[0].boxes.tolist() == [
        [58, 98, 44, 44]
    ]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "no box"),
        ("1,2,3", "not four numbers"),
        ("1,5,2,5,30,40", "not four numbers"),
        ("1,2,nan,4", "not four numbers"),
        ("x,y,w,h", "not four numbers"),
        ("10,10,0,20", "empty"),
        ("10,10,20,-20", "empty"),
        ("0.2,0.3,0.1,0.2", "in pixels"),
        ("320,10,20,20", "outside the 320x240 frame"),
        ("10,-30,20,30", "outside the 320x240 frame"),
    ],
)
def test_a_wrong_box_is_refused(typed, cause, stroll):
    with pytest.raises(UsageError, match=cause):
        run_node(Correlation(box=typed), frame=stroll[0][:1])

"""Labels, the detector's looks, and what is said of a track."""

import cv2
import numpy as np
import pytest
from support.detector import BLUE, RED, YELLOW, save_detector

import watchgraph
from watchgraph import APPEARANCE_SIZE, VEHICLE, Detections, Recording, Tracks, UsageError, iou
from watchgraph.scene import Car, Person, Scene, travel
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.detect._known import KnownObjects
from watchgraph_nodes.detect._mosaic import whole_frame
from watchgraph_nodes.detect._onnx import OnnxNetwork
from watchgraph_nodes.detect.crops import TakeCrops
from watchgraph_nodes.detect.labelled import Labelled
from watchgraph_nodes.detect.objects import FindObjects
from watchgraph_nodes.detect.unrecognised import Unrecognised
from watchgraph_nodes.track.summary import Summarise

VIDEO = Recording(320, 240, 10)
WHITE = (235, 235, 240)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return save_detector(tmp_path_factory.mktemp("detector") / "colors.onnx")


def test_corners_and_classes_make_labels():
    found = Detections.from_corners([[10, 20, 40, 80]] * 3, [0.9, 0.5, 0.4], [0, 7, 56])
    assert found.boxes[0].tolist() == [10, 20, 30, 60]
    assert found.labels.tolist() == ["person", "vehicle", "unknown"]
    assert found[found.classes == VEHICLE].class_names.tolist() == ["truck"]
    assert (
        Tracks(found.boxes, found.scores, found.classes, np.arange(3)).labels.tolist()
        == found.labels.tolist()
    )
    with pytest.raises(ValueError, match="ends before it begins"):
        Detections.from_corners([[100, 200, 30, 60]])


def test_to_and_from_supervision():
    supervision = pytest.importorskip("supervision")
    theirs = supervision.Detections(
        np.array([[1.0, 2, 5, 9]]),
        confidence=np.array([0.5]),
        class_id=np.array([16]),
        tracker_id=np.array([4]),
    )
    ours = Tracks.from_supervision(theirs)
    for tracks in (ours, Tracks.from_supervision(ours.to_supervision())):
        assert (tracks.boxes.tolist(), tracks.ids.tolist(), tracks.scores.tolist()) == (
            [[1, 2, 4, 7]],
            [4],
            [0.5],
        )
        assert (tracks.labels.tolist(), tracks.class_names.tolist()) == (["animal"], ["dog"])
    plain = Detections.of([[0, 0, 1, 1]])
    assert Detections.from_supervision(plain.to_supervision()).labels.tolist() == ["unknown"]
    assert not Tracks.from_supervision(supervision.Detections.empty())
    assert not len(Tracks.of().to_supervision())


def watched(detector, monkeypatch, actors, seconds, shape=(320, 240), **settings):
    """The shots, the boxes on each, and how often the network ran."""
    shots, runs, run = list(Scene(actors, seconds).shots(*shape, 10)), [], OnnxNetwork.candidates
    monkeypatch.setattr(OnnxNetwork, "candidates", lambda *given: runs.append(1) or run(*given))
    frames, masks = [shot.color for shot in shots], [shot.mask for shot in shots]
    node = FindObjects(model=detector, **settings)
    return shots, run_node(node, video=Recording(*shape, 10), frame=frames, mask=masks).answers, len(runs)


def least_overlap(shots, answers):
    pairs = zip(shots, answers, strict=True)
    return min(iou(shot.tracks.boxes, found.boxes).max(initial=0) for shot, found in pairs)


def test_an_empty_scene_is_looked_at_once(detector, monkeypatch):
    _, answers, runs = watched(detector, monkeypatch, [], 30)
    assert runs == 1
    assert not any(answers)


def test_who_stands_still_is_seldom_looked_at_and_never_lost(detector, monkeypatch):
    shots, answers, runs = watched(
        detector, monkeypatch, [Person([(0, 0.5, 0.7), (30, 0.5, 0.7)], color=RED)], 25
    )
    assert runs <= 5
    assert least_overlap(shots, answers) > 0.7


def test_boxes_follow_between_looks_and_go_with_their_object(detector, monkeypatch):
    car = Car(travel(0, (0.25, 0.7), (1.3, 0.7), speed=2), color=YELLOW)
    shots, answers, runs = watched(detector, monkeypatch, [car], 6, rate=2)
    assert runs <= 11
    assert least_overlap(shots[:20], answers[:20]) > 0.7
    assert max(map(len, answers)) == 1
    assert not any(answers[45:])


def test_what_is_too_small_in_the_whole_frame_is_looked_at_closely(detector, monkeypatch):
    walker = Person(travel(0, (0.4, 0.5), (0.6, 0.5), height=0.04), height=0.04, color=RED)
    shots, answers, _ = watched(detector, monkeypatch, [walker], 2.5, (1280, 960))
    assert not answers[0]
    assert least_overlap(shots[8:], answers[8:]) > 0.5


@pytest.mark.parametrize(("under", "riding"), [((85, 120, 50, 35), True), ((100, 120, 20, 35), False)])
def test_a_faint_bicycle_marks_its_rider_unless_it_is_as_narrow_as_legs(under, riding):
    found = Detections.of([(100, 100, 20, 50), under], scores=[0.9, 0.08], class_names=["person", "bicycle"])
    known, blank = KnownObjects((320, 240), 0.4), np.zeros((240, 320), np.uint8)
    known.update(found, whole_frame((320, 240), (416, 416), 1), blank, blank)
    assert known.detections().features["riding"].tolist() == [riding]


@pytest.mark.slow
def test_the_detector_keeps_the_contract(detector):
    shots = list(Scene([Person(travel(0, (0.1, 0.7), (0.9, 0.7)), color=RED)], 5).shots(320, 240, 10))
    frames, masks = [shot.color for shot in shots], [shot.mask for shot in shots]
    check_node(FindObjects(model=detector), video=VIDEO, frame=frames, mask=masks)
    check_node(TakeCrops(), video=VIDEO, frame=frames, mask=masks)


def test_what_the_detector_has_not_explained_stays_as_unknown():
    found = Detections.of([[10, 10, 20, 50]], class_names=["person"])
    moving = Detections.of([[8, 12, 30, 50], [200, 100, 30, 20]])
    joined = check_node(Unrecognised(), found=[found, found[:0]], moving=[moving] * 2).answers
    assert [frame.labels.tolist() for frame in joined] == [["person", "unknown"], ["unknown"] * 2]


def test_who_passes_a_parked_car_is_no_vehicle():
    found = [Detections.of([[0, 0, 200, 90], [50, 10, 25, 70]], class_names=["car", "person"])] * 2
    blobs = [Detections.of([[52, 10, 25, 70], [280, 0, 9, 9]])] * 2
    for labels, expected in {"": ["person", "unknown"], "Person, dog": ["person"], "vehicle": []}.items():
        assert (
            check_node(Labelled(labels=labels), blobs=blobs, found=found).answers[0].labels.tolist()
            == expected
        )
    with pytest.raises(UsageError, match="Did you mean 'person'"):
        Labelled(labels="persons")
    with pytest.raises(UsageError, match="needs a detector"):
        run_node(Labelled(labels="person"), blobs=blobs)


def summarised(tracks, crops=None):
    answers = check_node(
        Summarise(patience=1), video=VIDEO, tracks=tracks, crops=crops or [None] * len(tracks)
    ).answers
    ended = [(n, summary) for n, answer in enumerate(answers) for summary in answer.ended or ()]
    return [answer.tracks for answer in answers], ended


def test_the_label_is_voted_first_and_each_track_ends_once():
    names = ["person"] * 4 + ["car"] * 3 + ["truck"] * 2 + [""] * 5
    frames = [Tracks.of([[0, 0, 9, 9], [50, 0, 9, 9]], [1, 2], class_names=[name, ""]) for name in names]
    running, ended = summarised(frames + [Tracks.of([50, 0, 9, 9], [2])] * 20)
    assert [running[n].labels[0] for n in (3, 13)] == ["person", "vehicle"]
    assert [(n, s.id, s.label, s.class_name, s.last.frame) for n, s in ended] == [
        (24, 1, "vehicle", "car", 13),
        (33, 2, "unknown", "", 33),
    ]


def summaries_of(actors, see=lambda picture: picture):
    shots = list(Scene(actors, 2).shots(320, 240, 10))
    frames, masks = [see(shot.color) for shot in shots], [shot.mask for shot in shots]
    crops = run_node(TakeCrops(), video=VIDEO, frame=frames, mask=masks).answers
    return [summary for _, summary in summarised([shot.tracks for shot in shots], crops)[1]]


def walker(x, color):
    return Person(travel(0, (x, 0.45), (1, 0.45)), height=0.3, color=color)


def test_a_track_has_colours_a_picture_and_a_likeness():
    car = Car(travel(0, (0.3, 0.9), (1, 0.9)), color=YELLOW)
    red, blue, red_too, yellow = summaries_of([walker(0.1, RED), walker(0.3, BLUE), walker(0.5, RED), car])
    assert [s.color for s in (red, blue, yellow)] == ["red", "blue", "yellow"]
    assert red.lower_color in ("black", "blue")
    assert not yellow.lower_color
    assert red.appearance.shape == (APPEARANCE_SIZE,)
    assert red.appearance @ red_too.appearance > 0.9 > red.appearance @ blue.appearance
    picture = cv2.imdecode(np.frombuffer(red.picture, np.uint8), cv2.IMREAD_COLOR)
    assert 72 < picture.shape[0] < 100
    assert (picture[..., 2] > picture[..., 0] + 80.0).mean() > 0.05


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 1)])
def test_infrared_has_no_colours(tint):
    (summary,) = summaries_of([walker(0.1, RED)], lambda picture: (picture[..., 1:2] * tint).astype(np.uint8))
    assert (summary.color, summary.lower_color) == ("", "")
    assert summary.picture


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """One stands there throughout, a car passes, and so does someone whom the detector cannot see."""
    actors = [
        Person([(0, 0.15, 0.6), (12, 0.15, 0.6)], color=RED),
        Car(travel(2, (1.2, 0.92), (-0.2, 0.92), speed=3), color=YELLOW),
        Person(travel(7, (1, 0.25), (0.4, 0.25)), color=WHITE),
    ]
    return Scene(actors, 12).save(tmp_path_factory.mktemp("yard") / "yard.mp4", 320, 240, 20)


def run(graph, yard, output, **settings):
    return watchgraph.run(graph, yard, output, set=settings, workers=1)


def labels_in(results):
    return sorted(results.find()["label"])


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["tracks", "anomaly"])
def test_everything_has_one_track_and_its_label_across_segments(yard, detector, tmp_path, graph):
    results = run(graph, yard, tmp_path, detector=str(detector), **{"video.segment": 5})
    assert results.status.segments > 1
    assert labels_in(results) == ["person", "unknown", "vehicle"]


@pytest.mark.slow
def test_zones_hold_for_a_detector_and_every_frame_has_its_rows(yard, detector, tmp_path):
    results = run("tracks", yard, tmp_path, detector=str(detector), ignore="0,0.7,1,0.3")
    assert labels_in(results) == ["person", "unknown"]
    tracks = results.tracks()
    assert (tracks["class"] == 1).sum() > 220
    assert np.all(np.diff(np.unique(tracks["frame"])) == 1)


@pytest.mark.slow
def test_motion_by_label(yard, detector, tmp_path):
    (event,) = run("motion", yard, tmp_path, detector=str(detector), labels="vehicle", clips=False).events
    assert "car" in event.reason
    assert event.end_s < 7


@pytest.mark.slow
def test_trackevals_loader_takes_the_file(yard, detector, tmp_path):
    datasets = pytest.importorskip("trackeval.datasets")
    results = run("tracks", yard, tmp_path / "run", detector=str(detector), **{"table.trackeval": True})
    text = (results.folder_of() / "tracks.txt").read_text()
    for name, content in {"truth/yard/gt/gt.txt": "1,1,5,5,9,9,1,1,1\n", "ours/data/yard.txt": text}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    folders = {"GT_FOLDER": str(tmp_path / "truth"), "TRACKERS_FOLDER": str(tmp_path)}
    loader = datasets.MotChallenge2DBox(
        folders | {"TRACKERS_TO_EVAL": ["ours"], "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"yard": 240}}
    )
    loaded = loader.get_preprocessed_seq_data(loader.get_raw_seq_data("ours", "yard"), "pedestrian")
    assert loaded["num_tracker_dets"] == len(text.splitlines())


def test_a_box_does_not_slide_on_over_empty_ground(detector):
    """The ground behind it is even, so its pixels seem to be found wherever it is expected."""
    frames = [np.full((240, 320, 3), 135, np.uint8) for _ in range(30)]
    masks = [np.zeros((240, 320), np.uint8) for _ in frames]
    for n in range(10):
        frames[n][100:130, 20 + 8 * n : 50 + 8 * n] = (100, 100, 160)
        masks[n][100:130, 20 + 8 * n : 50 + 8 * n] = 255
    model = save_detector(detector.with_name("faint.onnx"), {(100, 100, 160): "car"})
    answers = run_node(FindObjects(model=model), video=VIDEO, frame=frames, mask=masks).answers
    assert all(answers[:10])
    assert not any(answers[14:])

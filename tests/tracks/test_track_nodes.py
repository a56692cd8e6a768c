import cloudpickle
import numpy as np
import pytest

from watchgraph import OTHER, PEDESTRIAN, VEHICLE, Context, Detections, Recording, SourceFile, Stamp, Tracks
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.sink.tracks import TracksFile
from watchgraph_nodes.track.census import TakeCensus
from watchgraph_nodes.track.classes import Classes
from watchgraph_nodes.track.kalman import KalmanTracker
from watchgraph_nodes.track.relink import BRIDGED_SCORE, Relink

VIDEO = Recording(1000, 600, rate=10)
RED, BLUE = (30, 30, 200), (200, 60, 30)


def person(x, y=200):
    return [x, y, 30, 80]


def dressed(objects, *colors):
    objects.features["appearance"] = np.repeat(np.array(colors, np.float32).reshape(-1, 1, 3), 6, axis=1)
    return objects


def ids(frames):
    return [tracks.ids.tolist() for tracks in frames]


def tracked(detections, video=VIDEO, **more):
    return check_node(KalmanTracker(), video=video, detections=detections, **more).answers


def relinked(tracks, **more):
    return check_node(Relink(), video=VIDEO, tracks=tracks, **more).answers


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_people_who_cross_keep_their_ids_and_features_at_any_rate(rate):
    times = np.arange(0, 8, 1 / rate)
    frames = [dressed(Detections.of([person(100 + 60 * t), person(590 - 60 * t)]), RED, BLUE) for t in times]
    answers = tracked(frames, Recording(1000, 600, rate))
    assert ids(answers) == [[1, 2]] * len(times)
    assert answers[-1].features["appearance"][1, 0].tolist() == list(BLUE)


def test_a_flicker_is_no_track_and_a_short_gap_ends_none():
    frames = [Detections.of([] if 10 <= n < 15 else [person(100 + 6 * n)]) for n in range(20)]
    frames[5] = Detections.of([person(800), person(130)])
    assert ids(tracked(frames)) == [[1]] * 10 + [[]] * 5 + [[1]] * 5


def test_no_identity_crosses_a_break():
    stamps = [Stamp(n, n / 10, n == 20) for n in range(40)]
    first = tracked([Detections.of(person(100))] * 40, stamps=stamps)
    assert ids(first) == ids(relinked(first, stamps=stamps)) == [[1]] * 20 + [[2]] * 20


def test_a_long_occlusion_is_bridged():
    frames = [Tracks.of(person(100 + 6 * n), [1 + n // 50]) for n in range(80)]
    frames[30:55] = [Tracks.of()] * 25
    answers = relinked(frames)
    assert ids(answers) == [[1]] * 80
    assert answers[40].boxes[0] == pytest.approx(person(340), abs=0.1)
    assert answers[40].scores[0] == pytest.approx(BRIDGED_SCORE)


def test_appearance_tells_who_turned_back():
    """Two meet, stand hidden for a while and go back. By motion alone they would have passed each other."""

    def frame(n, colors):
        apart = 5 * (abs(n - 40) - 5)
        if apart < 15:
            return Tracks.of()
        tracks = Tracks.of([person(500 - apart), person(500 + apart)], [1, 2] if n < 40 else [2, 1])
        return dressed(tracks, *colors)

    def first_ends_left(colors):
        return relinked([frame(n, colors) for n in range(80)])[-1].boxes[0, 0] < 500

    assert first_ends_left([RED, BLUE])
    assert not first_ends_left([RED, RED])


def test_someone_else_entering_where_one_left_is_another():
    leaving = [dressed(Tracks.of(person(180 - 6 * n), [1]), RED) for n in range(30)]
    entering = [dressed(Tracks.of(person(6 * n), [2]), BLUE) for n in range(30)]
    assert ids(relinked(leaving + [Tracks.of()] * 15 + entering)) == [[1]] * 30 + [[]] * 15 + [[2]] * 30


def test_weak_and_brief_tracks_are_dropped():
    frames = [
        Tracks.of([person(100), person(400), person(700)], [7, 8, 9])[: 3 if n < 3 else 2] for n in range(30)
    ]
    for tracks in frames:
        tracks.scores[0] = 0.3
    assert [tracks.boxes[:, 0].round().tolist() for tracks in relinked(frames)] == [[400]] * 30


@pytest.mark.parametrize("frames", [[], [Tracks.of()], [Tracks.of()] * 400, [Tracks.of(person(5), [1])]])
def test_next_to_nothing(frames):
    assert ids(relinked(frames)) == [[]] * len(frames)


def test_a_stream_of_people_costs_no_more_memory_and_each_keeps_one_id():
    """One enters every 2 s and takes 15 s, so that many cross the borders of the look ahead."""
    nodes = KalmanTracker(confirm=0), Relink()
    for node in nodes:
        node.attach(Context(VIDEO))
        node.start()
    held, answers, truth = [], [], []
    for n in range(4000):
        present = [k for k in range(max(0, n // 20 - 8), n // 20 + 1) if n - 20 * k < 150]
        truth.append([k + 1 for k in present])
        boxes = [person(6 * (n - 20 * k), 100 * (k % 5)) for k in present if not 70 < n - 20 * k < 90]
        at = Stamp(n, n / 10)
        answers += nodes[1].process(*nodes[0].process(Detections.of(boxes), at), at)
        assert n - len(answers) <= 300
        if n % 900 == 0:
            held.append(len(cloudpickle.dumps(nodes)))
    assert ids(answers) == truth[: len(answers)]
    assert held[-1] < 1.1 * held[1]


def classes_of(frames, **settings):
    census = check_node(TakeCensus(**settings), video=VIDEO, tracks=frames).result
    return {tuple(tracks.classes) for tracks in check_node(Classes(), tracks=frames, census=census).answers}


def test_a_class_holds_for_the_whole_life():
    """A walker crouches for a while, and a car looks upright for as long as the frame cuts it off."""
    frames = [
        Tracks.of(
            [[5 * n, 50, 30, 30 if n < 8 else 80], [0, 300, 20, 50] if n < 20 else [n, 300, 120, 50]], [1, 3]
        )
        for n in range(30)
    ]
    assert classes_of(frames) == {(PEDESTRIAN, VEHICLE)}


def test_a_detectors_class_is_kept_and_what_never_moves_can_be_dropped():
    frames = [Tracks.of([person(100 + 5 * n), [500, 50, 30, 40]], [1, 2]) for n in range(30)]
    for tracks in frames[5:]:
        tracks.classes[0] = VEHICLE
    assert classes_of(frames) == {(VEHICLE, OTHER)}
    assert classes_of(frames, min_travel=0.5) == {(VEHICLE,)}


def test_a_track_that_returns_after_a_long_time_is_kept():
    frames = [
        Tracks.of(person(100), [1]),
        Tracks.of(person(200), [1]),
        Tracks.of(),
        Tracks.of(person(9), [1]),
    ]
    stamps = [Stamp(n, time) for n, time in enumerate([0, 1, 900, 901])]
    census = run_node(TakeCensus(min_travel=0.5), video=VIDEO, stamps=stamps, tracks=frames).result
    assert census.classes[1] == PEDESTRIAN


def test_each_file_gets_its_tracks_counted_from_one():
    a, b = SourceFile(name="a", folder="a"), SourceFile(name="b", folder="b")
    frames = [Tracks.of([0, 10.5, 30, 80], [4]), None, Tracks.of()]
    stamps = [Stamp(0, 0, False, a), Stamp(1, 1, False, a), Stamp(0, 2, False, b)]
    written = check_node(
        TracksFile(), video=Recording(99, 99, files=(a, b)), stamps=stamps, tracks=frames
    ).files
    assert written == {"a/tracks.txt": b"1,4,1.0,11.5,30.0,80.0,1,8,-1,-1\n", "b/tracks.txt": b""}


def test_rows_are_filled_in_between_analysed_frames_but_not_across_a_break():
    frames = [Tracks.of(person(x), [1]) for x in (0, 30, 90)]
    stamps = [Stamp(0, 0), Stamp(3, 0.3), Stamp(9, 0.9, after_break=True)]
    rows = run_node(TracksFile(fill=True), video=VIDEO, stamps=stamps, tracks=frames).files[
        "video/tracks.txt"
    ]
    assert np.loadtxt(rows.splitlines(), delimiter=",")[:, [0, 2]].tolist() == [
        [1, 1],
        [2, 11],
        [3, 21],
        [4, 31],
        [10, 91],
    ]


def test_boxes_on_every_fifth_frame_are_tracked_on_all():
    frames = [Detections.of([] if n % 5 else person(100 + 3 * n)) for n in range(101)]
    video = Recording(1000, 600, 25)
    assert ids(tracked(frames, video))[20::5] == [[1]] * 17
    first = run_node(KalmanTracker(confirm=0), video=video, detections=frames).answers
    answers = check_node(Relink(), video=video, tracks=first).answers
    assert ids(answers) == [[1]] * 101
    assert answers[52].boxes[0] == pytest.approx(person(256), abs=0.1)


def test_someone_who_passes_behind_a_pillar_keeps_their_id():
    def visible(left):
        sides = [(left, min(left + 30, 300)), (max(left, 380), left + 30)]
        return [[a, 200, b - a, 80] for a, b in sides if b - a > 2]

    frames = [Detections.of(visible(100 + 4 * n)) for n in range(110)]
    answers = check_node(KalmanTracker(patience=3), video=VIDEO, detections=frames).answers
    assert {n for frame in ids(answers) for n in frame} == {1}
    assert answers[57].hidden == (1,)


@pytest.mark.parametrize(
    ("name", "score", "seconds", "kept"),
    [
        ("person", 0.9, 90, True),
        ("suitcase", 0.9, 90, True),
        ("car", 0.9, 30, True),
        ("car", 0.9, 90, False),
        ("person", 0.4, 90, False),
    ],
)
def test_of_what_never_moves_only_parked_vehicles_and_doubtful_things_are_dropped(name, score, seconds, kept):
    frames = [Tracks.of(person(100), [1], scores=[score], class_names=[name])] * seconds
    census = run_node(TakeCensus(min_travel=0.5), video=Recording(1000, 600, 1), tracks=frames).result
    assert census.names[1] == name * kept

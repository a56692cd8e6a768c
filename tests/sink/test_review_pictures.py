from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.review import NIGHT, drive, event, is_red, pictures_of, record, shade, stamp

from watchgraph import Detections, Events, Score, Tracks
from watchgraph.testing import check_node
from watchgraph_nodes.common.draw import Painter
from watchgraph_nodes.sink._stems import file_stems
from watchgraph_nodes.sink.clips import WriteClips
from watchgraph_nodes.sink.overlay import WriteOverlay
from watchgraph_nodes.sink.routes import DrawRoutes
from watchgraph_nodes.sink.scores import WriteScores
from watchgraph_nodes.sink.table import WriteTable
from watchgraph_nodes.sink.thumbnails import WriteThumbnails
from watchgraph_nodes.sink.video import WriteVideo


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return record(tmp_path_factory.mktemp("in"), "a.mp4", "b.mp4", camera="door", clock=NIGHT)


def walkers(step=0.2):
    """Track 1 goes right along the top, with its feet at y = 100, and track 2 along the bottom."""
    times = np.round(np.arange(0, 10, step), 3).tolist()
    return [(t, Tracks.of([[20 + 25 * t, 60, 20, 40], [20 + 25 * t, 150, 20, 40]], [1, 2])) for t in times]


def shows(picture, time, lit=1.0):
    return abs(np.median(picture[:20]) - lit * shade(time)) <= 3


def read_jpeg(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


def test_one_padded_clip_crosses_the_border_between_files(video, tmp_path):
    events = Events((event(video, 4.0, 6.0, tracks=(1,)),))
    calls = [(time, tracks, None) for time, tracks in walkers()]
    [clip] = drive(WriteClips(), video, tmp_path, calls, events=events).items
    assert clip == ("a.mp4/clips/door_2027-01-05_22-00-04_running.mp4", 2.0, 8.0)
    pictures = pictures_of(tmp_path / clip.path)
    assert [time for time, _ in pictures] == pytest.approx(np.arange(61) / 10)
    assert all(shows(picture, 2 + time) for time, picture in pictures)
    at_five = pictures[30][1]
    assert is_red(at_five[65:95, 143:148]).any(), "the box of the event's track"
    assert is_red(at_five[97:104, 110:130]).any(), "its trail"
    assert not is_red(at_five[130:200]).any() and np.ptp(at_five[165:185, 135:155]) > 40, "the other's box"


def test_clips_may_overlap_and_need_no_tracks(video, tmp_path):
    events = Events((event(video, 0.0, 9.9, peak=7.0), event(video, 0.5, 1.0, box=(100, 100, 30, 30))))
    long, short = drive(WriteClips(before=1, after=0, longest=3), video, tmp_path, events=events).items
    assert (long[1:], short[1:]) == ((4.5, 8.5), (0.0, 1.0))
    assert long.path != short.path
    assert is_red(pictures_of(tmp_path / short.path)[7][1][90:140, 90:140]).any()


@pytest.mark.parametrize("camera", ["../up", "<b>:*?", "入口" * 200, "-rf", ""])
def test_names_suit_any_file_system(video, camera):
    odd = replace(video, files=(replace(video.files[0], camera=camera),))
    stems = list(file_stems([event(odd, 1, 2, kind=kind) for kind in ("a/b", "A/B", "a/b")]))
    assert len({stem.lower() for stem in stems}) == 3
    assert all(stem[0].isalnum() and len(stem.encode()) < 240 for stem in stems)
    assert not set("".join(stems)) & set('/\\<>:"|?*')


def test_boxes_move_between_analysed_frames_and_do_not_outstay():
    painter = Painter(320, 2.0)
    painter.add(0.0, Tracks.of([[0, 0, 10, 10]], [1]))
    painter.add(0.4, Tracks.of([[40, 0, 10, 10]], [1]))
    assert painter.seen_at(0.1) == ({1: [10, 0, 10, 10]}, [])
    assert painter.seen_at(1.55) == ({1: [40, 0, 10, 10]}, []), "until the next frame of still footage"
    assert painter.seen_at(5.0) == ({}, [])


def test_a_thumbnail_marks_the_place_at_the_peak(video, tmp_path):
    events = Events((event(video, 4.0, 7.0, peak=6.0, box=(200, 100, 40, 60)),))
    [path] = drive(WriteThumbnails(size=160), video, tmp_path, events=events).paths
    picture = read_jpeg(tmp_path / path)
    assert (
        picture.shape == (120, 160, 3)
        and shows(picture[55:, 104:116], 6.0)
        and shows(picture, 6.0, lit=2 / 3)
    )
    rows, columns = np.nonzero(picture[..., 2].astype(int) - picture[..., 0] > 50)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx((47, 83, 97, 123), abs=3)


def test_without_clips_the_highest_events_are_decoded_within_a_budget(video, tmp_path, monkeypatch):
    """Keyframes are 20 apart, so each of these costs 10 frames, and 2% of the video is 2."""
    monkeypatch.setattr("watchgraph_nodes.sink.thumbnails._FREE_PIXELS", 19 * 320 * 240)
    scores = {0.9: 0.6, 2.9: 0.9, 5.9: 0.7, 7.9: 0.8}
    events = Events(tuple(event(video, time, time, score) for time, score in scores.items()))
    paths = drive(WriteThumbnails(every=False), video, tmp_path, events=events).paths
    true = [shows(read_jpeg(tmp_path / path), time) for time, path in zip(scores, paths, strict=True)]
    assert true == [False, True, False, True]


def test_a_clip_of_fast_footage_leaves_frames_out(video, tmp_path):
    [clip] = drive(WriteClips(rate=5), video, tmp_path, events=Events((event(video, 2, 3),))).items
    assert [time for time, _ in pictures_of(tmp_path / clip.path)] == pytest.approx(np.arange(26) / 5)


def test_routes_are_red_only_during_their_event(video, tmp_path):
    events = Events((event(video, 4.0, 6.0, tracks=(1,)),))
    picture = read_jpeg(tmp_path / drive(DrawRoutes(), video, tmp_path, walkers(), events=events).path)
    redness = picture[..., 2].astype(int) - picture[..., 0]
    assert redness[100, 140:170].min() > 50
    assert redness[100, 40:110].max() < -30 and redness[190, 40:260].max() < -30
    assert drive(DrawRoutes(), video, tmp_path, [(0.0, Tracks.of())]).path == ""


def test_the_overlay_has_every_frame_of_every_file(video, tmp_path):
    seen = Detections.of([[250, 30, 30, 30]])
    calls = [(time, tracks, seen, Score(0.5)) for time, tracks in walkers(0.5) if time < 6]
    drive(WriteOverlay(), video, tmp_path, calls, name="overlay")
    first, second = (pictures_of(tmp_path / name / "overlay.mp4") for name in ("a.mp4", "b.mp4"))
    assert len(first) == len(second) == 50
    assert all(shows(picture, 5 + time) for time, picture in second)
    assert np.ptp(first[12][1][70:90, 47:54]) > 40, "a track, between two analysed frames"
    assert first[12][1][40, 248:253].max() > 200, "a detection"
    assert np.ptp(second[-1][1]) < 12, "nothing is left over once the tracks end"


def test_saved_pictures_last_as_long_as_the_input(video, tmp_path):
    calls = [(time, np.full((31, 41), 40 * time, np.uint8)) for time in (1.0, 2.0, 6.0)]
    drive(WriteVideo(), video, tmp_path, calls, name="mask")
    pictures = pictures_of(tmp_path / "a.mp4/mask.mp4")
    assert [time for time, _ in pictures] == pytest.approx([0, 1, 2, 4.9])
    assert [picture.mean() for _, picture in pictures] == pytest.approx([40, 40, 80, 80], abs=3)
    assert pictures_of(tmp_path / "b.mp4/mask.mp4")[-1][0] == pytest.approx(4.9)


@pytest.mark.parametrize(
    ("node", "ports"),
    [
        (WriteClips(), {"events": "events", "tracks": "tracks"}),
        (WriteThumbnails(), {"events": "events"}),
        (DrawRoutes(), {"events": "events", "tracks": "tracks"}),
        (WriteOverlay(size=160), {"tracks": "tracks", "score": "scores"}),
        (WriteScores(), {"score": "scores"}),
        (WriteTable(), {"value": "tracks"}),
        (WriteVideo(), {"picture": "pictures"}),
    ],
)
def test_the_contract(video, node, ports):
    times, tracks = zip(*walkers(1.0), strict=True)
    given = {
        "events": Events((event(video, 4.0, 6.0, box=(9, 9, 9, 9), tracks=(1,)),)),
        "tracks": list(tracks),
        "scores": [Score(time / 10) for time in times],
        "pictures": [np.zeros((24, 32), np.uint8) for _ in times],
    }
    inputs = {port: given[name] for port, name in ports.items()}
    assert check_node(node, video=video, stamps=[stamp(video, time) for time in times], **inputs).files

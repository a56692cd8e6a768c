import numpy as np
import pytest
from support.engine import flat_video

import watchgraph
from watchgraph import (
    OTHER,
    PEDESTRIAN,
    Detections,
    InputError,
    Recording,
    SourceFile,
    UsageError,
    iou,
)
from watchgraph.scene import Car, Person, Scene
from watchgraph.testing import check_node, run_node
from watchgraph_nodes.common.limits import MAX_OBJECTS
from watchgraph_nodes.detect._silhouettes import PersonSize
from watchgraph_nodes.detect.appearance import Appearance
from watchgraph_nodes.detect.blobs import Blobs
from watchgraph_nodes.detect.file import DetectionsFile
from watchgraph_nodes.detect.pedestrians import Pedestrians
from watchgraph_nodes.detect.people import People
from watchgraph_nodes.detect.silhouettes import FindSilhouettes
from watchgraph_nodes.detect.sizes import Sizes
from watchgraph_nodes.detect.suppress import Suppress
from watchgraph_nodes.detect.zones import DetectionZones

BLACK = np.zeros((240, 320, 3), np.uint8)


def standing(x, y, kind=Person, **more):
    """In perspective: taller towards the bottom of the frame."""
    return kind([(0, x, y), (1, x, y)], height=0.05 + 0.25 * y, **more)


def shot_of(*actors):
    return next(iter(Scene(actors, seconds=1).shots(320, 240, 25)))


def silhouettes_of(shots):
    masks, images = [shot.mask for shot in shots], [shot.color for shot in shots]
    return check_node(FindSilhouettes(), mask=masks, image=images).answers


@pytest.fixture(scope="module")
def size():
    shots = [shot_of(standing(0.2, y), standing(0.8, y)) for y in np.linspace(0.3, 0.95, 12)]
    pairs = [shot_of(standing(0.4, y), standing(0.42, y + 0.08)) for y in (0.4, 0.6, 0.8)]
    return check_node(Sizes(), silhouettes=silhouettes_of(shots + pairs)).result


def people_in(shot, size):
    return check_node(People(), silhouettes=silhouettes_of([shot] * 3), size=size).answers[0]


def assert_finds_all(found, shot):
    assert len(found) == len(shot.tracks), found.boxes.round().tolist()
    assert iou(shot.tracks.boxes, found.boxes).max(axis=1).min() > 0.6


def test_size_is_learned_by_place(size):
    for y in (0.3, 0.9):
        assert np.dot(size.plane, (1, 160, 240 * y)) == pytest.approx(240 * (0.05 + 0.25 * y), rel=0.06)


def test_no_size_is_learned_from_vehicles():
    shots = [shot_of(standing(0.5, y, Car)) for y in np.linspace(0.3, 0.9, 8)]
    assert run_node(Sizes(), silhouettes=silhouettes_of(shots)).result == PersonSize()
    assert_finds_all(people_in(shots[0], PersonSize()), shots[0])


def test_a_group_is_split_and_a_car_is_not(size):
    shot = shot_of(standing(0.2, 0.8), standing(0.26, 0.82), standing(0.31, 0.76), standing(0.7, 0.5, Car))
    assert len(run_node(Blobs(), mask=[shot.mask]).answers[0]) == 2
    assert_finds_all(people_in(shot, size), shot)


def test_someone_cut_in_two_by_a_rail_is_one(size):
    shot = shot_of(standing(0.5, 0.8, color=(0, 0, 200)))
    shot.mask[160:168] = 0
    found = people_in(shot, size)
    assert_finds_all(found, shot)
    blue, _, red = found.features["appearance"][0, 1]
    assert red > blue + 80


def test_the_paper_filter_keeps_upright_boxes():
    frames = [Detections.of([[0, 0, 10, 25], [0, 0, 30, 20]]), Detections.of(), Detections.of()]
    assert check_node(Pedestrians(), detections=frames).answers[0].boxes.tolist() == [[0, 0, 10, 25]]
    classed = run_node(Pedestrians(keep_others=True), detections=frames).answers[0]
    assert classed.classes.tolist() == [PEDESTRIAN, OTHER]


def test_second_boxes_go_but_strong_neighbours_stay():
    found = Detections.of([[0, 0, 20, 50], [2, 20, 12, 28], [8, 0, 20, 50], [99, 0, 20, 50], [50, 0, 20, 50]])
    found.scores[:] = 1, 0.6, 0.9, 0.1, 0.3
    kept = check_node(Suppress(), detections=[found, Detections.of(), found]).answers[0]
    assert kept.boxes[:, 0].tolist() == [0, 8, 50]


def test_zones_keep_boxes_by_their_centres():
    frames = [Detections.of([[-50, 10, 20, 50], [10, 150, 20, 50], [155, 10, 20, 50]]), Detections.of()]
    kept = check_node(DetectionZones(watch="0,0,0.5,1", ignore="0,0.5,1,0.5"), detections=frames).answers
    assert kept[0].boxes[:, 0].tolist() == [-50]


def test_appearance_is_the_stripes_and_unknown_outside_the_frame():
    image = BLACK.copy()
    image[:120], image[120:] = (10, 20, 30), (200, 100, 0)
    found = Detections.of([[100, 140, 80, 200], [-200, 0, 50, 50]])
    frames = [found, Detections.of(), found]
    answers = check_node(
        Appearance(), video=Recording(640, 480), detections=frames, image=[image] * 3
    ).answers
    inside, outside = answers[0].features["appearance"]
    assert inside.tolist() == [[10, 20, 30]] * 3 + [[200, 100, 0]] * 3
    assert np.isnan(outside).all()


def from_file(tmp_path, text, **setting):
    (tmp_path / "det.txt").write_text(text)
    return check_node(DetectionsFile(path=tmp_path / "det.txt"), frame=[BLACK] * 3, **setting).answers


def test_a_file_gives_each_frame_its_boxes(tmp_path):
    first, second, third = from_file(tmp_path, "3,-1,1,1,5,5,0.5\n1,-1,11,21,30,40,0.25\n1,-1,5,5,0,0,1\n")
    assert (first.boxes.tolist(), first.scores.tolist()) == ([[10, 20, 30, 40]], [0.25])
    assert (len(second), len(third)) == (0, 1)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([0, 20, 40, 80, 130], [0, 0.25, 0.5, 1, 1]), ([-1, -1], [1, 1]), (["", ""], [1, 1])],
)
def test_scores_on_another_scale(tmp_path, scores, expected):
    found = from_file(tmp_path, "".join(f"1,-1,1,1,5,5,{score}\n" for score in scores))
    assert found[0].scores.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1,0.5,0.5,0.1,0.2,1\n", "pixels, not fractions"),
        ("1,-1,5,5,9,9,1\n2,-1,5,5,9,9\n", "line 2: the score is missing"),
        ("1,-1,900,5,9,9,1\n", "outside this video's 320x240"),
        ("51,-1,5,5,9,9,1\n", "in frame 51, but this video has 50"),
        ("1,-1,-900,5,9,9,1\n", "outside this video's 320x240"),
        ("1,-1,250,100,280,180,1\n", "look like corners"),
        ("".join(f"{n},-1,{5 * n},20,{5 * n + 20},80,1\n" for n in range(1, 20)), "look like corners"),
        pytest.param("1,-1,5,5,9,9,1\n" * (MAX_OBJECTS + 1), "the limit", id="crowded"),
    ],
)
def test_detections_that_cannot_be_this_videos(tmp_path, text, message):
    (tmp_path / "det.txt").write_text(text)
    with pytest.raises(UsageError, match=message):
        DetectionsFile(path=tmp_path / "det.txt").check_footage(
            [Recording(320, 240, files=(SourceFile(duration=2),))]
        )


def test_one_file_of_detections_is_for_one_file_of_video(tmp_path):
    (tmp_path / "det.txt").write_text("1,-1,5,5,9,9,1\n")
    videos = [flat_video(tmp_path / name, [0, 0]) for name in ("a.mkv", "b.mkv")]
    with pytest.raises(UsageError, match="one file"):
        watchgraph.run("tracks", videos, tmp_path / "out", set={"detections": tmp_path / "det.txt"})


def test_too_many_blobs_are_refused():
    mask = np.zeros((240, 320), np.uint8)
    assert not check_node(Blobs(), mask=[mask] * 3).answers[0]
    mask[::2, ::2] = 255
    with pytest.raises(InputError, match=r"19200 objects.*min_area"):
        run_node(Blobs(min_area=0), mask=[mask])

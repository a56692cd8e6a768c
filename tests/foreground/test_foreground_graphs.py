import csv

import av
import cv2
import numpy as np
import pytest
from support.disturbances import yard

import watchgraph
from watchgraph import MaskCounts, UsageError
from watchgraph.evaluate.masks import evaluate, read_mask
from watchgraph.scene import Person, Scene

SCENE = Scene([Person([(1.5, 0.05, 0.8), (4, 0.95, 0.8)], 0.45, color=(130, 65, 25))], 4, noise=1)
PAPERS = "frame_difference mean_background single_gaussian gaussian_mixture robust_pca sliding_nmf"


def run(graph, source, folder, **settings):
    results = watchgraph.run(graph, source, folder / "out", set=settings, workers=1, cache=False)
    assert results.complete
    return results


def save(folder, pictures, name="gt{:06d}.png"):
    folder.mkdir(parents=True)
    for number, picture in pictures.items():
        cv2.imwrite(str(folder / name.format(number)), picture)
    return folder


def headline(results, truth):
    return evaluate(results, truth).tables["masks"][-1]


@pytest.fixture(scope="module")
def shots():
    return list(SCENE.shots(160, 120, 10))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return SCENE.save(tmp_path_factory.mktemp("footage") / "yard.mp4", 160, 120, 10)


@pytest.fixture(scope="module")
def truth(tmp_path_factory, shots):
    folder = tmp_path_factory.mktemp("truth")
    save(folder / "yard" / "groundtruth", {frame + 1: shots[frame].mask for frame in range(10, 40, 2)})
    return folder


@pytest.fixture(scope="module")
def masks(video, tmp_path_factory):
    return run("masks", video, tmp_path_factory.mktemp("masks"))


def test_masks_are_written_for_every_frame_at_the_size_of_the_source(video, truth, tmp_path):
    results = run("masks", video, tmp_path, **{"video.size": 120})
    files = sorted((results.folder_of() / "masks").iterdir())
    assert [file.name for file in files] == [f"{frame:06d}.png" for frame in range(40)]
    assert read_mask(files[25]).shape == (120, 160)
    assert np.unique(read_mask(files[25])).tolist() == [0, 255]
    assert headline(results, truth)["F"] > 0.8


def test_counts_by_the_cdnet_protocol():
    counts = MaskCounts()
    counts.add(np.uint8([[255, 255, 255, 255, 255, 0, 0]]), np.uint8([[255, 0, 50, 85, 170, 255, 0]]))
    assert counts.figures == pytest.approx({"precision": 1 / 3, "recall": 1 / 2, "F": 0.4})


@pytest.mark.parametrize("place", ["", "yard", "yard/groundtruth"])
def test_truth_is_found_from_any_of_its_folders(masks, truth, place):
    evaluation = evaluate(masks, truth / place)
    assert evaluation.tables["masks"][-1]["F"] > 0.85
    assert evaluation.notes == ["yard.mp4: matched 15 of 15 labelled frames."]


def test_truth_may_count_from_0_and_hold_0_and_1(masks, shots, tmp_path):
    usual = save(tmp_path / "usual", {frame + 1: shot.mask for frame, shot in enumerate(shots)})
    other = save(tmp_path / "other", {frame: shot.mask // 255 for frame, shot in enumerate(shots)}, "{}.bmp")
    assert headline(masks, other) == headline(masks, usual)
    assert headline(masks, masks.folder_of())["F"] == 1


def test_truth_follows_the_numbers_of_source_images(shots, tmp_path):
    images = save(tmp_path / "input", {300 + 2 * i: shot.color for i, shot in enumerate(shots)}, "in{}.png")
    save(tmp_path / "groundtruth", {300 + 2 * i: shots[i].mask for i in range(20, 30)} | {999: shots[0].mask})
    evaluation = evaluate(run("masks", images, tmp_path), tmp_path)
    assert evaluation.tables["masks"][-1]["F"] > 0.85
    assert "matched 10 of 11" in evaluation.notes[0]


def test_refuses_truth_that_does_not_fit(masks, shots, tmp_path):
    with pytest.raises(UsageError, match="no truth image matches"):
        evaluate(masks, save(tmp_path / "late", {500: shots[0].mask}))
    with pytest.raises(UsageError, match="is 80x60, but the video is 160x120"):
        evaluate(masks, save(tmp_path / "small", {1: shots[0].mask[::2, ::2]}))


@pytest.mark.parametrize("paper", PAPERS.split())
def test_paper_graphs(paper, video, truth, tmp_path):
    assert headline(run(f"papers/{paper}", video, tmp_path), truth)["F"] > 0.4


def test_compares_methods_with_a_users_own(video, truth, tmp_path):
    (tmp_path / "my.py").write_text(
        "from watchgraph import Gray, Mask, Node\n"
        "class Mine(Node):\n"
        "    def process(self, image: Gray) -> Mask:\n"
        "        return image * 0\n"
    )
    results = run("compare", video, tmp_path, methods=f"gmm,nmf,{tmp_path}/my.py:Mine", truth=truth)
    with (results.folder / "comparison.csv").open(encoding="utf-8-sig") as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    scored = {method: table[-1]["F"] for method, table in evaluate(results, truth).tables.items()}
    assert {method: float(row["F"]) for method, row in rows.items()} == pytest.approx(scored, abs=1e-4)
    assert scored["Mine"] == 0 < 0.8 < scored["gmm"]
    assert all(row["frames_matched"] == "15" and float(row["ms_per_frame"]) > 0 for row in rows.values())
    with av.open(results.folder_of() / "side_by_side.mp4") as written:
        assert [(frame.width, frame.height) for frame in written.decode(video=0)] == [(320, 240)] * 40


@pytest.mark.parametrize("method", ["adaptive", "gmm"])
def test_motion_and_its_zones(method, video, tmp_path):
    (event,) = run("motion", video, tmp_path, method=method).events
    assert (event.kind, event.start_s, event.end_s) == ("motion", *map(pytest.approx, (1.5, 3.9)))
    assert (tmp_path / "out" / event.clip).stat().st_size
    (event,) = run("motion", video, tmp_path, method=method, ignore="0,0,0.5,1", clips=False).events
    assert event.start_s == pytest.approx(2.6, abs=0.3)
    assert not run("motion", video, tmp_path, method=method, watch="0,0,1,0.2", clips=False).events


@pytest.mark.slow
def test_seams_change_no_event_and_hardly_a_mask(tmp_path):
    stands = Person([(13, 0.1, 0.8), (16, 0.5, 0.8), (28, 0.5, 0.8), (31, 0.9, 0.8)], 0.35)
    scene = Scene([stands, Person([(38, 0.9, 0.5), (42, 0.1, 0.5)], 0.3)], 48, noise=2, ground=yard())
    video = scene.save(tmp_path / "long.mp4", 160, 120, 10)
    truth = save(tmp_path / "truth", dict(enumerate(shot.mask for shot in scene.shots(160, 120, 10))))
    scores = []
    for split in ({"video.segment": 0}, {"video.segment": 8}):
        results = run("motion", video, tmp_path, clips=False, **split)
        spans = [(event.start_s, event.end_s) for event in results.events]
        assert spans == [pytest.approx(span, abs=0.15) for span in ((13, 31), (38, 42))]
        scores.append(headline(run("masks", video, tmp_path, **split), truth)["F"])
    assert results.status.segments == 6
    assert scores[1] > scores[0] - 0.02 > 0.75


@pytest.mark.slow
def test_the_keyframes_of_a_starved_encoder_are_no_motion(tmp_path):
    with av.open(tmp_path / "pulse.mp4", "w") as video:
        stream = video.add_stream(
            "libx264", 10, {"qp": "42", "g": "10", "preset": "veryfast"}, width=320, height=240
        )
        for shot in Scene([], 20, noise=8, ground=yard()).shots(320, 240, 10):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(shot.color, "bgr24")))
        video.mux(stream.encode())
    assert not run("motion", tmp_path / "pulse.mp4", tmp_path).events


def test_looking_further_ahead_finds_someone_who_stands_from_the_start(tmp_path):
    scene = Scene([Person([(0, 0.5, 0.8), (11, 0.5, 0.8)], 0.45, color=(130, 65, 25))], 40)
    video = scene.save(tmp_path / "stands.mp4", 96, 72, 2)
    truth = save(tmp_path / "truth", {1: next(scene.shots(96, 72, 2)).mask})
    near, far = (
        headline(run("masks", video, tmp_path, **{"foreground.adaptive.look_ahead": seconds}), truth)[
            "recall"
        ]
        for seconds in (0, 40)
    )
    assert near == 0 < 0.9 < far

import io
import zipfile

import cv2
import numpy as np
import pytest
from support.disturbances import yard

import watchgraph
from watchgraph import InputError, Recording, SourceFile, UsageError
from watchgraph.scene import Person, Scene, mottled, travel
from watchgraph.testing import run_node
from watchgraph_nodes.common import model_file
from watchgraph_nodes.common.model_file import CameraModel, read_model, write_model
from watchgraph_nodes.model.usual import Calibrate
from watchgraph_nodes.types.baseline import SPEEDS, Survey, ViewSurvey
from watchgraph_nodes.types.routes.dictionary import RouteDictionary
from watchgraph_nodes.types.view import view_of

YARD = yard()[..., 0]


def survey_of(picture, speed=0.1, seconds=100.0):
    survey = ViewSurvey(view=view_of(picture).edges.astype(float), seconds=np.array([seconds, seconds]))
    survey.speeds[..., SPEEDS.of(np.array(speed))] = seconds
    return survey


def saved(folder, **surveys):
    path = folder / "model.npz"
    write_model(path, [CameraModel(name, survey, RouteDictionary()) for name, survey in surveys.items()])
    return path


def usual_by(model, picture, camera=""):
    video = Recording(320, 240, files=(SourceFile(camera=camera),))
    return run_node(
        Calibrate(model=model), video=video, survey=Survey([survey_of(picture, 0.5)])
    ).result.usual


def test_a_model_survives_the_file(tmp_path):
    (model,) = read_model(saved(tmp_path, 入口=survey_of(YARD)))
    assert model.camera == "入口"
    np.testing.assert_equal(model.survey.arrays(), survey_of(YARD).arrays())


@pytest.mark.parametrize(
    ("camera", "flip", "speed"), [("door", 1, 0.05), ("till", 1, 0.2), ("new", -1, 0.02)]
)
def test_the_camera_is_found_by_name_and_else_by_its_view(tmp_path, camera, flip, speed):
    cameras = {
        "door": survey_of(YARD, 0.05),
        "till": survey_of(YARD, 0.2),
        "back": survey_of(YARD[::-1], 0.02),
    }
    usual = usual_by(saved(tmp_path, **cameras), YARD[::flip], camera)
    assert usual.learned
    assert usual.at(0.5, 0.5).speed == pytest.approx(speed, rel=0.1)


def test_dim_light_and_a_nudge_are_the_same_view_and_another_is_refused(tmp_path):
    model = saved(tmp_path, door=survey_of(YARD))
    assert usual_by(model, cv2.resize(np.roll(YARD, 15, axis=0) // 4, (320, 240))).learned
    with pytest.raises(InputError, match="another view"):
        usual_by(model, YARD[::-1], "door")


def test_a_view_with_too_little_footage_is_judged_by_the_video(tmp_path):
    usual = usual_by(saved(tmp_path, door=survey_of(YARD, seconds=3)), YARD)
    assert not usual.learned
    assert usual.at(0.5, 0.5).speed == pytest.approx(0.5, rel=0.1)


def rewritten(**changes):
    def change(path):
        with np.load(path) as stored:
            arrays = dict(stored) | changes
        np.savez(path, **{name: array for name, array in arrays.items() if array is not None})

    return change


def claiming_terabytes(path):
    rewritten(**{"0/view": None})(path)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**42,)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("0/view.npy", header.getvalue())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "Cannot read"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:3000]), "damaged"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:2000] + b"x" * 9 + path.read_bytes()[2009:]),
            "damaged",
        ),
        (lambda path: np.savez(path, weights=np.ones(3)), "no watchgraph model"),
        (rewritten(watchgraph_model=np.array(2)), "format 2"),
        (rewritten(cameras=np.array([{}], object)), "damaged"),
        (rewritten(cameras=np.array(["door", "till"])), "damaged"),
        (rewritten(**{"0/speeds": np.ones(3)}), "speeds"),
        (rewritten(**{"0/seconds": np.array([np.nan, 1])}), "seconds"),
        (rewritten(**{"0/atoms": np.ones((2, 3))}), "route dictionary"),
        (claiming_terabytes, "damaged"),
    ],
)
def test_a_bad_model_is_refused_before_any_frame_is_read(tmp_path, spoil, message):
    path = saved(tmp_path, door=survey_of(YARD))
    spoil(path)
    with pytest.raises(UsageError, match=message):
        Calibrate(model=path)


def test_an_oversized_model_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MOST_BYTES", 1000)
    with pytest.raises(UsageError, match="unpacks to more"):
        read_model(saved(tmp_path, door=survey_of(YARD)))


def strollers(speed, seconds, ground):
    ways = [((0, y), (1, y))[::way] for y, way in ((0.4, 1), (0.6, -1), (0.8, 1))]
    people = [Person(travel(start, *ways[start // 4 % 3], speed=speed)) for start in range(0, seconds, 4)]
    return Scene(people, seconds, ground=ground)


@pytest.mark.slow
def test_one_command_learns_several_cameras_and_each_is_judged_by_its_own(tmp_path):
    def run(graph, folder, **settings):
        return watchgraph.run(graph, tmp_path / folder, tmp_path / "out", set=settings, workers=1)

    for camera, speed, ground in ("gallery", 0.35, yard()), ("street", 0.9, mottled((140,) * 3, 5, 12)):
        for folder in "normal", "today":
            (tmp_path / folder / camera).mkdir(parents=True)
        for name in "a.mp4", "b.mp4":
            strollers(speed, 10, ground).save(tmp_path / "normal" / camera / name, rate=10)
        strollers(0.9, 4, ground).save(tmp_path / "today" / camera / "c.mp4", rate=10)
    strollers(0.9, 1, yard()[::-1].copy()).save(tmp_path / "today" / "street" / "moved.mp4", rate=10)

    run("learn", "normal")
    results = run("anomaly", "today", clips=False, model=tmp_path / "out" / "model.npz")
    assert [(event.video, event.kind) for event in results.events] == [("gallery/c.mp4", "unusual_motion")]
    assert ["another view" in (video.error or "") for video in results.videos] == [False, False, True]
    assert "Too little footage" in run("learn", "today").status.error

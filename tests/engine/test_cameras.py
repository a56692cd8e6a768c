"""What the recordings of a camera share, and what each camera has of its own."""

import shutil

import pytest
from support.engine import flat_video, graph, probe, written

import watchgraph
from watchgraph import UsageError
from watchgraph.scene import RUN, Person, Scene, travel


def camera_graph(**more):
    nodes = {"peak": probe("Highest", more.pop("source", "level")), "top": probe("CameraPeak", "peak")}
    return graph(**more, **nodes, below=probe("Below", {"value": "level", "peak": "top"}))


def test_a_cameras_recordings_share_its_value(tmp_path, out):
    clips = {"door_20270105_220000.mkv": 10, "door_20270105_230000.mkv": 90, "gate_20270105_220000.mkv": 50}
    for name, level in clips.items():
        flat_video(tmp_path / "in" / name, [level] * 20)
    results = watchgraph.run(camera_graph(), tmp_path / "in", out)
    assert [written(results, name)[0] for name in clips] == [80, 0, 0]
    flat_video(tmp_path / "in" / "door_20270105_210000.mkv", [100] * 20)
    results = watchgraph.run(camera_graph(), tmp_path / "in", out)
    assert [written(results, name)[0] for name in clips] == [90, 10, 0]


def test_a_failed_recording_is_left_out_of_its_camera_for_that_run_only(tmp_path, out):
    names = ["door_20270105_220000.mkv", "door_20270105_230000.mkv"]
    for name, level in zip(names, (10, 90), strict=True):
        flat_video(tmp_path / "in" / name, [level] * 30)
    trouble = probe("Trouble", "level", name=names[1], once=str(tmp_path / "once"))
    for expected in (0, 80):
        results = watchgraph.run(camera_graph(trouble=trouble, source="trouble"), tmp_path / "in", out)
        assert (written(results, names[0])[0], results.complete) == (expected, bool(expected))


def test_each_camera_has_its_own_settings_and_nodes(tmp_path, out):
    names = [f"{camera}_20270105_220000.mkv" for camera in ("door", "gate", "yard")]
    for name in names:
        flat_video(tmp_path / "in" / name, [10] * 5)
    nodes = {
        "plus": probe("Plus", "level", amount="${amount}"),
        "total": probe("Total", "plus", when="${summed}"),
        "peak": probe("Highest", "plus"),
        "peaks": probe("Peaks", "peak"),
        "out": probe("Write", "total or plus"),
    }
    description = {"params": {"amount": 0, "summed": False}} | graph(**nodes)
    site = {
        "set": {"amount": 1},
        "cameras": {"door": {"set": {"amount": 2}}, "gate": {"set": {"summed": True}}},
    }
    results = watchgraph.run(description, tmp_path / "in", out, site=site)
    assert [written(results, name)[-1] for name in names] == [12, 55, 11]
    assert len((out / "peaks.txt").read_text().splitlines()) == 3
    results = watchgraph.run(description, tmp_path / "in", out, site=site, set={"amount": 5})
    assert [written(results, name)[-1] for name in names] == [15, 75, 15]
    site["cameras"]["door"]["set"]["peaks.lasting"] = True
    with pytest.raises(UsageError, match="'peaks' serves the whole run"):
        watchgraph.run(description, tmp_path / "in", out, site=site)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["anomaly", "motion", "tracks"])
def test_results_do_not_depend_on_how_far_into_the_year_the_clock_is(tmp_path, name):
    people = [Person(travel(1, (0, 0.5), (1.1, 0.5))), Person(travel(3, (1.1, 0.8), (-0.1, 0.8), speed=RUN))]
    video = Scene(people, seconds=8, noise=1).save(tmp_path / "yard.mp4", 160, 120, 10)
    found = []
    for start in ("0101_0000", "1230_2200"):
        (tmp_path / start).mkdir()
        for second in (0, 8):
            shutil.copy(video, tmp_path / start / f"yard_2026{start}{second:02}.mp4")
        results = watchgraph.run(name, tmp_path / start, tmp_path / f"out{start}", workers=1)
        assert results.complete
        events = [] if name == "tracks" else [(e.kind, e.start_s, e.end_s) for e in results.events]
        files = sorted(results.folder.glob("*/tracks.txt"))
        found.append([*events, *(len(file.read_text().splitlines()) for file in files)])
    assert found[0] == found[1] != []

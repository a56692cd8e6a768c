"""The site file."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from support.videos import RATE, number_of, write_video

from watchgraph import Reader, RunStatus, UsageError, load_graph
from watchgraph.catalog.discover import find_footage
from watchgraph.catalog.site_file import load_site, overrides_for

TEXT = """\
timezone: europe/london
set: {sensitivity: 2}
cameras:
  door:
    files: "front/**"
    stream: rtsp://admin:secret@door.example/${PATH_OF_DOOR}
    time_pattern: "%d-%m-%Y_%H-%M-%S"
    aspect: 3:1
    set: {sensitivity: 1.5, watch: step}
    zones: {step: [[0.1, 0.5], [0.6, 0.5], [0.4, 1]]}
    lines: {gate: "0.5,0,0.5,1"}
rules:
  night: {camera: door, in: step, hours: 22:00-06:00}
notify: ["mqtt://user:secret@broker.example/watchgraph"]
"""


@pytest.fixture
def site(tmp_path):
    def site(text=TEXT):
        (tmp_path / "site.yaml").write_text(text)
        return load_site(tmp_path / "site.yaml")

    return site


@pytest.fixture
def found(tmp_path):
    def found(site, *names, below="", **options):
        for name in names:
            write_video(tmp_path / "in" / f"{name}.mp4", range(5))
        return find_footage([tmp_path / "in" / below], site=load_site(site), **options)

    return found


def test_results_keep_all_of_it_but_the_secrets(site):
    loaded = site()
    door = loaded.cameras["door"]
    assert (loaded.timezone, door.aspect, door.lines) == ("Europe/London", 3, {"gate": [[0.5, 0], [0.5, 1]]})
    assert door.stream.endswith("${PATH_OF_DOOR}")
    assert loaded.where("rules", "night", "hours").endswith("site.yaml:13")
    text = RunStatus(site=loaded).to_json()
    assert "secret" not in text + repr(loaded)
    kept = RunStatus.from_dict(json.loads(text)).site
    assert (kept.cameras["door"].zones, kept.rules, kept.path) == (door.zones, loaded.rules, loaded.path)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("europe/london", "London", r":1: .*Did you mean 'Europe/London'"),
        ("europe/london", "+01:00", r":1: .*region and a city"),
        ("cameras:", "camera:", r":3: .*Did you mean 'cameras'"),
        ("aspect: 3:1", "aspect: wide", r":8: .*4:3"),
        ("aspect: 3:1", "aspect: 4:0", r":8: .*4:3"),
        ("%d-%m-%Y_", "", r":7: .*needs a year"),
        (", [0.4, 1]]", "]", r":10: 'step'.*no polygon"),
        ("[0.1, 0.5]", "[0,1, 0,5]", r":10: 'step'.*two numbers"),
        ("0.5,0,0.5,1", "0.5,0", r":11: 'gate'"),
        (
            "stream: rtsp://admin:secret@door.example/${PATH_OF_DOOR}",
            "stream:rtsp://a:secret@b: 1",
            r":6: put a space",
        ),
        ('["mqtt://user:secret@broker.example/watchgraph"]', "{url: mqtt://a:secret@b}", r":14: `notify`"),
    ],
)
def test_a_fault_is_named_with_its_line(site, right, wrong, message):
    with pytest.raises(UsageError, match=f"site.yaml{message}") as raised:
        site(TEXT.replace(right, wrong))
    assert "secret" not in str(raised.value)


def test_settings_go_from_the_site_to_the_camera_to_the_command(site):
    def values(*where):
        return {name: getattr(given, "value", given) for name, given in overrides_for(site(), *where).items()}

    assert values("yard", "motion") == {"sensitivity": 2}
    assert values("door", "motion") == {"sensitivity": 1.5, "watch": [site().cameras["door"].zones["step"]]}
    assert values("door", "motion", {"sensitivity": 3})["sensitivity"] == 3
    assert values("door", {"nodes": {"video": {"use": "source.video"}}}) == {}
    with pytest.raises(UsageError, match=r"site.yaml:1: .*sensitivity"):
        load_graph("motion", overrides_for(site("set: {sensitivty: 2}"), None, "motion"))


def test_paths_start_from_its_folder(site, tmp_path):
    (tmp_path / "zones.csv").write_text("zone,kind,x,y\na,watch,0,0\na,watch,1,0\na,watch,1,1\n")
    graph = load_graph("motion", overrides_for(site("set: {zones: zones.csv}"), None, "motion"))
    assert {file for step in graph.steps.values() for file in step.files} == {tmp_path / "zones.csv"}
    (tmp_path / "model.onnx").touch()
    assert site("set: {detector: model.onnx}").set == {"detector": str(tmp_path / "model.onnx")}
    assert site("set: {detector: maker/model}").set == {"detector": "maker/model"}


@pytest.mark.parametrize("below", ["", "front", "front/x/05-07-2027_22-00-00.mp4"])
def test_a_camera_has_its_files_clock_and_shape(site, found, below):
    video = found(site(), "front/x/05-07-2027_22-00-00", below=below).recordings[0]
    assert (video.camera, video.width, video.height) == ("door", 192, 64)
    assert video.files[0].start_time.isoformat() == "2027-07-05T22:00:00+01:00"
    assert Reader(video).frame_at(0).gray().shape == (64, 192)


@pytest.mark.parametrize(
    ("camera", "cameras"),
    [
        ({"files": "a_*"}, ["Door", "Door", "b", "door"]),
        ({"files": ["x/*.MP4", "b_*"]}, ["a", "Door", "Door", "Door"]),
        ({"files": "x\\[ab]_*"}, ["a", "Door", "b", "Door"]),
        ({}, ["a", "x/a", "b", "Door"]),
    ],
)
def test_patterns_for_files(found, camera, cameras):
    names = [f"{name}_2027010{day}_220000" for day, name in enumerate(("a", "x/a", "b", "door"), 1)]
    videos = found({"cameras": {"Door": camera}}, *names).recordings
    by_day = [video.camera for video in sorted(videos, key=lambda video: video.files[0].start_time)]
    assert by_day == [name.replace("door", "Door") for name in cameras]


@pytest.mark.parametrize(
    ("cameras", "message"),
    [
        ({"dor": {}, "yard": {}}, "Did you mean 'door'"),
        ({"gate": {"files": "gate/**"}}, r"fits gate/\*\*"),
        ({"door": {"time_pattern": "%Y-%m-%d %H"}}, "fits no path"),
        ({"door": {"zones": {"far": "500,500,9,9"}}}, "'far' lies outside"),
        ({"door": {"lines": {"far": "500,0,500,9"}}}, "'far' lies outside"),
    ],
)
def test_what_does_not_fit_the_footage_is_refused(found, cameras, message):
    with pytest.raises(UsageError, match=message):
        found({"cameras": cameras}, "door/20270105_220000", "yard/20270105_220000")


def test_a_camera_without_footage_is_mentioned(found):
    footage = found({"cameras": {"cam1": {}, "cam2": {}}}, "cam1_20270105_220000", "cam3_20270105_220000")
    assert footage.notes[0].endswith("no footage here: cam2.")


def test_a_camera_that_recorded_nothing_is_accounted_for_unless_the_input_is_anothers(found):
    site = {"cameras": {"door": {}, "yard": {}}}
    assert found(site, "door/20270105_220000").coverage.cameras == ["yard"]
    assert found(site, below="door").coverage.cameras == []


def test_an_ambiguous_date_stops_only_a_selection_by_the_clock(found):
    footage = found(None, "door_05-01-2027_22-00-00")
    assert (footage.recordings[0].camera, footage.recordings[0].files[0].start_time) == ("door", None)
    assert "--time-pattern" in footage.notes[0]
    assert found(None, start="0.1").recordings
    for start in ("2027-01-05 22:00", "22:00"):
        with pytest.raises(UsageError, match="more than one way"):
            found(None, start=start)


def test_names_in_utc_are_shown_in_the_sites_zone(found):
    footage = found({"timezone": "Asia/Tokyo"}, "2027-01-25/22/a/00.00", "b_1800914400", "c_20270125T220000Z")
    starts = {video.files[0].start_time.isoformat() for video in footage.recordings}
    assert starts == {"2027-01-26T07:00:00+09:00"}


def joined(tmp_path, files):
    for name, numbers in files.items():
        write_video(tmp_path / f"{name}.mp4", numbers, rate=1)
    return find_footage([tmp_path], site=load_site({"timezone": "Europe/London"})).recordings


def test_no_hour_is_missing_when_clocks_go_forward(tmp_path):
    (video,) = joined(tmp_path, {"20270328_005950": range(10), "20270328_020000": range(10, 20)})
    assert [(at.time, number_of(frame)) for at, frame in Reader(video).frames()] == [
        (n, n) for n in range(20)
    ]


def test_the_hour_that_comes_twice_is_put_in_order(tmp_path):
    files = {"20271031_005950": range(20), "20271031_010010": range(20), "20271031_010010_1": range(RATE, 40)}
    first, second = joined(tmp_path, files)
    assert [file.start_time.astimezone(UTC).hour for file in (*first.files, *second.files)] == [23, 0, 1]


def test_a_lone_clip_in_that_hour_goes_by_when_it_was_written(tmp_path, found):
    site = {"timezone": "Europe/London"}
    assert "came twice" in found(site, "20271031_013000").notes[0]
    second = datetime(2027, 10, 31, 1, 30, tzinfo=UTC)
    os.utime(tmp_path / "in" / "20271031_013000.mp4", (0, (second + timedelta(seconds=9)).timestamp()))
    footage = found(site)
    assert (footage.recordings[0].files[0].start_time, footage.notes) == (second, [])

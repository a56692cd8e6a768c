"""Clock times and cameras, from paths."""

from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

import pytest

from watchgraph import UsageError
from watchgraph.catalog.cameras import cameras_of
from watchgraph.catalog.clock import clock_of
from watchgraph.catalog.layouts import LAYOUTS
from watchgraph.catalog.serials import confirmed

TOP = PurePosixPath("/home/2020-02-02/a/b/c/exports")
TEN = datetime(2027, 1, 25, 22)


def read(*names, pattern=None):
    paths = [TOP / name for name in names]
    clocks = confirmed(paths, [clock_of(path, pattern) for path in paths], lambda _: 5.0)
    cameras = cameras_of(paths, clocks, TOP, lambda _: 5.0)
    return [(clock and clock.time, camera) for clock, camera in zip(clocks, cameras, strict=True)]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.example)
def test_each_layout_reads_its_example(layout):
    assert clock_of(TOP / layout.example).source.endswith(layout.recorder)
    [(time, camera)] = read(layout.example)
    if "%" not in layout.form:
        assert (time, camera) == (None, "")
        return
    wall = (time.astimezone(UTC) if time.tzinfo else time).replace(tzinfo=None)
    assert wall in (TEN.replace(minute=4, second=5), TEN.replace(minute=4))
    assert camera == next((name for name in ("door", "RecM02") if name in layout.example), "exports")


@pytest.mark.parametrize(
    ("name", "camera"),
    {
        "cam1_20270125_220000": "cam1",
        "ch01_20270125220000_20270125220500": "ch01",
        "NVR_ch1_main_20270125220000-20270125220500": "NVR_ch1_main",
        "2027-01-25/22/door/00.00": "door",
        "2027-01/25/22/door/00.00": "door",
        "2027-01-25T22-00-00": "exports",
        "2027-01-25/001/dav/22/22.00.00-22.05.00[M][0@0][0]": "001",
        "20270125-220000-220500_192.168.1.11-CH2": "192.168.1.11-CH2",
        "RecM01_DST20270125_220000_220500_6D28808_1A468F9": "RecM01",
        "Front Door - 1-25-2027, 10.00.00pm": "Front Door",
        "25.01.2027/220000": "exports",
        "yard/2027Y01M25D22H/00M00S60": "yard",
        "record/20270125/22/00": "record",
        "door/2027/01/25/220000": "door",
        "shop/2027/01/25/till_20270125220000": "shop/till",
        "door/2027-01-25/door 2027-01-25 22.00.00 (1)": "door",
        "2027-01-25_cam12_22-00-00": "cam12",
        "cam1_20270125_2200-2300": "cam1",
        "cam_2027-1-25_22h00m00s": "cam",
        "door 2027-01-25 at 10.00.00 p.m.": "door",
        "door 2027-01-25 a las 10.00.00 p.\xa0m": "door",
        "door 2027-01-25 at 10.00.00\u202fPM": "door",
        "door 2027-01-25 下午10.00.00": "door",
        "door 2027年1月25日 午後10時00分00秒": "door",
        "door 2027-01-25 오후 10.00.00": "door",
        "door \u200e2027-\u200e01-\u200e25 22\ua78900\ua78900": "door",
        "door 25-Jan-2027 22.00.00": "door",
        "door January 25, 2027 10.00 PM": "door",
        "2027-01-25_07_22-00-00": "07",
        "2027-01-25_07_220000": "07",
        "door_2027-01-25_1920x1080_22-00-00": "door_1920x1080",
        "door_2027-01-25_22-00-00-000000": "door",
        "2027-01-25_22-09-41/2027-01-25_22-00-00-front": "front",
        "door 1-25-2027, 22.00.00 EST - 1-25-2027, 22.05.00 EST": "door",
        "door 2027-01-25 10.00.00 م": "door",
        "door 2027-01-25 10.00.00 CH": "door",
        "door 2027-01-25 10.00.00 odp.": "door",
        "door 2027-01-25 10.00.00 du soir": "door",
        "door Mon Jan 25 2027 22_00_00": "door",
        "door_2027-01-25_22-00-00_person_0.87": "door",
        "2027-01-25/001/22.00.00-22.05.00[R][@3f2a][0]": "001",
        "door/2027-01-25/10-00 PM": "door",
        "2027-01-25/22/22-00-00": "exports",
    }.items(),
)
def test_usual_spellings(name, camera):
    assert read(name) == [(TEN, camera)]


@pytest.mark.parametrize(
    "name",
    [
        "1800914400",
        "1800914400-1800914415",
        "1800914400000",
        "20270125T220000Z",
        "2027-01-25T23:00:00+01:00",
        "2027-01-25T23_00_00+01_00",
        "2027-01-25T17-00-00-0500",
        "2027-01-25 17-00-00 -0500",
        "2027-01-25 22.00.00 UTC",
        "1-25-2027, 23.00.00 GMT+1 - 1-25-2027, 23.05.00 GMT+1",
        "1800914400.000000",
        "2027-01-25T22-00-00.000+0000",
    ],
)
def test_unix_time_and_zones(name):
    assert read(name) == [(TEN.replace(tzinfo=UTC), "exports")]


@pytest.mark.parametrize(
    "name",
    [
        "clip",
        "2027-01-25",
        "2027-01-25/scene1_1",
        "00000001234000000",
        "1920x1080_20000000",
        "20270231_220000",
        "door_2027-01-25_1920x1080",
        "door_2027-01-25_1920_1080",
        "door_2027-01-25_1440p",
        "door_2027-01-25_2027-01-26",
        "door_2027-01-25_1200kbps",
        "2027-01-25/clip_104512",
        "2027-01-25/DSC104512",
        "2027-01-25/a/b/c/d/220000",
        "2027-01-25_23-59-00/00-01-00",
        "2027-01-25_07_22_00_00",
        "20270125_2200_000123",
        "2027-01-25 11.55.00-12.05.00 PM",
        "2027-01-25 вечер 10.00.00",
        "1412345678_1800914400",
        "2027-01-25/22/2204",
    ],
)
def test_other_numbers_are_no_times(name):
    assert read(name)[0][0] is None


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("door_05-01-2027_22-00-00", "%d-%m-%Y_%H-%M-%S"),
        ("door_01052027_220000", "door_%m%d%Y_%H%M%S.mp4"),
        ("door_270105_220000", "*_%y%m%d_%H%M%S"),
        ("05.01.2027/door 220000", "%d.%m.%Y/*%H%M%S"),
        ("door 1-5-2027, 10.00.00pm", "%m-%d-%Y, %I.%M.%S%p"),
    ],
)
def test_day_and_month_are_never_guessed(name, pattern):
    assert clock_of(TOP / name).is_ambiguous
    assert read(name) == [(None, "door")]
    assert read(name, pattern=pattern) == [(TEN - timedelta(days=20), "door")]
    assert read(name, pattern="none")[0][0] is None


@pytest.mark.parametrize("pattern", ["%H%M", "%Y%m%d%Q", "%Y%m%d%I"])
def test_a_wrong_pattern_is_explained(pattern):
    with pytest.raises(UsageError, match="time pattern"):
        read("clip", pattern=pattern)


def test_a_last_digit_is_a_channel_unless_it_marks_a_second_file():
    names = ["a_20270125_220000", "a_20270125_220000_1", "b_20270125_220000_1", "b_20270125_220000_2"]
    assert [camera for _, camera in read(*names)] == ["a", "a", "b_1", "b_2"]


def test_date_folders_above_the_input_do_not_hide_those_below():
    top = PurePosixPath("/exports/2027/01/25")
    paths = [top / camera / "20270125_220000" for camera in ("door", "yard")]
    assert cameras_of(paths, [*map(clock_of, paths)], top, lambda _: 5.0) == ["door", "yard"]


def test_cameras_of_files_without_a_time():
    assert [camera for _, camera in read("walk", "door/walk", "cam2_walk")] == ["", "door", "cam2"]


def test_a_cameras_other_dates_settle_the_order():
    door, yard = "door_05-01-2027_22-00-00", "yard_05-01-2027_22-00-00"
    times = [time for time, _ in read(door, "door_25-01-2027_22-00-00", yard)]
    assert times == [TEN.replace(day=5), TEN, None]
    assert read(door, "door_25-01-2027_22-00-00", "door_01-26-2027_22-00-00")[0][0] is None


def test_numbers_are_no_times_if_a_neighbour_cannot_be_one():
    assert [time for time, _ in read("2027-01-25/104512", "2027-01-25/104578")] == [None, None]


def test_an_hour_folder_may_be_repeated_in_the_names():
    times = [time for time, _ in read("2027-01-25/22/2204", "2027-01-25/23/2310")]
    assert times == [TEN.replace(minute=4), TEN.replace(hour=23, minute=10)]


@pytest.mark.parametrize(
    "names",
    [
        ["door_20270125_220000_motion", "door_20270125_220100_person", "door_20270125_220200"],
        ["door_20270125_220000_30s", "door_20270125_220100_12s"],
        ["door_20270125_220000_x7k", "door_20270125_220100_9qq", "door_20270125_220200_m2p"],
        ["door/motion/20270125_220000", "door/continuous/20270125_220100"],
        ["door/101/20270125_220000", "door/102/20270125_220100", "door/107/20270125_220200"],
        ["door/20270125AM/20270125_110000", "door/20270125PM/20270125_220000"],
        ["door/2027/01/25/20270125_235900", "door/2027/01/25/20270126_000100"],
        ["door/2027/January/25/20270125_220000", "door/2027/February/1/20270201_220000"],
        ["door/25.01.2027/20270125_220000", "door/26.01.2027/20270126_220000"],
        ["2027-01-25/21/door_20270125_210000", "2027-01-25/22/door_20270125_220000"],
        ["door_20270125_220000_3f2b8c1e-9a4d-4e21-b7aa-0c5d6e7f8a9b", "door_20270125_220100"],
    ],
)
def test_one_camera_stays_one(names):
    assert {camera for _, camera in read(*names)} == {"door"}


@pytest.mark.parametrize(
    ("names", "cameras"),
    [
        (["2027-01-25/01/20270125_010000", "2027-01-25/01/20270125_020000"], ["01", "01"]),
        ([f"20270125_220{n}00_cam{n}" for n in (1, 2, 3)], ["cam1", "cam2", "cam3"]),
        ([f"20270125_220000_{n}" for n in (1, 2, 3)], ["1", "2", "3"]),
        (["20270125_220000_vehicle gate", "20270125_220100_door"], ["vehicle gate", "door"]),
    ],
)
def test_what_tells_cameras_apart_is_kept(names, cameras):
    assert [camera for _, camera in read(*names)] == cameras

"""Clock times and cameras, from paths."""

from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

import pytest

from watchgraph import UsageError
from watchgraph.catalog.cameras import cameras_of
from watchgraph.catalog.clock import clock_of
from watchgraph.core.moments import parse_moment

TOP = PurePosixPath("/home/2020-02-02/exports")
TEN = datetime(2027, 1, 25, 22)


def read(*names, pattern=None):
    paths = [TOP / name for name in names]
    clocks = [clock_of(path, pattern) for path in paths]
    return [(c and c.time, camera) for c, camera in zip(clocks, cameras_of(paths, clocks, TOP), strict=True)]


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
    }.items(),
)
def test_usual_spellings(name, camera):
    assert read(name) == [(TEN, camera)]


@pytest.mark.parametrize(
    "name",
    ["1800914400", "1800914400-1800914415", "1800914400000", "20270125T220000Z", "2027-01-25T23:00:00+01:00"],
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
    with pytest.raises(UsageError, match="--time-pattern"):
        read(name)
    assert read(name, pattern=pattern) == [(TEN - timedelta(days=20), "door")]
    assert read(name, pattern="none")[0][0] is None


@pytest.mark.parametrize("pattern", ["%H%M", "%Y%m%d%Q", "%Y%m%d%I"])
def test_a_wrong_pattern_is_explained(pattern):
    with pytest.raises(UsageError, match="time pattern"):
        read("clip", pattern=pattern)


def test_a_last_digit_is_a_channel_unless_it_marks_a_second_file():
    names = ["a_20270125_220000", "a_20270125_220000_1", "b_20270125_220000_1", "b_20270125_220000_2"]
    assert [camera for _, camera in read(*names)] == ["a", "a", "b_1", "b_2"]


def test_cameras_of_files_without_a_time():
    assert [camera for _, camera in read("walk", "door/walk", "cam2_walk")] == ["", "door", "cam2"]


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        *((typed, 90.0) for typed in ("90", " 1:30", "00:01:30.0", "90s", "1m30s", "1.5min")),
        *(
            (typed, TEN)
            for typed in ("2027-01-25 22:00", "2027-01-25T22:00:00", "2027/1/25 22", "20270125T2200")
        ),
        ("2027-01-25", datetime(2027, 1, 25)),
        ("2027-01-25 22:00Z", TEN.replace(tzinfo=UTC)),
    ],
)
def test_from_and_to(typed, moment):
    assert parse_moment("--from", typed) == moment


@pytest.mark.parametrize("typed", ["", "-5", "05/01/2027 22:00", "2027-13-01", "Tuesday", "nan"])
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(UsageError, match="--from"):
        parse_moment("--from", typed)

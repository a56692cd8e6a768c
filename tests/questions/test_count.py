import csv
import io

import pandas
import pytest
from support.engine import command
from support.questions import Walk, across, recording, results_of

from watchgraph import Gap, Site, UsageError

GATE = "0.5,1,0.5,0"
HOUR = 3600


def rows(results, *columns, **words):
    table = pandas.DataFrame(results.count(**words))
    return [tuple(row) for row in table[list(columns)].astype(object).fillna("?").to_numpy()]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Two whole hours, one with no file, and one that is half unreadable."""

    def damage(videos):
        videos[2].gaps = [Gap(1800, HOUR, "damaged")]

    there_and_back = Walk([(1, 0.1, 0.5), (5, 0.9, 0.5), (9, 0.1, 0.5)])
    return results_of(
        tmp_path_factory.mktemp("night"),
        (recording("=door", "2027-01-05T22:00", HOUR), [there_and_back, across(2), across(3, name="car")]),
        (recording("=door", "2027-01-05T23:00", HOUR), []),
        (recording("=door", "2027-01-06T01:00", HOUR), [across(2, backward=True)]),
        change=damage,
    )


def test_a_period_that_was_not_fully_analysed_says_so_and_is_never_0(night):
    assert rows(night, "period", "count", "analysed", "note", per="hour", label="vehicle") == [
        ("2027-01-05T22:00:00", 1, 1, ""),
        ("2027-01-05T23:00:00", 0, 1, ""),
        ("2027-01-06T00:00:00", "?", 0, "not analysed: 1 h not recorded"),
        ("2027-01-06T01:00:00", "?", 0.5, "not fully analysed: 30 min analysed, 30 min unreadable"),
    ]


def test_crossings_by_label_and_direction(night):
    assert rows(night, "period", "label", "count", "forward", "backward", cross=GATE) == [
        ("all", "person", 4, 2, 2),
        ("all", "vehicle", 1, 1, 0),
    ]
    assert rows(night, "count", "forward", cross=GATE, direction="backward") == [(2, 0)]


def test_only_the_time_that_is_asked_about_must_have_been_analysed(night):
    assert rows(night, "count", "note", label="animal", hours="23:00-00:00") == [(0, "")]
    assert rows(night, "count", "note", label="person", hours="01:00-01:30") == [(1, "")]
    assert rows(night, "period", "count", hours="12:00-13:00", per="hour") == [("all", "?")]
    assert rows(night, "count", from_="2027-02-01") == [("?",)]
    assert rows(night, "count", to="2027-01-01") == [("?",)]
    assert rows(night, "count", "analysed", label="bag", from_="2027-01-05 21:00", to="23:00") == [("?", 0.5)]


def test_days_and_minutes(night):
    assert rows(night, "period", "count", per="day", label="person") == [("2027-01-05", 2), ("2027-01-06", 1)]
    assert len(rows(night, "period", per="minute", label="person")) == 4 * 60
    with pytest.raises(UsageError, match="Did you mean 'hour'"):
        night.count(per="hours")
    with pytest.raises(UsageError, match="Narrow"):
        night.count(per="minute", from_="1990-01-01")


def test_an_object_counts_once_and_a_crossing_in_its_own_period(tmp_path):
    video = recording(start="2027-01-05T22:59:59", seconds=10)
    results = results_of(tmp_path, (video, [across(0)]))
    assert rows(results, "count", per="hour") == [(1,), ("?",)]
    assert rows(results, "count", per="hour", cross=GATE) == [("?",), (1,)]


@pytest.mark.parametrize("zone", ["Europe/London", None])
def test_the_hour_that_the_clocks_repeat_is_two_periods(tmp_path, zone):
    summer, winter = (recording(start=f"2027-10-31T01:00+0{offset}:00", seconds=HOUR) for offset in (1, 0))
    filmed = (summer, [across(1)]), (winter, [across(1), across(2)])
    results = results_of(tmp_path, *filmed, site=Site(zone))
    assert rows(results, "period", "count", "note", per="hour") == [
        ("2027-10-31T01:00:00+01:00", 1, ""),
        ("2027-10-31T01:00:00+00:00", 2, ""),
    ]
    assert rows(results, "period", "count", per="day") == [("2027-10-31", 3)]
    assert results.find(from_="2027-10-31T01:00Z")["start_time"][0] == "2027-10-31T01:00:01.000+00:00"


def test_hours_begin_on_the_local_hour(tmp_path):
    results = results_of(tmp_path, (recording(start="2027-01-05T22:00+05:30", seconds=HOUR), [across(1)]))
    assert rows(results, "period", "count", "note", per="hour") == [("2027-01-05T22:00:00+05:30", 1, "")]


def test_footage_with_no_clock_and_a_file_that_failed(tmp_path):
    def fail(videos):
        videos[1].status, videos[1].error, videos[1].duration_s = "failed", "the file is empty", 0

    filmed = (recording(start=None), [across(1)]), (recording("yard", None), [])
    results = results_of(tmp_path, *filmed, change=fail)
    assert rows(results, "camera", "period", "count", per="hour") == [
        ("door", "no clock", 1),
        ("yard", "no clock", "?"),
    ]


def test_an_empty_last_file_spoils_its_own_period_and_not_the_one_before(tmp_path):
    def fail(videos):
        videos[1].status, videos[1].error, videos[1].duration_s = "failed", "the file is empty", 0

    filmed = (recording(seconds=HOUR), []), (recording(start="2027-01-05T23:00"), [])
    results = results_of(tmp_path, *filmed, change=fail)
    assert rows(results, "count", per="hour") == [(0,), ("?",)]
    assert rows(results, "count") == [("?",)]
    assert rows(results, "count", to="2027-01-05 23:00") == [(0,)]


def printed(*words):
    done = command(*words)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
def test_the_commands(night):
    whole = printed("count", night.folder, "--cross", GATE, "--hours", "22:00-23:00", "--label=car", "--csv")
    assert whole.stdout == "camera,period,label,count,forward,backward\n'=door,all,vehicle,1,1,0\n"
    hours = printed("count", night.folder, "--per", "hour", "--label", "person", "--csv").stdout
    assert [(row["count"], bool(row["note"])) for row in csv.DictReader(io.StringIO(hours))] == [
        ("2", False),
        ("0", False),
        ("", True),
        ("1", True),
    ]
    found = printed("find", night.folder, "--in", "0,0,0.2,1", "--for", "0.8", "--csv")
    assert found.stdout.startswith("camera,video,track,label,color,start_s,end_s,start_time,")
    assert [row["video"] for row in csv.DictReader(io.StringIO(found.stdout))] == ["'=door/22-0.mp4"]
    assert "=door was not fully analysed" in found.stderr
    shown = printed("find", night.folder, "--limit", "1").stdout
    assert "=door/22-0.mp4 at 0:01.0" in shown and "objects/1.jpg" in shown and "The other 3" in shown
    minutes = printed("count", night.folder, "--per", "minute").stdout.splitlines()
    assert minutes[-1].startswith("80 more rows, 60 not fully analysed") and minutes[-1].endswith("up to 4.")
    refused = command("find", night.folder, "--color", "reed")
    assert (refused.returncode, refused.stdout) == (2, "")

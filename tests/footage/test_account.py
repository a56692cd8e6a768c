"""Every moment of every camera is accounted for, and the summary says so."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from watchgraph import Gap, Results, RunStatus, VideoStatus
from watchgraph.cli.summary import summarise
from watchgraph.core.account import make_account, totals
from watchgraph.results.rows import EventRow

TEN = datetime(2027, 1, 5, 22)


def video(camera, start, seconds, status="complete", zero=TEN, **more):
    time = None if start is None else (zero + timedelta(seconds=start)).isoformat()
    return VideoStatus(f"{camera}{start}", "", "", status, camera, time, duration_s=seconds, **more)


def told(account):
    return [(s.camera, s.state, s.start_time[14:19], s.end_time[14:19], s.video) for s in account]


def test_an_unreadable_file_and_a_camera_that_died():
    videos = [video("a", 0, 60), video("a", 60, 0, "failed"), video("a", 120, 60), video("b", 0, 30)]
    assert told(make_account(videos, cameras=["c"])) == [
        ("a", "analysed", "00:00", "01:00", "a0"),
        ("a", "unreadable", "01:00", "02:00", "a60"),
        ("a", "analysed", "02:00", "03:00", "a120"),
        ("b", "analysed", "00:00", "00:30", "b0"),
        ("b", "not recorded", "00:30", "03:00", ""),
        ("c", "not recorded", "00:00", "03:00", ""),
    ]
    assert "not recorded" not in [stretch.state for stretch in make_account(videos, watching=["b"])]


def test_footage_with_no_clock_goes_by_its_offsets():
    marks = {"gaps": [Gap(20, 30, "lost")], "blind": [Gap(25, 99, "covered")], "pauses": [Gap(0, 15, "off")]}
    account = make_account([video("a", None, 50, "partial", begin_s=10, **marks)])
    assert [(s.state, s.start_s, s.end_s, s.cause, s.start_time) for s in account] == [
        ("not recorded", 10, 15, "off", None),
        ("analysed", 15, 20, "", None),
        ("unreadable", 20, 30, "lost", None),
        ("blind", 30, 60, "covered", None),
    ]


def test_a_hole_across_a_change_of_clocks_has_its_true_length():
    starts = ("2027-03-28T00:50:00+00:00", "2027-03-28T02:10:00+01:00")
    videos = [video("a", 0, 60, zero=datetime.fromisoformat(start)) for start in starts]
    hole = make_account(videos, zone=ZoneInfo("Europe/London"))[1]
    assert (hole.seconds, hole.end_time) == (19 * 60, starts[1])


@pytest.mark.parametrize("seed", range(30))
def test_each_moment_is_in_one_state(seed):
    random, videos = np.random.default_rng(seed), []

    def marks(seconds):
        edges = np.sort(random.choice(seconds + 5, 4, replace=False)).tolist()
        return [Gap(*edges[:2], "x"), Gap(*edges[2:], "y")][: random.integers(3)]

    for camera in "abc":
        start = 0
        for _ in range(random.integers(1, 5)):
            start, seconds = start + int(random.choice([0, 30])), int(random.integers(5, 60))
            kinds = {kind: marks(seconds) for kind in ("gaps", "pauses", "blind")}
            is_ruined = random.random() < 0.3
            videos.append(
                video(camera, start, 0, "failed") if is_ruined else video(camera, start, seconds, **kinds)
            )
            start += seconds
    account = make_account(videos, TEN, TEN + timedelta(seconds=600))
    for camera in "abc":
        own = [stretch for stretch in account if stretch.camera == camera]
        assert all(before.end_time == after.start_time for before, after in pairwise(own))
        assert sum(totals(own).values()) == 600


def test_results_of_format_1_get_an_account():
    status = Results(Path(__file__).parents[1] / "stored" / "format_1" / "results").status
    assert [(s.state, s.start_time and s.start_time[14:19], round(s.seconds, 1)) for s in status.account] == [
        ("unreadable", None, 0),
        ("analysed", "00:00", 4),
        ("not recorded", "00:04", 56),
        ("analysed", "01:00", 2.2),
        ("unreadable", "01:02", 3.8),
    ]
    assert RunStatus.from_dict(json.loads(status.to_json())).account == status.account


COVERED = [Gap(10, 60, "the picture is blank")]


@pytest.mark.parametrize(
    ("videos", "lines", "exit_status"),
    [
        ([video("a", 0, 60)], ["No events."], 0),
        (
            [video("a", 0, 60), video("b", 0, 30)],
            [
                "No events in the footage that was recorded.",
                "Not recorded: b from 2027-01-05 22:00:30 to 2027-01-05 22:01:00",
            ],
            0,
        ),
        (
            [video("a", 0, 60, blind=COVERED), video("a", 60, 30, blind=[COVERED[0]._replace(start_s=0)])],
            [
                "No events in the footage that could be judged. 1 min 20 s could not.",
                "Blind: a from 2027-01-05 22:00:10 to 2027-01-05 22:01:30, in a0: the picture is blank",
            ],
            1,
        ),
        (
            [video("a", 0, 0, "failed", error="it is empty"), video("a", 60, 60)],
            [
                "No events in the footage that could be read.",
                "failed: a0: it is empty (a from 2027-01-05 22:00:00 to 2027-01-05 22:01:00)",
            ],
            1,
        ),
    ],
)
def test_no_events_means_that_nothing_happened(tmp_path, capsys, videos, lines, exit_status):
    status = RunStatus(videos=videos, files=["events.csv"])
    status.draw_up_account()
    (tmp_path / "run.json").write_text(status.to_json())
    results = Results(tmp_path)
    results.events = []
    assert summarise(results, tmp_path) == exit_status
    printed = "".join(capsys.readouterr()).splitlines()
    assert [line for line in printed if not line.startswith(("Analysed", "Results"))] == lines


def test_tampering_in_one_video_explains_no_blindness_in_another(tmp_path):
    status = RunStatus(
        videos=[replace(video("", None, 60, blind=COVERED), name=name) for name in "ab"], files=["events.csv"]
    )
    status.draw_up_account()
    (tmp_path / "run.json").write_text(status.to_json())
    results = Results(tmp_path)
    for alarmed, exit_status in ("a", 1), ("ab", 0):
        results.events = [
            EventRow(name, 10, 60, 0, 0, "tamper", 0.9, "", "", "", None, (), {}, "") for name in alarmed
        ]
        assert summarise(results, tmp_path) == exit_status

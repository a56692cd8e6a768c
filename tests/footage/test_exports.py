"""A recorder's exports, through the `motion` graph."""

from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from support.videos import packets_of, write_video

import watchgraph
from watchgraph.running import work
from watchgraph.scene import Person, Scene

pytestmark = pytest.mark.slow

RATE, TUESDAY = 10, datetime(2027, 1, 5, 22)
WALKS = [(6, 9), (18, 23)]


@pytest.fixture(scope="module")
def pictures():
    people = [Person([(start, 0.1, 0.7), (end, 0.9, 0.7)], height=0.3) for start, end in WALKS]
    return [shot.color for shot in Scene(people, seconds=40, noise=1).shots(160, 120, RATE)]


@pytest.fixture
def export(tmp_path, pictures):
    def export(*stretches, zero=TUESDAY, suffix=".mp4"):
        return [
            write_video(
                tmp_path / "in" / f"door_{zero + timedelta(seconds=start):%Y%m%d_%H%M%S}{suffix}",
                range(start * RATE, end * RATE),
                rate=RATE,
                draw=pictures.__getitem__,
            )
            for start, end in stretches
        ]

    return export


@pytest.fixture
def motion(tmp_path):
    def motion(segment=120, **options):
        settings = {"video.segment": segment}
        return watchgraph.run("motion", tmp_path / "in", tmp_path / "out", set=settings, workers=1, **options)

    return motion


def walks(results, zero=TUESDAY):
    starts = [
        (datetime.fromisoformat(str(event.start_time)) - zero).total_seconds() for event in results.events
    ]
    spans = [(start, start + e.end_s - e.start_s) for start, e in zip(starts, results.events, strict=True)]
    return pytest.approx(np.array(sorted(spans)), abs=0.3)


@pytest.mark.parametrize("segment", [120, 4])
@pytest.mark.parametrize("stretches", [[(0, 40)], [(0, 8), (8, 20), (20, 40)], [(0, 8), (6, 21), (19, 40)]])
def test_joined_files_give_the_events_of_the_uncut_footage(tmp_path, export, motion, stretches, segment):
    paths = export(*stretches)
    results = motion(segment)
    assert walks(results) == np.array(WALKS)
    assert [event.video for event in results.events] == [paths[0].name, paths[len(paths) // 2].name]
    assert len(list((tmp_path / "out").rglob("*.mp4"))) == 2
    assert sum(video.frames for video in results.videos) == 40 * RATE


def test_a_selection_and_what_it_lacks(export, motion):
    export((0, 14), (14, 28))
    results = motion(start="2027-01-05 22:00:12", end="2027-01-05 22:01")
    assert walks(results) == np.array(WALKS[1:])
    assert [hole.start_time for hole in results.status.not_recorded] == ["2027-01-05T22:00:28"]


def test_a_ruined_file_within_a_recording_is_failed(tmp_path, pictures, export, motion):
    export((0, 12), (14, 28))
    path = tmp_path / "in" / "door_20270105_220012.mp4"
    write_video(path, range(20), rate=RATE, draw=pictures.__getitem__, muxer={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: packets_of(path)[0].pos + 20])
    results = motion()
    assert [(v.status, bool(v.error)) for v in results.videos if v.name == path.name] == [("failed", True)]
    assert walks(results) == np.array(WALKS)


def test_the_repeated_hour_is_analysed_twice(export, motion):
    zero = datetime(2027, 10, 31, 2, 30)
    for suffix in (".mp4", "_1.mp4"):
        export((0, 14), (14, 28), zero=zero, suffix=suffix)
    results = motion(site={"timezone": "Europe/Berlin"})
    later = [(start + 3600, end + 3600) for start, end in WALKS]
    assert walks(results, zero.replace(tzinfo=timezone(timedelta(hours=2)))) == np.array(WALKS + later)


def test_a_grown_folder_costs_only_its_new_footage(export, motion):
    export((0, 14), (14, 28))
    motion()
    export((28, 40))
    results = motion()
    assert (results.status.segments, results.status.segments_cached) == (3, 2)
    assert walks(results) == np.array(WALKS)


@pytest.mark.parametrize("segment", [120, 4])
def test_the_jump_after_a_gap_is_no_motion(tmp_path, pictures, motion, segment):
    def draw(number):
        return np.roll(pictures[number], 9 * (number > 125), axis=1)

    path = write_video(tmp_path / "in" / "20270105_220000.ts", range(300), rate=RATE, draw=draw)
    first, stop = (packets_of(path)[number].pos for number in (115, 135))
    path.write_bytes(path.read_bytes()[:first] + path.read_bytes()[stop:])
    results = motion(segment)
    assert results.videos[0].status == "partial"
    # The view did move during the gap, which may be told as tampering.
    results.events = [event for event in results.events if event.kind != "tamper"]
    assert walks(results) == np.array(WALKS)


def test_a_file_deleted_during_the_run_fails_alone(export, motion, monkeypatch):
    paths, scan_file = export((0, 12), (12, 14), (14, 28)), work.scan_file

    def scan_and_delete(file):
        scan = scan_file(file)
        if file.name == paths[1].name:
            paths[1].unlink()
        return scan

    monkeypatch.setattr(work, "scan_file", scan_and_delete)
    results = motion()
    assert [video.name for video in results.videos if video.error] == [paths[1].name]
    assert walks(results) == np.array(WALKS)


def test_events_keep_their_clock_times_after_an_apparent_overlap(tmp_path, pictures, export, motion):
    export((0, 12))
    path = tmp_path / "in" / "door_20270105_220007.mp4"
    write_video(path, range(170, 400), rate=RATE, draw=pictures.__getitem__)
    assert walks(motion()) == np.array([(6, 9), (8, 13)])

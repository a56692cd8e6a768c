"""A camera's files as one recording."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest
from support.videos import RATE, in_pieces, number_of, packets_of, reader_of, write_video

from watchgraph import Reader, Span, UsageError, VideoStatus
from watchgraph.catalog import discover, join
from watchgraph.catalog.discover import find_footage

TUESDAY, CLOCKS_GO_BACK = datetime(2027, 1, 5, 22), datetime(2027, 10, 31, 2, 30)


def export(folder, *stretches, camera="cam1", zero=TUESDAY, scene=0, suffix=".mp4"):
    """A file for each stretch of seconds from one long scene, named to the second."""
    return [
        write_video(
            folder / f"{camera}_{zero + timedelta(seconds=start):%Y%m%d_%H%M%S}{suffix}",
            range(scene + round(start * RATE), scene + round(end * RATE)),
        )
        for start, end in stretches
    ]


def not_recorded(footage):
    status = footage.status()
    status.videos += [VideoStatus.of(file) for recording in footage.recordings for file in recording.files]
    status.draw_up_account()
    return [(hole.camera, hole.start_time[14:], hole.end_time[14:]) for hole in status.not_recorded]


def numbers(recording, **settings):
    return [number_of(frame) for _, frame in Reader(recording).frames(**settings)]


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
@pytest.mark.parametrize(
    "stretches",
    [
        [(0, 3), (3, 6), (6, 9)],
        [(0, 2.65), (2.65, 5.3), (5.3, 9)],
        [(0, 4), (3, 7), (6, 9)],
        [(0, 6), (1, 3), (2, 9)],
    ],
    ids=["whole seconds", "rounded names", "overlaps", "one within another"],
)
def test_joined_files_are_the_uncut_footage(tmp_path, stretches, suffix):
    export(tmp_path, *stretches, suffix=suffix)
    reader = reader_of(tmp_path)
    frames = [(number_of(frame), at.time, at.after_break) for at, frame in in_pieces(reader, 1.7, 10)]
    assert frames == [(i, pytest.approx(i / RATE), False) for i in range(180)]
    assert numbers(reader.recording, rate=5) == list(range(0, 180, 4))
    assert number_of(reader.frame_at(6.52)) == 130
    assert not_recorded(find_footage([tmp_path])) == []


def test_time_between_files_is_not_recorded(tmp_path):
    export(tmp_path, (0, 2), (4, 6), (60, 62))
    export(tmp_path, (0, 2), camera="cam2")
    footage = find_footage([tmp_path])
    assert [(r.camera, len(r.files)) for r in footage.recordings] == [("cam1", 2), ("cam1", 1), ("cam2", 1)]
    assert not_recorded(footage) == [
        ("cam1", "00:02", "00:04"),
        ("cam1", "00:06", "01:00"),
        ("cam2", "00:02", "01:02"),
    ]
    assert [at.time for at, _ in Reader(footage.recordings[0]).frames(Span(3)) if at.after_break] == [4]


def test_clips_of_one_camera_may_be_turned_differently(tmp_path):
    for minute, degrees in enumerate((0, 90, 0)):
        path = tmp_path / f"VID_20270105_220{minute}00.mp4"
        write_video(path, range(5), adjust=lambda stream, d=degrees: stream.set_display_rotation(d))
    assert [recording.width for recording in find_footage([tmp_path]).recordings] == [96, 64, 96]


def test_files_without_a_clock_time_are_never_joined(tmp_path):
    for name in ("part1.mp4", "part2.mp4"):
        write_video(tmp_path / name, range(5))
    assert len(find_footage([tmp_path]).recordings) == 2


@pytest.mark.parametrize("zero", [CLOCKS_GO_BACK, TUESDAY])
@pytest.mark.parametrize("lag", [0, 1, 2])
def test_a_repeated_hour_loses_no_footage(tmp_path, lag, zero):
    export(tmp_path, (0, 5), (5, 10), zero=zero)
    export(tmp_path, (lag, lag + 5), (lag + 5, lag + 10), zero=zero, scene=2048, suffix="_1.mp4")
    recordings = find_footage([tmp_path]).recordings
    assert {recording.camera for recording in recordings} == {"cam1"}
    second = 2048 + lag * RATE
    assert sorted(map(numbers, recordings)) == [list(range(200)), list(range(second, second + 200))]


def test_short_clips_of_a_repeated_hour_are_not_taken_for_an_overlap(tmp_path):
    export(tmp_path, (0, 5), zero=CLOCKS_GO_BACK)
    export(tmp_path, (3, 8), zero=CLOCKS_GO_BACK, scene=2048)
    assert sum(len(numbers(recording)) for recording in find_footage([tmp_path]).recordings) == 200


def test_a_ruined_file_does_not_take_its_recording_with_it(tmp_path):
    export(tmp_path, (0, 2), (4, 6))
    middle = write_video(tmp_path / "cam1_20270105_220002.mp4", range(40), muxer={"movflags": "faststart"})
    middle.write_bytes(middle.read_bytes()[: packets_of(middle)[0].pos + 20])
    reader = reader_of(tmp_path)
    frames = list(reader.frames())
    assert [number_of(frame) for _, frame in frames] == [*range(40), *range(80, 120)]
    assert [at.time for at, _ in frames if at.after_break] == [4]
    assert [gap[:2] for gap in reader.scan(reader.recording.files[1]).gaps] == [(0, 2)]


def test_a_file_with_no_length_and_no_frames_fails(tmp_path):
    export(tmp_path, (0, 2), (3, 5), suffix=".mkv")
    middle = write_video(tmp_path / "cam1_20270105_220002.mkv", range(20), muxer={"live": "1"})
    middle.write_bytes(middle.read_bytes()[: packets_of(middle)[0].pos + 20])
    assert [(file.path, cause) for file, cause in find_footage([tmp_path]).failed] == [
        (middle, "holds no frames")
    ]


def test_clock_times_select_before_files_are_opened(tmp_path, monkeypatch):
    (first,) = export(tmp_path, (0, 2))
    for second in range(2, 200, 2):
        (tmp_path / f"cam1_{TUESDAY + timedelta(seconds=second):%Y%m%d_%H%M%S}.mp4").write_bytes(
            first.read_bytes()
        )
    (tmp_path / "cam1_20270105_220130.mp4").write_bytes(b"")
    export(tmp_path, (0, 2), camera="cam2")
    opened, read_header = [], discover.read_header
    monkeypatch.setattr(discover, "read_header", lambda file, memo: opened.append(file) or read_header(file))
    footage = find_footage([tmp_path], start="2027-01-05 22:01:41", end="2027-01-05 22:01:45")
    assert [numbers(recording) for recording in footage.recordings] == [
        [*range(20, 40), *range(40), *range(20)]
    ]
    assert not footage.failed
    assert len(opened) < 20
    assert not_recorded(footage) == [("cam2", "01:41", "01:45")]


def test_offsets_select_within_one_video(tmp_path):
    reader = reader_of(write_video(tmp_path / "v.mp4"), start="1.5", end="0:03")
    assert [(at.frame, at.time) for at, _ in reader.frames()] == [(i, i / RATE) for i in range(30, 60)]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a"], {"start": "22:00"}, "lasts 0.2 s"),
        (["a"], {"start": "3", "end": "2"}, "not after"),
        (["a"], {"end": "2027-01-05 22:00"}, "No path tells a clock time"),
        (["a"], {"time_pattern": "%Y%m%d%H"}, "fits no path"),
        (["a"], {"fps": 0}, "--fps"),
        (["20270105_220000", "20270105_220001"], {"start": "0:01"}, "does not hold"),
        (["a", "b"], {"start": "0.1"}, "one video only"),
        (["20270105_220000"], {"start": "2027-01-06"}, "files begin from 2027-01-05 22:00:00"),
    ],
)
def test_wrong_selections_are_explained(tmp_path, names, options, message):
    paths = [write_video(tmp_path / f"{name}.mp4", range(4)) for name in names]
    with pytest.raises(UsageError, match=message):
        find_footage(paths, **options)


def test_more_files_change_only_the_end_of_the_last(tmp_path):
    export(tmp_path, (0, 1), (1, 2), (2, 3))
    before = reader_of(tmp_path).recording.files
    export(tmp_path, (3, 4))
    assert reader_of(tmp_path).recording.files[:2] == before[:2]


def test_an_overlap_of_other_pictures_is_analysed_in_full(tmp_path):
    for part in range(3):
        write_video(tmp_path / f"20270105_2200{8 * part:02}.h264", range(200 * part, 200 * part + 200))
    assert numbers(reader_of(tmp_path, fps=20).recording) == list(range(600))


def test_a_habitual_overlap_is_compared_a_few_times_and_any_other_always(tmp_path, monkeypatch):
    export(tmp_path, *((second, second + 3) for second in range(0, 24, 2)), (24, 30))
    export(tmp_path, (28, 33), scene=2048)
    compared, compare = [], join._compare
    monkeypatch.setattr(join, "_compare", lambda *pair: compared.append(pair) or compare(*pair))
    assert numbers(reader_of(tmp_path).recording) == [*range(600), *range(2048 + 560, 2048 + 660)]
    assert len(compared) == 4


def test_still_pictures_prove_no_habit(tmp_path):
    for part in range(12):
        shown = [7] * 10 + [0] * 50 if part == 10 else [0] * 60
        write_video(tmp_path / f"20270105_2200{2 * part:02}.mp4", shown)
    assert numbers(reader_of(tmp_path).recording).count(7) == 10


@pytest.mark.parametrize(
    ("names", "cameras"),
    [
        (["0001_20270105_220000", "0002_20270105_220003"], ["in"]),
        (["door_9_20270105_220000", "door_10_20270105_220003"], ["door"]),
        (["1_01_20270105_220000", "1_02_20270105_220003", "2_01_20270105_220000"], ["1", "2_01"]),
        (["1_20270105_220000", "2_20270105_220000"], ["1", "2"]),
        (["1_20270105_220000", "2_20270105_220001"], ["1", "2"]),
        (["cam_1_20270105_220000", "cam_2_20270105_220003"], ["cam_1", "cam_2"]),
        (["Camera (1)/20270105_220000", "Camera (2)/20270105_220003"], ["Camera (1)", "Camera (2)"]),
    ],
)
def test_counters_are_told_from_cameras(tmp_path, names, cameras):
    for name in names:
        write_video(tmp_path / "in" / f"{name}.mp4", range(3), rate=1)
    assert [recording.camera for recording in find_footage([tmp_path / "in"]).recordings] == cameras


@pytest.mark.parametrize(
    ("name", "seconds", "is_time"),
    [
        ("000{}", 5, False),
        ("door_00012{}", 5, False),
        ("cam_20270105_000{}", 90, False),
        ("000{}", 60, True),
        ("door_00012{}", 1, True),
        ("00.0{}", 5, True),
        ("00{}0", 5, True),
    ],
)
def test_serial_numbers_are_no_times(tmp_path, name, seconds, is_time):
    folder = tmp_path / "2026-10-05" / "clips"
    for number in (1, 2, 3):
        write_video(folder / f"{name.format(number)}.mp4", range(seconds), rate=1)
    files = [file for recording in find_footage([folder]).recordings for file in recording.files]
    assert [bool(file.start_time) for file in files] == [is_time] * 3


@pytest.mark.parametrize(
    ("names", "is_time"),
    [
        (["05/0001"], False),
        (["05/0001", "06/0001"], False),
        (["05/0001", "05/0002", "06/0001"], False),
        (["05/2359", "06/0001"], True),
        (["05/0000"], True),
        (["05/2200"], True),
    ],
)
def test_a_days_only_file_goes_by_the_other_days(tmp_path, names, is_time):
    for name in names:
        write_video(tmp_path / f"2027-01-{name}.mp4", range(3), rate=1)
    files = [file for recording in find_footage([tmp_path]).recordings for file in recording.files]
    assert [bool(file.start_time) for file in files] == [is_time] * len(names)


@pytest.mark.parametrize(
    ("numbers", "apart", "cameras"),
    [
        ("0001 0002 0003 0001 0002", 3, 1),
        ("002 003 001 002 001", 600, 1),
        ("1 2 3 4 5 6 7 8 10 11 1 2", 3, 1),
        ("1 2 3 1 2 3", 3, 3),
        ("001 003 002 001 003", 3, 3),
        ("001 002 003 001 002 003", 1, 3),
    ],
)
def test_a_counter_may_start_again(tmp_path, numbers, apart, cameras):
    for place, number in enumerate(numbers.split()):
        start = TUESDAY + timedelta(seconds=apart * place)
        write_video(tmp_path / f"door_{number}_{start:%Y%m%d_%H%M%S}.mp4", range(3), rate=1)
    assert len({recording.camera for recording in find_footage([tmp_path]).recordings}) == cameras


@pytest.mark.parametrize("ruin", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_file_lost_after_its_scan_is_a_gap(tmp_path, ruin):
    paths = export(tmp_path, (0, 2), (2, 4), (4, 6))
    reader = reader_of(tmp_path)
    lost = reader.recording.files[1]
    reader.scan(lost)
    ruin(paths[1])
    frames = list(reader.frames())
    assert [number_of(frame) for _, frame in frames] == [*range(40), *range(80, 120)]
    assert [at.time for at, _ in frames if at.after_break] == [4]
    assert [gap[:2] for gap in reader.log.gaps[lost.name]] == [(0, 2)]

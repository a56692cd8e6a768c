"""Timestamps that are odd, and bytes that are no video."""

from datetime import datetime, timedelta
from fractions import Fraction

import numpy as np
import pytest
from support.videos import RATE, gaps_of, number_of, numbered, packets_of, reader_of, remux, write_video

TRUE = np.arange(120) / RATE


def restamped(folder, name, stamps):
    def stamp(number, packet):
        packet.time_base = Fraction(1, 90000)
        packet.pts = packet.dts = round(stamps[number] * 90000)
        packet.duration = 1
        return True

    whole = write_video(folder / "whole.nut", range(len(stamps)), options={"bf": "0"})
    return remux(whole, folder / name, stamp, video_track_timescale="90000")


def bursts(*sizes):
    """Each frame is stamped when the last of its burst has been taken."""
    ends = np.cumsum(np.resize(sizes, len(TRUE)))
    return TRUE[np.minimum(ends[np.searchsorted(ends, np.arange(len(TRUE)), "right")], len(TRUE)) - 1]


TICKS = np.arange(120) / 90000
STAMPS = {
    "bursts": bursts(20) + TICKS,
    "pairs": bursts(2) + TICKS,
    "uneven bursts": bursts(10, 25, 5, 20) + TICKS,
    "long bursts": bursts(60) + TICKS,
    "whole seconds": np.floor(TRUE) + TICKS,
    "one stall": np.where((TRUE >= 2) & (TRUE < 4.5), 4.45 + TICKS, TRUE),
    "all one tick": TICKS,
    "stuck from midway": np.minimum(TRUE, 3) + TICKS,
    "stuck for a while": np.where((TRUE >= 2) & (TRUE < 4), 2 + TICKS, TRUE),
}


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts"])
@pytest.mark.parametrize("kind", STAMPS)
def test_stamps_that_come_together_are_spread(tmp_path, kind, name):
    reader = reader_of(restamped(tmp_path, name, STAMPS[kind]))
    frames = [at for at, _ in reader.frames()]
    assert [at.time for at in frames] == pytest.approx(TRUE, abs=0.1)
    assert not any(at.after_break for at in frames)
    assert gaps_of(reader) == []
    assert 55 <= len(list(reader.frames(rate=10))) <= 120
    if kind != "stuck from midway" or name == "v.mp4":
        assert reader.recording.files[0].duration == pytest.approx(6, abs=0.15)


def test_a_pause_between_bursts_stays_a_pause(tmp_path):
    reader = reader_of(restamped(tmp_path, "v.mp4", bursts(10) + TICKS + 60 * (TRUE >= 3)))
    assert [at.time for at, _ in reader.frames()] == pytest.approx(TRUE + 60 * (TRUE >= 3), abs=0.1)


def test_a_fast_camera_keeps_its_stamps(tmp_path):
    reader = reader_of(write_video(tmp_path / "v.mp4", rate=240))
    assert [at.time for at, _ in reader.frames()] == pytest.approx(np.arange(100) / 240, abs=1e-5)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
@pytest.mark.parametrize("step", [3, 10])
@pytest.mark.parametrize("claims_its_rate", [True, False])
def test_a_slow_cameras_steps_are_no_pauses(tmp_path, suffix, step, claims_its_rate):
    for part in range(2):
        start = datetime(2027, 1, 5) + timedelta(seconds=20 * step * part)
        write_video(
            tmp_path / f"{start:%Y%m%d_%H%M%S}.{suffix}",
            range(20 * part, 20 * part + 20),
            rate=Fraction(1, step) if claims_its_rate else 25,
            times=[step * number for number in range(20)],
            options={"bf": "0"},
        )
    reader = reader_of(tmp_path)
    frames = [(round(at.time, 1), at.after_break) for at, _ in reader.frames(rate=10)]
    assert frames == [(step * number, False) for number in range(40)]
    assert reader.recording.rate == pytest.approx(1 / step, rel=0.1)
    assert not any(reader.scan(file).pauses or reader.scan(file).gaps for file in reader.recording.files)


def test_a_camera_may_slow_down_while_nothing_moves(tmp_path):
    times = np.cumsum([0] + [0.05] * 40 + [3] * 6 + [0.05] * 40).tolist()
    reader = reader_of(write_video(tmp_path / "v.mkv", range(len(times)), times=times))
    assert not any(at.after_break for at, _ in reader.frames())


STREAMS = {
    "v.h264": {},
    "v.hevc": {"codec": "libx265"},
    "v.mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "h264.mpg": {},
    "mpeg2.vob": {"codec": "mpeg2video"},
}


def busy(number):
    picture = numbered(number)
    picture[40:] = np.random.default_rng(number).integers(256, size=picture[40:].shape)
    return picture


@pytest.mark.parametrize("replaces", [False, True])
@pytest.mark.parametrize("junk", [bytes(9000), np.random.default_rng(0).bytes(9000)], ids=["zeros", "noise"])
@pytest.mark.parametrize("name", STREAMS)
def test_bytes_that_are_no_video_are_a_gap(tmp_path, name, junk, replaces):
    path = write_video(tmp_path / name, range(200), draw=busy, **STREAMS[name])
    assert gaps_of(reader_of(path, fps=RATE)) == []
    data = path.read_bytes()
    at = next(packet.pos for packet in packets_of(path)[90:] if packet.pos is not None)
    path.write_bytes(data[:at] + junk + data[at + len(junk) * replaces :])
    reader = reader_of(path, fps=RATE)
    gaps = gaps_of(reader)
    assert gaps
    assert 3.5 <= gaps[0].start_s <= 5 and gaps[-1].end_s <= 8
    assert number_of(list(reader.frames())[-1][1]) == 199


def test_a_large_frame_is_no_junk(tmp_path):
    path = write_video(
        tmp_path / "v.h264", draw=lambda number: (busy if number % 23 == 7 else numbered)(number)
    )
    assert gaps_of(reader_of(path)) == []


def still_and_grainy(number):
    picture = np.dstack([np.random.default_rng(0).integers(60, 200, (192, 256), np.uint8)] * 3)
    picture[:64] = numbered(number, 256)
    return picture


@pytest.mark.parametrize(
    "junk",
    [bytes(1024), b"log line" * 128, np.random.default_rng(0).bytes(1024)],
    ids=["zeros", "text", "noise"],
)
def test_junk_that_leaves_an_hevc_keyframe_its_size_is_a_gap(tmp_path, junk):
    path = write_video(tmp_path / "v.hevc", codec="libx265", draw=still_and_grainy)
    assert gaps_of(reader_of(path, fps=RATE)) == []
    keyframe = [packet for packet in packets_of(path) if packet.is_keyframe][2]
    data, at = path.read_bytes(), keyframe.pos + keyframe.size // 2
    path.write_bytes(data[:at] + junk + data[at + len(junk) :])
    (gap,) = gaps_of(reader_of(path, fps=RATE))
    assert gap[:2] == pytest.approx((2, 3), abs=0.2)


def test_hevc_keyframes_that_all_differ_are_no_junk(tmp_path):
    assert gaps_of(reader_of(write_video(tmp_path / "v.hevc", codec="libx265", draw=busy))) == []

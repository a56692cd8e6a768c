"""Footage that was not read is always reported, and what is given is sound."""

import socket

import cv2
import numpy as np
import pytest
from support.videos import (
    RATE,
    contents,
    gaps_of,
    in_pieces,
    number_of,
    numbered,
    packets_of,
    reader_of,
    remux,
    write_video,
)

from watchgraph import InputError, Reader
from watchgraph.catalog.discover import find_footage
from watchgraph.media.timeline import mend

FORMS = {
    "v.mp4": {"muxer": {"movflags": "faststart"}},
    "v.mkv": {"muxer": {"cluster_time_limit": "500"}},
    "v.avi": {"codec": "mpeg4"},
    "v.flv": {},
    "v.ts": {},
    "v.h264": {},
    "v.webm": {"codec": "libvpx", "muxer": {"live": "1"}, "options": {"deadline": "realtime"}},
    "hevc.mp4": {"codec": "libx265", "muxer": {"movflags": "faststart"}},
}


def read_all(path, count):
    """Check that each frame is either right or inside a gap."""
    reader = reader_of(path)
    frames = list(reader.frames())
    gaps = gaps_of(reader)
    assert all(number_of(frame) == round(at.time * RATE) for at, frame in frames)
    for number in set(range(count)) - {number_of(frame) for _, frame in frames}:
        assert any(gap.start_s - 0.01 <= number / RATE <= gap.end_s for gap in gaps), number
    return reader, frames, gaps


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi", "v.flv"])
def test_a_file_cut_short_says_where_reading_stopped(tmp_path, name):
    path = write_video(tmp_path / name, range(200), **FORMS[name])
    path.write_bytes(path.read_bytes()[: packets_of(path)[130].pos + 12])
    _, frames, gaps = read_all(path, 200)
    assert len(frames) >= 120
    assert "reading stopped near 6 s of 10 s" in [gap.cause for gap in gaps]


def test_a_cut_is_noticed_without_a_stated_length(tmp_path):
    path = write_video(tmp_path / "v.webm", **FORMS["v.webm"])
    path.write_bytes(path.read_bytes()[: packets_of(path)[70].pos + 12])
    assert [gap.cause for gap in gaps_of(reader_of(path))] == ["the file is cut off near 3 s"]


@pytest.mark.parametrize(
    ("name", "filler"), [("v.ts", b""), ("v.ts", b"\0"), ("v.mkv", b"\0"), ("v.avi", b"\0"), ("v.mp4", b"\0")]
)
def test_reading_goes_on_after_lost_data(tmp_path, name, filler):
    path = write_video(tmp_path / name, range(200), **FORMS[name])
    first, stop = (packets_of(path)[number].pos for number in (70, 110))
    data = path.read_bytes()
    path.write_bytes(data[:first] + filler * (stop - first) + data[stop:])
    reader, frames, gaps = read_all(path, 200)
    assert gaps[0].start_s == pytest.approx(3.4, abs=0.3)
    assert gaps[-1].end_s == pytest.approx(6.0, abs=0.1)
    assert [number_of(frame) for at, frame in frames if at.after_break] == [120]
    assert contents(in_pieces(reader, 1.3, 11)) == contents(frames)


@pytest.mark.parametrize(("name", "lost"), [("v.mkv", range(70, 105)), ("v.ts", range(70, 110))])
def test_packets_lost_before_the_file_was_written(tmp_path, name, lost):
    whole = write_video(tmp_path / "whole.mp4", range(200), options={"bf": "0"})
    _, _, gaps = read_all(remux(whole, tmp_path / name, lambda number, _: number not in lost), 200)
    assert [gap[:2] for gap in gaps] == [(3.5, 6)]


def test_reading_goes_on_after_a_long_blank(tmp_path):
    path = write_video(tmp_path / "v.ts")
    data, middle = path.read_bytes(), packets_of(path)[50].pos
    path.write_bytes(data[:middle] + bytes(188 * 5000) + data[middle:])
    assert number_of(read_all(path, 100)[1][-1][1]) == 99


def test_a_stream_that_appears_late_is_ignored(tmp_path):
    path = write_video(tmp_path / "v.flv", range(400))
    sound_tag = bytes.fromhex("08 000002 004e20 00 000000 7200 0000000d")
    path.write_bytes(path.read_bytes() + sound_tag)
    assert len(read_all(path, 400)[1]) == 400


def test_a_capture_that_begins_between_keyframes(tmp_path):
    path = write_video(tmp_path / "v.ts")
    path.write_bytes(path.read_bytes()[packets_of(path)[9].pos :])
    reader = reader_of(path)
    assert [number_of(frame) for _, frame in reader.frames()] == list(range(20, 100))
    assert [gap[:2] for gap in gaps_of(reader)] == [(0, pytest.approx(0.55))]


def test_wild_timestamps_are_put_back():
    right = np.arange(300) / 25
    for wrong in (slice(100, 101), slice(100, 160)):
        for jump in (-500, 9000):
            times = right.copy()
            times[wrong] += jump
            mended, splices = mend(times, np.arange(300) % 50 == 0, 1 / 25)
            assert mended == pytest.approx(right)
            assert splices == []


def test_an_unreadable_image_is_a_gap_even_if_not_analysed(tmp_path):
    for number in range(12):
        cv2.imwrite(str(tmp_path / f"{number}.{'jpg' if number % 2 else 'PNG'}"), numbered(number))
    (tmp_path / "0.PNG").write_text("no image")
    (tmp_path / "5.jpg").write_bytes((tmp_path / "5.jpg").read_bytes()[:900])
    reader = reader_of(tmp_path, fps=10)
    assert [(number_of(frame), at.after_break) for at, frame in reader.frames(rate=5)] == [
        (1, True),
        (2, False),
        (4, False),
        (6, True),
        (8, False),
        (10, False),
    ]
    assert [gap[:2] for gap in gaps_of(reader)] == [(0, 0.1), (0.5, 0.6)]


def test_unreadable_files_fail_with_their_cause(tmp_path):
    whole = write_video(tmp_path / "whole.mp4").read_bytes()
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "index_lost.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "vanished.mp4").symlink_to("nowhere")
    footage = find_footage([tmp_path])
    assert [recording.name for recording in footage.recordings] == ["whole.mp4"]
    causes = {file.name: cause for file, cause in footage.failed}
    words = {"empty": "empty", "index_lost": "index", "text": "not a video", "vanished": "cannot be opened"}
    assert all(word in causes[f"{name}.mp4"] for name, word in words.items())


def test_a_huge_frame_is_refused_without_being_decoded(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 C420\nFRAME\n" + bytes(100))
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "1.pgm").write_bytes(b"P5 10000 10000 255\n" + bytes(100))
    footage = find_footage([tmp_path / "huge.y4m", tmp_path / "images"])
    assert ["limit" in cause for _, cause in footage.failed] == [True, True]


def test_no_input_leads_to_another_file_or_an_address(tmp_path):
    write_video(tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{}\n#EXT-X-ENDLIST\n"
        inputs = {
            "far.m3u8": playlist.format(address),
            "near.m3u8": playlist.format("other.ts"),
            "list.mp4": "ffconcat version 1.0\nfile other.ts\n",
        }
        for name, text in inputs.items():
            (tmp_path / name).write_text(text)
        footage = find_footage([tmp_path / name for name in inputs])
        assert ["playlist" in cause for _, cause in footage.failed] == [True] * 3
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("seeds", [range(5), pytest.param(range(5, 60), marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", FORMS)
def test_any_corruption_ends_in_frames_or_a_clear_error(tmp_path, name, seeds):
    path = write_video(tmp_path / name, range(60), **FORMS[name])
    whole = path.read_bytes()
    for seed in seeds:
        random, data = np.random.default_rng(seed), bytearray(whole)
        at, length = random.integers(len(data)), random.integers(1, 2000)
        match seed % 5:
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at : at + length] = random.bytes(length)
            case kind:
                for place in random.integers(len(data) if kind == 3 else 1200, size=8):
                    data[place] = random.integers(256)
        path.write_bytes(data)
        footage = find_footage([path])
        assert len(footage.recordings) + len(footage.failed) == 1
        for reader in map(Reader, footage.recordings):
            try:
                frames = [*reader.frames(rate=10, size=32, exact=False, skip_still=True)]
                frames = [(at.time, frame.color().shape) for at, frame in in_pieces(reader, 1.7, 6)]
            except InputError as error:
                assert "\n" not in str(error)
                continue
            assert (np.diff([time for time, _ in frames]) > 0).all(), seed
            assert {shape for _, shape in frames} <= {(reader.recording.height, reader.recording.width, 3)}
            if path.suffix in (".mp4", ".mkv") and seed % 5 < 3 and len(frames) < 45:
                assert gaps_of(reader), seed

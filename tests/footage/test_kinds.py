"""Every kind of undamaged file gives every frame once, upright, at the right time."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from support.videos import (
    HEIGHT,
    RATE,
    WIDTH,
    contents,
    gaps_of,
    in_pieces,
    number_of,
    numbered,
    reader_of,
    remux,
    write_video,
)

from watchgraph import Span


def sound(codec, seconds=5):
    def add(container):
        stream = container.add_stream(codec, 8000, layout="mono")

        def write():
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux([*stream.encode(frame), *stream.encode()])

        return write

    return add


def cover_art(container):
    stream = container.add_stream("mjpeg", 1)
    stream.width, stream.height, stream.pix_fmt = 320, 320, "yuvj420p"
    stream.disposition = av.stream.Disposition.attached_pic
    return lambda: container.mux(stream.encode(av.VideoFrame(320, 320, "yuvj420p")))


def latin1_tag(path):
    write_video(path, codec="mpeg4", before=lambda container: container.metadata.update(title="camXra"))
    path.write_bytes(path.read_bytes().replace(b"camXra", b"cam\xe9ra"))


def times_of_decoding(path):
    """What copying a bare stream with B-frames into a container leaves."""

    def forget(number, packet):
        packet.pts = packet.dts = number * packet.duration
        return True

    remux(write_video(path.with_suffix(".mov")), path, forget)


def joined(path, second_size=(WIDTH, HEIGHT), second_start=0):
    first = write_video(path, range(50)).read_bytes()
    times = [second_start + i / RATE for i in range(50)]
    write_video(path, range(50, 100), times=times, draw=lambda n: numbered(n, *second_size))
    path.write_bytes(first + path.read_bytes())


OPEN_GOP = {"x264-params": "open-gop=1"}
KINDS = {
    "plain.mp4": {},
    "no_b_frames.mp4": {"options": {"bf": "0"}},
    "open_gop.mp4": {"options": OPEN_GOP},
    "open_gop.ts": {"options": OPEN_GOP},
    "open_gop.h264": {"options": OPEN_GOP},
    "fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "late_start.ts": {"times": [3600 + i / RATE for i in range(100)]},
    "late_start.mkv": {"times": [3600 + i / RATE for i in range(100)]},
    "late_start.mp4": {"times": [3600 + i / RATE for i in range(100)]},
    "starts_at_9.mkv": {"times": [9 + i / RATE for i in range(100)]},
    "clock_wraps.ts": {"times": [95440 + i / RATE for i in range(100)]},
    "bare.h264": {},
    "bare.hevc": {"codec": "libx265"},
    "hevc.mp4": {"codec": "libx265"},
    "hevc.ts": {"codec": "libx265"},
    "b_frames.avi": {},
    "b_frames.flv": {},
    "mpeg4_b_frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "h264.mpg": {},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj422p"},
    "windows.wmv": {"codec": "wmv2"},
    "no_length.webm": {"codec": "libvpx", "muxer": {"live": "1"}, "options": {"deadline": "realtime"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "ten_bit.mp4": {"pixels": "yuv420p10le"},
    "gray.mkv": {"codec": "ffv1", "pixels": "gray"},
    "rgb.mov": {"codec": "png", "pixels": "rgb24"},
    "odd_size.mkv": {"pixels": "yuv444p", "draw": lambda n: numbered(n, 97, 65)},
    "sound_first.mov": {"before": sound("pcm_s16le")},
    "sound_lasts_longer.mkv": {"before": sound("pcm_s16le", 9)},
    "cover_art.mp4": {"before": cover_art},
    "入口 caméra 50%d [0@1].MP4": {"format": "mp4"},
    "latin1_tag.avi": latin1_tag,
    "times_of_decoding.mp4": times_of_decoding,
    "clock_resets.ts": joined,
    "size_changes.ts": lambda path: joined(path, (48, 32), 2.5),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_comes_once_whole_or_in_pieces(tmp_path, name):
    path, kind = tmp_path / name, KINDS[name]
    kind(path) if callable(kind) else write_video(path, **kind)
    reader = reader_of(path)
    whole = list(reader.frames())
    assert [(at.frame, number_of(frame)) for at, frame in whole] == [(i, i) for i in range(100)]
    assert [at.time for at, _ in whole] == pytest.approx(np.arange(100) / RATE, abs=0.11)
    if name not in ("sound_lasts_longer.mkv", "clock_resets.ts", "h264.mpg", "mpeg2.mpg"):
        assert reader.recording.files[0].duration == pytest.approx(5, abs=0.25)
    assert reader.recording.rate == pytest.approx(RATE, rel=0.05)
    assert {frame.color().shape[1::-1] for _, frame in whole} == {
        (reader.recording.width, reader.recording.height)
    }
    assert whole[0][1].gray()[5, 5] == pytest.approx(40, abs=4)
    assert whole[1][1].color()[5, 3].tolist() == pytest.approx([200] * 3, abs=14)
    assert contents(in_pieces(reader, 0.95, 6)) == contents(whole)
    quick = {"rate": 7, "size": 32, "exact": False}
    assert contents(in_pieces(reader, 1.3, 6, **quick)) == contents(reader.frames(**quick))
    sparse = list(reader.frames(Span(1, 5, sparse=True)))
    assert 3 <= len(sparse) <= 12
    assert all(abs(number_of(frame) - at.frame) <= 4 for at, frame in sparse)
    assert gaps_of(reader) == []


def test_times_come_from_timestamps(tmp_path):
    times = [i / 20 for i in range(40)] + [2 + i * 0.15 for i in range(30)]
    reader = reader_of(write_video(tmp_path / "v.mkv", range(70), times=times))
    assert [at.time for at, _ in reader.frames()] == pytest.approx(times)
    assert [at.frame for at, _ in reader.frames(Span(1.7), rate=10)] == [34, 36, 38, *range(40, 70)]
    assert number_of(reader.frame_at(2.2)) == 41
    assert gaps_of(reader) == []


@pytest.mark.parametrize("name", ["v.mkv", "v.mp4", "v.ts"])
def test_a_pause_in_recording_is_a_break_but_no_damage(tmp_path, name):
    times = [i / RATE + 60 * (i >= 50) for i in range(100)]
    reader = reader_of(write_video(tmp_path / name, times=times))
    frames = list(reader.frames())
    assert [at.time for at, _ in frames] == pytest.approx(times)
    assert [at.frame for at, _ in frames if at.after_break] == [50]
    assert [pause[:2] for pause in reader.scan(reader.recording.files[0]).pauses] == [(2.5, 62.5)]
    assert gaps_of(reader) == []


@pytest.mark.parametrize("name", ["clock_resets.ts", "size_changes.ts"])
def test_a_splice_is_a_break(tmp_path, name):
    KINDS[name](tmp_path / name)
    assert [at.frame for at, _ in reader_of(tmp_path / name).frames() if at.after_break] == [50]


def test_a_file_trimmed_by_stream_copy_starts_where_a_player_starts_it(tmp_path):
    def trim(number, packet):
        packet.pts, packet.dts = packet.pts - 27 * packet.duration, packet.dts - 27 * packet.duration
        return number >= 20

    reader = reader_of(remux(write_video(tmp_path / "whole.mp4"), tmp_path / "trimmed.mp4", trim))
    frames = list(reader.frames())
    assert [(at.frame, number_of(frame)) for at, frame in frames] == list(enumerate(range(27, 100)))
    assert frames[0][0].time == 0
    assert contents(in_pieces(reader, 0.4, 5)) == contents(frames)
    assert gaps_of(reader) == []


def test_intra_refresh_loses_no_frame_at_a_seam(tmp_path):
    reader = reader_of(write_video(tmp_path / "v.mp4", options={"intra-refresh": "1", "bf": "0"}))
    assert [number_of(frame) for _, frame in in_pieces(reader, 1.1, 6)] == list(range(100))
    assert gaps_of(reader) == []


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_upright(tmp_path, turns, mirrored):
    def stored(number):
        return np.rot90(numbered(number)[:, ::-1] if mirrored else numbered(number), -turns)

    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    reader = reader_of(write_video(tmp_path / "v.mp4", range(30), draw=stored, adjust=tag))
    assert (reader.recording.width, reader.recording.height) == (WIDTH, HEIGHT)
    frame = reader.frame_at(27 / RATE)
    assert cv2.absdiff(frame.color(), numbered(27)).mean() < 6
    assert number_of(frame) == 27


def test_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    reader = reader_of(write_video(tmp_path / "v.mp4", range(5), adjust=widen))
    assert reader.frame_at(0).gray().shape == (HEIGHT, 2 * WIDTH)


def test_fps_is_only_for_footage_without_timestamps(tmp_path):
    for name, step in (("v.h264", 0.2), ("v.mp4", 1 / RATE)):
        reader = reader_of(write_video(tmp_path / name, range(10)), fps=5)
        assert [at.time for at, _ in reader.frames()] == pytest.approx(np.arange(10) * step)


def test_bare_jpegs_take_fps(tmp_path):
    reader = reader_of(write_video(tmp_path / "v.mjpeg", codec="mjpeg", pixels="yuvj420p"), fps=10)
    assert [(at.time, number_of(frame)) for at, frame in reader.frames(Span(9.8))] == [(9.8, 98), (9.9, 99)]


def test_iterators_do_not_disturb_each_other(tmp_path):
    reader = reader_of(write_video(tmp_path / "v.mp4"))
    pairs = zip(reader.frames(), reader.frames(Span(2.5)), strict=False)
    assert [number_of(late) - number_of(early) for (_, early), (_, late) in pairs] == [50] * 50

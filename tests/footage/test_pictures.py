"""Scaling, converting and writing."""

import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from support.videos import number_of, numbered, reader_of, write_video

from watchgraph import ArrayFrame, UsageError, VideoWriter

SCENE = cv2.resize(np.random.default_rng(0).integers(20, 235, (9, 16, 3), np.uint8), (640, 360))


@pytest.mark.parametrize("size", [0, 320, 200, 125, 2000])
@pytest.mark.parametrize("kind", ["array", "yuv420p", "yuvj420p", "yuv444p", "yuv420p10le"])
def test_pictures_match_a_plain_conversion(tmp_path, kind, size):
    frame = ArrayFrame(SCENE, size)
    if kind != "array":
        path = write_video(tmp_path / "v.mp4", [0], draw=lambda _: SCENE, pixels=kind, options={"crf": "8"})
        frame = reader_of(path).frame_at(0, size)
    width = min(size or 640, 640)
    plain = cv2.resize(SCENE, (width, round(width * 9 / 16)), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(frame.color(), plain).mean() < 3
    assert cv2.absdiff(frame.gray(), cv2.cvtColor(plain, cv2.COLOR_BGR2GRAY)).mean() < 1.5
    assert frame.gray() is frame.gray(size)
    assert frame.color(0).shape == SCENE.shape


def test_a_size_is_the_same_whichever_sizes_were_made_before(tmp_path):
    reader = reader_of(write_video(tmp_path / "v.mp4", [0], draw=lambda _: SCENE))
    frame = reader.frame_at(0)
    for size in (200, 80, 640, 320, 160):
        assert np.array_equal(frame.gray(size), reader.frame_at(0).gray(size))
        assert np.array_equal(frame.color(size), reader.frame_at(0).color(size))


def test_shrinking_keeps_the_colours_of_hd_video(tmp_path):
    path = write_video(tmp_path / "v.mp4", [0], draw=lambda _: SCENE, options={"colorspace": "bt709"})
    with av.open(str(path)) as video:
        stored = next(video.decode(video=0))
    small = reader_of(path).frame_at(0, 320).color()
    plain = cv2.resize(stored.to_ndarray(format="bgr24"), (320, 180), interpolation=cv2.INTER_AREA)
    assert stored.colorspace == 1
    assert cv2.absdiff(small, plain).mean() < 2


def test_shrinking_averages_noise():
    noise = np.random.default_rng(0).normal(128, 20, (1080, 1920)).astype(np.uint8)
    assert ArrayFrame(noise).gray(384).std() < 1.1 * 20 / 5


def test_written_video_plays_in_a_browser_and_keeps_its_times(tmp_path):
    path, times = tmp_path / "50%d.mp4", [7, 7.05, 7.1, 7.5, 9]
    with VideoWriter(path, 97, 65, 20) as writer:
        for number, time in enumerate(times):
            writer.write(numbered(number, 97, 65)[..., 0] if number else numbered(0, 97, 65), time)
    assert [(at.time + 7, number_of(frame)) for at, frame in reader_of(path).frames()] == list(
        zip(times, range(5), strict=True)
    )
    with av.open(f"file:{path}") as video:
        stream = video.streams.video[0]
        assert (stream.name, stream.pix_fmt, stream.width, stream.height) == ("h264", "yuv420p", 98, 66)
        assert video.duration == 2_050_000
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize("channels", [(), (3,)])
def test_lossless_video_keeps_every_value(tmp_path, channels):
    picture = np.random.default_rng(0).integers(256, size=(33, 51, *channels), dtype=np.uint8)
    with VideoWriter(tmp_path / "v.mp4", 51, 33, 25, lossless=True) as writer:
        writer.write(picture, 0)
    frame = reader_of(tmp_path / "v.mp4").frame_at(0)
    assert (picture == (frame.color() if channels else frame.gray())).all()


FILL_THE_DISK = """
import errno, resource, sys
import numpy as np
from watchgraph import VideoWriter

pictures = np.random.default_rng(0).integers(256, size=(60, 64, 96, 3), dtype=np.uint8)

def write():
    with VideoWriter(sys.argv[1], 96, 64, 20) as writer:
        for number in range(180):
            writer.write(pictures[number % 60], number / 20)

write()
whole = len(open(sys.argv[1], "rb").read())
for room in (0, 30, 5000, 40000, 300000, whole - 3000, whole - 10):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    try:
        write()
    except OSError as error:
        assert error.errno == errno.EFBIG, error
    else:
        sys.exit(f"no error with room for {room} of {whole} bytes")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_disk_that_fills_at_any_point_is_an_os_error(tmp_path):
    done = subprocess.run([sys.executable, "-c", FILL_THE_DISK, tmp_path / "v.mp4"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("kind", ["cuda", "abacus"])
def test_a_hardware_decoder_gives_the_same_frames_or_is_named_as_the_fault(tmp_path, kind):
    reader = reader_of(write_video(tmp_path / "v.mp4", range(10)))
    try:
        outcome = [number_of(frame) for _, frame in reader.frames(hardware=kind)]
    except UsageError as error:
        outcome = str(error)
    assert f"'{kind}'" in outcome or (outcome == list(range(10)) and kind != "abacus")

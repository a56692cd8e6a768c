"""No footage is left out in silence."""

import os
import zipfile
from datetime import datetime, timedelta

import av
import cv2
import fsspec
import numpy as np
import pytest
from support.videos import RATE, number_of, numbered, write_video

from watchgraph import Reader, VideoStatus
from watchgraph.catalog.discover import find_footage, source_of
from watchgraph.media import blocks, files

TEN = datetime(2027, 1, 5, 22)


def seen(recording):
    return [(round(at.time, 2), number_of(frame)) for at, frame in Reader(recording).frames()]


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (240, 320, 3), np.uint8)


def names(footage):
    return [file.name for recording in footage.recordings for file in recording.files]


def snapshots(folder, name, seconds):
    folder.mkdir(parents=True, exist_ok=True)
    for number, second in enumerate(seconds):
        path = folder / name.format(TEN + timedelta(seconds=second), number)
        cv2.imwrite(str(path), numbered(number))


def write_streams(path, *shown):
    """A stream for each range of numbers, which are also the frames' places in time."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("libx264", RATE, width=96, height=64) for _ in shown]
        for number in range(max(numbers.stop for numbers in shown)):
            for nth, (stream, numbers) in enumerate(zip(streams, shown, strict=True)):
                if number in numbers:
                    frame = av.VideoFrame.from_ndarray(numbered(1000 * nth + number), "bgr24")
                    frame.pts = number
                    container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode())


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
def test_every_video_stream_is_a_camera_but_a_still_is_none(tmp_path, suffix):
    write_streams(tmp_path / f"nvr_20270105_220000.{suffix}", range(60), range(1), range(20, 60))
    first, second = find_footage([tmp_path]).recordings
    assert (first.camera, second.camera) == ("nvr", "nvr#2")
    assert first.files[0].folder != second.files[0].folder
    assert second.files[0].start_time == TEN + timedelta(seconds=1)
    assert [number for _, number in seen(first)] == list(range(60))
    assert [number for _, number in seen(second)] == list(range(2020, 2060))
    assert source_of(VideoStatus.of(second.files[0])).stream == 2


@pytest.mark.parametrize(
    ("name", "form"),
    [("a.xyz", "h264"), ("a.rec", "mpegts"), ("a.ts.part", "mpegts"), ("a", "matroska"), ("a.txt", "mp4")],
)
def test_a_video_is_found_under_any_suffix(tmp_path, name, form):
    write_video(tmp_path / name, range(20), format=form)
    assert [number for _, number in seen(*find_footage([tmp_path]).recordings)] == list(range(20))


def test_an_unfinished_file_belongs_to_its_camera(tmp_path):
    write_video(tmp_path / "door_20270105_220000.ts", range(20))
    write_video(tmp_path / "door_20270105_220001.ts.part", range(20, 40), format="mpegts")
    assert len(seen(*find_footage([tmp_path]).recordings)) == 40


def test_other_files_are_no_footage_and_no_error(tmp_path):
    write_video(tmp_path / "a.mp4", range(5))
    noise = np.random.default_rng(0).bytes(300_000)
    still = cv2.imencode(".jpg", numbered(0))[1].tobytes()
    others = {
        "notes.txt": b"word " * 999,
        "index.bin": bytes(300_000),
        "log": b"line\n" * 99_999,
        "a.thm": still,
    }
    others |= {"poster": still, "list.m3u8": b"#EXTM3U\n" + b"#EXTINF:5,\na.mp4\n" * 99}
    others |= dict.fromkeys(["player.exe", "model.onnx", "manual.pdf", "table.csv.gz"], noise)
    others |= dict.fromkeys(["recorder.db-wal", "index.sqlite3", "font.ttf", "libplay.so"], noise)
    with zipfile.ZipFile(tmp_path / "player.zip", "w") as archive:
        archive.writestr("player/player.exe", noise)
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "readme.txt").symlink_to("nowhere")
    footage = find_footage([tmp_path])
    assert (names(footage), footage.failed) == (["a.mp4"], [])


def test_what_may_be_footage_is_named(tmp_path):
    video = write_video(tmp_path / "a.xyz", range(20), format="h264")
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(video, "a.h264")
    (tmp_path / "share").symlink_to("/nowhere/at/all")
    (tmp_path / "b.xyz").touch()
    (tmp_path / "locked.enc").write_bytes(np.random.default_rng(0).bytes(300_000))
    packed = dict.fromkeys(["split.7z.001", "a.mp4.gpg", "cut.zip"], "archive")
    for name in packed:
        (tmp_path / name).write_bytes(bytes(999))
    causes = {file.name: cause for file, cause in find_footage([tmp_path]).failed}
    words = {"export.zip": "archive", "share": "link", "b.xyz": "no video", "locked.enc": "may be footage"}
    words |= packed
    assert causes.keys() == words.keys()
    assert all(word in causes[name] for name, word in words.items())


def test_only_thumbnails_and_the_cache_are_left_out(tmp_path):
    write_video(tmp_path / "a.mp4", range(5))
    write_video(tmp_path / "cache" / "clips" / "1.mp4", range(5))
    (tmp_path / "cache" / "CACHEDIR.TAG").touch()
    for folder in ("Snap Fitness", "snapshots", "thumbs"):
        snapshots(tmp_path / folder, "{1}.jpg", range(12))
    footage = find_footage([tmp_path])
    assert names(footage) == ["a.mp4", "Snap Fitness", "snapshots"]
    assert "thumbs" in footage.notes[0]


def test_a_few_snapshots_that_are_left_out_are_named(tmp_path):
    write_video(tmp_path / "a.mp4", range(5))
    snapshots(tmp_path / "porch", "{0:%Y%m%d_%H%M%S}.jpg", range(6))
    assert "porch" in find_footage([tmp_path]).notes[0]


def test_snapshots_in_a_folder_for_each_minute(tmp_path):
    snapshots(tmp_path / "door" / "2027-01-05" / "22" / "00", "{0:%S}.jpg", range(20))
    (recording,) = find_footage([tmp_path]).recordings
    assert (recording.camera, recording.files[0].start_time) == ("door", TEN)
    assert seen(recording) == [(second, second) for second in range(20)]


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("door_{0:%Y%m%d_%H%M%S}.jpg", range(12)),
        ("door_{0:%Y-%m-%d %H.%M.%S}.png", range(0, 60, 5)),
        ("door_{0:%Y%m%d%H%M%S}-{1:02}.jpg", [n / 2 for n in range(12)]),
        ("{1:04}_door_{0:%Y%m%d_%H%M}.jpg", range(0, 720, 60)),
    ],
)
def test_snapshots_take_their_times_from_their_names(tmp_path, name, seconds):
    snapshots(tmp_path, name, seconds)
    cv2.imwrite(str(tmp_path / "latest.jpg"), numbered(99))
    (recording,) = find_footage([tmp_path]).recordings
    assert (recording.camera, recording.files[0].start_time) == ("door", TEN)
    assert seen(recording) == [(second, number) for number, second in enumerate(seconds)]
    assert not any(at.after_break for at, _ in Reader(recording).frames())
    assert source_of(VideoStatus.of(recording.files[0])).snapshots == recording.files[0].snapshots


def test_snapshots_of_several_cameras_and_folders(tmp_path):
    for camera in ("door", "yard"):
        snapshots(tmp_path / "2027-01-05", camera + "_{0:%Y%m%d_%H%M%S}.jpg", [*range(7080, 7140, 10), 7190])
        snapshots(tmp_path / "2027-01-06", camera + "_{0:%Y%m%d_%H%M%S}.jpg", range(7200, 7230, 10))
    door, yard = find_footage([tmp_path]).recordings
    assert (door.camera, yard.camera) == ("door", "yard")
    assert [at.time for at, _ in Reader(door).frames()] == [0, 10, 20, 30, 40, 50, 110, 120, 130, 140]
    assert [pause[:2] for pause in Reader(door).scan(door.files[0]).pauses] == [(60, 110)]


@pytest.mark.parametrize("count", [30, 70])
def test_frame_numbers_below_a_date_are_no_times(tmp_path, count):
    snapshots(tmp_path / "2027-01-05", "{1:06}.jpg", range(count))
    (recording,) = find_footage([tmp_path]).recordings
    assert (recording.files[0].start_time, recording.files[0].duration) == (None, count / 25)


@pytest.mark.parametrize(("contrast", "is_copy"), [(0, False), (8, False), (14, False), (14, True)])
def test_only_a_duplicate_is_dropped(tmp_path, contrast, is_copy):
    def clip(name, contrast, seed):
        def draw(number):
            picture = np.random.default_rng([seed, number]).normal(30, 2, (180, 320, 1)).repeat(3, 2)
            picture[80:100, 5 * number : 5 * number + 8] += contrast
            return picture.astype(np.uint8)

        write_video(tmp_path / name, range(60), draw=draw, options={"crf": "18"})

    clip("yard_20270105_2200.mp4", contrast * is_copy, 0)
    clip("yard_20270105_2200 (2).mp4", contrast, int(not is_copy))
    assert sum(len(seen(video)) for video in find_footage([tmp_path]).recordings) == (60 if is_copy else 120)


def test_a_camera_keeps_its_name_when_an_input_is_added(tmp_path):
    def cameras(*inputs):
        return [video.camera for video in find_footage([tmp_path / name for name in inputs]).recordings]

    for name in ("mon/door_20270104_220000", "tue/door_20270105_220000", "shop/door_20270104_220000"):
        write_video(tmp_path / f"{name}.mp4", range(5))
    assert cameras("mon") == ["door"]
    assert cameras("mon", "tue") == ["door", "door"]
    assert cameras("mon", "shop") == ["door", "shop/door"]


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """Holds `tmp_path`, and lists the ranges that are fetched."""
    store, fetched, fetch = fsspec.filesystem("memory"), [], files._fetch
    for second in (0, 5):
        write_video(tmp_path / "door" / f"20270105_22000{second}.mp4", range(20 * second, 20 * second + 100))
    snapshots(tmp_path / "yard", "{0:%Y%m%d_%H%M%S}.jpg", range(12))
    root = f"memory://{os.urandom(4).hex()}"
    store.put(f"{tmp_path}/", root, recursive=True)
    for size in ("BLOCK", "_FIRST_BLOCK", "_LAST_BLOCK"):
        monkeypatch.setattr(blocks, size, 1000)
    monkeypatch.setattr(files, "_fetch", lambda *part: fetched.append(part) or fetch(*part))
    yield root, fetched
    store.rm(root, recursive=True)


def test_a_store_is_read_as_a_disk_is_and_each_byte_once(tmp_path, bucket):
    root, fetched = bucket
    memo = {}
    stored, local = find_footage([root], memo=memo), find_footage([tmp_path])
    assert names(stored) == names(local)
    assert list(map(seen, stored.recordings)) == list(map(seen, local.recordings))
    assert len(fetched) == len(set(fetched)) > 4
    fetched.clear()
    blocks._BLOCKS._held.clear()
    assert find_footage([root], memo=memo).recordings == stored.recordings
    assert not fetched


@pytest.mark.parametrize("jitter", [0, 0.002])
def test_planning_fetches_little_of_a_short_mp4(tmp_path, bucket, jitter):
    root, fetched = bucket
    times = [frame / RATE + jitter * (frame % 3) for frame in range(10 * RATE)]
    video = write_video(tmp_path / "ten.mp4", range(10 * RATE), rate=1000, times=times, draw=noise)
    fsspec.filesystem("memory").put(str(video), f"{root}/ten.mp4")
    (recording,) = find_footage([f"{root}/ten.mp4"]).recordings
    assert recording.rate == pytest.approx(RATE, rel=0.01)
    assert sum(end - start for _, start, end in fetched) < 0.25 * video.stat().st_size


def test_workers_share_what_was_fetched(tmp_path_factory, bucket, monkeypatch):
    root, fetched = bucket
    monkeypatch.setattr(blocks._BLOCKS, "sharing", blocks.InFolder(tmp_path_factory.mktemp("blocks")))
    door = find_footage([root]).recordings[0]
    first = seen(door)
    blocks._BLOCKS._held.clear()
    assert seen(door) == first
    assert len(fetched) == len(set(fetched))


def test_what_a_store_refuses_is_a_gap(bucket):
    root, _ = bucket
    door = find_footage([root]).recordings[0]
    blocks._BLOCKS._held.clear()
    fsspec.filesystem("memory").rm(door.files[1].url)
    assert len(seen(door)) == 100
    assert [gap[:2] for gap in Reader(door).scan(door.files[1]).gaps] == [(0, 5)]

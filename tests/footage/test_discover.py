"""Which files are footage, and what they are called."""

import json
import os
from pathlib import Path

import cv2
import pytest
from support.videos import number_of, numbered, reader_of, write_video

from watchgraph import UsageError
from watchgraph.catalog.discover import find_footage


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", range(10)).read_bytes()


@pytest.fixture
def put(tmp_path, clip):
    image = cv2.imencode(".jpg", numbered(0))[1].tobytes()

    def put(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(
                {".jpg": image, ".srt": b"1", ".db": b"1"}.get(Path(name).suffix, clip)
            )

    return put


def files_in(*inputs):
    footage = find_footage(inputs)
    assert not footage.failed
    return [file for recording in footage.recordings for file in recording.files]


def test_folders_are_searched_in_depth_and_natural_order(tmp_path, put):
    wanted = ["2.MP4", "10.mp4", "a/3.mov", "B/export.bin", "B/x.mp4"]
    put(*wanted, "._2.MP4", ".trash/4.mp4", "@eaDir/5.mp4", "2.srt", "Thumbs.db", "2.jpg", "B/x.lrv")
    put(*(f"B/thumbs/{i}.jpg" for i in range(20)))
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert [file.name for file in files_in(tmp_path, tmp_path / "10.mp4")] == wanted


def test_image_folders_are_videos(tmp_path, put):
    put("walk/a.mp4", *(f"walk/img/{i}.jpg" for i in range(12)))
    assert [(file.name, file.duration) for file in files_in(tmp_path)] == [
        ("walk/a.mp4", 0.5),
        ("walk/img", 0.48),
    ]
    assert files_in(tmp_path / "walk" / "img")[0].name == "img"


def test_images_come_in_natural_order(tmp_path):
    for number in range(12):
        cv2.imwrite(
            str(tmp_path / f"{number}.{('png', 'jpg', 'bmp', 'tif', 'webp', 'ppm')[number % 6]}"),
            numbered(number),
        )
    assert [(at.time, number_of(frame)) for at, frame in reader_of(tmp_path, fps=2).frames()] == [
        (number / 2, number) for number in range(12)
    ]


def test_our_own_results_are_passed_over(tmp_path, put):
    put("out/mine.mp4", "out/mine/clips/1.mp4", "out/mine/masks/0.jpg", "out/.watchgraph/x")
    lines = [json.dumps([name, 1]) for name in ("mine/clips/1.mp4", "mine/masks/0.jpg")]
    (tmp_path / "out/.watchgraph/written.jsonl").write_text("\n".join([*lines, '["cut sh']))
    assert [file.name for file in files_in(tmp_path)] == ["out/mine.mp4"]


def test_names_and_folders_are_unique_and_safe(tmp_path, put):
    odd = [
        "V.mp4",
        "run.json",
        "con.mp4",
        "a:b?.mp4",
        "new\nline.mp4",
        os.fsdecode(b"caf\xe9.mp4"),
        "x" * 250 + ".mp4",
    ]
    put("a/v.mp4", "b/v.mp4", "b/v2.mp4", "b/V2.mp4", *(f"b/{name}" for name in odd))
    files = files_in(tmp_path / "a", tmp_path / "b")
    assert {"a/v.mp4", "b/v.mp4", "v2.mp4", "V2.mp4", "caf%E9.mp4"} < {file.name for file in files}
    folders = {file.folder.lower() for file in files}
    assert len(folders) == len(files) == 11
    assert not folders & {"run.json", *(file.name.lower() for file in files)}
    assert all(len(folder.encode()) < 255 and not set(folder) & set(":?\n") for folder in folders)


def test_the_version_follows_the_content(tmp_path, put):
    put("v.mp4")
    path = tmp_path / "v.mp4"
    before, status = files_in(path)[0].version, path.stat()
    assert files_in(path)[0].version == before
    path.write_bytes(path.read_bytes().replace(b"x264 - core", b"x264 - CORE"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert files_in(path)[0].version != before


@pytest.mark.parametrize(
    ("name", "message"),
    [("nothing", "does not exist"), ("notes", "holds no videos"), ("rtsp://cam/1", "local files")],
)
def test_wrong_inputs_are_usage_errors(tmp_path, put, monkeypatch, name, message):
    put("notes/a.srt")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        find_footage([Path(name)])

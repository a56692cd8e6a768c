"""`parts/review` and the overlay, run by the engine."""

import re
from urllib.parse import unquote

import pytest
from support.engine import tables
from support.review import pictures_of, rows_of

import watchgraph
from watchgraph.scene import RUN, Person, Scene, travel


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    scene = Scene([Person(travel(3.0, (0.2, 0.6), (0.7, 0.6)))], seconds=10)
    return scene.save(tmp_path_factory.mktemp("in") / "入口 50%d [0@1].MP4", 160, 120, 10)


@pytest.mark.parametrize("clips", [True, False])
def test_the_report_links_to_what_the_run_wrote(footage, tmp_path, clips):
    out = tmp_path / "out"
    watchgraph.run("motion", [footage], output=out, set={"clips": clips}, workers=1, cache=False)
    [row] = rows_of(out / "events.csv")
    page = (out / "report.html").read_text("utf-8")
    links = {unquote(link) for link in re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page)}
    assert all((out / link).is_file() for link in links)
    assert any(link.endswith(".jpg") for link in links)
    assert (row["clip"] in links) == clips == any(out.rglob("*.mp4"))


def test_a_table_of_the_users_is_not_taken_for_the_runs(footage, tmp_path):
    theirs = "video,start_s,end_s,first_frame,last_frame,kind,score\nparty.mp4,1,2,3,4,dance,1\n"
    (tmp_path / "events.csv").write_text(theirs)
    results = watchgraph.run("masks", footage, tmp_path, end=1, workers=1, cache=False)
    assert results.complete and (tmp_path / "events.csv").read_text() == theirs
    with pytest.raises(watchgraph.UsageError, match="the run wrote no"):
        _ = results.events


def test_clips_and_thumbnails_made_in_pieces_are_those_made_in_one_go(tmp_path):
    people = [Person(travel(start, (-0.1, 0.6), (1.1, 0.6), speed=RUN)) for start in (1, 9, 17)]
    video = Scene(people, seconds=24).save(tmp_path / "yard.mp4", 160, 120, 10)
    for segment in (0, 1.5):
        settings = {"method": "difference", "video.skip_still": False, "video.segment": segment}
        watchgraph.run("motion", video, tmp_path / str(segment), set=settings, workers=1, cache=False)
    assert [bool(row["clip"]) for row in rows_of(tmp_path / "0" / "events.csv")] == [True] * 3
    assert tables(tmp_path / "1.5") == tables(tmp_path / "0")


def test_the_overlay_leaves_the_video_split(footage, tmp_path):
    nodes = {
        "video": {"use": "source.video", "rate": 5, "segment": 4},
        "gray": {"use": "image.gray", "from": "video"},
        "foreground": {"use": "parts/foreground", "from": "gray"},
        "blobs": {"use": "detect.blobs", "from": "foreground"},
        "overlay": {"use": "sink.overlay", "from": {"detections": "blobs"}},
    }
    results = watchgraph.run({"nodes": nodes}, [footage], output=tmp_path / "out", workers=1, cache=False)
    assert results.status.segments > 1
    assert len(pictures_of(results.folder / results.videos[0].folder / "overlay.mp4")) == 100

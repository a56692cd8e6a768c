import os
import shutil

import pytest
from support.live import film, walks, watching

import watchgraph
from watchgraph.scene import Scene

pytestmark = pytest.mark.slow


def test_a_recorders_files_are_joined_waited_for_and_analysed_once(tmp_path):
    folder, clip = tmp_path / "recorder", film(tmp_path / "clip.mp4", walks(8, 3))
    (folder / "door").mkdir(parents=True)
    first, second, third = (folder / f"door/2027-01-05_22-00-{second:02}.mp4" for second in (0, 8, 16))
    shutil.copy(clip, first)
    second.write_bytes(clip.read_bytes()[:2000])
    with watching("motion", [folder], folder / "out") as live:
        live.wait(lambda: live.state()["frames"])
        shutil.copy(clip, second)
        live.wait(lambda: live.seconds > 15.9)
    assert len({video.recording for video in live.results.videos}) == 1
    shutil.copy(clip, third)
    with watching("motion", [folder], folder / "out") as live:
        live.wait(lambda: live.seconds > 23.9)
    assert len(live.hook.told("motion", "start")) == 1
    saved = watchgraph.run("motion", folder / "door", tmp_path / "again", workers=1)
    assert live.results.complete and len(saved.events) == 3
    ours, theirs = (
        [(e.camera, e.start_time[:19]) for e in results.events] for results in (live.results, saved)
    )
    assert ours == theirs
    assert sorted((folder / "door").iterdir()) == [first, second, third]


def test_of_a_file_that_grows_after_all_only_the_rest_is_analysed(tmp_path):
    (folder := tmp_path / "door").mkdir()
    file, scene = folder / "2027-01-05_22-00-00.ts", walks(16, 2, 11)
    film(file, Scene(scene.actors, 8))
    with watching("motion", [folder], tmp_path / "out") as live:
        live.wait(lambda: live.seconds > 7.9)
        film(tmp_path / "longer.ts", scene).replace(file)
        live.wait(lambda: live.seconds > 15.9)
    assert live.seconds == pytest.approx(16, abs=0.1)
    assert [round(event.start_s) for event in live.results.events] == [2, 11]


def test_old_footage_is_analysed_but_is_no_alert(tmp_path):
    (folder := tmp_path / "door").mkdir()
    os.utime(film(folder / "clip.mp4", walks(8, 3)), (1e9, 1e9))
    with watching("motion", [folder], tmp_path / "out") as live:
        live.wait(lambda: live.seconds > 7.9)
    assert [event.start_time[:4] for event in live.results.events] == ["2001"] and not live.hook.alerts

"""Results that move to `earlier/`: when they have grown large, and when they are someone else's."""

import os
import pickle

import pytest
from support.live import film, http_camera, played_at_once, walks, watching

from watchgraph import Results
from watchgraph.live.archive import Archive

pytestmark = pytest.mark.slow


def all_results(folder):
    return [Results(path) for path in (*sorted(folder.glob("earlier/*")), folder)]


def has_analysed(live, seconds):
    folders = *live.folder.glob("earlier/*"), live.folder
    listed = (Results(folder).videos for folder in folders if (folder / "run.json").exists())
    return (
        sum({video.name: video.duration_s for videos in listed for video in videos}.values()) > seconds - 0.1
    )


def recorder_file(folder, second):
    (folder / "door").mkdir(parents=True, exist_ok=True)
    draft = film(folder.with_name("clip.mp4"), walks(8, 3))
    return draft.replace(folder / f"door/2027-01-05_22-00-{second:02}.mp4")


def test_large_results_move_whole_and_no_file_is_lost_or_analysed_twice(tmp_path):
    folder, output = tmp_path / "recorder", tmp_path / "out"
    for seconds in ((0, 20), (40,)):
        for second in seconds:
            recorder_file(folder, second)
        with watching("motion", [folder], output, {"most_files": 2}) as live:
            live.wait(lambda: list(output.glob("earlier/*")) and has_analysed(live, 8 + seconds[-1] * 0.4))  # noqa: B023
    earlier, present = all_results(output)
    assert [[event.start_time[17:19] for event in r.events] for r in (earlier, present)] == [
        ["03", "23"],
        ["43"],
    ]
    assert all((r.folder / event.clip).is_file() for r in (earlier, present) for event in r.events)
    assert [(s.state, s.seconds) for s in present.status.account] == [("not recorded", 12), ("analysed", 8)]
    assert "before 2027-01-05 22:00:28" in present.status.notes[0]
    assert len(list(output.glob(".watchgraph/live/cameras/door/entries/*"))) == 1


def test_tracks_move_with_their_pictures_and_keep_still_removes_their_footage(tmp_path):
    scene, output = film(tmp_path / "scene.mp4", walks(8, 2)), tmp_path / "out"
    for turn in (1, 2):
        with (
            played_at_once(scene) as address,
            watching("anomaly", [f"door={address}"], output, {"most_files": 1}) as live,
        ):
            live.wait(lambda: len(list(output.glob("earlier/*"))) == turn)  # noqa: B023
    with http_camera(scene) as address, watching("anomaly", [f"door={address}"], output, keep="1B"):
        pass
    results = all_results(output)
    pictures = [[(r.folder / picture).is_file() for picture in r.find()["picture"]] for r in results]
    assert pictures == [[True], [True], []] and not list(output.glob("footage/door/*"))
    assert len(list(output.glob("door/*"))) == 1


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("secret", "ab")
def test_pickles_that_someone_else_wrote_run_no_code(tmp_path, monkeypatch, secret):
    scene, output = film(tmp_path / "scene.mp4", walks(6, 2)), tmp_path / "out"
    monkeypatch.setenv("WATCHGRAPH_SECRET", "a" * 32)
    with played_at_once(scene) as address, watching("anomaly", [f"door={address}"], output) as live:
        live.wait(lambda: live.seconds > 5.9)
    private, trap = output / ".watchgraph/live/cameras/door", pickle.dumps(Trap(tmp_path / "sprung"))
    for name in ("baseline", "entries/0", "additions/0"):
        (private / name).write_bytes(bytes(32) + trap)
    (private / "journals/0").write_bytes((32 + len(trap)).to_bytes(8) + bytes(32) + trap)
    monkeypatch.setenv("WATCHGRAPH_SECRET", secret * 32)
    with played_at_once(scene) as address, watching("anomaly", [f"door={address}"], output) as live:
        live.wait(lambda: has_analysed(live, 12))
    assert not (tmp_path / "sprung").exists()
    assert [len(results.movement) for results in all_results(output)] == ([2] if secret == "a" else [1, 1])
    assert live.results.complete == (secret == "b")


def test_a_cleared_cache_and_a_crash_while_moving_lose_nothing(tmp_path, monkeypatch):
    folder, output = tmp_path / "recorder", tmp_path / "out"
    (outside := tmp_path / "mine").mkdir()
    for second in (0, 20, 40):
        monkeypatch.setenv("WATCHGRAPH_CACHE", str(tmp_path / f"cache{second}"))
        recorder_file(folder, second)
        with watching("motion", [folder], output) as live:
            live.wait(lambda: has_analysed(live, 8 + second * 0.4))  # noqa: B023
        if second == 20:
            status = live.results.status
            entries = output.glob(".watchgraph/live/cameras/door/entries/*")
            status.videos[0].folder = "../mine"
            Archive.begin(output, status, entries, []).carry_out(output)
    assert [len(results.events) for results in all_results(output)] == [2, 1] and outside.exists()

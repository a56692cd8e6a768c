import math
import re
import threading
from collections.abc import Iterator
from pathlib import Path

import av
import pytest
from support.live import AT_ONCE, FirstFrame, clock, film, http_camera, played_at_once, walks, watching

import watchgraph
from watchgraph import OutputError, load_graph
from watchgraph.demo import demo_scene
from watchgraph.live.plan import verdict
from watchgraph.live.secret import live_seal
from watchgraph.scene import RUN, Person, Scene, travel

pytestmark = pytest.mark.slow


def moments(results):
    return [(e.kind, e.camera, clock(e.start_time), e.end_s - e.start_s) for e in results.events]


def assert_same_events(live, saved, within):
    assert [event[:2] for event in moments(live)] == [event[:2] for event in moments(saved)]
    for ours, theirs in zip(moments(live), moments(saved), strict=True):
        assert ours[2:] == pytest.approx(theirs[2:], abs=within, rel=0)


@pytest.mark.parametrize("b_frames", ["0", "2"])
def test_motion_finds_what_run_finds_on_the_saved_files_and_tells_each_event_twice(tmp_path, b_frames):
    scene = film(tmp_path / "scene.mp4", walks(24, 4, 14), bf=b_frames)
    with (
        played_at_once(scene) as address,
        watching("motion", [f"door={address}"], tmp_path / "out", {"file_seconds": 5}) as live,
    ):
        live.wait(lambda: live.seconds > 23.9)
    results = live.results
    assert results.complete and len(results.videos) > 2 and len(results.events) == 2
    assert sum(video.frames for video in results.videos) == 24 * 20
    assert {stretch.state for stretch in results.status.account} == {"analysed"}
    saved = watchgraph.run("motion", tmp_path / "out/footage", tmp_path / "again", workers=1)
    assert_same_events(results, saved, 0.3)

    starts, ends = live.hook.alerts[::2], live.hook.alerts[1::2]
    for event, start, end in zip(results.events, starts, ends, strict=True):
        assert (start["state"], end["state"], start["id"]) == ("start", "end", end["id"])
        assert (end["camera"], end["start_time"], end["reason"]) == ("door", event.start_time, event.reason)
        assert start["picture_base64"] and (results.folder / start["picture"]).exists()
        with av.open(results.folder / event.clip) as clip:
            assert clip.duration / 1e6 > event.end_s - event.start_s + 2


def test_anomaly_from_a_model_finds_what_run_finds_and_its_tracks_can_be_asked_for(tmp_path):
    scene = film(tmp_path / "scene.mp4", demo_scene(), 320, 240, 25, bf="0")
    watchgraph.run("learn", scene, tmp_path / "learned", workers=1)
    settings = {"model": tmp_path / "learned/model.npz", "clips": False}
    with (
        played_at_once(scene) as address,
        watching(
            "anomaly", [f"door={address}"], tmp_path / "out", {"file_seconds": 10}, set=settings
        ) as live,
    ):
        live.wait(lambda: live.seconds > 25.9)
    saved = watchgraph.run("anomaly", tmp_path / "out/footage", tmp_path / "again", workers=1, set=settings)
    assert live.results.complete and saved.events
    assert_same_events(live.results, saved, 0.5)
    assert len(live.hook.alerts) == 2 * len(saved.events)
    assert len(live.results.find()["track"]) == pytest.approx(len(saved.find()["track"]), abs=1)


def test_on_a_scene_that_is_busy_from_the_start_an_alert_does_not_wait_for_the_background(tmp_path):
    walker = Person(travel(0, (0.1, 0.4), (0.9, 0.4), height=0.23), 0.23)
    runner = Person(travel(1, (1.06, 0.7), (-0.06, 0.7), speed=RUN, height=0.23), 0.23)
    scene, told = (
        film(tmp_path / "scene.mp4", Scene([walker, runner], 8), 320, 240, bf="0"),
        threading.Event(),
    )

    def play(camera):
        camera.play(scene, AT_ONCE)
        told.wait()

    with (
        http_camera(scene, play) as address,
        watching("anomaly", [f"door={address}"], tmp_path / "out") as live,
    ):
        live.wait(lambda: live.hook.told("running", "start"))
        told.set()


def test_a_second_run_adds_to_the_results_and_to_the_baseline(tmp_path):
    scene, seen = film(tmp_path / "scene.mp4", walks(6, 2)), []
    for turn in (1, 2):
        with (
            played_at_once(scene) as address,
            watching("anomaly", [f"door={address}"], tmp_path / "out") as live,
        ):
            live.wait(lambda turn=turn: live.seconds > 5.9 * turn)
        sums = live_seal().open((tmp_path / "out/.watchgraph/live/cameras/door/baseline").read_bytes())
        survey = next(value for link, value in sums.items() if link.node == "seen.survey")
        seen.append(sum(view.busy_seconds for view in survey.views))
    assert len(live.results.videos) == 2 and len(live.results.movement) == 2
    assert seen[0] > 1 and seen[1] == pytest.approx(2 * seen[0], rel=0.1)


def test_a_rule_of_the_site_is_an_alert(tmp_path):
    scene = film(tmp_path / "scene.mp4", walks(10, 3))
    with played_at_once(scene) as address:
        camera = {"stream": address, "lines": {"gate": [[0.5, 0], [0.5, 1]]}}
        site = {
            "timezone": "Asia/Tokyo",
            "cameras": {"door": camera},
            "rules": {"through": {"cross": "gate"}},
        }
        with watching("anomaly", [], tmp_path / "out", site=site) as live:
            live.wait(lambda: live.seconds > 9.9)
    (alert,) = live.hook.told("through", "start")
    assert alert["start_time"].endswith("+09:00")
    assert [event.kind for event in live.results.events].count("through") == 1


def test_a_node_that_gives_its_events_only_at_the_end_works_once_for_each_file(tmp_path):
    nodes = {"video": {"use": "source.video"}, "gray": {"use": "image.gray", "from": "video"}}
    nodes |= {
        "own": {"use": FirstFrame, "from": "gray"},
        "table": {"use": "sink.events", "from": {"events": "own"}},
    }
    scene = film(tmp_path / "scene.mp4", walks(4))
    with (
        played_at_once(scene) as address,
        watching({"nodes": nodes}, [f"door={address}"], tmp_path / "out", {"file_seconds": 2}) as live,
    ):
        live.wait(lambda: live.seconds > 3.9)
    assert [event.video for event in live.results.events] == [video.name for video in live.results.videos]
    assert len(live.hook.told("first", "start")) == len(live.hook.told("first", "end")) == 2
    assert "'own' gives no EventChanges" in verdict(load_graph({"nodes": nodes}))


class Brightest(watchgraph.Node):
    def process(self, image: watchgraph.Gray) -> None: ...

    def finish(self) -> float: ...


class Relative(watchgraph.Node):
    def start(self, peak: float) -> None: ...

    def process(self, at: watchgraph.Stamp) -> watchgraph.Score: ...


class Hindsight(watchgraph.Node):
    def answers_within(self) -> float:
        return math.inf

    def process(self, image: watchgraph.Gray) -> Iterator[watchgraph.Score]: ...


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"own": {"use": Hindsight, "from": "gray"}}, "'own' .* answers only at the end"),
        (
            {"peak": {"use": Brightest, "from": "gray"}, "own": {"use": Relative, "from": "peak"}},
            "'own' waits for what 'peak' .* `merge_pieces`",
        ),
    ],
)
def test_the_node_that_keeps_a_graph_from_running_live_is_named(own, cause):
    nodes = {"video": {"use": "source.video"}, "gray": {"use": "image.gray", "from": "video"}} | own
    nodes["events"] = {"use": "events.threshold", "from": "own"}
    nodes["table"] = {"use": "sink.events", "from": {"events": "events"}}
    assert re.match(f"It cannot run live: {cause}", verdict(load_graph({"nodes": nodes})))


@pytest.mark.parametrize("graph", ["anomaly", "motion"])
def test_the_graphs_that_raise_events_can_run_live_with_rules(graph):
    assert verdict(load_graph(graph, {"rules": {"stay": {"for": 5}}})) == "It can run live."


def test_keep_removes_the_oldest_footage_and_nothing_else(tmp_path):
    scene, footage = film(tmp_path / "scene.mp4", walks(24, 3, 17)), tmp_path / "out/footage/door"
    footage.mkdir(parents=True)
    others = [footage / "mine.mp4", footage / "2001-01-01T00-00-00.000+0000.mp4"]
    for file in others:
        file.write_bytes(scene.read_bytes())
    limit = scene.stat().st_size * 3 // 4
    with (
        played_at_once(scene) as address,
        watching("motion", [f"door={address}"], tmp_path / "out", keep=f"{limit}B") as live,
    ):
        live.wait(lambda: live.seconds > 23.9)
    kept = [Path(video.path).exists() for video in live.results.videos]
    assert kept == sorted(kept) and not kept[0] and kept[-1]
    assert sum(file.stat().st_size for file in footage.iterdir() if file not in others) <= limit
    assert all(file.exists() for file in others)
    assert [(live.folder / event.clip).is_file() for event in live.results.events] == [True, True]


def test_results_that_no_live_run_wrote_are_left_alone(tmp_path):
    (tmp_path / "events.csv").write_text("mine")
    with (
        pytest.raises(OutputError, match=r"events\.csv is not from a live run"),
        played_at_once(None) as address,
        watching("motion", [address], tmp_path),
    ):
        pass
    assert (tmp_path / "events.csv").read_text() == "mine"

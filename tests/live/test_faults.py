import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import pairwise

import pytest
from support.live import (
    AT_ONCE,
    Fragile,
    Slow,
    Stalling,
    Watched,
    clock,
    film,
    filming,
    http_camera,
    motion_through,
    played_at_once,
    walks,
    watching,
)
from support.servers import Camera, Hook, answer, mediamtx, wait_until, web_server

from watchgraph.scene import Person, Scene, travel

pytestmark = pytest.mark.slow
PASSWORD = "hunter2@x"


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    return film(tmp_path_factory.mktemp("scenes") / "quiet.mp4", walks(2), bf="0")


@pytest.fixture(scope="module")
def pacing(tmp_path_factory):
    """Played in a loop, it is one event that never ends."""
    path = travel(0, (0.2, 0.7), (0.8, 0.7), (0.2, 0.7), speed=1.6 / 4 / 0.35, height=0.35)
    return film(tmp_path_factory.mktemp("scenes") / "pacing.mp4", Scene([Person(path, 0.35)], 4), bf="0")


@pytest.mark.parametrize("fault", ["drop", "stall", "jump", "size"])
def test_over_rtsp_it_reconnects_after_a_fault_and_records_the_hole(tmp_path, quiet, fault):
    limits = {"stall": 3, "silence": 4} if fault in ("drop", "stall") else {}
    larger = film(tmp_path / "larger.mp4", walks(2), 256, 192, bf="0", x264opts="repeat-headers=1")
    with mediamtx(tmp_path) as port:
        url = f"rtsp://127.0.0.1:{port}/door"
        with watching("motion", [f"door={url}"], tmp_path / "out", limits) as live:

            def is_past_a_break():
                videos, newest = live.results.videos[before:], live.state()["last_frame"]
                return videos and clock(newest) > clock(videos[-1].start_time) + videos[-1].duration_s

            def is_silent():
                return live.state()["state"] == "silent"

            with Camera(url, quiet) as camera:
                camera.loop(quiet, lambda: live.state()["frames"])
                before = len(live.results.videos)
                if fault == "stall":
                    live.wait(is_silent)
                if fault == "jump":
                    camera.time += 3600
                if fault != "drop":
                    camera.loop(larger if fault == "size" else quiet, is_past_a_break)
            if fault == "drop":
                live.wait(is_silent)
                with Camera(url, quiet) as camera:
                    camera.loop(quiet, is_past_a_break)
    videos = live.results.videos
    assert len({video.recording for video in videos}) > 1
    assert (videos[0].width, videos[-1].width) == (192, 256 if fault == "size" else 192)
    assert clock(videos[-1].start_time) - clock(videos[0].start_time) < 3000
    if fault in ("drop", "stall"):
        assert "not recorded" in [stretch.state for stretch in live.results.status.account]
        ids = [[alert["id"] for alert in live.hook.told("silent", state)] for state in ("start", "end")]
        assert ids[0] == ids[1] != []


def test_a_camera_that_pauses_is_not_reconnected_and_the_pause_is_not_quiet(tmp_path, pacing):
    live = Watched(tmp_path / "out", None)

    def play(camera):
        for _ in range(3):
            camera.play(pacing, AT_ONCE)
        # Of the 120 frames that are analysed, FFmpeg and the decoder hold back the last few.
        wait_until(lambda: live.state()["frames"] > 116)
        time.sleep(3)
        camera.time += 3
        camera.play(pacing, AT_ONCE)

    with http_camera(pacing, play) as address, watching("motion", [f"door={address}"], live.folder) as run:
        run.wait(lambda: live.seconds)
    (video,) = live.results.videos
    assert video.frames == 320 and video.read_s == pytest.approx(16, abs=0.1)


def test_a_stream_that_waits_for_its_analysis_does_not_pass_for_a_camera_with_a_fast_clock(tmp_path):
    scene = film(tmp_path / "scene.mp4", walks(8), bf="0")
    graph, limits = motion_through(Stalling), {"file_seconds": 1, "drift": 2}
    with (
        played_at_once(scene) as address,
        watching(graph, [f"door={address}"], tmp_path / "out", limits) as live,
    ):
        live.wait(lambda: live.seconds > 7.9)
    starts = [clock(video.start_time) for video in live.results.videos]
    assert len(starts) == 8 and all(later - earlier > 0.99 for earlier, later in pairwise(starts))


@pytest.mark.parametrize(("silence", "note"), [(math.inf, "no footage"), (2, "not recorded")])
def test_a_camera_with_no_file_is_counted_as_unseen_while_the_run_goes_on(tmp_path, silence, note):
    with (
        web_server(lambda request: answer(request, 503)) as address,
        watching("anomaly", [f"door={address}"], tmp_path / "out", {"silence": silence}) as live,
    ):
        live.wait(lambda: live.has_begun and (math.isinf(silence) or live.results.status.account))
        counts = live.results.count(camera="door", hours="00:00-24:00")
    assert math.isnan(counts["count"][0]) and note in counts["note"][0]


def test_a_failing_node_and_a_dead_camera_stop_no_other_and_the_node_begins_anew(tmp_path):
    scene = film(tmp_path / "scene.mp4", walks(16, 10))

    with played_at_once(scene) as good, played_at_once(scene) as bad, http_camera(scene) as dead:
        cameras = {
            "good": {"stream": good},
            "bad": {"stream": bad, "set": {"breaks": True}},
            "dead": {"stream": dead},
        }
        graph, site = motion_through(Fragile, breaks=False), {"cameras": cameras}
        with watching(graph, [], tmp_path / "out", {"file_seconds": 4}, site=site) as live:
            live.wait(lambda: live.seconds > 31.9 and live.hook.told("failed", "start"))
    assert sorted(event.camera for event in live.results.events) == ["bad", "good"]
    (alert,) = live.hook.told("failed", "start")
    assert alert["camera"] == "bad" and "'own'" in alert["reason"] and "broken" in alert["reason"]
    (damaged,) = (video for video in live.results.videos if video.status != "complete")
    assert damaged.camera == "bad" and damaged.gaps[0].start_s == pytest.approx(1, abs=0.1)
    assert {stretch.state for stretch in live.results.status.account if stretch.camera == "dead"} == {
        "not recorded"
    }


def test_when_overloaded_it_thins_then_drops_and_none_of_that_passes_for_quiet(tmp_path, quiet):
    done = threading.Event()
    with (
        http_camera(quiet, lambda camera: camera.loop(quiet, done.is_set)) as address,
        watching(motion_through(Slow), [f"door={address}"], tmp_path / "out", {"backlog": 1}) as live,
    ):
        live.wait(lambda: live.state().get("frames_dropped", 0) > 40 and live.state()["frames_thinned"])
        assert live.state()["state"] == "overloaded"
        done.set()
    (video,) = live.results.videos
    assert video.status == "partial" and all("overloaded" in gap.cause for gap in video.gaps)
    assert 20 * (video.duration_s - video.read_s) == pytest.approx(live.state()["frames_dropped"], abs=3)
    assert any("cannot keep up" in line for line in live.said)


@contextmanager
def command(folder, *words):
    """The command, with limits under which a slow machine neither drops frames nor reconnects."""
    code = (
        "from watchgraph.cli.main import main; from watchgraph.live.service import Limits, watch;"
        " watch.__kwdefaults__['limits'] = Limits(backlog=600, stall=600, silence=2); main()"
    )
    with (folder / "log").open("a") as log:
        line = [sys.executable, "-c", code, "live", "motion", "-o", folder / "out", *words]
        with subprocess.Popen(line, stdout=log, stderr=log, env=os.environ | {"WORD": PASSWORD}) as process:
            try:
                yield process
            finally:
                process.kill()


def test_open_events_end_after_a_kill_and_on_sigterm_and_no_password_is_written(tmp_path, pacing):
    with mediamtx(tmp_path, PASSWORD) as port, web_server(hook := Hook()) as receiver:
        live, place = Watched(tmp_path / "out", hook), f"127.0.0.1:{port}/door"
        words = [f"door=rtsp://viewer:{PASSWORD}@{place}", f"rtsp://viewer:${{WORD}}@{place}2"]
        words += ["--notify", receiver.replace("//", "//me:${WORD}@")]

        def has_open_event(count):
            told = [alert for alert in hook.told("motion", "start") if alert["id"] not in ended()]
            state = live.state()
            is_old = (
                told and state["frames"] and clock(state["last_frame"]) > clock(told[-1]["start_time"]) + 4
            )
            return is_old and not state["alerts_waiting"] and len(hook.told("motion", "start")) >= count

        def ended():
            return {alert["id"] for alert in hook.alerts if alert["state"] == "end"}

        with filming(f"rtsp://{place}", pacing):
            with command(tmp_path, *words):
                wait_until(lambda: has_open_event(1))
                seen = live.state()["last_frame"]
            assert live.results.status.error is None
            with command(tmp_path, *words) as process:
                wait_until(
                    lambda: (
                        has_open_event(len(hook.told("motion", "end")) + 1)
                        and live.seconds
                        and clock(hook.told("motion", "start")[-1]["start_time"]) > clock(seen)
                    )
                )
                process.send_signal(signal.SIGTERM)
                assert process.wait(240) == 0
    starts, ends = ({alert["id"] for alert in hook.told("motion", state)} for state in ("start", "end"))
    assert starts == ends and len(starts) == len(hook.told("motion", "start")) == len(live.results.events)
    first = live.results.videos[0]
    assert clock(first.start_time) + first.duration_s > clock(seen) - 2
    assert live.state()["state"] == "stopped"
    written = [tmp_path / "log", *(file for file in live.folder.rglob("*") if file.is_file())]
    assert not [file for file in written if b"hunter2" in file.read_bytes() or "hunter2" in str(file)]
    assert "hunter2" not in str(hook.alerts)

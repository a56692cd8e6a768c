"""Live cameras: agreement with `run`, the delay of an alert, how many one core serves, and a day of stream.

    python benchmarks/live.py [same] [delay] [cameras] [day] [--quick]

Needs Linux and mediamtx. With WATCHGRAPH_DETECTOR set, cameras are also counted with that detector.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from busy import busy
from common import WATCHGRAPH, data, print_table, scratch

import watchgraph
from watchgraph.demo import STAGED, demo_scene
from watchgraph.scene import RUN, WALK, Person, Scene, travel

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.live import AT_ONCE, clock, film, http_camera, played_at_once, watching
from support.servers import Camera, Hook, mediamtx, wait_until, web_server

Row = dict[str, object]


class Live:
    def __init__(self, process: subprocess.Popen[bytes], output: Path, hook: Hook) -> None:
        self.proc, self.output, self.hook = Path(f"/proc/{process.pid}"), output, hook

    def states(self) -> list[dict[str, Any]]:
        return [json.loads(file.read_bytes()) for file in self.output.glob("live/[!.]*.json")]

    def total(self, key: str) -> int:
        return sum(state[key] for state in self.states())

    def cpu(self) -> float:
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> int:
        return int((self.proc / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20

    def newest_frame(self) -> float:
        return max((clock(state["last_frame"]) for state in self.states() if state["last_frame"]), default=0)

    def delay_of(self, since: float, *kinds: str) -> float:
        """From a clock time to the first alert of these kinds that came after it."""
        told = zip(self.hook.times, self.hook.alerts, strict=False)
        times = (at for at, alert in told if alert["state"] == "start" and alert["kind"] in kinds)
        return min((at - since for at in times if at > since), default=math.inf)


@contextmanager
def live(*words: object) -> Iterator[Live]:
    """On one core, with clips and all else as by default."""
    with TemporaryDirectory(dir=scratch()) as output, web_server(hook := Hook()) as receiver:
        line = ["taskset", "-c", max(os.sched_getaffinity(0)), WATCHGRAPH, "live", *words]
        line += ["-o", output, "--notify", receiver, "--workers", 1]
        with subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as process:
            try:
                yield Live(process, Path(output), hook)
            finally:
                process.terminate()


def filmed(name: str, scene: Scene, *shape: int) -> Path:
    """With no B-frames and a keyframe every two seconds, as cameras send."""
    path = scratch(f"live-{name}.mp4")
    if not path.exists():
        film(path.with_suffix(".mov"), scene, *shape, bf="0", g=str(2 * shape[2])).replace(path)
    return path


def same(graph: str, name: str, with_model: bool) -> Row:
    """Each video is a camera. Then `run` analyses what was saved of them."""
    videos = sorted(data("behaviour", name, "videos").iterdir())
    with TemporaryDirectory(dir=scratch()) as temporary, ExitStack() as stack:
        folder, settings = Path(temporary), dict[str, object](clips=False)
        if with_model:
            watchgraph.run("learn", videos[0].parent, folder / "model", workers=1)
            settings["model"] = folder / "model/model.npz"
        addresses = [stack.enter_context(played_at_once(video)) for video in videos]
        sources = [f"camera{number}={address}" for number, address in enumerate(addresses)]
        with watching(graph, sources, folder / "live", set=settings, workers=1) as run:
            wait_until(lambda: run.has_begun and len(run.results.videos) == len(videos), patience=1800)
        ours = run.results.events
        theirs = watchgraph.run(
            graph, folder / "live/footage", folder / "run", workers=1, set=settings
        ).events

    def start(event: watchgraph.EventRow) -> float:
        return clock(event.start_time)

    def overlap(one: watchgraph.EventRow, other: watchgraph.EventRow) -> bool:
        return one.camera == other.camera and one.start_s <= other.end_s and other.start_s <= one.end_s

    pairs = [
        (event, match) for event in theirs if (match := next((e for e in ours if overlap(e, event)), None))
    ]
    return {
        "graph": graph,
        "footage": name,
        "baseline": "one model" if with_model else "none" * (graph == "anomaly"),
        "events of run": len(theirs),
        "also live": len(pairs),
        "of the same kind": sum(event.kind == match.kind for event, match in pairs),
        "starting within 0.5 s": sum(abs(start(event) - start(match)) <= 0.5 for event, match in pairs),
        "live only": sum(not any(overlap(event, other) for other in theirs) for event in ours),
    }


def delay(url: str, folder: Path, repeats: int) -> Iterator[Row]:
    square, shape = demo_scene(), (768, 576, 25)
    path = travel(3, (-0.04, 0.7), (1.04, 0.7), speed=WALK, height=0.23)
    empty = filmed("empty", Scene([], 2, noise=1.0, ground=square.ground), *shape)
    walk = filmed("walk", Scene([Person(path, 0.23)], 16, noise=1.0, ground=square.ground), *shape)
    site = {
        "cameras": {"door": {"lines": {"gate": [[0.5, 0], [0.5, 1]]}}},
        "rules": {"gate": {"cross": "gate"}},
    }
    (folder / "site.yaml").write_text(json.dumps(site))
    cases = [
        (["anomaly"], filmed("square", square, *shape), {staged.kind: staged.start for staged in STAGED[1:]}),
        (["motion"], walk, {"motion": path[0][0]}),
        (["anomaly", "--site", folder / "site.yaml"], walk, {"gate": (path[0][0] + path[1][0]) / 2}),
    ]
    for words, footage, starts in cases:
        with Camera(url, empty) as camera, live(*words, f"door={url}") as run:
            camera.loop(empty, lambda: run.total("frames") > 5)
            began = [camera.play(footage) for _ in range(repeats)]
        for kind, start in starts.items():
            delays = [run.delay_of(origin + start, kind) for origin in began]
            yield {
                "graph": words[0],
                "alert": kind,
                "median s": statistics.median(delays),
                "worst s": max(delays),
            }


def cameras(url: str, count: int, seconds: float, *settings: str) -> Row:
    footage, done = busy(30), threading.Event()
    with Camera(url, footage) as camera:

        def play() -> None:
            while not done.is_set():
                camera.play(footage, until=done.is_set)

        (playing := threading.Thread(target=play)).start()
        try:
            with live("anomaly", *(f"camera{n}={url}" for n in range(count)), *settings) as run:
                wait_until(lambda: sum(state["frames"] > 500 for state in run.states()) == count)
                cpu, dropped, thinned = run.cpu(), run.total("frames_dropped"), run.total("frames_thinned")
                began, worst = time.monotonic(), 0.0
                while time.monotonic() - began < seconds:
                    worst = max(worst, *(state["delay_s"] for state in run.states()))
                    time.sleep(1)
                load = (run.cpu() - cpu) / (time.monotonic() - began)
                return {
                    "cameras": count,
                    "detector": "yes" if settings else "no",
                    "share of the core": load,
                    "cameras a core, by that": count / load,
                    "dropped at the start": dropped + thinned,
                    "dropped": run.total("frames_dropped") - dropped,
                    "thinned": run.total("frames_thinned") - thinned,
                    "worst lag s": worst,
                }
        finally:
            done.set()
            playing.join()


def day(hours: float) -> list[Row]:
    """`anomaly` on one connection: five minutes with five walkers and a runner, again and again.

    The pictures are small and few, so that a day takes minutes, but no stretch of it is left out.
    Six times the stream slows to real time, to time an alert.
    """
    shape, runs_at = (192, 144, 5), 3

    def crossing(start: float, speed: float) -> Person:
        return Person(travel(start, (-0.04, 0.7), (1.04, 0.7), speed=speed, height=0.3), 0.3)

    usual = filmed("small-usual", Scene([crossing(20, WALK)], 58), *shape)
    incident = filmed("small-incident", Scene([crossing(runs_at, RUN)], 10), *shape)
    rows: list[Row] = []
    started: Future[Live] = Future()

    def play(camera: Camera) -> None:
        run, cpu, first, runners = started.result(), 0.0, 0.0, 0
        for step in range(1, 7):
            while camera.time < hours * 600 * step:
                for footage in [incident] + [usual] * 5:
                    camera.play(footage, AT_ONCE)
                runners += 1
            # The backlog is gone once the analysis moves no faster than the clock.
            while True:
                before, began, runners = run.newest_frame(), camera.play(incident), runners + 1
                if 0 < run.newest_frame() - before < 13:
                    break
            rows.append(
                {
                    "hours": camera.time / 3600,
                    "memory MB": run.megabytes(),
                    "open files": len(os.listdir(run.proc / "fd")),
                    "threads": len(os.listdir(run.proc / "task")),
                    "CPU s an hour": (run.cpu() - cpu) * 3600 / (camera.time - first),
                    "runners": runners,
                    "alerts": len(run.hook.told("running", "start")),
                    "alert after s": run.delay_of(began + runs_at, "running"),
                    "dropped": run.total("frames_dropped"),
                }
            )
            cpu, first = run.cpu(), camera.time

    with http_camera(usual, play) as address, live("anomaly", f"door={address}", "--keep", "20MB") as run:
        started.set_result(run)
        wait_until(lambda: len(rows) == 6, patience=600 + 600 * hours)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["same", "delay", "cameras", "day"])
    parser.add_argument("--quick", action="store_true", help="each part in about two minutes")
    parser.add_argument(
        "--count", type=int, nargs=2, default=[20, 8], help="cameras without and with a detector"
    )
    asked = parser.parse_args()
    if "same" in asked.parts:
        cases = [("motion", "caviar", False), ("motion", "umn", False)]
        cases += [("anomaly", "umn", True), ("anomaly", "umn", False), ("anomaly", "running", False)]
        print_table([same(*case) for case in cases[: 1 if asked.quick else None]])
    with TemporaryDirectory() as folder, mediamtx(Path(folder)) as port:
        url = f"rtsp://127.0.0.1:{port}/camera"
        if "delay" in asked.parts:
            print_table(list(delay(url, Path(folder), 1 if asked.quick else 5)))
        if "cameras" in asked.parts:
            seconds = 30 if asked.quick else 660
            rows = [cameras(url, asked.count[0], seconds)]
            if detector := os.environ.get("WATCHGRAPH_DETECTOR"):
                rows.append(cameras(url, asked.count[1], seconds, "--set", f"detector={detector}"))
            print_table(rows)
    if "day" in asked.parts:
        print_table(day(1 if asked.quick else 24))


if __name__ == "__main__":
    main()

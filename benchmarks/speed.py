"""The main job against plain OpenCV and against decoding alone: whole processes, on one worker.

    python benchmarks/speed.py [main] [start] [memory] [footage] [motion] [review] [wide] [many]

Without an argument it runs all but the last two. `footage`, `motion` and `review` are scripts of their own.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from busy import busy
from common import BASELINE, WATCHGRAPH, Cost, cost_of, data, print_table, scratch

from watchgraph.graph.document import Document, shipped_graphs
from watchgraph.scene import Person, Scene, travel


def ours(graph: str, video: Path, *settings: str) -> Cost:
    params = Document.read(shipped_graphs()[graph]).params
    wanted = {"clips": "false", "box": "100,80,30,60"}
    words = [f"--set={name}={value}" for name, value in wanted.items() if name in params]
    with TemporaryDirectory() as out:
        return cost_of(
            WATCHGRAPH, "run", graph, video, "-o", out, "--workers=1", "--no-cache", *words, *settings
        )


def main() -> list[dict]:
    rows = []
    for width, height, rate, seconds in [
        (768, 576, 25, 120),
        (768, 576, 25, 240),
        (768, 576, 10, 240),
        (1920, 1080, 25, 240),
    ]:
        video = busy(seconds, width, height, rate)
        job, baseline, decoding = (
            ours("anomaly", video),
            cost_of(*BASELINE, video),
            cost_of(*BASELINE, video, "--decode"),
        )
        rows.append(
            {
                "busy H.264": f"{width}x{height}, {rate} frames/s, {seconds // 60} min",
                "anomaly, CPU s": job.cpu,
                "baseline": baseline.cpu,
                "decoding": decoding.cpu,
                "times as fast as the baseline": baseline.cpu / job.cpu,
                "times the cost of decoding": job.cpu / decoding.cpu,
            }
        )
    return rows


def start() -> list[dict]:
    clip = busy(5)
    seconds = {
        "`watchgraph --help`": min(cost_of(WATCHGRAPH, "--help").wall for _ in range(3)),
        "`anomaly` on a five-second clip": min(
            ours("anomaly", clip, "--set=clips=true").wall for _ in range(3)
        ),
    }
    with TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        seconds["the same, compiling its kernels"] = ours("anomaly", clip, "--set=clips=true").wall
        del os.environ["NUMBA_CACHE_DIR"]
    return [{"start": work, "wall s": wall} for work, wall in seconds.items()]


def memory() -> list[dict]:
    return [
        {"1080p": f"{length} s", "peak MB": ours("anomaly", busy(length, 1920, 1080)).peak_mb}
        for length in (60, 600)
    ]


def wide() -> list[dict]:
    """CPU milliseconds per source frame, start-up included."""
    inputs = {
        "320x240": busy(30, 320, 240),
        "768x576": busy(30),
        "HEVC": busy(30, codec="hevc"),
        "MJPEG": busy(30, codec="mjpeg"),
        "1080p": busy(16, 1920, 1080),
        "4K": busy(4, 3840, 2160),
        "empty": rendered("empty", 0),
        "crowd": rendered("crowd", 60),
    }
    frames = {name: av.open(video).streams.video[0].frames for name, video in inputs.items()}
    decoding = {
        name: cost_of(*BASELINE, video, "--decode").cpu * 1e3 / frames[name] for name, video in inputs.items()
    }
    inputs["images"] = data("foreground", "pedestrians", "input")
    frames["images"] = len(list(inputs["images"].iterdir()))
    rows = [{"ms a frame": "decoding alone"} | decoding]
    for graph in ("anomaly", "motion", "masks", "tracks", "follow"):
        ours(graph, busy(5))
        rows.append(
            {"ms a frame": f"`{graph}`"}
            | {n: ours(graph, v).cpu * 1e3 / frames[n] for n, v in inputs.items()}
        )
    return rows


def others() -> list[dict]:
    """The remaining graphs, `eval` and the Python API, on 30 s of 768x576."""
    video, costs = busy(30), {}
    for graph in ["learn", "compare", *(name for name in shipped_graphs() if name.startswith("papers/"))]:
        costs[f"`{graph}`"] = ours(graph, video).cpu
    with TemporaryDirectory() as out:
        call = (
            f"import watchgraph; watchgraph.run('anomaly', {str(video)!r}, {out!r}, workers=1, cache=False)"
        )
        costs["`watchgraph.run` of `anomaly`"] = cost_of(sys.executable, "-c", call).cpu
        labels = Path(out, "labels.csv")
        labels.write_text(f"video,first_frame,last_frame,label\n{video.name},100,200,fight\n")
        costs["`eval events` of that"] = cost_of(WATCHGRAPH, "eval", "events", out, "--truth", labels).cpu
    return [{"30 s of 768x576": work, "CPU s": cpu} for work, cpu in costs.items()]


def many() -> list[dict]:
    rows = []
    for count in (1000, 10_000):
        with TemporaryDirectory(dir=scratch()) as folder:
            Scene([Person(travel(0, (0.1, 0.5), (1.1, 0.5)))], seconds=1).save(
                Path(folder, "0.mp4"), 96, 72, 10
            )
            for number in range(1, count):
                Path(folder, f"{number}.mp4").hardlink_to(Path(folder, "0.mp4"))
            cost = ours("motion", Path(folder))
        rows.append({"videos of one second": count, "`motion`, CPU s": cost.cpu, "peak MB": cost.peak_mb})
    return rows


def rendered(name: str, people: int) -> Path:
    path = scratch(f"{name}.mp4")
    if not path.exists():
        ways = np.random.default_rng(0).uniform(0.2, 1, (people, 4))
        crowd = [Person([(0, x0, y0), (20, 1 - x1, y1)], height=0.12) for x0, y0, x1, y1 in ways]
        Scene(crowd, seconds=20, noise=1).save(path, 768, 576, 25)
    return path


if __name__ == "__main__":
    tables = {"main": [main], "start": [start], "memory": [memory], "wide": [wide, others], "many": [many]}
    ours("anomaly", busy(5))
    for part in sys.argv[1:] or ("main", "start", "memory", "footage", "motion", "review"):
        if part in tables:
            for table in tables[part]:
                print_table(table())
        else:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py")], check=True)

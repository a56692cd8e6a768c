"""The main job against plain OpenCV and against decoding alone: whole processes, on one worker.

    python benchmarks/speed.py [main] [start] [memory] [wide]

Without an argument it runs `main`, `start` and `memory`.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from busy import busy
from common import BASELINE, WATCHGRAPH, Cost, cost_of, print_table

from watchgraph.graph.document import Document, shipped_graphs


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
        "1080p": busy(30, 1920, 1080),
        "4K": busy(10, 3840, 2160),
    }
    frames = {name: av.open(video).streams.video[0].frames for name, video in inputs.items()}
    rows = [
        {"ms a frame": "decoding"}
        | {n: cost_of(*BASELINE, v, "--decode").cpu * 1e3 / frames[n] for n, v in inputs.items()}
    ]
    for graph in ("anomaly", "motion", "masks", "tracks", "follow"):
        ours(graph, busy(5))
        rows.append(
            {"ms a frame": graph} | {n: ours(graph, v).cpu * 1e3 / frames[n] for n, v in inputs.items()}
        )
    return rows


if __name__ == "__main__":
    ours("anomaly", busy(5))
    for part in sys.argv[1:] or ("main", "start", "memory"):
        print_table({"main": main, "start": start, "memory": memory, "wide": wide}[part]())

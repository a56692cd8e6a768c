"""The main job against plain OpenCV and against decoding alone: whole processes, on one worker.

    python benchmarks/speed.py [main] [start] [memory] [many] [wide] [--quick]

Without a part it runs `main` and `start`. `--quick` gives `memory`, `many` and `wide` smaller inputs.
"""

import argparse
import os
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from busy import busy
from common import BASELINE, WATCHGRAPH, Cost, cost_of, decoding_cost, print_table, run_cost, scratch
from wide import wide

from watchgraph.scene import Person, Scene, travel


def anomaly(video: Path) -> Cost:
    return run_cost("anomaly", video, "clips=false")


def main() -> list[dict]:
    rows = []
    for width, height, rate, seconds in [
        (768, 576, 25, 240),
        (768, 576, 25, 600),
        (768, 576, 10, 240),
        (1920, 1080, 25, 240),
    ]:
        video = busy(seconds, width, height, rate)
        baseline = cost_of(*BASELINE, video).cpu  # Long enough to even out the machine's noise by itself.
        rounds = [(anomaly(video).cpu, decoding_cost(video).cpu) for _ in range(3)]
        job, decoding = map(median, zip(*rounds, strict=True))
        rows.append(
            {
                "busy H.264": f"{width}x{height}, {rate} frames/s, {seconds // 60} min",
                "anomaly, CPU s": job,
                "baseline": baseline,
                "decoding": decoding,
                "times as fast as the baseline": baseline / job,
                "times the cost of decoding": job / decoding,
            }
        )
    return rows


def start() -> list[dict]:
    clip = busy(5)
    seconds = {
        "`watchgraph --help`": min(cost_of(WATCHGRAPH, "--help").wall for _ in range(3)),
        "`anomaly` on a five-second clip": min(run_cost("anomaly", clip).wall for _ in range(3)),
    }
    with TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        seconds["the same, compiling its kernels"] = run_cost("anomaly", clip).wall
        del os.environ["NUMBA_CACHE_DIR"]
    return [{"start": work, "wall s": wall} for work, wall in seconds.items()]


def memory(quick: bool) -> list[dict]:
    return [
        {"`anomaly` on 1080p": f"{length} s", "peak MB": anomaly(busy(length, 1920, 1080)).peak_mb}
        for length in ((4, 60) if quick else (60, 600))
    ]


def many(quick: bool) -> list[dict]:
    rows = []
    for count in (100, 1000) if quick else (1000, 10_000):
        with TemporaryDirectory(dir=scratch()) as folder:
            scene = Scene([Person(travel(0, (0.1, 0.5), (1.1, 0.5)))], seconds=1)
            first = scene.save(Path(folder, "0.mp4"), 96, 72, 10)
            run_cost("motion", first, "clips=false")  # Compiles the kernels.
            for number in range(1, count):
                Path(folder, f"{number}.mp4").hardlink_to(first)
            cost = run_cost("motion", Path(folder), "clips=false")
        rows.append({"videos of one second": count, "`motion`, CPU s": cost.cpu, "peak MB": cost.peak_mb})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["main", "start"])
    parser.add_argument("--quick", action="store_true")
    asked = parser.parse_args()
    tables = {"main": main, "start": start}
    tables |= {table.__name__: partial(table, asked.quick) for table in (memory, many, wide)}
    run_cost("anomaly", busy(5))  # Compiles the kernels.
    for part in asked.parts:
        print_table(tables[part]())

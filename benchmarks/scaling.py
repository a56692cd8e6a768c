"""Two workers against one, re-tuning from the cache, and what the engine itself costs.

    python benchmarks/scaling.py [workers] [engine] [warm-up]

`workers` takes about half an hour on two cores.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from busy import busy
from common import WATCHGRAPH, cost_of, cpu_seconds, print_table

import watchgraph
from watchgraph import STATELESS, Frame, Node, Stamp, VideoWriter
from watchgraph.running.ray.start import private_ray
from watchgraph.running.work import _PieceRun

RETUNINGS = {"another `sensitivity`": "sensitivity=1.3", "another fuser": "fused.prefer=[crowd]"}


def best_of_three(*runs: Callable[[], float]) -> list[float]:
    """In turns, since the machine's speed drifts."""
    return list(map(min, *([run() for run in runs] for _ in range(3))))


def wall(footage: Path, *flags: str) -> float:
    with TemporaryDirectory() as out:
        return cost_of(WATCHGRAPH, "run", "anomaly", footage, "-o", out, "--set=clips=false", *flags).wall


def workers(folder: Path) -> list[dict]:
    os.environ["WATCHGRAPH_CACHE"] = str(folder / "cache")
    (folder / "short").mkdir()
    for number in range(120):
        shutil.copy(busy(30), folder / "short" / f"{number}.mp4")
    wall(busy(120), "--workers=1", "--no-cache")  # Compiles the kernels.
    alone = wall(busy(600), "--workers=1", "--no-cache")
    with ThreadPoolExecutor() as pool:
        together = max(pool.map(lambda _: wall(busy(600), "--workers=1", "--no-cache"), range(2)))
    print(f"Two independent processes reach {2 * alone / together:.2f} times one.\n")
    rows = []
    for name, footage, clips in [
        ("one video of an hour", busy(3600), False),
        ("120 videos of 30 s", folder / "short", False),
        ("the hour with its clips", busy(3600), True),
    ]:
        runs = (
            partial(wall, footage, f"--set=clips={clips}", f"--workers={n}", "--no-cache") for n in (1, 2)
        )
        one, two = best_of_three(*runs)
        rows.append({"768x576": name, "one worker, s": one, "two, s": two, "speed-up": one / two})
        if not clips:
            wall(footage, "--workers=2")  # Fills the cache.
            rows[-1] |= {
                title: f"{wall(footage, f'--set={change}') / one:.1%}" for title, change in RETUNINGS.items()
            }
    return rows


class Count(Node):
    memory = STATELESS

    def process(self, frame: Frame) -> int:
        return 0


class Add(Node):
    memory = STATELESS

    def process(self, value: int) -> int:
        return value + 1


class Drop(Node):
    def process(self, value: int) -> None: ...


def chain(length: int, segment: float = 120) -> dict:
    nodes = {
        "video": {"use": "source.video", "segment": segment},
        "n0": {"use": f"{__file__}:Count", "from": "video"},
    }
    nodes |= {f"n{n + 1}": {"use": f"{__file__}:Add", "from": f"n{n}"} for n in range(length)}
    return {"nodes": nodes | {"end": {"use": f"{__file__}:Drop", "from": f"n{length}"}}}


def engine(folder: Path) -> list[dict]:
    frames, video = 10_000, folder / "blank.mp4"
    with VideoWriter(video, 32, 32, 25) as writer:
        for number in range(frames):
            writer.write(np.zeros((32, 32), np.uint8), number / 25)

    def cost(graph: dict, **options: object) -> float:
        return cpu_seconds(lambda: watchgraph.run(graph, video, folder / "out", cache=False, **options))

    cost(chain(1), workers=1)
    per_call = (cost(chain(51), workers=1) - cost(chain(1), workers=1)) / (50 * frames)
    with private_ray(2):
        cost(chain(1))
        per_segment = (cost(chain(1, 0.8)) - cost(chain(1, 8))) / (500 - 50)
    return [
        {
            "engine, microseconds per node and frame": per_call * 1e6,
            "driver, ms per segment": per_segment * 1e3,
        }
    ]


def warm_up(folder: Path) -> list[dict]:
    """Two runs differ by more than a warm-up costs, so the time of one is split by the frame at hand."""
    decode, owned = _PieceRun._decode, [0.0]

    def timed(run: _PieceRun) -> Iterator[tuple[Stamp, Frame]]:
        span, last = run.piece.span, time.process_time()
        for at, frame in decode(run):
            yield at, frame
            now = time.process_time()
            owned[0] += (now - last) * (span.start <= at.time < span.end)
            last = now

    analyse, segments = _PieceRun._analyse, [0.0]

    def whole(*arguments: object) -> None:
        segments[0] += cpu_seconds(lambda: analyse(*arguments))

    rows = []
    for graph in ("anomaly", "motion", "tracks"):
        watchgraph.run(graph, busy(5), folder / "out", workers=1, cache=False)
        owned[0] = segments[0] = 0.0
        with patch.multiple(_PieceRun, _decode=timed, _analyse=whole):
            settings = {} if graph == "tracks" else {"clips": False}
            watchgraph.run(graph, busy(720), folder / "out", set=settings, workers=1, cache=False)
        rows.append(
            {"twelve minutes": graph, "extra work in the segments": f"{segments[0] / owned[0] - 1:.1%}"}
        )
    return rows


if __name__ == "__main__":
    parts = {"workers": workers, "engine": engine, "warm-up": warm_up}
    for part in sys.argv[1:] or parts:
        with TemporaryDirectory() as scratch_folder:
            print_table(parts[part](Path(scratch_folder)))

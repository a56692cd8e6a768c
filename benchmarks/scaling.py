"""Two workers against one, re-tuning from the cache, and what the engine itself costs.

    python benchmarks/scaling.py [hour] [files] [clips] [retune] [engine] [--quick]

Without a part it runs `hour`. The first four run `anomaly` on an hour of busy 768x576: as one video, as files
of 30 s, with its clips, and again from the cache. `--quick` takes four minutes of footage, and one round.
"""

import argparse
import os
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from busy import busy
from common import WATCHGRAPH, cost_of, cpu_seconds, print_table, run_cost

import watchgraph
from watchgraph import STATELESS, Frame, Node, VideoWriter
from watchgraph.running.ray.start import private_ray

RETUNINGS = {"another `sensitivity`": "sensitivity=1.3", "another fuser": "fused.prefer=[crowd]"}


def wall(footage: Path, *flags: str) -> float:
    with TemporaryDirectory() as out:
        return cost_of(WATCHGRAPH, "run", "anomaly", footage, "-o", out, *flags).wall


def speed_up(title: str, footage: Path, rounds: int, clips: bool = False) -> list[dict]:
    """Medians. One worker and two take turns, since the machine's speed drifts."""
    flags = "--no-cache", f"--set=clips={clips}"
    times = [[wall(footage, f"--workers={count}", *flags) for count in (1, 2)] for _ in range(rounds)]
    one, two = map(median, zip(*times, strict=True))
    return [{"footage": title, "one worker, s": one, "two, s": two, "speed-up": one / two}]


def short_files(folder: Path, seconds: int) -> Path:
    for number in range(seconds // 30):
        shutil.copy(busy(30), folder / f"{number}.mp4")
    return folder


def retune(folder: Path, video: Path) -> list[dict]:
    os.environ["WATCHGRAPH_CACHE"] = str(folder)
    flags = "--workers=1", "--set=clips=false"
    first = wall(video, *flags)
    shares = {title: wall(video, *flags, f"--set={change}") / first for title, change in RETUNINGS.items()}
    return [{"the first run, s": first} | {title: f"{share:.1%}" for title, share in shares.items()}]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["hour"])
    parser.add_argument("--quick", action="store_true")
    asked = parser.parse_args()
    seconds, rounds = (240, 1) if asked.quick else (3600, 3)
    parts = {
        "hour": lambda _: speed_up("one video", busy(seconds), rounds),
        "files": lambda folder: speed_up("files of 30 s", short_files(folder, seconds), rounds),
        "clips": lambda _: speed_up("one video, with clips", busy(seconds), rounds, clips=True),
        "retune": lambda folder: retune(folder, busy(seconds)),
        "engine": engine,
    }
    run_cost("anomaly", busy(5))  # Compiles the kernels.
    for part in asked.parts:
        with TemporaryDirectory() as scratch_folder:
            print_table(parts[part](Path(scratch_folder)))

"""What a recording costs again after one file is added, and after its oldest is deleted.

    python benchmarks/growth.py [--files 200] [--graph anomaly] [--busy]

The footage is a rendered yard in files of 12 s, with a runner in every second one. With `--busy` it is the
crowded PETS view in files of 30 s, which raises no events. 200 files take some minutes, and 20 about one.
"""

import argparse
import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from busy import busy
from common import WATCHGRAPH, cost_of, print_table, run_cost, scratch

from watchgraph.scene import RUN, WALK, Person, Scene, travel


def yard(number: int) -> Path:
    path, random = scratch(f"yard-{number}.mp4"), np.random.default_rng(number)

    def crossing(start: float, speed: float) -> Person:
        places = [(x, random.uniform(0.4, 0.9)) for x in random.permutation([-0.06, 1.06])]
        return Person(travel(start, *places, speed=speed * random.uniform(1, 1.2), height=0.25), 0.25)

    if not path.exists():
        people = [crossing(random.uniform(0, 3), WALK) for _ in range(2)]
        people += [crossing(random.uniform(2, 7), RUN)] * (number % 2)
        Scene(people, 12, noise=1.0).save(path.with_stem("unfinished-yard"), 640, 480, 15).replace(path)
    return path


def growth(folder: Path, files: int, graph: str, is_busy: bool) -> list[dict]:
    os.environ["WATCHGRAPH_CACHE"] = str(folder / "cache")
    (folder / "in").mkdir()

    def add(number: int) -> Path:
        time = datetime(2027, 1, 5, 22) + timedelta(seconds=(30 if is_busy else 12) * number)
        return shutil.copy(
            busy(30) if is_busy else yard(number), folder / "in" / f"yard_{time:%Y%m%d_%H%M%S}.mp4"
        )

    def cost() -> tuple[float, int]:
        before = set((folder / "cache").rglob("*.mp4"))
        cpu = cost_of(WATCHGRAPH, "run", graph, folder / "in", "-o", folder / "out", "--workers=1").cpu
        return cpu, len(set((folder / "cache").rglob("*.mp4")) - before)

    run_cost(graph, yard(1))  # Compiles the kernels.
    oldest, *_ = map(add, range(files))
    costs = {"first run": cost(), "nothing changed": cost()}
    add(files)
    costs["one file added"] = cost()
    oldest.unlink()
    costs["the oldest deleted"] = cost()
    title, first = f"`{graph}` with clips, {files} joined files", costs["first run"][0]
    return [
        {title: name, "CPU s": cpu, "share": f"{cpu / first:.1%}", "clips cut": clips}
        for name, (cpu, clips) in costs.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--graph", default="anomaly")
    parser.add_argument("--busy", action="store_true")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch_folder:
        print_table(growth(Path(scratch_folder), asked.files, asked.graph, asked.busy))

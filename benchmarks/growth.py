"""What a recording costs again after one file is added, and after its oldest is deleted.

    python benchmarks/growth.py [FILES] [GRAPH]

The files are 30 s each. The default of 200 takes about ten minutes, and 20 about one.
"""

import os
import shutil
import sys
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from busy import busy
from common import WATCHGRAPH, cost_of, print_table


def growth(folder: Path, files: int, graph: str) -> list[dict]:
    os.environ["WATCHGRAPH_CACHE"] = str(folder / "cache")
    (folder / "in").mkdir()
    times = (datetime(2027, 1, 5, 22) + timedelta(seconds=30 * number) for number in range(files + 1))
    paths = [folder / "in" / f"yard_{time:%Y%m%d_%H%M%S}.mp4" for time in times]

    def cost(footage: Path = folder / "in") -> float:
        return cost_of(WATCHGRAPH, "run", graph, footage, "-o", folder / "out", "--workers=1").cpu

    cost(busy(5))  # Compiles the kernels.
    for path in paths[:-1]:
        shutil.copy(busy(30), path)
    costs = {"first run": cost(), "nothing changed": cost()}
    shutil.copy(busy(30), paths[-1])
    costs["one file added"] = cost()
    paths[0].unlink()
    costs["the oldest deleted"] = cost()
    title = f"`{graph}` with clips, {files} joined files"
    return [{title: name, "CPU s": cpu, "share": f"{cpu / costs['first run']:.1%}"} for name, cpu in costs.items()]


if __name__ == "__main__":
    count, name = [*sys.argv[1:], *["200", "anomaly"][len(sys.argv) - 1 :]]
    with TemporaryDirectory() as scratch_folder:
        print_table(growth(Path(scratch_folder), int(count), name))

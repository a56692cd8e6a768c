"""What every benchmark needs: the footage, clocks, and a table."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from platformdirs import user_cache_path

WATCHGRAPH = str(Path(sys.executable).with_name("watchgraph"))
BASELINE = (sys.executable, Path(__file__).with_name("baseline.py"))


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak_mb: float


def data(*parts: str) -> Path:
    if "WATCHGRAPH_DATA" not in os.environ:
        sys.exit("Set WATCHGRAPH_DATA to the folder of footage that docs/evaluation.md describes.")
    return Path(os.environ["WATCHGRAPH_DATA"], *parts)


def pets() -> Path:
    return data("multi_target", "PETS09-S2L1", "pets.avi")


def foreground_sequences() -> dict[str, Path]:
    """The footage of each sequence with labelled masks, which lie beside it."""
    return {source.parent.name: source for source in sorted(data("foreground").glob("*/input*"))}


def detector() -> str:
    return os.environ.get("WATCHGRAPH_DETECTOR") or sys.exit("Set WATCHGRAPH_DETECTOR to yolox_nano.onnx.")


def scratch(*parts: str) -> Path:
    """A place outside the project for footage that a benchmark makes once and keeps."""
    folder = user_cache_path("watchgraph-benchmarks", ensure_exists=True)
    return folder.joinpath(*parts)


def peer_programs(requirement: str) -> Path:
    """The folder of programs of an environment with a peer, which brings its own OpenCV. uv makes it."""
    programs = scratch("peers", re.sub(r"\W", "-", requirement), "bin")
    if not programs.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, programs.parent], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", programs / "python", requirement],
        check=True,
    )
    return programs


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def cost_of(*command: str | Path) -> Cost:
    """Run a whole process to its end."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)


def run_cost(graph: str, footage: Path, *settings: str, output: Path | str | None = None) -> Cost:
    """`watchgraph run` on one worker with no cache. Without an `output`, its results are thrown away."""
    words = ["--workers=1", "--no-cache", *(f"--set={setting}" for setting in settings)]
    with TemporaryDirectory() as folder:
        return cost_of(WATCHGRAPH, "run", graph, footage, "-o", output or folder, *words)


def decoding_cost(video: Path) -> Cost:
    return cost_of(*BASELINE, video, "--decode")


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """As Markdown, ready for the docs."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[row.get(column, "") for column in columns] for row in rows]
    for line in [columns, ["---"] * len(columns), *cells]:
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in line), "|")
    print(flush=True)

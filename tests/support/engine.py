"""Tiny footage and graphs for testing the engine."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from watchgraph import VideoWriter

PROBES = Path(__file__).with_name("probes.py")
WATCHGRAPH = str(Path(sys.executable).with_name("watchgraph"))


def levels(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, count).tolist()


def flat_video(path, values, rate=10):
    """Each frame is flat, and its brightness is read back exactly."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, 32, 24, rate, lossless=True) as writer:
        for number, value in enumerate(values):
            writer.write(np.full((24, 32), value, np.uint8), number / rate)
    return path


def three_files(folder):
    """One recording, in files of three seconds. Returns their names."""
    names = [f"cam_20270105_22000{3 * part}.mkv" for part in range(3)]
    for name in names:
        flat_video(folder / name, levels(30))
    return names


def probe(kind, source=None, **settings):
    return {"use": f"{PROBES}:{kind}", **({"from": source} if source else {}), **settings}


def graph(segment=1, log="", **nodes):
    """`level` is the brightness of each frame. Unless there is an `out`, the last node is written to it."""
    front = {
        "video": {"use": "source.video", "segment": segment},
        "gray": {"use": "image.gray", "from": "video"},
        "level": probe("Level", "gray", log=str(log)),
    }
    return {"nodes": front | nodes | {"out": nodes.get("out") or probe("Write", list(front | nodes)[-1])}}


def written(results, video=None, node="out"):
    lines = (results.folder_of(video) / f"{node}.txt").read_text().splitlines()
    values = [line.split(" ", 1)[1] for line in lines]
    assert [int(line.split()[0]) for line in lines] == list(range(len(lines)))
    return [
        None if value == "None" else int(value) if value.lstrip("-").isdigit() else value for value in values
    ]


def tables(folder):
    """Every result but those that hold timings."""
    files = (file for file in Path(folder).rglob("*") if file.is_file() and ".watchgraph" not in file.parts)
    return {
        f.relative_to(folder).as_posix(): f.read_bytes()
        for f in files
        if f.name not in ("run.json", "report.html", "report.json")
    }


def command(*words, cwd=None, env=None):
    return subprocess.run(
        [WATCHGRAPH, *map(str, words)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=300,
    )

"""The `motion` graph against DVR-Scan at its defaults: whole processes, neither writing clips.

python benchmarks/motion.py
"""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from busy import busy
from common import WATCHGRAPH, cost_of, data, peer_programs, print_table, scratch

from watchgraph import Results
from watchgraph.scene import Person, Scene

RATE = 25
DVR_SCAN_PADDING = np.array([-1.5, 2.0])


def walkers(seconds: int, width: int, height: int) -> Path:
    """Someone crosses a noisy yard for 6 s of every 20."""
    path = scratch(f"walkers-{width}x{height}-{seconds}s.mp4")
    if path.exists():
        return path
    with av.open(data("multi_target", "PETS09-S2L1", "pets.avi")) as source:
        yard = next(source.decode(video=0)).to_ndarray(format="bgr24")
    people = [Person([(t, 0.15, 0.6), (t + 6, 0.85, 0.65)], 0.25) for t in range(7, seconds, 20)]
    with av.open(str(path.with_suffix(".part")), "w", "mp4") as video:
        stream = video.add_stream(
            "libx264", RATE, {"preset": "veryfast", "g": "50"}, width=width, height=height
        )
        for shot in Scene(people, seconds, noise=2, ground=yard).shots(width, height, RATE):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(shot.color, "bgr24")))
        video.mux(stream.encode())
    return path.with_suffix(".part").replace(path)


def ours(video: Path) -> tuple[float, np.ndarray]:
    with TemporaryDirectory() as folder:
        cost = cost_of(
            WATCHGRAPH, "run", "motion", video, "-o", folder, "--workers=1", "--no-cache", "--set=clips=false"
        )
        return cost.cpu, np.array([(event.start_s, event.end_s) for event in Results(folder).events])


def theirs(program: str, video: Path) -> tuple[float, np.ndarray]:
    """OpenCV is held to one thread, which lowers its CPU time."""
    before = os.times()
    alone = os.environ | {"OPENCV_FOR_THREADS_NUM": "1", "OPENCV_FFMPEG_THREADS": "1"}
    done = subprocess.run(
        [program, "-i", video, "--scan-only", "--quiet"],
        env=alone,
        capture_output=True,
        text=True,
        check=True,
    )
    after = os.times()
    times = np.array(re.findall(r"(\d+):(\d+):([\d.]+)", done.stdout), float) @ (3600, 60, 1)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return cpu, times.reshape(-1, 2)


def compare(program: str, title: str, video: Path, seconds: float) -> dict[str, object]:
    (cpu, events), (peer_cpu, peer_events) = ours(video), theirs(program, video)
    padded = np.clip(events + DVR_SCAN_PADDING, 0, seconds)
    return {
        "Footage": f"{title}, {seconds} s",
        "`motion`, CPU s": cpu,
        "DVR-Scan": peer_cpu,
        "times as fast": peer_cpu / cpu,
        "events": f"{len(events)} and {len(peer_events)}",
        "apart by, s": float(np.abs(padded - peer_events).max()) if len(events) == len(peer_events) else "",
    }


if __name__ == "__main__":
    dvr_scan = str(peer_programs("dvr-scan-headless") / "dvr-scan")
    ours(busy(5))
    footage = [
        ("walkers, 768x576", walkers(120, 768, 576), 120),
        ("busy, 768x576", busy(120), 120),
        ("walkers, 1080p", walkers(40, 1920, 1080), 40),
        ("busy, 1080p", busy(30, 1920, 1080), 30),
    ]
    print_table([compare(dvr_scan, *entry) for entry in footage])

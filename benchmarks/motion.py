"""The `motion` graph against DVR-Scan at its defaults: whole processes, neither writing clips.

    python benchmarks/motion.py [--quick]

`--quick` takes only the first of its four videos.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from busy import busy
from common import peer_programs, pets, print_table, run_cost, scratch

from watchgraph import Results
from watchgraph.scene import Person, Scene

RATE = 25
DVR_SCAN_PADDING = np.array([-1.5, 2.0])


def walkers(seconds: int, width: int, height: int) -> Path:
    """Someone crosses a noisy yard for 6 s of every 20."""
    path = scratch(f"walkers-{width}x{height}-{seconds}s.mp4")
    if path.exists():
        return path
    with av.open(pets()) as source:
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


def motion_events(video: Path, *settings: str) -> tuple[float, np.ndarray]:
    """The CPU seconds of `motion`, and the start and end of each event."""
    with TemporaryDirectory() as folder:
        cost = run_cost("motion", video, "clips=false", *settings, output=folder)
        return cost.cpu, np.array([(event.start_s, event.end_s) for event in Results(folder).events])


def dvr_scan_events(program: str, video: Path) -> tuple[float, np.ndarray]:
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


def compare(program: str, make: Callable, seconds: int, width: int, height: int) -> dict[str, object]:
    video = make(seconds, width, height)
    (cpu, events), (peer_cpu, peer_events) = motion_events(video), dvr_scan_events(program, video)
    padded = np.clip(events + DVR_SCAN_PADDING, 0, seconds)
    return {
        "Footage": f"{make.__name__}, {width}x{height}, {seconds} s",
        "`motion`, CPU s": cpu,
        "DVR-Scan": peer_cpu,
        "times as fast": peer_cpu / cpu,
        "events": f"{len(events)} and {len(peer_events)}",
        "apart by, s": float(np.abs(padded - peer_events).max()) if len(events) == len(peer_events) else "",
    }


if __name__ == "__main__":
    dvr_scan = str(peer_programs("dvr-scan-headless") / "dvr-scan")
    motion_events(busy(5))  # Compiles the kernels.
    footage = [
        (walkers, 120, 768, 576),
        (busy, 120, 768, 576),
        (walkers, 40, 1920, 1080),
        (busy, 30, 1920, 1080),
    ]
    print_table([compare(dvr_scan, *entry) for entry in (footage[:1] if "--quick" in sys.argv else footage)])

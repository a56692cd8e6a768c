"""Still 1080p footage against decoding every frame, and the planning of a week of files."""

import csv
import sys
import time
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from common import BASELINE, WATCHGRAPH, cost_of, data, print_table, scratch

from watchgraph.footage.discover import find_footage

RATE, GROUP, GROUPS = 25, 50, 120
BUSY = {30: 0, 31: 1, 32: 2, 90: 3, 91: 4, 92: 5}
"""The groups of pictures in which something moves: 12 s of 240 s."""
STILL_VARIANTS = 4
# The deviation of the sensor's noise in gray levels, and x264's settings.
CAMERAS = {
    "no noise, B-frames": (0, {"crf": "23"}),
    "no noise, no B-frames": (0, {"crf": "23", "bf": "0"}),
    "noise 2, B-frames": (2, {"crf": "23"}),
    "noise 2, no B-frames": (2, {"crf": "26", "bf": "0"}),
    "noise 3, no B-frames, 4 Mbit/s": (3, {"b": "4M", "maxrate": "4M", "bufsize": "4M", "bf": "0"}),
}
FULL_READ = ("--set", "video.skip_still=false", "--set", "video.exact=true")


def still_video(name: str) -> Path:
    """A walker, and later a distant figure of 18x44 pixels. Encoded groups are reused, to be quick."""
    path = scratch(f"still {name}.mp4".replace("/", " a "))
    if path.exists():
        return path
    noise, settings = CAMERAS[name]
    with av.open(str(data("multi_target", "PETS09-S2L1", "pets.avi"))) as source:
        yard = next(source.decode(video=0)).to_ndarray(width=1920, height=1080, format="yuv420p")
    random = np.random.default_rng(0)
    grain = random.normal(0, noise, (1500, 2400)).round().astype(np.int16)
    partial = path.with_suffix(".part")
    with av.open(str(partial), "w", "mp4") as video:
        options = {"preset": "veryfast", "g": str(GROUP), "sc_threshold": "0", **settings}
        stream = video.add_stream("libx264", RATE, options, width=1920, height=1080, thread_count=1)
        packets = []
        for number in range((STILL_VARIANTS + 1 + len(BUSY)) * GROUP):
            picture, step = yard.copy(), number - (STILL_VARIANTS + 1) * GROUP
            if 0 <= step < 3 * GROUP:
                picture[600:820, 200 + 8 * step :][:, :80] //= 3
            elif step >= 0:
                picture[300:344, 700 + step :][:, :18] //= 3
            y, x = random.integers(400, size=2)
            picture[:1080] = cv2.add(picture[:1080], grain[y : y + 1080, x : x + 1920], dtype=cv2.CV_8U)
            frame = av.VideoFrame.from_ndarray(picture, "yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            packets += stream.encode(frame)
        packets += stream.encode()
        for place in range(GROUPS):
            group = 1 + (STILL_VARIANTS + BUSY[place] if place in BUSY else place % STILL_VARIANTS)
            for packet in packets[group * GROUP :][:GROUP]:
                copy, shift = av.Packet(bytes(packet)), (place - group) * GROUP
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                copy.pts, copy.dts, copy.duration = packet.pts + shift, packet.dts + shift, 1
                video.mux(copy)
    return partial.replace(path)


def run(graph: str, video: Path, *options: str) -> tuple[float, np.ndarray]:
    """CPU seconds, and when anything moved."""
    with TemporaryDirectory() as folder:
        quiet = ("--workers", "1", "--no-cache", "--set", "clips=false")
        cost = cost_of(WATCHGRAPH, "run", graph, video, "-o", folder, *quiet, *options)
        table = Path(folder, "events.csv" if graph == "motion" else "movement.csv")
        with table.open(encoding="utf-8-sig") as lines:
            return cost.cpu, np.array(
                [(row["start_s"], row["end_s"]) for row in csv.DictReader(lines)], float
            )


def still(name: str) -> dict[str, object]:
    video = still_video(name)
    for graph in ("motion", "anomaly"):
        run(graph, video, "--from", "59", "--to", "63")  # Compiles the kernels.
    decoding = cost_of(*BASELINE, video, "--decode").cpu
    motion, events = run("motion", video)
    _, expected = run("motion", video, *FULL_READ)
    return {
        "camera": name,
        "decoding, s": decoding,
        "motion, times as fast": decoding / motion,
        "anomaly, times as fast": decoding / run("anomaly", video)[0],
        "events": f"{len(events)} of {len(expected)}",
        "off by, s": float(np.abs(events - expected).max(initial=0)) if len(events) == len(expected) else "",
    }


def planning(count: int) -> dict[str, object]:
    """Three cameras. The files are links to one, so the system has it in memory."""
    video = still_video(next(iter(CAMERAS)))
    with TemporaryDirectory(dir=video.parent) as folder:
        for number in range(count):
            start = datetime(2027, 1, 4) + timedelta(seconds=number // 3 * GROUPS * GROUP / RATE)
            Path(folder, f"cam{number % 3}_{start:%Y%m%d_%H%M%S}.mp4").hardlink_to(video)
        row: dict[str, object] = {"files": count}
        for title, limits in (("all, s", ()), ("eight hours, s", ("2027-01-04 05:00", "2027-01-04 13:00"))):
            began = time.process_time()
            footage = find_footage([Path(folder)], **dict(zip(("start", "end"), limits, strict=False)))
            row[title] = time.process_time() - began
            assert len(footage.recordings) == 3
        return row


if __name__ == "__main__":
    cv2.setNumThreads(1)
    names = list(CAMERAS) if "--all" in sys.argv else [list(CAMERAS)[place] for place in (0, 2, 3)]
    print_table([still(name) for name in names])
    print_table([planning(count) for count in (600, 6000)])

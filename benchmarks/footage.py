"""Still 1080p footage against decoding every frame, and the planning of a week of files.

    python benchmarks/footage.py [--quick | --all]

It takes three kinds of camera; `--quick` takes one, and `--all` eleven.
"""

import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import cv2
import numpy as np
from busy import busy
from common import decoding_cost, pets, print_table, run_cost, scratch
from motion import motion_events

from watchgraph.catalog.discover import find_footage

RATE, SECONDS = 25, 240
WALKER, FIGURE, MOVING = 60 * RATE, 180 * RATE, 6 * RATE
"""In frames: when each sets out, and for how long."""
FULL_READ = "video.skip_still=false", "video.exact=true"


class Camera(NamedTuple):
    noise: float
    """The deviation of the sensor's noise in gray levels."""
    settings: dict[str, str]
    group: int = 2 * RATE
    clock: bool = False
    codec: str = "libx264"


NO_B = {"crf": "26", "bf": "0"}
HEVC = "bframes=0:scenecut=0:open-gop=0:pools=none:frame-threads=1:log-level=error"
CAMERAS = {
    "no noise, B-frames": Camera(0, {"crf": "23"}),
    "no noise, no B-frames": Camera(0, {"crf": "23", "bf": "0"}),
    "noise 2, B-frames": Camera(2, {"crf": "23"}),
    "noise 2, no B-frames": Camera(2, NO_B),
    "noise 3, no B-frames, 4 Mbit/s": Camera(3, {"b": "4M", "maxrate": "4M", "bufsize": "4M", "bf": "0"}),
    "noise 2, B-frames, clock": Camera(2, {"crf": "23"}, clock=True),
    "noise 2, no B-frames, clock": Camera(2, NO_B, clock=True),
    "noise 2, no B-frames, 1 s groups": Camera(2, NO_B, group=RATE),
    "noise 2, no B-frames, 10 s groups": Camera(2, NO_B, group=10 * RATE),
    "noise 2, ultrafast": Camera(2, {"crf": "26", "preset": "ultrafast"}),
    "noise 2, no B-frames, HEVC": Camera(
        2, {"crf": "26", "preset": "superfast", "x265-params": HEVC}, codec="libx265"
    ),
}
USUAL = "noise 2, no B-frames", "noise 2, B-frames", "no noise, B-frames"


def pictures(camera: Camera, numbers: list[int], cycle: int) -> Iterator[np.ndarray]:
    """A walker, and later a distant figure of 18x44 pixels. The clock repeats after `cycle` frames."""
    with av.open(pets()) as source:
        yard = next(source.decode(video=0)).to_ndarray(width=1920, height=1080, format="yuv420p")
    random = np.random.default_rng(0)
    grain = random.normal(0, camera.noise, (1500, 2400)).round().astype(np.int16)
    for number in numbers:
        picture = yard.copy()
        if 0 <= number - WALKER < MOVING:
            picture[600:820, 200 + 8 * (number - WALKER) :][:, :80] //= 3
        if 0 <= number - FIGURE < MOVING:
            picture[300:344, 850 + number - FIGURE :][:, :18] //= 3
        y, x = random.integers(400, size=2)
        picture[:1080] = cv2.add(picture[:1080], grain[y : y + 1080, x : x + 1920], dtype=cv2.CV_8U)
        if camera.clock:
            text = f"2027-01-05 22:00:{6 + (number - 7) % cycle // RATE:02}"
            for gray, thickness in ((16, 9), (235, 3)):
                cv2.putText(picture, text, (60, 90), cv2.FONT_HERSHEY_SIMPLEX, 1.6, gray, thickness)
        yield picture


def still_video(name: str) -> Path:
    """To be quick, a few still groups of pictures are encoded and used in turn. The first is left out."""
    path = scratch(f"still {name}.mp4".replace("/", " a "))
    if path.exists():
        return path
    camera = CAMERAS[name]
    group = camera.group
    cycle = max(8 * RATE, 3 * group)
    moving = [first for start in (WALKER, FIGURE) for first in range(start, start + MOVING, group)]
    firsts = [*range(-group, cycle, group), *moving]
    partial = path.with_suffix(".part")
    with av.open(str(partial), "w", "mp4") as video:
        options = {"preset": "veryfast", "g": str(group), "sc_threshold": "0", **camera.settings}
        stream = video.add_stream(camera.codec, RATE, options, width=1920, height=1080, thread_count=1)
        numbers = [first + step for first in firsts for step in range(group)]
        packets = []
        for count, picture in enumerate(pictures(camera, numbers, cycle)):
            frame = av.VideoFrame.from_ndarray(picture, "yuv420p")
            frame.pts, frame.time_base = count, Fraction(1, RATE)
            packets += stream.encode(frame)
        packets += stream.encode()
        for first in range(0, SECONDS * RATE, group):
            encoded = firsts.index(first if first in moving else first % cycle) * group
            for packet in packets[encoded:][:group]:
                copy, shift = av.Packet(bytes(packet)), first - encoded
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                copy.pts, copy.dts, copy.duration = packet.pts + shift, packet.dts + shift, 1
                video.mux(copy)
    return partial.replace(path)


def still(name: str) -> dict[str, object]:
    """The events of `motion` are set against those of a run that reads every frame."""
    video = still_video(name)
    (motion, events), (_, expected) = motion_events(video), motion_events(video, *FULL_READ)
    decoding, anomaly = decoding_cost(video).cpu, run_cost("anomaly", video, "clips=false").cpu
    return {
        "camera": name,
        "decoding, s": decoding,
        "motion, times as fast": decoding / motion,
        "anomaly, times as fast": decoding / anomaly,
        "events": f"{len(events)} of {len(expected)}",
        "off by, s": float(np.abs(events - expected).max(initial=0)) if len(events) == len(expected) else "",
    }


def planning(count: int) -> dict[str, object]:
    """Three cameras. The files are links to one, so the system has it in memory."""
    video = still_video(USUAL[0])
    with TemporaryDirectory(dir=video.parent) as folder:
        for number in range(count):
            start = datetime(2027, 1, 4) + timedelta(seconds=number // 3 * SECONDS)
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
    for graph in ("motion", "anomaly"):
        run_cost(graph, busy(4, 1920, 1080), "clips=false")  # Compiles the kernels.
    names = CAMERAS if "--all" in sys.argv else USUAL[:1] if "--quick" in sys.argv else USUAL
    print_table([still(name) for name in names])
    print_table([planning(count) for count in (600, 6000)])

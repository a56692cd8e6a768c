"""What clips and the report cost, and how quickly a week's report opens.

    python benchmarks/review.py [MINUTES]

The run is `anomaly` on a loop of PETS, with one event of ten seconds put in every six minutes in place of
those that it finds. The default is twelve minutes; 60 gives ten events in an hour.
"""

import json
import shutil
import sys
import time
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from watchgraph import Event, Events, Node, Score, Stamp

HERE = Path(__file__).resolve().parent


class RegularEvents(Node):
    """An event from 3:00 to 3:10 of every six minutes."""

    sensitivity: float = 1.0

    def start(self) -> None:
        self._stamps: dict[float, list[Stamp]] = {}

    def process(self, score: Score | None, at: Stamp) -> None:
        if 180 <= at.time % 360 <= 190:
            self._stamps.setdefault(at.time // 360, []).append(at)

    def finish(self) -> Events:
        runs = self._stamps.values()
        return Events(
            tuple(Event(r[0], r[-1], r[len(r) // 2], "staged", 1, "", (99, 99, 99, 99)) for r in runs)
        )


def write_loop(source: Path, once: Path, looped: Path, minutes: float) -> None:
    """Encode `source` as H.264 at 25 frames a second, then repeat its packets."""
    with av.open(source) as original, av.open(once, "w") as output:
        stream = output.add_stream("libx264", 25, {"preset": "veryfast"}, width=768, height=576)
        for number, frame in enumerate(original.decode(video=0)):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, 25), 0
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    with av.open(once) as original, av.open(looped, "w") as output:
        video = original.streams.video[0]
        copy = output.add_stream_from_template(video)
        for repeat in range(round(minutes * 60 / (video.duration * video.time_base))):
            original.seek(0)
            for packet in original.demux(video):
                if packet.size:
                    packet.pts += repeat * video.duration
                    packet.dts += repeat * video.duration
                    packet.stream = copy
                    output.mux(packet)


def share_of_the_run(folder: Path, minutes: float) -> list[dict[str, object]]:
    from common import WATCHGRAPH, cost_of, data

    video = folder / "loop.mp4"
    write_loop(data("multi_target", "PETS09-S2L1", "pets.avi"), folder / "once.mp4", video, minutes)
    rows: list[dict[str, object]] = []
    for clips in ("true", "false"):
        settings = ["--set", f"events.use={__file__}:RegularEvents", "--set", f"clips={clips}"]
        cost = cost_of(
            WATCHGRAPH,
            "run",
            "anomaly",
            video,
            "-o",
            folder / "out",
            "--workers",
            "1",
            "--no-cache",
            *settings,
        )
        seconds = json.loads((folder / "out" / "run.json").read_text())["node_seconds"]
        review = {
            node.removeprefix("review."): s for node, s in seconds.items() if node.startswith("review.")
        }
        rows.append(
            {
                "clips": clips,
                "run, CPU s": cost.cpu,
                "share": f"{sum(review.values()) / cost.cpu:.1%}",
                **review,
            }
        )
    return rows


def time_to_open(folder: Path) -> list[dict[str, object]]:
    sys.path.append(str(HERE.parent / "tests"))
    from playwright.sync_api import sync_playwright
    from support.review import OFF_THE_NETWORK, write_week

    report = write_week(folder)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFF_THE_NETWORK
        ).new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
        seconds = time.perf_counter() - started
    return [
        {"report": "6,000 files, 1,000 events", "MB": report.stat().st_size / 1e6, "opens in, s": seconds}
    ]


if __name__ == "__main__":
    from common import print_table

    with TemporaryDirectory() as scratch:
        print_table(share_of_the_run(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 12))
        if shutil.which("chromium"):
            print_table(time_to_open(Path(scratch)))

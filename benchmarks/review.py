"""What clips and the report cost, and how quickly a week's report opens.

    python benchmarks/review.py [MINUTES]

The run is `anomaly` on a loop of PETS and on still footage, with one event of ten seconds put in every six
minutes in place of those that it finds. The default is twelve minutes; 60 gives ten events in an hour.
The engine loads this file for its node too, so what lies beside it is imported only where it is used.
"""

import shutil
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from watchgraph import Event, Events, Node, Results, Score, Stamp

HERE = Path(__file__).resolve().parent
STILL_CAMERAS = "noise 2, no B-frames", "noise 2, B-frames", "no noise, B-frames"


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


def still_export(camera: str, folder: Path, minutes: float) -> Path:
    """Links to one still video, named as the consecutive files of a recorder."""
    from footage import SECONDS, still_video

    folder.mkdir()
    for start in range(0, round(60 * minutes), SECONDS):
        clock = datetime(2027, 1, 5) + timedelta(seconds=start)
        (folder / f"{clock:%Y%m%d_%H%M%S}.mp4").hardlink_to(still_video(camera))
    return folder


def share_of_the_run(title: str, footage: Path, clips: bool = True) -> dict[str, object]:
    from common import WATCHGRAPH, cost_of

    settings = f"--set=events.use={__file__}:RegularEvents", f"--set=clips={clips}"
    with TemporaryDirectory() as out:
        cost = cost_of(
            WATCHGRAPH, "run", "anomaly", footage, "-o", out, "--workers=1", "--no-cache", *settings
        )
        seconds = Results(out).status.node_seconds
    review = {node.removeprefix("review."): s for node, s in seconds.items() if node.startswith("review.")}
    return {
        "footage": title,
        "run, CPU s": cost.cpu,
        "share": f"{sum(review.values()) / cost.cpu:.1%}",
        **review,
    }


def time_to_open(folder: Path) -> list[dict[str, object]]:
    sys.path.append(str(HERE.parent / "tests"))
    from playwright.sync_api import sync_playwright
    from support.review import OFF_THE_NETWORK, write_week

    report = write_week(folder)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFF_THE_NETWORK
        ).new_page()
        metrics = page.context.new_cdp_session(page)
        metrics.send("Performance.enable")
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
        seconds = time.perf_counter() - started
        cpu = {m["name"]: m["value"] for m in metrics.send("Performance.getMetrics")["metrics"]}[
            "ProcessTime"
        ]
    return [{"a week's report, MB": report.stat().st_size / 1e6, "opens in, s": seconds, "its CPU, s": cpu}]


def main(minutes: float) -> None:
    from busy import busy
    from common import print_table, scratch

    with TemporaryDirectory(dir=scratch()) as name:
        folder, video = Path(name), busy(60 * minutes)
        rows = [share_of_the_run("busy 768x576", video), share_of_the_run("the same, no clips", video, False)]
        for camera in STILL_CAMERAS:
            rows.append(
                share_of_the_run(f"still 1080p, {camera}", still_export(camera, folder / camera, minutes))
            )
        print_table(rows)
        if shutil.which("chromium"):
            print_table(time_to_open(folder))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 12)

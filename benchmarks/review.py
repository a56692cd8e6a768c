"""What clips and the report cost, and how quickly a week's report opens.

    python benchmarks/review.py [MINUTES]

The run is `anomaly` on a loop of PETS, with one event of ten seconds put in every six minutes in place of
those that it finds. The default is twelve minutes; 60 gives ten events in an hour.
The engine loads this file for its node too, so what lies beside it is imported only where it is used.
"""

import json
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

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


def share_of_the_run(folder: Path, minutes: float) -> list[dict[str, object]]:
    from busy import busy
    from common import WATCHGRAPH, cost_of

    video = busy(60 * minutes)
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


if __name__ == "__main__":
    from common import print_table

    with TemporaryDirectory() as scratch:
        print_table(share_of_the_run(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 12))
        if shutil.which("chromium"):
            print_table(time_to_open(Path(scratch)))

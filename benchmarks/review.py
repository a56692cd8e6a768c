"""How quickly a week's page opens and a moment plays, and what clips and the report cost.

    python benchmarks/review.py [week] [play] [cost] [--quick]

`week` is made-up records of eight cameras. `play` clicks on moments that the served page has not loaded, and
waits for moving pictures. `cost` is `anomaly` on twelve minutes of a loop of PETS and of still footage,
with an event of ten seconds put in every six minutes in place of those that it finds.
The engine loads this file for its node too, so what lies beside it is imported only where it is used.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from watchgraph import Event, Events, Node, Results, Score, Stamp

HERE = Path(__file__).resolve().parent
STILL_CAMERAS = "noise 2, no B-frames", "noise 2, B-frames", "no noise, B-frames"
PLAYED_CAMERAS = {
    "1080p HEVC, 4 Mbit/s, GOP 2 s": (1920, 1080, 4, 2),
    "1080p HEVC, 4 Mbit/s, GOP 10 s": (1920, 1080, 4, 10),
    "4K HEVC, 8 Mbit/s, GOP 2 s": (3840, 2160, 8, 2),
    "4K HEVC, 8 Mbit/s, GOP 10 s": (3840, 2160, 8, 10),
}
DRAWN = "new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))"
TIME_TO_PLAY = """() => {
    let pressed, frames;
    addEventListener("pointerup", () => ([pressed, frames] = [performance.now(), 0]), true);
    player.addEventListener("seeked", () => (frames = 1));
    const note = () => {
        if (frames && ++frames === 4) window.waited = (performance.now() - pressed) / 1000;
        player.requestVideoFrameCallback(note);
    };
    note();
}"""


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
    from common import run_cost

    settings = f"events.use={__file__}:RegularEvents", f"clips={clips}"
    with TemporaryDirectory() as out:
        cost = run_cost("anomaly", footage, *settings, output=out)
        seconds = Results(out).status.node_seconds
    review = {node.removeprefix("review."): s for node, s in seconds.items() if node.startswith("review.")}
    return {
        "footage": title,
        "run, CPU s": cost.cpu,
        "share": f"{sum(review.values()) / cost.cpu:.1%}",
        **review,
    }


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright
    from support.browser import OFF_THE_NETWORK

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFF_THE_NETWORK)


@contextmanager
def served(results: Path):
    from common import WATCHGRAPH

    with subprocess.Popen([WATCHGRAPH, "review", results, "--no-browser"], stdout=subprocess.PIPE) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline().decode())[0]
        finally:
            server.terminate()


def opening(chromium, title: str, address: str) -> dict[str, object]:
    page = chromium.new_page()
    metrics = page.context.new_cdp_session(page)
    metrics.send("Performance.enable")
    started = time.perf_counter()
    page.goto(address, wait_until="domcontentloaded")
    page.evaluate(DRAWN)
    seconds = time.perf_counter() - started
    cpu = {m["name"]: m["value"] for m in metrics.send("Performance.getMetrics")["metrics"]}["ProcessTime"]
    assert page.locator("canvas").count() == 8
    page.close()
    return {"a week of eight cameras": title, "s": seconds, "the page's CPU, s": cpu}


def week(folder: Path, quick: bool) -> list[dict[str, object]]:
    import cv2
    from support.review import write_week
    from support.videos import numbered

    cv2.imwrite(str(folder / "thumbnail.jpg"), numbered(0, 640, 480))
    report = write_week(folder, thumbnail="thumbnail.jpg")
    with browser() as chromium:
        rows = [
            opening(chromium, f"report.html of {report.stat().st_size / 1e6:.1f} MB opens", report.as_uri())
        ]
        started = time.perf_counter()
        with served(folder) as address:
            rows.append(
                dict(zip(rows[0], ("the server starts", time.perf_counter() - started, ""), strict=True))
            )
            return [*rows, opening(chromium, "the served page opens", address)]


def hevc_camera(width: int, height: int, megabits: int, gop_seconds: int) -> Path:
    """A minute of PETS, enlarged, as a camera sends it: without B-frames or wavefronts."""
    import av
    from common import pets, scratch

    path, frames = scratch(f"hevc-{width}x{height}-{megabits}M-{gop_seconds}s.mp4"), 25 * gop_seconds
    if path.exists():
        return path
    settings = f"keyint={frames}:bframes=0:scenecut=0:wpp=0:bitrate={1000 * megabits}:log-level=none"
    with av.open(pets()) as source, av.open(str(path.with_suffix(".part")), "w", "mp4") as video:
        options = {"preset": "ultrafast", "x265-params": settings}
        stream, packets = video.add_stream("libx265", 25, options, width=width, height=height), []
        for number, frame in enumerate(islice(source.decode(video=0), frames)):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, 25), 0
            packets += stream.encode(frame)
        packets += stream.encode()
        for number, packet in enumerate(islice(cycle(packets), 25 * 60)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, Fraction(1, 25), packet.is_keyframe
            copy.pts, copy.dts, copy.duration = number, number, 1
            video.mux(copy)
    return path.with_suffix(".part").replace(path)


def play(folder: Path, quick: bool) -> list[dict[str, object]]:
    import numpy as np
    from common import pets
    from support.review import results_for

    videos = {"PETS, 768x576 AVI": pets()}
    videos |= {
        title: hevc_camera(*camera) for title, camera in [*PLAYED_CAMERAS.items()][: 2 if quick else None]
    }
    rows = []
    with browser() as chromium:
        for number, (title, video) in enumerate(videos.items()):
            with served(results_for(folder / str(number), video)) as address:
                waits = []
                for share in np.random.default_rng(0).uniform(0.05, 0.9, 3 if quick else 8):
                    page = chromium.new_page()
                    page.goto(address)
                    page.evaluate(TIME_TO_PLAY)
                    width = page.locator("canvas").bounding_box()["width"]
                    page.click("canvas", position={"x": share * width, "y": 20})
                    waits.append(page.wait_for_function("window.waited").json_value())
                    page.close()
            rows.append(
                {"from a click to moving pictures": title, "median, s": np.median(waits), "worst": max(waits)}
            )
    return rows


def cost(folder: Path, quick: bool) -> list[dict[str, object]]:
    from busy import busy

    minutes = 3.5 if quick else 12
    video = busy(60 * minutes)
    rows = [share_of_the_run("busy 768x576", video), share_of_the_run("the same, no clips", video, False)]
    for camera in () if quick else STILL_CAMERAS:
        rows.append(
            share_of_the_run(f"still 1080p, {camera}", still_export(camera, folder / camera, minutes))
        )
    return rows


if __name__ == "__main__":
    from common import print_table, scratch

    sys.path.append(str(HERE.parent / "tests"))
    parts = {"week": week, "play": play, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts])
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with TemporaryDirectory(dir=scratch()) as temporary:
            print_table(parts[name](Path(temporary), arguments.quick))

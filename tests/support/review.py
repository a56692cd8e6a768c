"""Recordings, events and whole reports for the tests of what a reviewer sees."""

import csv
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from threading import Thread

import av
import numpy as np

from watchgraph import (
    Context,
    Event,
    Events,
    Gap,
    Reader,
    Recording,
    RunStatus,
    SourceFile,
    Stamp,
    Timeline,
    VideoStatus,
    VideoWriter,
)
from watchgraph.catalog.discover import find_footage
from watchgraph.review.answers import Review
from watchgraph.review.server import Server
from watchgraph_nodes.sink.clips import Clip, Clips
from watchgraph_nodes.sink.report import WriteReport
from watchgraph_nodes.sink.thumbnails import Thumbnails

RATE = 10
NIGHT = datetime(2027, 1, 5, 22)


def shade(time):
    """The gray of the frame at a recording's `time`, by which a written frame tells where it came from."""
    return 20 + 2 * round(time * RATE)


def record(folder, *names, seconds=5, camera="", clock=None, size=(320, 240)):
    """Consecutive files of one recording."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for number, name in enumerate(names):
        offset = number * seconds
        with VideoWriter(folder / name, *size, RATE) as writer:
            for frame in range(seconds * RATE):
                writer.write(np.full((*size[::-1], 3), shade(offset + frame / RATE), np.uint8), frame / RATE)
        start = clock and clock + timedelta(seconds=offset)
        file = SourceFile(folder / name, name, name, camera=camera, start_time=start, duration=seconds)
        files.append(replace(file, offset=offset, begin=offset))
    return Recording(*size, RATE, tuple(files))


def stamp(video, time):
    file = [file for file in video.files if file.offset <= time][-1]
    return Stamp(round((time - file.offset) * video.rate), time, False, file)


def event(video, first, last, score=0.8, kind="running", reason="It ran.", peak=None, **more):
    times = first, last, (first + last) / 2 if peak is None else peak
    return Event(*(stamp(video, time) for time in times), kind, score, reason, **more)


def drive(node, video, folder, calls=(), reader=None, name="node", **start):
    """Run a whole-video node. Each of `calls` is a time, then the inputs of `process`."""
    node.attach(Context(video, folder, reader or Reader(video)), name)
    node.start(**start)
    for time, *inputs in calls:
        node.process(*inputs, at=stamp(video, time))
    return node.finish()


def drive_run(node, folder, videos, run=None, change=lambda run: None):
    """Run a whole-run node. Each of `videos` is a recording and the inputs of `process`.

    `change` may alter the run's status before its account is drawn up.
    """
    run = run or RunStatus()
    context = Context(Recording(0, 0), folder, run=run)
    node.attach(context)
    node.start()
    for context.video, inputs in videos:
        node.process(**inputs)
        run.videos += [status_of(file, context.video) for file in context.video.files]
    change(run)
    run.draw_up_account()
    node.finish()
    return run


def status_of(file, video):
    return replace(VideoStatus.of(file), width=video.width, height=video.height, frames=1)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def pictures_of(path):
    """The time and the BGR picture of each frame."""
    with path.open("rb") as file, av.open(file) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def is_red(picture):
    return (picture[..., 2] > 170) & (picture[..., :2].max(axis=-1) < 110)


def write_week(folder, clip="", thumbnail="", cameras=8):
    """The report of a week, with 2,000 files and 333 events for each camera. It has no footage."""
    random = np.random.default_rng(0)
    run, videos = RunStatus(command="watchgraph run anomaly exports"), []
    kinds = {"speed": "running", "disorder": "scuffle", "route": "unusual_route"}
    for camera in ("door", "till", "yard", "gate", "dock", "hall", "roof", "lift")[:cameras]:
        for begins, files, share in ((0, 1200, 233), (1216, 800, 100)):
            start = NIGHT + timedelta(minutes=5 * begins)
            clocks = [start + timedelta(minutes=5 * number) for number in range(files)]
            names = [f"{camera}/{camera}_{clock:%Y%m%d_%H%M%S}.mp4" for clock in clocks]
            parts = [
                SourceFile(
                    Path(name), name, name, "", camera, clock, duration=300, offset=300 * n, begin=300 * n
                )
                for n, (name, clock) in enumerate(zip(names, clocks, strict=True))
            ]
            video = Recording(640, 480, 25, tuple(parts))
            times = np.arange(0, files * 300, 4.0)
            busy = np.clip(-np.sin((times / 3600 + begins / 12 + 2) * np.pi / 12), 0.05, 1)
            terms = {term: busy * random.beta(2, 22, len(times)) for term in kinds}
            events = []
            for at in np.sort(
                random.choice(len(times) - 3, share, replace=False, p=busy[3:] / busy[3:].sum())
            ):
                term, score = random.choice(list(kinds)), random.uniform(0.5, 0.75) ** random.uniform(0.2, 1)
                terms[term][at] = score
                events.append(
                    event(video, times[at], times[at] + 4, score, kinds[term], shares={str(term): 1.0})
                )
            scores = Timeline()
            scores.add(times, {"score": np.max(list(terms.values()), axis=0), **terms})
            moves = np.sort(random.choice(times, 2 * files, replace=False, p=busy**2 / (busy**2).sum()))
            files_at = [parts[int(time // 300)] for time in moves]
            stamps = [
                (Stamp(0, t, False, f), Stamp(0, t + 9, False, f))
                for t, f in zip(moves, files_at, strict=True)
            ]
            inputs = {
                "events": Events(tuple(events)),
                "scores": scores,
                "movement": Events(tuple(Event(a, b, a, "motion", 1, "") for a, b in stamps)),
                "clips": Clips(tuple(Clip(clip, e.first.time - 2, e.last.time + 2) for e in events)),
                "thumbnails": Thumbnails((thumbnail,) * len(events)),
            }
            videos.append((video, inputs))

    def damage(run):
        run.videos[700].status, run.videos[700].gaps = "partial", [Gap(100, 300, "the file is cut short")]
        run.files = ["report.html", "report.json"]

    drive_run(WriteReport(), folder, videos, run, damage)
    (folder / "run.json").write_text(run.to_json())
    return folder / "report.html"


def results_for(folder, footage, found=lambda video: {}, change=lambda run: None):
    """The results that a run would leave of real files. `found` gives the report's inputs for a recording."""
    footage = find_footage([footage])
    run = footage.status(graph={"nodes": {}}, files=["report.html", "report.json"])
    folder.mkdir(exist_ok=True)
    videos = [(video, {"events": Events()} | found(video)) for video in footage.recordings]
    drive_run(WriteReport(), folder, videos, run, change)
    (folder / "run.json").write_text(run.to_json())
    return folder


@contextmanager
def serving(folder, site=None):
    """The address of `watchgraph review` on that folder."""
    server = Server(Review(folder, site))
    thread = Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        yield server.address
    finally:
        server.should_exit = True
        thread.join()

"""A live run in a thread, scenes for it to watch, and nodes that misbehave."""

import json
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import count

import av
from support.servers import Camera, Hook, answer, wait_until, web_server
from support.videos import write_video

from watchgraph import STATELESS, Event, Events, Gray, Node, Results, Stamp
from watchgraph.live.limits import Limits
from watchgraph.live.service import watch
from watchgraph.scene import Person, Scene, travel

PATIENT = Limits(
    backlog=math.inf, stall=240, silence=math.inf, hang=600, drift=math.inf, baseline_wait=600, rest=0.2
)
"""Nothing depends on how fast the machine is."""
AT_ONCE = math.inf


def film(path, scene, width=192, height=144, rate=20, **options):
    pictures = [shot.color for shot in scene.shots(width, height, rate)]
    return (
        write_video(path, range(len(pictures)), rate=rate, draw=pictures.__getitem__, options=options) or path
    )


def walks(seconds, *starts):
    """Someone crosses the view for about 3 s from each of `starts`."""
    people = [Person(travel(start, (0.1, 0.7), (0.9, 0.7), speed=1.0, height=0.35), 0.35) for start in starts]
    return Scene(people, seconds)


def http_camera(template, *connections):
    """Each connection runs the next of `connections` on a `Camera`. Later ones are refused."""
    turns = count()

    def handle(request):
        turn = next(turns)
        answer(request, 200 if turn < len(connections) else 503)
        if turn < len(connections):
            with Camera(request.wfile, template, "mpegts") as camera:
                connections[turn](camera)

    return web_server(handle)


def played_at_once(path):
    return http_camera(path, lambda camera: camera.play(path, AT_ONCE))


@contextmanager
def filming(url, path):
    done = threading.Event()
    with Camera(url, path) as camera, ThreadPoolExecutor(1) as thread:
        playing = thread.submit(camera.loop, path, done.is_set)
        try:
            yield
        finally:
            done.set()
        playing.result()


class Watched:
    def __init__(self, folder, hook):
        self.folder, self.hook, self.said, self.run = folder, hook, [], None

    @property
    def results(self):
        return Results(self.folder)

    @property
    def seconds(self):
        return sum(video.duration_s for video in self.results.videos) if self.has_begun else 0

    @property
    def has_begun(self):
        return (self.folder / "run.json").exists()

    def state(self, camera="door"):
        file = self.folder / "live" / f"{camera}.json"
        return json.loads(file.read_bytes()) if file.exists() else {"state": "", "frames": 0}

    def wait(self, condition):
        return wait_until(lambda: (self.run.done() and self.run.result()) or condition(), self.said)


@contextmanager
def watching(graph, sources, folder, limits=None, **options):
    # PyAV keeps a scaler per thread, with threads of its own unless told otherwise. A child that Ray forks
    # from another thread frees it, and would wait for those for ever.
    av.VideoFrame(16, 16, "gray").reformat(format="rgb24", threads=1)
    stop = threading.Event()
    with web_server(hook := Hook()) as address, ThreadPoolExecutor(1) as thread:
        live = Watched(folder, hook)
        options |= {"notify": [address], "limits": replace(PATIENT, **limits or {}), "say": live.said.append}
        live.run = thread.submit(watch, graph, sources, folder, stop=stop, **options)
        try:
            yield live
        finally:
            stop.set()
        live.run.result()


def clock(text):
    return datetime.fromisoformat(text).timestamp()


def motion_through(node, **settings):
    """The `motion` graph with one of the nodes below before its foreground."""
    return {
        "params": settings,
        "nodes": {
            "video": {"use": "source.video"},
            "gray": {"use": "image.gray", "from": "video"},
            "own": {"use": node, "from": "gray", **{name: f"${{{name}}}" for name in settings}},
            "foreground": {"use": "parts/foreground", "from": "own"},
            "blobs": {"use": "detect.blobs", "from": "foreground"},
            "events": {"use": "events.motion", "from": "blobs"},
            "table": {"use": "sink.events", "from": {"events": "events"}},
        },
    }


_broken = []


class Fragile(Node):
    """It fails once."""

    memory = STATELESS
    breaks: bool = False

    def process(self, image: Gray, at: Stamp) -> Gray:
        if self.breaks and at.frame == 20 and not _broken:
            _broken.append(at)
            raise RuntimeError("broken")
        return image


class Slow(Node):
    memory = STATELESS

    def process(self, image: Gray) -> Gray:
        time.sleep(0.2)
        return image


class Stalling(Node):
    """As one that compiles its kernels."""

    memory = STATELESS

    def process(self, image: Gray, at: Stamp) -> Gray:
        time.sleep(3 * (at.time == 0))
        return image


class FirstFrame(Node):
    """As the released contract has it, with no changes."""

    def start(self) -> None:
        self.first = None

    def process(self, image: Gray, at: Stamp) -> None:
        self.first = self.first or at

    def finish(self) -> Events:
        return Events((Event(*[self.first] * 3, "first", 1.0, "It began."),))

"""Every tracker beside its peers, and the cost of tracking over hours and in a crowd.

    python benchmarks/tracks.py default|methods [--peers PYTHON]
    python benchmarks/tracks.py load

PYTHON is that of an environment with supervision 0.26 (ByteTrack) and norfair 2.3. The peers get the public
detections after `detect.file` and `detect.suppress`, as our trackers do.
"""

import argparse
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import data, print_table

import watchgraph
from watchgraph import Context, Detections, Recording, Stamp, read_boxes
from watchgraph.evaluate.tracks import measure
from watchgraph.scene import Person, Scene, travel
from watchgraph.testing import run_node
from watchgraph_nodes.detect.file import DetectionsFile
from watchgraph_nodes.detect.suppress import Suppress
from watchgraph_nodes.track.kalman import KalmanTracker
from watchgraph_nodes.track.relink import Relink

PETS, TUD = "PETS09-S2L1/pets.avi", "TUD-Stadtmitte/stadtmitte.mp4"
FOLLOWERS = ("stc", "particles", "mean_shift", "correlation")
TRACKING_NODES = ("kalman", "relinked", "followed")


def figures(truth, tracks):
    row = measure({"": (truth, tracks)})[0]
    return {name: f"{row[name]:.1f}" for name in ("HOTA", "MOTA", "IDF1")} | {
        "id switches": row["id switches"]
    }


def ours(video, folder, **settings):
    """The tracks, and the CPU milliseconds a frame of the tracker and of all nodes."""
    results = watchgraph.run("tracks", video, output=folder / "run", set=settings, workers=1, cache=False)
    seconds, scale = results.status.node_seconds, 1000 / results.videos[0].frames
    tracker = sum(seconds.get(name, 0) for name in TRACKING_NODES)
    cost = {"tracker ms": tracker * scale, "whole job ms": sum(seconds.values()) * scale}
    return read_boxes(results.folder_of() / "tracks.txt"), cost


def mog2_blobs(video):
    capture, model, frames = cv2.VideoCapture(str(video)), cv2.createBackgroundSubtractorMOG2(), []
    while (image := capture.read()[1]) is not None:
        mask = cv2.medianBlur(cv2.threshold(model.apply(image), 200, 255, cv2.THRESH_BINARY)[1], 5)
        regions = cv2.connectedComponentsWithStats(mask)[2][1:]
        frames.append(Detections.of(regions[regions[:, 4] > 0.0005 * mask.size, :4]))
    return frames


def public_detections(video, count):
    stream = [np.zeros((8, 8), np.uint8)] * count
    given = run_node(
        DetectionsFile(path=video.parent / "det/det.txt"), video=Recording(9999, 9999), frame=stream
    )
    return run_node(Suppress(), detections=given.answers).answers


def peer(python, name, frames, rate, folder):
    rows = [
        (n, -1, *(box + np.array([1, 1, 0, 0])), score)
        for n, found in enumerate(frames, 1)
        for box, score in zip(found.boxes, found.scores, strict=True)
    ]
    np.savetxt(folder / "det.txt", rows, "%g", ",")
    script, output = Path(__file__).with_name("tracks_peers.py"), folder / "peer.txt"
    command = [python, script, name, folder / "det.txt", str(len(frames)), str(rate), output]
    seconds = float(subprocess.check_output(command))
    return read_boxes(output), 1000 * seconds / len(frames)


def compare(name, public, followers, python, folder):
    video = data("multi_target", name)
    truth = read_boxes(video.parent / "gt/gt.txt")
    given = {"detections": str(video.parent / "det/det.txt")} if public else {}
    ours(video, folder, **given)  # Loads the kernels.
    methods = {"default": {}, "relink=false": {"relink": False}} | {
        f"method={m}": {"method": m} for m in followers
    }
    if public:
        lines = (video.parent / "det/det.txt").read_text().splitlines(keepends=True)
        (folder / "fifth.txt").write_text("".join(line for line in lines if int(line.split(",")[0]) % 5 == 1))
        methods["on every fifth frame"] = {"detections": str(folder / "fifth.txt")}
    rows = []
    for label, settings in methods.items():
        tracks, cost = ours(video, folder, **given | settings)
        rows.append({"tracker": label} | figures(truth, tracks) | cost)
    if python:
        rate = cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FPS)
        started = time.process_time()
        frames = public_detections(video, truth["frame"][-1] + 1) if public else mog2_blobs(video)
        detector_ms = 1000 * (time.process_time() - started) / len(frames)
        for label in ("ByteTrack", "Norfair"):
            tracks, ms = peer(python, label, frames, rate, folder)
            cost = {"tracker ms": ms} | ({} if public else {"whole job ms": ms + detector_ms})
            rows.append({"tracker": label if public else f"MOG2, {label}"} | figures(truth, tracks) | cost)
    print(f"{video.parent.name}, from {'public detections' if public else 'pixels'}\n")
    print_table(rows)


def stream_cost(people, seconds, parts, rate=25):
    """Milliseconds a frame of each tracking node, in each part of a stream of walkers' noisy boxes."""
    nodes, random = (KalmanTracker(confirm=0), Relink()), np.random.default_rng(0)
    for node in nodes:
        node.attach(Context(Recording(1920, 1080, rate)))
        node.start()
    places, speeds = random.random((people, 2)) * (1900, 1020), random.normal(0, 35, (people, 2))
    looks, costs = random.uniform(0, 255, (people, 6, 3)).astype(np.float32), np.zeros((parts, 2))
    for n in range(seconds * rate):
        corners = (places + speeds * n / rate) % (1900, 1020) + random.normal(0, 1.5, (people, 2))
        found = Detections.of(np.hstack([corners, np.full((people, 2), (22, 60))]))
        found.features["appearance"] = looks
        found, at, started = found[random.random(people) < 0.95], Stamp(n, n / rate), time.process_time()
        (tracks,), between = nodes[0].process(found, at), time.process_time()
        list(nodes[1].process(tracks, at))
        costs[n * parts // (seconds * rate)] += between - started, time.process_time() - between
    started = time.process_time()
    list(nodes[1].flush())
    costs[-1, 1] += time.process_time() - started
    return 1000 * costs * parts / (seconds * rate)


def crowd_cost(folder):
    """The whole graph on 200 rendered people."""
    random = np.random.default_rng(0)
    routes = random.uniform(0.08, 0.98, (200, 6, 2)).tolist()
    people = [Person(travel(0, *route, height=0.06), height=0.06) for route in routes]
    Scene(people, seconds=12).save(folder / "crowd.mp4", 768, 576, 25)
    tracks, cost = ours(folder / "crowd.mp4", folder)
    return f"{cost['whole job ms']:.3g} (finds {len(tracks) / 300:.0f})"


def load(folder):
    stream_cost(5, 2, 1)  # Loads the kernels.
    hour = stream_cost(10, 3600, 6, rate=10)
    streams = {"10, the first 10 minutes of an hour": hour[0], "10, the last 10 minutes": hour[-1]}
    streams |= {count: stream_cost(count, 60, 1)[0] for count in (20, 200)}
    print_table([{"objects": name, "kalman ms": ms[0], "relink ms": ms[1]} for name, ms in streams.items()])
    print(f"200 rendered people, whole job at 768x576, ms a frame: {crowd_cost(folder)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("methods", "default", "load"))
    parser.add_argument("--peers", metavar="PYTHON")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with TemporaryDirectory() as name:
        if options.part == "load":
            load(Path(name))
            return
        followers = FOLLOWERS if options.part == "methods" else ()
        for video, public in ((PETS, False), (PETS, True), (TUD, True)):
            compare(video, public, followers, options.peers, Path(name))


if __name__ == "__main__":
    main()

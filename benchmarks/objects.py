"""Tracking with and without a detector, beside that detector on every frame with ByteTrack.

    python benchmarks/objects.py accuracy [--peer]
    python benchmarks/objects.py speed [--quick]

WATCHGRAPH_DETECTOR names `yolox_nano.onnx`. The peer gets an environment of its own.
"""

import argparse
import subprocess
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from busy import busy
from common import cost_of, data, detector, peer_programs, print_table, run_cost, scratch

import watchgraph
from watchgraph import PEDESTRIAN, VEHICLE, Table, iou, read_boxes
from watchgraph.evaluate.tracks import measure
from watchgraph_nodes.common.matching import assign

STILL_SHARE = 0.95


def peer_command(video, model, output):
    python = peer_programs("supervision==0.26.1") / "python"
    subprocess.run(
        ["uv", "pip", "install", "-q", "-p", python, "onnxruntime", "opencv-python-headless"], check=True
    )
    return python, Path(__file__).with_name("objects_peer.py"), video, model, output


def right_classes(truth, tracks, kind):
    """For each box that matches a true one, whether it has the class that the sequence's truth is of."""
    right = []
    for frame in np.unique(tracks["frame"]):
        found = tracks["frame"] == frame
        overlap = iou(tracks["boxes"][found], truth["boxes"][truth["frame"] == frame])
        right += list(tracks["class"][found][assign(-overlap, -0.5) >= 0] == kind)
    return right


def of_class(tracks, kind):
    rows = tracks["class"] == kind
    return Table(
        tracks.path, {name: values[rows] for name, values in tracks.columns.items()}, tracks.lines[rows]
    )


def accuracy(model, folder, with_peer):
    def ours(graph, **settings):
        def track(video):
            results = watchgraph.run(graph, video, folder / "run", set=settings, workers=1, cache=False)
            return read_boxes(results.folder_of() / "tracks.txt")

        return track

    def peer(video):
        cost_of(*peer_command(video, model, folder / "peer.txt"))
        return read_boxes(folder / "peer.txt")

    trackers = {"detector": ours("tracks", detector=model), "no detector": ours("tracks")}
    table = []
    for name, track in (trackers | ({"peer": peer} if with_peer else {})).items():
        every, chosen, right = {}, {}, []
        for sequence in sorted(data("multi_target").iterdir()):
            truth = read_boxes(sequence / "gt/gt.txt")
            tracks = track(next(path for path in sequence.iterdir() if path.is_file()))
            kind = VEHICLE if sequence.name.startswith("London") else PEDESTRIAN
            every[sequence.name], chosen[sequence.name] = (truth, tracks), (truth, of_class(tracks, kind))
            right += right_classes(truth, tracks, kind)
        table.append(figures(f"{name}, all tracks", every) | {"right class": f"{np.mean(right):.1%}"})
        if name != "no detector":
            table.append(figures(f"{name}, the labelled class", chosen))
    print_table(table)


def figures(title, pairs):
    rows = measure(pairs)[: len(pairs)]
    cells = {row["video"]: f"{row['HOTA']:.1f} / {row['MOTA']:.0f}" for row in rows}
    return {"HOTA / MOTA": title, **cells, "mean HOTA": f"{np.mean([row['HOTA'] for row in rows]):.1f}"}


def mostly_still(seconds):
    """The empty scene with a sensor's noise, and busy footage in the middle twentieth."""
    path = scratch(f"mostly-still-{seconds}s.mp4")
    if path.exists():
        return path
    count, random = seconds * 25, np.random.default_rng(0)
    with av.open(busy(30)) as source:
        moving = [frame.to_ndarray() for frame, _ in zip(source.decode(video=0), range(375), strict=False)]
    empty = np.median(moving[::15], axis=0)
    still = [(empty + random.normal(0, 1.5, empty.shape)).clip(0, 255).astype(np.uint8) for _ in range(7)]
    first = int(count * STILL_SHARE / 2)
    with av.open(str(path.with_suffix(".part")), "w", "mp4") as output:
        stream = output.add_stream("libx264", 25, {"preset": "veryfast", "g": "50"}, width=768, height=576)
        for number in range(count):
            picture = moving[(number - first) % 375] if first <= number < count - first else still[number % 7]
            frame = av.VideoFrame.from_ndarray(picture, "yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path.with_suffix(".part").replace(path)


def speed(model, folder, seconds):
    def ours(graph, video):
        clips = ["clips=false"] if graph == "anomaly" else []
        return run_cost(graph, video, f"detector={model}", *clips).cpu

    for graph in ("tracks", "anomaly"):
        ours(graph, busy(2))  # Compiles the kernels.
    table = []
    for name, video in {"busy": busy(seconds), f"still {STILL_SHARE:.0%}": mostly_still(seconds)}.items():
        peer = cost_of(*peer_command(video, model, folder / "peer.txt")).cpu
        for graph in ("tracks", "anomaly"):
            cpu = ours(graph, video)
            table.append(
                {"footage": name, "graph": graph, "CPU s": cpu, "peer": peer, "times as fast": peer / cpu}
            )
    print(f"{seconds} s of 768x576 at 25 frames a second, whole commands\n")
    print_table(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("accuracy", "speed"))
    parser.add_argument("--peer", action="store_true", help="also measure the peer's accuracy")
    parser.add_argument("--quick", action="store_true", help="time one minute of footage, not three")
    options = parser.parse_args()
    model = detector()
    with TemporaryDirectory() as folder:
        if options.part == "accuracy":
            accuracy(model, Path(folder), options.peer)
        else:
            speed(model, Path(folder), 60 if options.quick else 180)


if __name__ == "__main__":
    main()

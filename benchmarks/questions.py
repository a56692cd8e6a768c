"""`find`, `count` and rules: how right and how fast.

    python benchmarks/questions.py [crossings] [like] [week] [writing] [--quick]

All but `week` need WATCHGRAPH_DETECTOR, the path of YOLOX-Nano.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
from busy import busy
from common import WATCHGRAPH, cost_of, data, print_table, scratch

import watchgraph
from watchgraph import Filter, Judge, Origins, Paths, VideoWriter, feet, iou, read_boxes

QUESTIONS = [
    "count --per hour",
    "count --cross gate --per hour",
    "count --in step --for 10 --per day",
    "count --camera cam3 --cross gate --label person --per hour",
    "find --label person --color red",
    "find --camera cam3 --label person --in step --hours 22:00-06:00 --csv",
    "find --in step --for 30",
    "find --cross gate --direction backward",
    "find --like 500",
]
POINTS = 20
"""A track's mean in PETS09-S2L1. The other sequences have 6 to 8."""
STRETCH, BETWEEN = 2.5, 1.0


def video_of(name):
    return next(path for path in data("multi_target", name).iterdir() if path.is_file())


def truth_of(name):
    """In order of track and frame."""
    truth = read_boxes(data("multi_target", name, "gt", "gt.txt"))
    order = np.lexsort((truth["frame"], truth["id"]))
    rows = order[truth["score"][order] != 0]
    return {column: truth[column][rows] for column in ("frame", "id", "boxes")}


def run(graph, footage, folder):
    settings = {"detector": os.environ["WATCHGRAPH_DETECTOR"]} | (
        {"clips": False} if graph == "anomaly" else {}
    )
    return watchgraph.run(graph, footage, folder, set=settings, workers=1)


def tracked(name, graph):
    return run(graph, video_of(name), scratch("questions", graph, name)), truth_of(name)


def sequences():
    return sorted(path.name for path in data("multi_target").iterdir())


def true_crossings(truth, video, line, debounced):
    """Forward and backward. With no height, an object is never on the line, so every step over counts."""
    lengths = np.unique(truth["id"], return_counts=True)[1]
    places = feet(truth["boxes"], video.width, video.height).T
    paths = Paths(lengths, truth["frame"].astype(float), *places, truth["boxes"][:, 3] * debounced)
    judge = Judge(Filter.of({"cross": line}), "", video.width, video.height)
    forward = judge.measure(paths, Origins(*np.zeros((3, len(lengths))))).crossings.forward
    return np.array([forward.sum(), (~forward).sum()])


def crossings(quick):
    for graph in ("tracks",) if quick else ("tracks", "anomaly"):
        rows, counts = [], []
        for name in sequences():
            results, truth = tracked(name, graph)
            label = "vehicle" if name.startswith("London") else "person"
            level, upright = (
                [f"0,{y},1,{y}" for y in (0.5, 0.65, 0.8)],
                [f"{x},1,{x},0" for x in (0.3, 0.5, 0.7)],
            )
            row = {graph: name}
            for number, line in enumerate(level if label == "vehicle" else upright, 1):
                table = results.count(cross=line, label=label)
                found = np.nan_to_num([table["forward"][0], table["backward"][0]]).astype(int)
                true, every = (true_crossings(truth, results.videos[0], line, way) for way in (True, False))
                counts.append((found, true, every))
                row[f"line {number}: found (true)"] = "{}+{} ({}+{})".format(*found, *true)
            rows.append(row)
        print_table(rows)
        found, true, every = np.swapaxes(counts, 0, 1)
        print_table(
            [
                {
                    "against the truth's": title,
                    "crossings": int(wanted.sum()),
                    "summed error, by line": f"{np.abs((found - wanted).sum(1)).sum() / wanted.sum():.1%}",
                    "by line and direction": f"{np.abs(found - wanted).sum() / wanted.sum():.1%}",
                }
                for title, wanted in (("crossings", true), ("every step over a line", every))
            ]
        )


def identities(tracks, truth, first_frame):
    """For each track, the true object that most of its boxes lie on, if most do."""
    boxes, votes = np.column_stack([tracks[side] for side in "xywh"]), {}
    for frame in np.unique(tracks["frame"]):
        own, true = tracks["frame"] == frame, truth["frame"] == frame + first_frame
        overlaps = np.column_stack([iou(boxes[own], truth["boxes"][true]), np.full(own.sum(), 0.5)])
        for track, best in zip(tracks["id"][own], overlaps.argmax(axis=1), strict=True):
            votes.setdefault(track, []).append([*truth["id"][true], -1][best])
    best = {track: max(set(own), key=own.count) for track, own in votes.items()}
    return {t: true for t, true in best.items() if true >= 0 and votes[t].count(true) > len(votes[t]) / 2}


def stretches(name):
    """Stretches of a sequence, each as a camera, so that an object has several tracks."""
    folder = scratch("questions", "stretches", name)
    if not folder.exists():
        with av.open(video_of(name)) as source:
            frames = [frame.to_ndarray(format="bgr24") for frame in source.decode(video=0)]
            rate = float(source.streams.video[0].average_rate)
        count = round(STRETCH * rate)
        for first in range(0, len(frames) - count + 1, count + round(BETWEEN * rate)):
            path = folder / f"from{first}" / "video.mp4"
            path.parent.mkdir(parents=True)
            with VideoWriter(path, *frames[0].shape[1::-1], rate) as writer:
                for number, frame in enumerate(frames[first : first + count]):
                    writer.write(frame, number / rate)
    return folder


def like(quick):
    """How high `--like` puts the same object's tracks, among those of the sequence's other stretches."""
    rows = []
    for name in sequences():
        results, truth = run("tracks", stretches(name), scratch("questions", "like", name)), truth_of(name)
        every, who = results.find(), {}
        for video in results.videos:
            own = identities(results.tracks(video), truth, int(Path(video.path).parent.name[4:]))
            chosen = every["video"] == video.name
            who |= {
                t: own[i]
                for t, i in zip(every["track"][chosen], every["id"][chosen], strict=True)
                if i in own
            }
        scores = []
        for track, video, picture in zip(every["track"], every["video"], every["picture"], strict=True):
            if track in who and picture:
                found = results.find(like=track)
                same = np.array([who.get(t) == who[track] for t in found["track"][found["video"] != video]])
                if same.any():
                    precision = (np.cumsum(same) / np.arange(1, len(same) + 1))[same].mean()
                    scores.append((same[0], same[:5].any(), precision, same.mean()))
        means = np.mean(scores, axis=0)
        shares = dict(
            zip(("first", "in five", "mAP", "first by chance"), (f"{m:.0%}" for m in means), strict=True)
        )
        rows.append({"sequence": name, "tracks": len(every["track"]), "asked": len(scores), **shares})
    print_table(rows)


def writing(quick):
    """The CPU time of the index's nodes, of a whole command's; and with those for pictures and colours."""
    rows = []
    for graph in ("anomaly", "tracks"):
        for settings in ([], ["--set", f"detector={os.environ['WATCHGRAPH_DETECTOR']}"]):
            folder, options = scratch("questions", "writing"), ["--workers=1", "--no-cache", *settings]
            options += ["--set", "clips=false"] * (graph == "anomaly")
            cost = cost_of(WATCHGRAPH, "run", graph, busy(30 if quick else 180), "-o", folder, *options)
            spent = watchgraph.Results(folder).status.node_seconds
            index = sum(seconds for node, seconds in spent.items() if node.startswith("asked."))
            looks = sum(seconds for node, seconds in spent.items() if node.endswith(("crops", "summary")))
            share = {"index": f"{index / cost.cpu:.1%}", "with pictures": f"{(index + looks) / cost.cpu:.1%}"}
            rows.append({"graph": graph, "detector": bool(settings), "CPU s": cost.cpu, **share})
    print_table(rows)


def week(quick):
    tracks = 100_000 if quick else 1_000_000
    folder = scratch(f"week-{tracks}-{POINTS}")
    if not (folder / "run.json").exists():
        # In another process, since a child's peak memory starts from its parent's.
        code = f"from questions_week import *; write_week(Path({str(folder)!r}), {tracks}, {POINTS})"
        subprocess.run([sys.executable, "-c", code], cwd=os.path.dirname(__file__), check=True)
    rows = []
    for question in QUESTIONS:
        verb, *words = question.split()
        cost = min((cost_of(WATCHGRAPH, verb, folder, *words) for _ in range(3)), key=lambda cost: cost.wall)
        rows.append(
            {f"{tracks:,} tracks": question, "s": cost.wall, "CPU s": cost.cpu, "MB": round(cost.peak_mb)}
        )
    print_table(rows)


if __name__ == "__main__":
    parts = {"week": week, "writing": writing, "crossings": crossings, "like": like}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts])
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.quick)

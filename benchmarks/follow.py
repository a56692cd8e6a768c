"""Following one target: every method beside OpenCV's CSRT, and the papers' trackers without their additions.

    python benchmarks/follow.py [--peers PYTHON] [--held-out]

PYTHON is that of an environment with opencv-contrib-python-headless 4; without it, uv makes one.
`--held-out` takes people from the multi-target sets that no setting was chosen on.
"""

import argparse
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from common import cost_of, data, peer_programs, print_table, run_cost
from threadpoolctl import threadpool_limits

from watchgraph import Reader, Recording, Span, iou, read_boxes
from watchgraph.catalog.discover import find_footage
from watchgraph.evaluate.follow import Comparison, read_truth
from watchgraph.testing import run_node
from watchgraph_nodes.follow.correlation import Correlation
from watchgraph_nodes.follow.mean_shift import MeanShift
from watchgraph_nodes.follow.particles import Particles
from watchgraph_nodes.follow.stc import SpatioTemporalContext

METHODS = {
    "correlation": (Correlation, {}),
    "stc": (SpatioTemporalContext, {}),
    "stc, no HOG": (SpatioTemporalContext, {"hog": False}),
    "stc, plain": (SpatioTemporalContext, {"hog": False, "kalman": False}),
    "particles": (Particles, {}),
    "particles, RGB": (Particles, {"salient": False}),
    "particles, unscreened": (Particles, {"screening": False}),
    "mean_shift": (MeanShift, {}),
    "mean_shift, corners (the paper)": (MeanShift, {"corners": True}),
    "mean_shift, corners, no matching": (MeanShift, {"features": "none", "corners": True}),
    "mean_shift, plain": (MeanShift, {"features": "none", "corners": False}),
}
HELD_OUT = {
    "PETS09-S2L1/pets.avi": (4, 6, 8, 10, 12, 14, 16, 18),
    "TUD-Stadtmitte/stadtmitte.mp4": (3, 6, 8, 9),
}


class Sequence(NamedTuple):
    name: str
    footage: Path
    first: int
    truth: np.ndarray

    @property
    def box(self):
        return ",".join(map(str, self.truth[0]))


def single_targets():
    for folder in sorted(path for path in data("single_target").iterdir() if path.is_dir()):
        yield Sequence(folder.name, next(folder.glob("img*")), 0, read_truth(folder / "groundtruth_rect.txt"))


def held_out_people():
    """Up to 200 frames of each, from the first in which they are whole in view and clear of the others."""
    for name, people in HELD_OUT.items():
        footage = data("multi_target", name)
        video, table = find_footage([footage]).recordings[0], read_boxes(footage.parent / "gt/gt.txt")
        boxes, frames = table["boxes"], table["frame"]
        whole = (boxes[:, :2] > 0).all(1) & (boxes[:, :2] + boxes[:, 2:] < (video.width, video.height)).all(1)
        for person in people:
            rows = np.flatnonzero(table["id"] == person)
            clear = [
                whole[row] and iou(boxes[row], boxes[frames == frames[row]]).sum() < 1.03 for row in rows
            ]
            rows = rows[np.argmax(clear) :][:200]
            yield Sequence(f"{name[:3]}{person}", footage, frames[rows[0]], boxes[rows])


def ours(sequence):
    """Each method's boxes and CPU seconds, on frames that are decoded beforehand."""
    video = find_footage([sequence.footage]).recordings[0]
    frames = islice(Reader(video).frames(Span()), sequence.first, sequence.first + len(sequence.truth))
    stamps, pictures = zip(*((at, frame.color()) for at, frame in frames), strict=True)
    unread = Recording(video.width, video.height, video.rate)
    for name, (kind, settings) in METHODS.items():
        node = kind(box=sequence.box, **settings)
        run_node(node, video=unread, stamps=stamps[:3], frame=pictures[:3])
        started = time.process_time()
        answers = run_node(node, video=unread, stamps=stamps, frame=pictures).answers
        seconds = time.process_time() - started
        yield name, np.array([found.boxes[0] if found else [np.nan] * 4 for found in answers]), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    python, script = (
        arguments.peers or peer_programs("opencv-contrib-python-headless<5") / "python",
        Path(__file__).with_name("follow_csrt.py"),
    )
    sequences = list(held_out_people() if arguments.held_out else single_targets())
    cv2.setNumThreads(1)
    compared, seconds, commands = defaultdict(dict), defaultdict(float), defaultdict(float)
    for sequence in sequences:
        name, footage, first, truth = sequence
        with TemporaryDirectory() as folder, threadpool_limits(1):
            saved = Path(folder, "csrt.npz")
            commands["CSRT"] += cost_of(
                python, script, footage, str(first), str(len(truth)), sequence.box, saved
            ).cpu
            with np.load(saved) as peer:
                runs = [("CSRT", peer["boxes"], float(peer["seconds"])), *ours(sequence)]
            if not arguments.held_out:
                commands["follow"] += run_cost("follow", footage, f"box={sequence.box}").cpu
        for method, boxes, spent in runs:
            compared[method][name] = Comparison.of(truth, boxes)
            seconds[method] += spent

    frames = sum(len(sequence.truth) for sequence in sequences)
    rows = []
    for method, each in compared.items():
        shares = {
            key: np.mean([one.figures[key] for one in each.values()])
            for key in ("success AUC", "precision", "lost")
        }
        shares["astray"] = np.mean(
            [np.mean((one.overlaps == 0) & ~np.isnan(one.errors)) for one in each.values()]
        )
        speed = {
            "ms a frame": 1000 * seconds[method] / frames,
            "speed, CSRT = 1": seconds["CSRT"] / seconds[method],
        }
        rows.append({"method": method, **{key: f"{value:.3f}" for key, value in shares.items()}, **speed})
    print_table(rows)
    shown = ("CSRT", "correlation", "stc", "particles", "mean_shift")
    print_table(
        [
            {"success AUC": name, **{m: f"{compared[m][name].figures['success AUC']:.3f}" for m in shown}}
            for name in compared["CSRT"]
        ]
    )
    if not arguments.held_out:
        print_table([{"whole command": name, "CPU seconds": spent} for name, spent in commands.items()])


if __name__ == "__main__":
    main()

"""Accuracy and speed of the foreground methods, from a decoded frame to the finished mask.

    python benchmarks/foreground.py [methods] [papers] [rivals]

Without an argument it runs `methods`.
"""

import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from common import cpu_seconds, foreground_sequences, print_table
from threadpoolctl import threadpool_limits

from watchgraph import Context, MaskCounts, MaskTruth, Reader, Recording, Stamp
from watchgraph.catalog.discover import find_footage
from watchgraph.core.ports import ports_of
from watchgraph.evaluate.masks import read_mask
from watchgraph.graph.registry import find_node
from watchgraph.scene import Person, Scene
from watchgraph_nodes.background._low_rank import sparse_part
from watchgraph_nodes.mask.morphology import Morphology

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import disturbances
from support.foreground import sparse_part_by_svd

METHODS = [
    ("adaptive", "color"),
    *((name, "gray") for name in ("adaptive", "difference", "mean", "gaussian", "gmm")),
    ("gmm", "color"),
    *((name, "gray") for name in ("rpca", "nmf", "mog2")),
    ("mog2", "color"),
    ("knn", "color"),
]
PAPER_NMF = {"spacing": 0, "cold": True, "updates": 10}
PAPER_SECONDS = -1 / (25 * math.log(1 - 0.02))
"""The memory that the NMF paper's rate of 0.02 a frame gives at 25 frames a second."""
NMF_AND_RIVALS = {
    "nmf": PAPER_NMF,
    "difference": {"threshold": 25},
    "gaussian": {"seconds": PAPER_SECONDS, "first_sigma": 15},
    "gmm": {
        "seconds": PAPER_SECONDS,
        "components": 3,
        "share": 0.8,
        "deviations": 2.9,
        "new_variance": 15,
    },
}


class Sequence:
    def __init__(self, source: Path) -> None:
        self.video = find_footage([source]).recordings[0]
        frames = [(at, frame.gray(), frame.color()) for at, frame in Reader(self.video).frames()]
        self.stamps, self.gray, self.color = zip(*frames, strict=True)
        files = MaskTruth(source.parent, source.name, source, alone=True).files
        self.truth = {frame: read_mask(path) for frame, path in files.items()}

    def measure(self, method: str, picture: str, clean: bool, **settings) -> tuple[float, float]:
        """F, and CPU milliseconds a frame."""
        masks = subtract(method, self.video, self.stamps, getattr(self, picture), **settings)
        masks = map(Morphology().process, masks) if clean and method != "adaptive" else masks
        counts, spent, began = MaskCounts(), 0.0, time.process_time()
        for frame, mask in enumerate(masks):
            if frame in self.truth:
                spent += time.process_time() - began
                counts.add(mask, self.truth[frame])
                began = time.process_time()
        return counts.figures["F"], 1000 * (spent + time.process_time() - began) / len(self.stamps)


def subtract(method: str, video: Recording, stamps, pictures, **settings) -> Iterator[np.ndarray]:
    node = find_node(f"background.{method}").load()(**settings)
    ports = ports_of(type(node))
    node.load()
    node.attach(Context(video), wanted=frozenset({"mask"}))
    node.start()

    def answers():
        for at, picture in zip(stamps, pictures, strict=True):
            answer = node.process(picture, at) if ports.stamp else node.process(picture)
            yield from answer if ports.late else [answer]
        yield from node.flush()

    return (answer.mask for answer in answers())


def measure_all(trials: list[tuple[str, str, dict]], clean: bool) -> np.ndarray:
    """Trials by sequences by (F, milliseconds)."""
    for method, picture, settings in trials:
        blank = np.zeros((32, 32, 3) if picture == "color" else (32, 32), np.uint8)
        list(subtract(method, Recording(32, 32), [Stamp(0, 0)], [blank], **settings))
    sequences = map(Sequence, foreground_sequences().values())
    measured = [[each.measure(m, p, clean, **settings) for m, p, settings in trials] for each in sequences]
    return np.swapaxes(measured, 0, 1)


def methods() -> None:
    measured = measure_all([(*method, {}) for method in METHODS], clean=True)
    peer = measured[METHODS.index(("mog2", "color")), :, 1].mean()
    print_table(
        [
            {"Method": f"`{method}`, {picture.replace('color', 'colour')}"}
            | {name: f"{f:.2f}" for name, f in zip(foreground_sequences(), row[:, 0], strict=True)}
            | {"mean F": f"{row[:, 0].mean():.3f}", "ms": f"{row[:, 1].mean():.2f}"}
            | {"time, MOG2 = 1": f"{row[:, 1].mean() / peer:.2f}"}
            for (method, picture), row in zip(METHODS, measured, strict=True)
        ]
    )


def papers() -> None:
    """Raw masks of gray frames."""
    trials = [("gmm", {}), ("mog2", {}), ("nmf", {}), ("nmf", {"spacing": 0}), ("nmf", PAPER_NMF)]
    gmm, mog2, nmf, dense, cold = measure_all([(m, "gray", s) for m, s in trials], clean=False).mean(axis=1)
    pairs = {
        "`gmm` against MOG2": (gmm, mog2),
        "`nmf` against the paper's cold start": (nmf, cold),
        "the same, with the paper's window": (dense, cold),
    }
    rows = [
        {
            "Comparison": title,
            "times as fast": plain[1] / fast[1],
            "masks": f"F {fast[0]:.3f} and {plain[0]:.3f}",
        }
        for title, (fast, plain) in pairs.items()
    ]
    print_table([*rows, robust_pca()])


def rivals() -> None:
    print_table([claims(*method) for method in NMF_AND_RIVALS.items()])


def robust_pca() -> dict[str, object]:
    node = find_node("background.rpca").load()()
    node.load()
    frames = np.reshape(Sequence(foreground_sequences()["highway"]).gray[800:900], (100, -1))
    settings, found = (node.sparsity, node.growth, node.first_mu, node.tolerance), []
    fast, plain = (
        cpu_seconds(lambda solve=solve: found.append(np.abs(solve(frames, *settings)) >= node.threshold))
        for solve in (sparse_part, sparse_part_by_svd)
    )
    same = f"{np.mean(found[0] == found[1]):.4%} of pixels agree"
    return {"Comparison": "`rpca` against full SVDs", "times as fast": plain / fast, "masks": same}


def claims(method: str, settings: dict) -> dict[str, object]:
    """What the NMF paper claims, on rendered scenes."""
    figure = Person([(2, 0.3, 0.7), (6, 0.48, 0.7)], height=0.05)
    shots = list(Scene([figure], 6, noise=2, ground=disturbances.yard()).shots())
    stamps = [Stamp(frame, shot.time) for frame, shot in enumerate(shots)]
    truth = np.array([shot.mask for shot in shots]) > 0

    def masks(disturb) -> np.ndarray:
        pictures = [disturb(shot.color, shot.time) for shot in shots]
        return np.array(list(subtract(method, Recording(320, 240), stamps, pictures, **settings))) > 0

    even = masks(lambda picture, time: picture // 2 if time >= 4 else picture)
    return {
        "Method": f"`{method}`",
        "marked as the light halves": f"{even[100].mean():.1%}",
        "marked as it changes unevenly": f"{masks(disturbances.lights)[100].mean():.1%}",
        "of a 12-pixel figure found": f"{masks(lambda picture, _: picture)[truth].mean():.0%}",
        "of a swaying tree marked": f"{masks(disturbances.leaves)[50:, :84, :112].mean():.0%}",
    }


if __name__ == "__main__":
    cv2.setNumThreads(1)
    threadpool_limits(1)
    for part in sys.argv[1:] or ["methods"]:
        {"methods": methods, "papers": papers, "rivals": rivals}[part]()

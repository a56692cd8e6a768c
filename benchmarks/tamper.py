"""Tamper events on calm real footage: as it is, and with something done to it from its fifth second.

python benchmarks/tamper.py
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from common import data, print_table

from watchgraph import Reader, Recording, Stamp
from watchgraph.catalog.discover import find_footage
from watchgraph.testing import run_node
from watchgraph_nodes.events.tamper import Tamper
from watchgraph_nodes.image.sample import Sample

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import tampering

RATE, SECONDS, ONSET = 2, 18, 5
KINDS = {
    "covered, dazzled or without signal": tampering.BLANKINGS,
    "out of focus or sprayed": tampering.SMEARINGS,
    "turned": tampering.TURNINGS,
    "light, infrared, a lorry, a van or a knock": tampering.HARMLESS,
}


def starts(pictures: list[np.ndarray], times: list[float]) -> list[float]:
    video = Recording(pictures[0].shape[1], pictures[0].shape[0], RATE)
    stamps = [Stamp(frame, time) for frame, time in enumerate(times)]
    samples = run_node(Sample(), video=video, stamps=stamps, image=pictures).answers
    return [
        event.first.time for event in run_node(Tamper(), video=video, stamps=stamps, sample=samples).result
    ]


def main() -> None:
    found: dict[str, list[list[float]]] = {kind: [] for kind in ("nothing", *KINDS)}
    times = [frame / RATE for frame in range(SECONDS * RATE)]
    for path in sorted(data("calm").glob("*/*")):
        frames = Reader(find_footage([path]).recordings[0]).frames(rate=RATE, size=384)
        stamps, pictures = zip(*((at, frame.gray()) for at, frame in frames), strict=True)
        found["nothing"].append(starts(list(pictures), [at.time for at in stamps]))
        looped = [pictures[frame % len(pictures)] for frame in range(len(times))]
        for kind, deeds in KINDS.items():
            for deed in deeds:
                done = [deed(p, t - ONSET) if t >= ONSET else p for p, t in zip(looped, times, strict=True)]
                found[kind].append(starts(done, times))
    print_table(
        [
            {
                "Done to the footage": kind,
                "trials": len(trials),
                "with an event": sum(map(bool, trials)),
                "one event, from within 0.5 s": sum(len(t) == 1 and abs(t[0] - ONSET) <= 0.5 for t in trials),
            }
            for kind, trials in found.items()
        ]
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main()

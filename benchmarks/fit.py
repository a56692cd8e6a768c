"""Fit the powers of the `agitation` and `fall` terms, and cross-validate them by camera or room.

python benchmarks/fit.py [fights] [falls]

Each term is a product of powers of a few measures. A logistic regression on their logarithms, at the highest
moments of each clip, gives the powers. `falls` needs a model in WATCHGRAPH_DETECTOR.
"""

import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from anomaly import footage, labels_of, run
from common import detector, print_table
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from watchgraph_nodes.motion import _patches, agitation
from watchgraph_nodes.score import fall
from watchgraph_nodes.types.view import likeness, view_of

NODES = Path(__file__).with_name("fit_nodes.py")
CALM_WEIGHT = 3.0


class Clip(NamedTuple):
    name: str
    is_incident: bool
    measures: np.ndarray
    """Logarithms: moments x candidates x measures."""


def record(name: str, nodes: dict[str, object]) -> list[Clip]:
    video = {"use": "source.video", "size": 320, "rate": 9, "exact": False, "skip_still": True}
    graph = {"nodes": {"video": video, "gray": {"use": "image.gray", "from": "video"}, **nodes}}
    with TemporaryDirectory() as folder:
        results, labels = run(graph, footage(name), Path(folder)), labels_of(name)
        return [
            Clip(v.name, v.name in labels, pickle.loads((results.folder_of(v) / "measures").read_bytes()))
            for v in results.videos
        ]


def held(clips: list[Clip], powers: np.ndarray, rank: int) -> np.ndarray:
    """Each clip's measures at its moment of that rank. A clip with none gets the lowest of all."""
    rows = np.full((len(clips), len(powers)), np.nan)
    for row, clip in zip(rows, clips, strict=True):
        if len(clip.measures) > rank:
            values = clip.measures @ powers
            moment = np.argsort(-values.max(axis=1))[rank]
            row[:] = clip.measures[moment, values[moment].argmax()]
    return np.where(np.isnan(rows), rows[np.nanargmin(rows @ powers)], rows)


def fit(clips: list[Clip], weights: np.ndarray, rank: int) -> np.ndarray:
    powers = np.ones(clips[0].measures.shape[-1])
    for _ in range(5):
        model = LogisticRegression(C=3, max_iter=500)
        powers = model.fit(held(clips, powers, rank), [c.is_incident for c in clips], weights).coef_[0]
    return powers / powers[0]


def held_out(clips: list[Clip], folds: np.ndarray, calm: list[Clip], rank: int, allowed: int) -> list[float]:
    """Each fold is judged by the powers fitted to the others, at the level that allows so many false."""
    truth, scores = np.array([clip.is_incident for clip in clips]), np.zeros(len(clips))
    for fold in np.unique(folds):
        known = folds != fold
        powers = fit(clips + calm, np.r_[known, np.full(len(calm), CALM_WEIGHT)], rank)
        values = held(clips, powers, rank) @ powers
        level = np.quantile(values[known & ~truth], 1 - allowed / (~truth).sum(), method="weibull")
        scores[~known] = values[~known] - level
    return [(scores[truth] > 0).sum(), (scores[~truth] > 0).sum(), roc_auc_score(truth, scores)]


def cross_validate(
    clips: list[Clip],
    splits: list[np.ndarray],
    calm: list[Clip],
    names: tuple[str, ...],
    rank: int,
    allowed: int,
) -> None:
    """Each of `splits` gives every clip its fold. The figures are means over them."""
    powers = fit(clips + calm, np.r_[np.ones(len(clips)), np.full(len(calm), CALM_WEIGHT)], rank)
    print_table([{"Fitted to all": "power", **dict(zip(names, powers.tolist(), strict=True))}])
    caught, false, area = np.mean([held_out(clips, folds, calm, rank, allowed) for folds in splits], axis=0)
    incidents = sum(clip.is_incident for clip in clips)
    counts = {"caught": f"{caught:.3g} of {incidents}", "false": f"{false:.2g} of {len(clips) - incidents}"}
    print_table([{"Folds held out": len(np.unique(splits[0])), **counts, "AUC": area}])


def cameras(clips: list[Clip]) -> np.ndarray:
    """Clips that look alike, or that are numbered in a row and look faintly alike, count as one camera."""
    views = [view_of(cv2.VideoCapture(footage("fights")[0] / c.name).read()[1][..., 1]).edges for c in clips]
    alike = np.array([[likeness(one, other) for one in views] for other in views])
    return connected_components(alike > np.where(np.eye(len(clips), k=1), 0.12, 0.33))[1]


def fights() -> None:
    nodes: dict[str, object] = {
        "flow": {"use": "motion.flow", "from": {"image": "gray", "frame": "video"}},
        "kept": {"use": f"{NODES}:KeepAgitation", "from": "flow"},
    }
    clips, calm = record("fights", nodes), record("calm", nodes) + record("other_calm", nodes)
    camera = cameras(clips)
    print(f"{camera.max() + 1} cameras. Shipped: {agitation.POWERS}, and -1 for clutter\n")
    splits = [np.random.default_rng(seed).permutation(camera.max() + 1)[camera] % 5 for seed in range(8)]
    cross_validate(clips, splits, calm, (*_patches.MEASURES, "clutter"), rank=3, allowed=3)


def room(clip: str) -> str:
    """UR Fall's daily activities are in several rooms, and the later ones in that of its falls."""
    source, _, number = Path(clip).stem.split("-")
    return (
        "ur, other rooms" if source == "ur" and "adl" in clip and int(number) not in range(30, 36) else source
    )


def falls() -> None:
    nodes: dict[str, object] = {
        "seen": {
            "use": "parts/behaviour",
            "from": {"image": "gray", "frame": "video"},
            "detector": detector(),
        },
        "kept": {
            "use": f"{NODES}:KeepDrops",
            "from": {"tracks": "seen.summary.tracks", "flow": "seen.zoned"},
        },
    }
    clips = record("falls", nodes)
    print(f"Shipped: {fall.POWERS}\n")
    cross_validate(
        clips, [np.array([room(clip.name) for clip in clips])], [], fall.MEASURES, rank=0, allowed=2
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in [part for part in (fights, falls) if part.__name__ in sys.argv] or [fights, falls]:
        part()

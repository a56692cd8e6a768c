"""The anomaly graph on labelled footage: the tables of docs/anomaly.md.

python benchmarks/anomaly.py [default] [peers] [invariance]
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import baseline
import cv2
import numpy as np
from common import data, print_table
from sklearn.metrics import roc_auc_score

import watchgraph
from watchgraph import Results, VideoWriter, read_table
from watchgraph.evaluate.events import evaluate

LEARNED_ON = {"umn": None, "fights": None, "ped2": "videos", "caviar": "normal"}
TERMS = "speed", "agitation", "crowd", "direction", "route"
FIRST_CAVIAR = (
    *("Fight_Chase", "Fight_RunAway1", "Browse3", "Browse_"),
    *("LeftBag_0", "LeftBox", "Meet_WalkTogether", "Walk3_1"),
)
CHANGES = {"half the rate": (2, 1, False), "twice the size": (1, 2, False), "mirrored": (1, 1, True)}


def in_first_half(name: str, video: str) -> bool:
    if name == "caviar":
        return video.startswith(FIRST_CAVIAR)
    digits = Path(video).stem
    return int(digits[-2]) % 2 == 0 if name == "fights" else int(digits[-1]) % 2 == 1


def auc(name: str, scores: Mapping[str, np.ndarray]) -> float:
    table = read_table(
        data("behaviour", name, "labels.csv"), {"video": str, "first_frame": int, "last_frame": int}
    )
    truth = {video: np.zeros(len(values), bool) for video, values in scores.items()}
    for video, first, last in zip(*table.columns.values(), strict=True):
        if video in truth:
            truth[video][first : last + 1] = True
    pool = (lambda clips: [clip.max() for clip in clips]) if name == "fights" else np.concatenate
    return roc_auc_score(pool(list(truth.values())), pool(list(scores.values())))


def run(graph: str, inputs: Iterable[Path], folder: Path, **settings: object) -> Results:
    results = watchgraph.run(graph, inputs, folder, set=settings, workers=1, cache=False)
    assert results.complete, [video.error for video in results.videos]
    return results


def run_set(graph: str, name: str, work: Path) -> Results:
    settings: dict[str, object] = {"clips": False}
    if LEARNED_ON[name]:
        settings["model"] = model = work / f"{name}_model" / "model.npz"
        if not model.exists():
            run("learn", [data("behaviour", name, LEARNED_ON[name])], model.parent)
    return run(graph, [data("behaviour", name, "videos")], work / f"{name}_{Path(graph).name}", **settings)


def calm_footage() -> list[Path]:
    people = (path for path in data("multi_target").glob("*/*") if path.is_file() and path.suffix != ".ini")
    return sorted([*data("foreground").glob("*/input*"), *people])


def default(work: Path) -> None:
    rows = {key: {"AUC": key} for key in ("default", "first half", "second half", *TERMS)}
    counts = []
    for name in LEARNED_ON:
        results = run_set("anomaly", name, work)
        columns = {video.name: results.scores(video) for video in results.videos}
        for key, row in rows.items():
            part = {"first half": [True], "second half": [False]}.get(key, [True, False])
            column = key if key in TERMS else "score"
            row[name] = auc(
                name, {v: c[column] for v, c in columns.items() if in_first_half(name, v) in part}
            )
        total = evaluate(results, data("behaviour", name)).tables["Events"][-1]
        kinds = [event.kind for event in results.events]
        listed = ", ".join(f"{kinds.count(kind)} {kind}" for kind in sorted(set(kinds)))
        counts.append(
            {"Set": name, **{k: total[k] for k in ("incidents", "caught", "false events")}, "kinds": listed}
        )
    print_table(list(rows.values()))
    print_table(counts)
    calm = run("anomaly", calm_footage(), work / "calm", clips=False)
    print_table(
        [
            {
                "Calm footage": Path(video.path).parent.name,
                "highest score": calm.scores(video)["score"].max(),
                "events": ", ".join(event.kind for event in calm.events if event.video == video.name),
            }
            for video in calm.videos
        ]
    )


def peers(work: Path) -> None:
    rows = {key: {"AUC": key} for key in ("paper", "speed", "entropy")}
    for name in LEARNED_ON:
        results = run_set("papers/abnormal_behaviour", name, work)
        rows["paper"][name] = auc(name, {v.name: results.scores(v)["score"] for v in results.videos})
        plain = {video.name: baseline.scores(video.path) for video in results.videos}
        for key in ("speed", "entropy"):
            rows[key] |= {
                "AUC": f"plain OpenCV, {key}",
                name: auc(name, {v: s[key] for v, s in plain.items()}),
            }
    print_table(list(rows.values()))


def changed(source: Path, target: Path, every: int, zoom: int, mirror: bool) -> Path:
    with av.open(source) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate)
        with VideoWriter(target, stream.width * zoom, stream.height * zoom, rate / every) as writer:
            for index, frame in enumerate(container.decode(stream)):
                if index % every == 0:
                    picture = cv2.resize(frame.to_ndarray(format="bgr24"), None, fx=zoom, fy=zoom)
                    writer.write(cv2.flip(picture, 1) if mirror else picture, index / rate)
    return target


def invariance(work: Path) -> None:
    def events_of(paths: Sequence[Path]) -> list[list[tuple[str, float, float]]]:
        results = run("anomaly", paths, work / "invariance", clips=False)
        names = {Path(video.path): video.name for video in results.videos}
        return [[(e.kind, e.start_s, e.end_s) for e in results.events if e.video == names[p]] for p in paths]

    sources = [*sorted(data("behaviour", "umn", "videos").iterdir()), *filter(Path.is_file, calm_footage())]
    originals, rows = events_of([source.resolve() for source in sources]), []
    for label, change in CHANGES.items():
        copies = events_of([changed(path, work / f"v{i}.mp4", *change) for i, path in enumerate(sources)])
        same = [
            (a, b) for a, b in zip(originals, copies, strict=True) if [e[0] for e in a] == [e[0] for e in b]
        ]
        shifts = [abs(x[i] - y[i]) for a, b in same for x, y in zip(a, b, strict=True) for i in (1, 2)]
        rows.append(
            {
                "Change": label,
                "same events": f"{len(same)} of {len(sources)}",
                "largest shift, s": max(shifts),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with TemporaryDirectory() as folder:
        for part in sys.argv[1:] or ["default"]:
            {"default": default, "peers": peers, "invariance": invariance}[part](Path(folder).resolve())

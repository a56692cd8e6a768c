"""The anomaly graph on labelled footage: incidents caught under their own kind, beside false events.

python benchmarks/anomaly.py [default] [detector] [changed] [peers] [SET...]

`detector` needs a model in WATCHGRAPH_DETECTOR. Naming sets, such as `falls`, leaves the others out.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import baseline
import cv2
import numpy as np
from common import data, print_table, scratch
from common import detector as detector_file
from sklearn.metrics import roc_auc_score

import watchgraph
from watchgraph import Results, VideoWriter, read_table
from watchgraph.evaluate.events import Interval

SETS = "fights", "falls", "running", "umn", "caviar", "ped2", "calm", "other_calm"
LEARNED_ON = {"ped2": "videos", "caviar": "normal"}
KINDS = {"fights": "fight", "falls": "fall", "running": "running", "umn": "panic", "caviar": "fight"}
Row = dict[str, object]


def padded(width: int, height: int) -> Callable[[np.ndarray], np.ndarray]:
    def pad(picture: np.ndarray) -> np.ndarray:
        down, across = height - picture.shape[0], width - picture.shape[1]
        return np.pad(picture, ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)))

    return pad


CHANGES = {
    ("umn", "padded to 640x360"): (1, padded(640, 360)),
    ("umn", "padded to 960x540"): (1, padded(960, 540)),
    ("umn", "at 3 frames/s"): (10, np.asarray),
    ("running", "encoded again"): (1, np.asarray),
    ("running", "mirrored, twice the size"): (
        1,
        lambda picture: cv2.resize(picture[:, ::-1], None, fx=2, fy=2),
    ),
}
"""Every how many frames one is kept, and what is done to it."""


def footage(name: str) -> list[Path]:
    if name == "other_calm":
        found = [*data("foreground").glob("*/input.*"), *data("multi_target").glob("*/*.*")]
        return sorted(path for path in found if path.suffix in (".mp4", ".avi"))
    return [data("calm") if name == "calm" else data("behaviour", name, "videos")]


def labels_of(name: str) -> dict[str, list[Interval]]:
    labels: dict[str, list[Interval]] = {}
    if "calm" not in name:
        columns = {"video": str, "first_frame": int, "last_frame": int}
        table = read_table(data("behaviour", name, "labels.csv"), columns)
        for video, first, last in zip(*table.columns.values(), strict=True):
            labels.setdefault(video, []).append(Interval(first, last, KINDS.get(name, "unusual_motion")))
    return labels


def run(graph: object, inputs: Iterable[Path], folder: Path, **settings: object) -> Results:
    results = watchgraph.run(graph, inputs, folder, set=settings, workers=1, cache=False)
    assert results.complete, [video.error for video in results.videos]
    return results


def run_set(graph: str, name: str, work: Path, inputs: Iterable[Path] = (), **settings: object) -> Results:
    if name in LEARNED_ON:
        run("learn", [data("behaviour", name, LEARNED_ON[name])], work / "model")
        settings["model"] = work / "model" / "model.npz"
    return run(graph, inputs or footage(name), work / "results", clips=False, **settings)


def auc(name: str, scores: Mapping[str, np.ndarray]) -> float:
    """Over all frames of a set together, and for `fights` over each clip's maximum."""
    labels, truth = labels_of(name), {video: np.zeros(len(values), bool) for video, values in scores.items()}
    for video, marks in truth.items():
        for first, last, _ in labels.get(video, ()):
            marks[first : last + 1] = True
    pool = (lambda clips: [clip.max() for clip in clips]) if name == "fights" else np.concatenate
    return roc_auc_score(pool(list(truth.values())), pool(list(scores.values())))


def tally(name: str, results: Results, every: int = 1) -> Row:
    labels = labels_of(name)
    events = [
        (e.video, Interval(e.first_frame * every, e.last_frame * every, e.kind)) for e in results.events
    ]
    catching = [
        (label.kind, {event.kind for where, event in events if where == video and event.catches(label)})
        for video, own in labels.items()
        for label in own
    ]
    false = [(video, event) for video, event in events if not any(map(event.catches, labels.get(video, ())))]
    print(
        name,
        "false:",
        *(f"{video} {event.kind} at {event.first};" for video, event in false),
        file=sys.stderr,
    )
    tables = {video.name: results.scores(video) for video in results.videos}
    minutes = sum(float(table["time_s"][-1]) for table in tables.values()) / 60
    row: Row = {
        "incidents": len(catching),
        "caught as their kind": sum(kind in kinds for kind, kinds in catching),
        "as another": sum(bool(kinds) and kind not in kinds for kind, kinds in catching),
        "false events": len(false),
        "minutes": round(minutes, 1),
        "false per hour": round(60 * len(false) / minutes),
    }
    if labels and every == 1:
        row["AUC"] = auc(name, {video: table["score"] for video, table in tables.items()})
    return row


def default(names: list[str], work: Path) -> Iterator[Row]:
    for name in names:
        yield {"Set": name, **tally(name, run_set("anomaly", name, work))}


def detector(names: list[str], work: Path) -> Iterator[Row]:
    for name in names:
        results = run_set("anomaly", name, work, detector=detector_file())
        yield {"With a detector": name, **tally(name, results)}


def changed(names: list[str], work: Path) -> Iterator[Row]:
    for (name, label), (every, change) in CHANGES.items():
        if name in names:
            folder = scratch("anomaly", f"{name} {label}".replace("/", " a "))
            for source in footage(name)[0].iterdir():
                if not (folder / source.name).exists():
                    _write_changed(source, folder / source.name, every, change)
            yield {
                "Changed": f"{name}, {label}",
                **tally(name, run_set("anomaly", name, work, [folder]), every),
            }


def _write_changed(
    source: Path, target: Path, every: int, change: Callable[[np.ndarray], np.ndarray]
) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(source) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate)
        height, width = change(np.zeros((stream.height, stream.width, 3), np.uint8)).shape[:2]
        with VideoWriter(target, width, height, rate / every) as writer:
            for index, frame in enumerate(container.decode(stream)):
                if index % every == 0:
                    writer.write(change(frame.to_ndarray(format="bgr24")), index / rate)


def peers(names: list[str], work: Path) -> Iterator[Row]:
    for name in filter(labels_of, names):
        plain = {path.name: baseline.scores(path) for path in footage(name)[0].iterdir()}
        areas = {
            key: auc(name, {video: s[key] for video, s in plain.items()}) for key in ("speed", "entropy")
        }
        yield {"AUC of plain OpenCV": name, **areas}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = [part for part in (default, detector, changed, peers) if part.__name__ in sys.argv] or [default]
    with TemporaryDirectory() as temporary:
        for part in parts:
            print_table(
                list(part([n for n in SETS if n in sys.argv] or list(SETS), Path(temporary).resolve()))
            )

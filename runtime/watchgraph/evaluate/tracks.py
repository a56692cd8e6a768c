"""HOTA, MOTA and IDF1 against MOTChallenge truth, computed by TrackEval."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.boxes import iou, read_boxes
from watchgraph.core.errors import UsageError
from watchgraph.core.tables import Table
from watchgraph.evaluate import Evaluation, Row, left_out, truth_file
from watchgraph.results.folder import Results

# People on vehicles, static people, look-alikes and reflections, in the truth of MOT16 and later.
_DISTRACTORS = (2, 7, 8, 12)


def evaluate(results: Results, truth: Path) -> Evaluation:
    """`truth` is a `gt.txt`, a sequence's folder, or a folder of sequences named as the videos are."""
    pairs, notes = {}, []
    for video in results.videos:
        path = truth_file(truth, video.name, ["gt/gt.txt", "gt.txt"], alone=len(results.videos) == 1)
        if path is None or video.status == "failed":
            notes.append(left_out(video, has_truth=bool(path)))
            continue
        found = results.folder_of(video) / "tracks.txt"
        if not found.exists():
            raise UsageError(f"{found} is missing. Evaluate a run of a graph that writes tracks.")
        pairs[video.name] = true, _ = read_boxes(path), read_boxes(found)
        if not len(true):
            raise UsageError(f"{path}: there are no boxes in it.")
        if true["frame"][-1] >= video.frames:
            notes.append(
                f"{video.name}: the truth reaches frame {true['frame'][-1] + 1}, but the run read "
                f"{video.frames} frames. What it did not read counts as missed."
            )
    if not pairs:
        raise UsageError(
            f"{truth}: found no truth for a video that this run read. Give a gt.txt for a run of one video, "
            "or a folder with NAME/gt/gt.txt or NAME.txt for each."
        )
    return Evaluation({"Tracking": measure(pairs)}, notes)


def measure(pairs: Mapping[str, tuple[Table, Table]]) -> list[Row]:
    """A row of figures for each pair of truth and tracks, and one for all together if there are several."""
    from trackeval.metrics import CLEAR, HOTA, Identity

    metrics = [HOTA(), CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False})]
    results: list[dict[str, Any]] = [{} for _ in metrics]
    for name, (truth, tracks) in pairs.items():
        sequence = _sequence(truth, tracks)
        for metric, result in zip(metrics, results, strict=True):
            result[name] = metric.eval_sequence(sequence)
    rows = [_row(name, *(result[name] for result in results)) for name in pairs]
    if len(pairs) > 1:
        rows.append(_row("all", *(m.combine_sequences(r) for m, r in zip(metrics, results, strict=True))))
    return rows


def _row(name: str, hota: Any, clear: Any, identity: Any) -> Row:
    shares = {"HOTA": hota["HOTA"], "MOTA": clear["MOTA"], "IDF1": identity["IDF1"]}
    shares |= {"DetA": hota["DetA"], "AssA": hota["AssA"]}
    counts = {"missed": clear["CLR_FN"], "false": clear["CLR_FP"], "id switches": clear["IDSW"]}
    return {
        "video": name,
        **{column: round(100 * float(np.mean(value)), 1) for column, value in shares.items()},
        **{column: int(value) for column, value in counts.items()},
    }


def _sequence(truth: Table, tracks: Table) -> dict[str, Any]:
    """What TrackEval's metrics take. As in MOTChallenge, truth whose seventh column is 0 is dropped."""
    from scipy.optimize import linear_sum_assignment

    counted = truth["score"] != 0 if "score" in truth else np.ones(len(truth), bool)
    distracting = np.zeros(len(truth), bool)
    if "class" in truth and "visibility" in truth and "z" not in truth:
        distracting = np.isin(truth["class"], _DISTRACTORS) & ~counted
    frames = np.union1d(truth["frame"], tracks["frame"])
    true_ids, found_ids = _identities(truth), _identities(tracks)
    data: dict[str, Any] = {"gt_ids": [], "tracker_ids": [], "similarity_scores": []}
    for true, found in zip(_by_frame(truth, frames), _by_frame(tracks, frames), strict=True):
        overlap = iou(truth["boxes"][true], tracks["boxes"][found])
        kept = np.ones(overlap.shape[1], bool)
        if distracting[true].any():
            rows, columns = linear_sum_assignment(np.where(overlap >= 0.5, overlap, 0), maximize=True)
            kept[columns[distracting[true][rows] & (overlap[rows, columns] >= 0.5)]] = False
        data["gt_ids"].append(true_ids[true][counted[true]])
        data["tracker_ids"].append(found_ids[found][kept])
        data["similarity_scores"].append(overlap[counted[true]][:, kept])
    for side in ("gt", "tracker"):
        used = np.unique(np.concatenate([np.zeros(0), *data[f"{side}_ids"]]))
        data[f"{side}_ids"] = [used.searchsorted(ids) for ids in data[f"{side}_ids"]]
        data[f"num_{side}_ids"] = len(used)
        data[f"num_{side}_dets"] = sum(map(len, data[f"{side}_ids"]))
    return data | {"num_timesteps": len(frames)}


def _identities(table: Table) -> NDArray[np.float64]:
    ids = table["id"] if "id" in table else np.full(len(table), np.nan)
    table.refuse(~(ids >= 0), "the box has no id. Are these detections and not tracks?")
    repeated = np.ones(len(table), bool)
    repeated[np.unique(np.column_stack([table["frame"], ids]), axis=0, return_index=True)[1]] = False
    table.refuse(repeated, "this id stands twice in one frame.")
    return ids


def _by_frame(table: Table, frames: NDArray[np.int64]) -> Iterator[slice]:
    return map(
        slice, np.searchsorted(table["frame"], frames), np.searchsorted(table["frame"], frames, "right")
    )

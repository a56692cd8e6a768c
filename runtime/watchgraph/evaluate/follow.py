"""One target's boxes against truth in the OTB format: success, precision and centre error."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.boxes import iou
from watchgraph.core.errors import UsageError
from watchgraph.core.tables import read_table
from watchgraph.evaluate import Evaluation, left_out, truth_file
from watchgraph.evaluate.plot import line_plot
from watchgraph.results.folder import Results

Reals = NDArray[np.float64]
THRESHOLDS = np.linspace(0, 1, 21)
NEAR = 20
"""Pixels of centre error that count as precise."""
_ALIASES = {"x": ("left",), "y": ("top",), "w": ("width",), "h": ("height",)}


@dataclass(frozen=True)
class Comparison:
    """Per frame in which the target is in view. A frame with no box has overlap 0 and error NaN."""

    frames: NDArray[np.intp]
    overlaps: Reals
    errors: Reals

    @classmethod
    def of(cls, truth: Reals, found: Reals) -> "Comparison":
        """Both have a box per frame, or NaN."""
        frames = np.flatnonzero(~np.isnan(truth[:, 0]))
        truth, found = truth[frames], found[frames]
        overlaps = np.nan_to_num([iou(a, b)[0, 0] for a, b in zip(truth, found, strict=True)]).clip(0, 1)
        apart = found[:, :2] - truth[:, :2] + (found[:, 2:] - truth[:, 2:]) / 2
        return cls(frames, overlaps, np.hypot(*apart.T))

    @property
    def success(self) -> Reals:
        return (self.overlaps[:, None] > THRESHOLDS).mean(axis=0)

    @property
    def figures(self) -> dict[str, float]:
        lost = np.isnan(self.errors)
        return {
            "success AUC": float(self.success.mean()),
            "precision": float((self.errors <= NEAR).mean()),
            "centre error": float("nan") if lost.all() else float(self.errors[~lost].mean()),
            "lost": float(lost.mean()),
        }


def read_truth(path: Path) -> Reals:
    """A line `x,y,w,h` per frame, pixels from 1. The result counts from 0; an empty box becomes NaN."""
    columns = dict.fromkeys((*"xywh", "fifth"), float)
    table = read_table(path, columns, optional=["fifth"], aliases=_ALIASES)
    if "fifth" in table:
        table.refuse(
            ~np.isnan(table["fifth"]), "more than four numbers. For MOTChallenge truth use `eval tracks`."
        )
    boxes = np.column_stack([table[side] for side in "xywh"]) - (1, 1, 0, 0)
    table.refuse((boxes[:, 2:] < 0).any(axis=1), "a box cannot have a negative width or height.")
    boxes[(boxes[:, 2:] == 0).any(axis=1)] = np.nan
    if np.isnan(boxes).all():
        raise UsageError(f"{path}: there are no boxes in it.")
    return boxes


def followed(results: Results, video: str, frames: int) -> Reals:
    """The run's box in each of the first `frames` frames, or NaN."""
    tracks = results.tracks(video)
    if len(np.unique(tracks["id"])) > 1:
        raise UsageError(f"{video} has several tracks. Evaluate a run of `follow`, or use `eval tracks`.")
    boxes, known = np.full((frames, 4), np.nan), tracks["frame"] < frames
    boxes[tracks["frame"][known]] = np.column_stack([tracks[side] for side in "xywh"])[known]
    return boxes


def evaluate(results: Results, truth: Path) -> Evaluation:
    """`truth` is a `groundtruth_rect.txt`, its folder, or a folder of sequences named as the videos are."""
    compared, notes = {}, []
    for video in results.videos:
        path = truth_file(truth, video.name, ["groundtruth_rect.txt"], alone=len(results.videos) == 1)
        if path is None or video.status == "failed":
            notes.append(left_out(video, has_truth=bool(path)))
            continue
        true = read_truth(path)
        found = followed(results, video.name, len(true))
        compared[video.name] = Comparison.of(true, found)
        if len(true) != video.frames:
            notes.append(
                f"{video.name}: the truth has {len(true)} boxes, but the run read {video.frames} frames. "
                "The first box is taken for the file's first frame, and frames not read count as lost."
            )
        if ghosts := np.count_nonzero(np.isnan(true[:, 0]) & ~np.isnan(found[:, 0])):
            notes.append(f"{video.name}: frames with a box while the target is out of view: {ghosts}.")
    if not compared:
        raise UsageError(
            f"{truth}: found no truth for a video that this run read. Give a file with a line x,y,w,h per "
            "frame for a run of one video, or a folder with NAME/groundtruth_rect.txt for each."
        )
    figures = {name: each.figures for name, each in compared.items()}
    if len(figures) > 1:
        each_video = list(figures.values())
        figures["mean"] = {key: float(np.mean([row[key] for row in each_video])) for key in each_video[0]}
    errors = {name: (each.frames, each.errors) for name, each in compared.items()}
    success = {name: (THRESHOLDS, each.success) for name, each in compared.items()}
    plots = {
        "centre_error.svg": line_plot(errors, "Centre error (a gap: lost)", "frame", "pixels"),
        "success.svg": line_plot(success, "Success", "overlap (IoU) threshold", "share of frames above it"),
    }
    return Evaluation({"Following": [{"video": name, **row} for name, row in figures.items()]}, notes, plots)

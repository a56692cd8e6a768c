"""Scores and events against labelled intervals: ROC AUC, precision, false alarms, and incidents caught."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError
from watchgraph.core.status import VideoStatus
from watchgraph.evaluate import Evaluation, Row
from watchgraph.evaluate._labels import NORMAL, ByVideo, Labels, read_labels
from watchgraph.evaluate._labels import Interval as Interval
from watchgraph.evaluate.plot import line_plot
from watchgraph.results.folder import Results

Curve = tuple[NDArray[np.float64], NDArray[np.float64]]
"""False-alarm rates, and the share found at each."""


@dataclass
class _Joined:
    """All the files of one recording. Frame numbers run on through them, since an event may."""

    frames: int = 0
    labels: list[Interval] = field(default_factory=list)
    events: list[Interval] = field(default_factory=list)
    rejected: list[Interval] | None = None
    """What was marked as false, if the truth is a reviewer's marks."""

    def is_false(self, event: Interval) -> bool | None:
        """`None` for an event that the reviewer has not marked."""
        is_true = any(map(event.catches, self.labels))
        if self.rejected is None:
            return not is_true
        fit_rejected = max(map(event.overlap, self.rejected), default=0)
        if fit_rejected > max(map(event.overlap, self.labels), default=0):
            return True
        return False if is_true else None


@dataclass
class _Video:
    """The frames of one file that were read, and the labels and events that begin in it."""

    status: VideoStatus
    recording: _Joined = field(repr=False)
    frames: NDArray[np.int64]
    scores: dict[str, NDArray[np.float64]]
    seconds: float
    labels: list[Interval]
    events: list[Interval]

    def within(self, intervals: list[Interval]) -> NDArray[np.bool_]:
        inside = np.zeros(len(self.frames), bool)
        for first, last, _ in intervals:
            inside[self.frames.searchsorted(first) : self.frames.searchsorted(last, "right")] = True
        return inside


def evaluate(results: Results, truth: Path) -> Evaluation:
    """`truth` is a table of `video,first_frame,last_frame,label`, or a folder that holds `labels.csv`.

    The `marks.csv` of `watchgraph review` will do for either.
    """
    labels = read_labels(truth, results.videos)
    videos = _gather(results, labels)
    if not any(len(video.frames) for video in videos):
        raise UsageError(f"{results.folder}: this run read no footage, so there is nothing to evaluate.")
    notes = [*labels.notes, *filter(None, map(_unread, videos))]
    terms = dict.fromkeys(term for video in videos for term in video.scores)
    curves = {term: curve for term in terms if (curve := _frame_roc(videos, term))}
    tables = {
        "Events": [_events_row(video.status.name, [video]) for video in videos if len(videos) > 1],
        "Scores": [
            {"score": term, "frame AUC": _area(curves.get(term)), "clip AUC": _area(_clip_roc(videos, term))}
            for term in terms
        ],
        "Frames by label (rows) and by the kind of event (columns)": _confusion(videos),
    }
    tables["Events"].append(_events_row("all", videos))
    if not curves:
        return Evaluation(tables, [*notes, "An AUC needs scores, and both labelled and normal frames."])
    lines = {f"{term} (AUC {_area(curve)})": _thinned(*curve) for term, curve in curves.items()}
    plot = line_plot(lines, "ROC over all frames", "false-alarm rate", "share of labelled frames found")
    return Evaluation(tables, notes, {"roc.svg": plot})


def _gather(results: Results, truth: Labels) -> list[_Video]:
    raised: ByVideo = {video.name: [] for video in results.videos}
    for event in results.events:
        raised[event.video].append(Interval(event.first_frame, event.last_frame, event.kind))
    videos = []
    recordings: dict[str, _Joined] = {}
    for status in results.videos:
        columns = _scores(results, status, are_needed=truth.rejected is None)
        frames, times = columns.pop("frame").astype(np.int64), columns.pop("time_s")
        read = np.isfinite(columns.get("score", times))
        seconds = np.gradient(times)[read].sum() if len(times) > 1 else 0.0
        scores = {term: np.nan_to_num(values[read]) for term, values in columns.items()}

        recording = _Joined(rejected=None if truth.rejected is None else [])
        if len(frames) and status.recording:
            recording = recordings.setdefault(status.recording, recording)
        labels, events, rejected = (
            [each.shifted(recording.frames) for each in source.get(status.name, ())]
            for source in (truth.incidents, raised, truth.rejected or {})
        )
        videos.append(
            _Video(status, recording, recording.frames + frames[read], scores, seconds, labels, events)
        )
        recording.frames += int(frames.max(initial=-1)) + 1
        recording.labels += labels
        recording.events += events
        if recording.rejected is not None:
            recording.rejected += rejected
    return videos


def _scores(results: Results, video: VideoStatus, are_needed: bool) -> dict[str, NDArray[Any]]:
    if video.status == "failed" or not video.frames:
        return {name: np.zeros(0) for name in ("frame", "time_s")}
    if (path := results.folder_of(video) / "scores.csv").exists():
        return dict(results.scores(video))
    if are_needed:
        raise UsageError(f"{path} is missing. Evaluate a run of a graph that writes scores, such as anomaly.")
    step = video.duration_s / video.frames
    frames = round(video.begin_s / step) + np.arange(video.frames)
    return {"frame": frames, "time_s": frames * step}


def _unread(video: _Video) -> str:
    unseen = sum(not video.within([label]).any() for label in video.labels)
    if video.status.status == "complete" and not unseen:
        return ""
    return (
        f"{video.status.name} ({video.status.status}): only the {len(video.frames)} frames read count."
        + f" {unseen} of its labels lie outside them." * bool(unseen)
    )


def _events_row(name: str, videos: list[_Video]) -> Row:
    caught = sum(any(e.catches(label) for e in v.recording.events) for v in videos for label in v.labels)
    verdicts = [video.recording.is_false(event) for video in videos for event in video.events]
    false = verdicts.count(True)
    labelled = np.concatenate([video.within(video.labels) for video in videos])
    raised = np.concatenate([video.within(video.recording.events) for video in videos])
    return {
        "video": name,
        "frame AUC": _area(_frame_roc(videos, "score")),
        "precision": _share((raised & labelled).sum(), raised.sum()),
        "false-alarm rate": _share((raised & ~labelled).sum(), (~labelled).sum()),
        "incidents": sum(len(video.labels) for video in videos),
        "caught": caught,
        "false events": false,
        "false per hour": _share(3600 * false, sum(video.seconds for video in videos), digits=1),
        **({} if videos[0].recording.rejected is None else {"not marked": verdicts.count(None)}),
    }


def _confusion(videos: list[_Video]) -> list[Row]:
    """A frame with two labels, or in two events, counts under each."""
    labels = [*sorted({label.kind for video in videos for label in video.labels}), NORMAL]
    kinds = [*sorted({event.kind for video in videos for event in video.events}), "no event"]
    counts = sum(
        _by_kind(video, video.labels, labels).astype(float) @ _by_kind(video, video.recording.events, kinds).T
        for video in videos
    )
    rows = zip(labels, np.asarray(counts, int).tolist(), strict=True)
    return [{"label": label, **dict(zip(kinds, row, strict=True))} for label, row in rows]


def _by_kind(video: _Video, intervals: list[Interval], kinds: list[str]) -> NDArray[np.bool_]:
    """A row of frames per kind. The last stands for none."""
    rows = [video.within([each for each in intervals if each.kind == kind]) for kind in kinds[:-1]]
    return np.array([*rows, ~video.within(intervals)])


def _frame_roc(videos: list[_Video], term: str) -> Curve | None:
    if not any(term in video.scores for video in videos):
        return None
    labelled = np.concatenate([video.within(video.labels) for video in videos])
    return _roc(labelled, np.concatenate([v.scores.get(term, np.zeros(len(v.frames))) for v in videos]))


def _clip_roc(videos: list[_Video], term: str) -> Curve | None:
    """A clip scores its maximum, which is known only if all of it was read."""
    whole = [video for video in videos if len(video.frames) and not _unread(video)]
    peaks = [np.max(video.scores.get(term, 0.0)) for video in whole]
    return _roc(np.array([bool(video.labels) for video in whole], bool), np.array(peaks))


def _roc(labelled: NDArray[np.bool_], scores: NDArray[np.float64]) -> Curve | None:
    from sklearn.metrics import roc_curve

    return None if labelled.all() or not labelled.any() else roc_curve(labelled, scores)[:2]


def _area(curve: Curve | None) -> float | str:
    return round(float(np.trapezoid(curve[1], curve[0])), 3) if curve else ""


def _share(part: float, whole: float, digits: int = 3) -> float | str:
    return round(float(part / whole), digits) if whole else ""


def _thinned(false: NDArray[np.float64], found: NDArray[np.float64]) -> Curve:
    """At most about a thousand points of the curve, however long the footage."""
    moved = np.diff(np.floor(250 * (false + found)), prepend=-1, append=501) > 0
    kept = moved[:-1] | moved[1:]
    return false[kept], found[kept]

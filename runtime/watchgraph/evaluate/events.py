"""Scores and events against labelled intervals: ROC AUC, precision, false alarms, and incidents caught."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import UsageError
from watchgraph.core.status import VideoStatus
from watchgraph.core.tables import read_table
from watchgraph.evaluate import Evaluation, Row
from watchgraph.evaluate.plot import line_plot
from watchgraph.results.folder import Results
from watchgraph.results.marks import CONFIRMED, MARKS_FILE, VERDICTS

NEAR, EARLY = 15, 60
"""An event catches a label if they come within NEAR frames and it starts at most EARLY frames before it."""
NORMAL = "normal"


class Interval(NamedTuple):
    first: int
    last: int
    kind: str

    def catches(self, label: "Interval") -> bool:
        return label.first - EARLY <= self.first <= label.last + NEAR and self.last >= label.first - NEAR

    def overlap(self, other: "Interval") -> float:
        """The share of the frames of either that are in both."""
        shared = min(self.last, other.last) - max(self.first, other.first) + 1
        return max(0, shared) / (max(self.last, other.last) - min(self.first, other.first) + 1)

    def shifted(self, frames: int) -> "Interval":
        return Interval(self.first + frames, self.last + frames, self.kind)


ByVideo = dict[str, list[Interval]]


@dataclass
class _Video:
    """The frames of one file that were read. Frame numbers run on through the files of a recording."""

    status: VideoStatus
    frames: NDArray[np.int64]
    scores: dict[str, NDArray[np.float64]]
    seconds: float
    labels: list[Interval]
    events: list[Interval]
    all_labels: list[Interval] = field(repr=False)
    all_events: list[Interval] = field(repr=False)
    """Of the whole recording, since an event may run on into the next file."""
    rejected: list[Interval] | None = field(repr=False)
    """What a reviewer marked as false in the whole recording, if the truth is a reviewer's marks."""

    def is_false(self, event: Interval) -> bool | None:
        """`None` for an event that the reviewer has not marked."""
        if self.rejected is None:
            return not any(map(event.catches, self.all_labels))
        if max(map(event.overlap, self.rejected), default=0) > max(
            map(event.overlap, self.all_labels), default=0
        ):
            return True
        return False if any(map(event.catches, self.all_labels)) else None

    def within(self, intervals: list[Interval]) -> NDArray[np.bool_]:
        inside = np.zeros(len(self.frames), bool)
        for first, last, _ in intervals:
            inside[self.frames.searchsorted(first) : self.frames.searchsorted(last, "right")] = True
        return inside


def evaluate(results: Results, truth: Path) -> Evaluation:
    """`truth` is a table of `video,first_frame,last_frame,label`, or a folder that holds `labels.csv`.

    The `marks.csv` of `watchgraph review` will do for either.
    """
    if truth.is_dir():
        truth /= (
            MARKS_FILE
            if (truth / MARKS_FILE).exists() and not (truth / "labels.csv").exists()
            else "labels.csv"
        )
    labels, rejected, notes = _read_labels(truth, results.videos)
    videos = _gather(results, labels, rejected)
    if not any(len(video.frames) for video in videos):
        raise UsageError(f"{results.folder}: this run read no footage, so there is nothing to evaluate.")
    notes += [note for video in videos if (note := _unread(video))]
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


def _read_labels(path: Path, videos: list[VideoStatus]) -> tuple[ByVideo, ByVideo | None, list[str]]:
    """The incidents, what was marked as false if the file holds marks, and notes."""
    table = read_table(
        path,
        {"video": str, "first_frame": int, "last_frame": int, "label": str, "verdict": str},
        optional=["label", "verdict"],
        aliases={
            "video": ["file", "filename"],
            "first_frame": ["start_frame"],
            "last_frame": ["end_frame"],
            "label": ["kind"],
        },
    )
    table.refuse(table["video"] == "", "the video has no name.")
    table.refuse(table["first_frame"] < 0, "frames count from 0.")
    table.refuse(table["last_frame"] < table["first_frame"], "the last frame comes before the first.")
    by_name: dict[str, list[str]] = {}
    for video in videos:
        for spelling in _spellings(video.path):
            by_name.setdefault(spelling, []).append(video.name)
    by_name |= {_plain(video.name): [video.name] for video in videos}
    labels: dict[str, list[Interval]] = {video.name: [] for video in videos}
    rejected: ByVideo | None = None
    notes = []
    verdicts = [verdict.lower() for verdict in table.columns.get("verdict", ())]
    # A table of labels may have a column of that name, or a fifth column, for its own ends.
    if set(verdicts) & set(VERDICTS) or (path.name == MARKS_FILE and "verdict" in table):
        table.refuse(~np.isin(verdicts, VERDICTS), "the verdict must be confirmed or false.")
        rejected = {video.name: [] for video in videos}
        notes.append(
            "An event is false only if it was marked so. For frames, all but the confirmed count as normal."
        )
    strangers = []
    for row, typed in enumerate(table["video"]):
        names = [typed] if typed in labels else by_name.get(_plain(typed), [])
        if len(names) > 1:
            table.refuse(table["video"] == typed, f"'{typed}' may be {' or '.join(names[:2])}. Say which.")
        kind = (_plain(table["label"][row]) if "label" in table else "") or "abnormal"
        if not names:
            strangers.append(typed)
        elif kind != NORMAL:
            among = labels if rejected is None or verdicts[row] == CONFIRMED else rejected
            among[names[0]].append(
                Interval(int(table["first_frame"][row]), int(table["last_frame"][row]), kind)
            )
    if not len(table):
        return labels, rejected, [f"{path} holds no labels, so all footage counts as normal."]
    if not strangers:
        return labels, rejected, notes
    if len(strangers) == len(table):
        raise UsageError(
            f"{path}: no label names a video of this run. The first is for '{strangers[0]}', "
            f"and the run's first video is '{videos[0].name}'."
        )
    named = list(dict.fromkeys(strangers))
    listed = ", ".join(named[:5]) + ", ..." * (len(named) > 5)
    notes.append(f"Labels are left out for {len(named)} video(s) that are not in this run: {listed}")
    return labels, rejected, notes


def _plain(text: str) -> str:
    return normalize("NFKC", text).replace("\\", "/").casefold()


def _spellings(path: str) -> set[str]:
    """The ends of a path, with and without its extension."""
    whole = PurePosixPath(_plain(path))
    ends = [PurePosixPath(*whole.parts[start:]) for start in range(len(whole.parts))]
    return {str(spelling) for end in ends for spelling in (end, end.with_suffix(""))}


def _gather(results: Results, labels: ByVideo, rejected: ByVideo | None) -> list[_Video]:
    events: ByVideo = {video.name: [] for video in results.videos}
    for event in results.events:
        events[event.video].append(Interval(event.first_frame, event.last_frame, event.kind))
    videos = []
    recordings: dict[str, tuple[int, list[list[Interval]]]] = {}
    for status in results.videos:
        columns = _scores(results, status, are_needed=rejected is None)
        frames, times = columns.pop("frame").astype(np.int64), columns.pop("time_s")
        read = np.isfinite(columns.get("score", times))
        seconds = np.gradient(times)[read].sum() if len(times) > 1 else 0.0
        recording = status.recording if len(frames) and status.recording else status.name + "\0"
        base, whole = recordings.get(recording, (0, [[], [], []]))
        sources = labels, events, rejected or {}
        own = [[each.shifted(base) for each in source.get(status.name, ())] for source in sources]
        for so_far, more in zip(whole, own, strict=True):
            so_far += more
        recordings[recording] = base + int(frames.max(initial=-1)) + 1, whole
        scores = {term: np.nan_to_num(values[read]) for term, values in columns.items()}
        intervals = own[0], own[1], whole[0], whole[1], None if rejected is None else whole[2]
        videos.append(_Video(status, base + frames[read], scores, seconds, *intervals))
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
    caught = sum(any(e.catches(label) for e in v.all_events) for v in videos for label in v.labels)
    verdicts = [video.is_false(event) for video in videos for event in video.events]
    false = verdicts.count(True)
    labelled = np.concatenate([video.within(video.labels) for video in videos])
    raised = np.concatenate([video.within(video.all_events) for video in videos])
    return {
        "video": name,
        "frame AUC": _area(_frame_roc(videos, "score")),
        "precision": _share((raised & labelled).sum(), raised.sum()),
        "false-alarm rate": _share((raised & ~labelled).sum(), (~labelled).sum()),
        "incidents": sum(len(video.labels) for video in videos),
        "caught": caught,
        "false events": false,
        "false per hour": _share(3600 * false, sum(video.seconds for video in videos), digits=1),
        **({} if videos[0].rejected is None else {"not marked": verdicts.count(None)}),
    }


def _confusion(videos: list[_Video]) -> list[Row]:
    """A frame with two labels, or in two events, counts under each."""
    labels = [*sorted({label.kind for video in videos for label in video.labels}), NORMAL]
    kinds = [*sorted({event.kind for video in videos for event in video.events}), "no event"]
    counts = sum(
        _by_kind(video, video.labels, labels).astype(float) @ _by_kind(video, video.all_events, kinds).T
        for video in videos
    )
    rows = zip(labels, np.asarray(counts, int).tolist(), strict=True)
    return [{"label": label, **dict(zip(kinds, row, strict=True))} for label, row in rows]


def _by_kind(video: _Video, intervals: list[Interval], kinds: list[str]) -> NDArray[np.bool_]:
    """A row of frames per kind. The last stands for none."""
    rows = [video.within([each for each in intervals if each.kind == kind]) for kind in kinds[:-1]]
    return np.array([*rows, ~video.within(intervals)])


Curve = tuple[NDArray[np.float64], NDArray[np.float64]]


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

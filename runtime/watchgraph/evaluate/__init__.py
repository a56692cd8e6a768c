"""Scoring a run against ground truth. Each module has `evaluate(results, truth) -> Evaluation`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from watchgraph.core.status import VideoStatus

Row = dict[str, str | int | float]


@dataclass
class Evaluation:
    tables: dict[str, list[Row]]
    """Rows by title. The first table holds the headline figures, with the overall ones in its last row."""
    notes: list[str] = field(default_factory=list)
    plots: dict[str, str] = field(default_factory=dict)
    """SVG text by file name. The command saves each beside the results."""


def truth_places(truth: Path, name: str) -> list[Path]:
    """Where the truth of the video `name` may lie below `truth`: under its own name, or its folder's."""
    video = PurePosixPath(name)
    places = (truth / part for part in (video.with_suffix(""), video.stem, video.parent, video.parent.name))
    return [place for place in places if place != truth]


def truth_file(truth: Path, name: str, usual: Sequence[str], alone: bool) -> Path | None:
    """The truth of the video `name`: under one of the `usual` names in its folder, or else NAME.txt.

    If the video is `alone` in its run, `truth` may also be that file or that folder itself.
    """
    places = truth_places(truth, name) + [truth] * alone
    files = [file for place in places for file in (*map(place.joinpath, usual), Path(f"{place}.txt"))]
    return next(filter(Path.is_file, [truth] * alone + files), None)


def left_out(video: VideoStatus, has_truth: bool) -> str:
    return f"{video.name} is left out: {'it failed' if has_truth else 'it has no truth'}."

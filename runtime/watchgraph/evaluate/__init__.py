"""Scoring a run against ground truth. Each module has `evaluate(results, truth) -> Evaluation`."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath


@dataclass
class Evaluation:
    tables: dict[str, list[dict[str, str | int | float]]]
    """Rows by title. The first table holds the headline figures, with the overall ones in its last row."""
    notes: list[str] = field(default_factory=list)
    plots: dict[str, str] = field(default_factory=dict)
    """SVG text by file name. The command saves each beside the results."""


def truth_places(truth: Path, name: str) -> list[Path]:
    """Where below `truth` that of the video `name` may lie: under its own name, or under its folder's."""
    video = PurePosixPath(name)
    places = (truth / part for part in (video.with_suffix(""), video.stem, video.parent, video.parent.name))
    return [place for place in places if place != truth]

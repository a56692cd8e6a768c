"""What each `sensitivity` would have raised of the marked moments."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from watchgraph.core.errors import UsageError
from watchgraph.results.folder import Results
from watchgraph.results.marks import VERDICTS, Mark
from watchgraph.review.findings import Card
from watchgraph.review.marking import lane_of_mark
from watchgraph.review.page import lane_of, zero_of

_STEPS = (0.25, 0.5, 0.7, 1.0, 1.5, 2.0, 4.0)
_NOTES = {
    "events.threshold": "A higher sensitivity may also raise events that nobody has marked.",
    "events.motion": "This goes by size alone. A lower sensitivity also asks small things to travel further.",
}


def sensitivity_table(results: Results, marks: list[Mark], cards: dict[int, Card]) -> dict[str, Any] | None:
    """`cards` are the marks' events in this run. Marks on which sensitivity has no bearing are left out."""
    nodes = results.status.graph.get("nodes", {}).values()
    node = next((node for use in _NOTES for node in nodes if node["use"] == use), None)
    if node is None:
        return None
    needed: dict[str, list[float]] = {verdict: [] for verdict in VERDICTS}
    for index, mark in enumerate(marks):
        if mark.kind == "tamper" or mark.kind in results.status.site.rules:
            continue
        if node["use"] == "events.motion":
            if index in cards:
                needed[mark.verdict].append(node["sensitivity"] / _odds(cards[index].score) ** 2)
        elif (level := _level_held(results, mark, node["min_seconds"])) is not None:
            needed[mark.verdict].append(_odds(node["threshold"]) / _odds(level))
    rows = [
        {"sensitivity": step, **{name: sum(least <= step for least in some) for name, some in needed.items()}}
        for step in sorted({*_STEPS, node["sensitivity"]})
    ]
    totals = {verdict: len(some) for verdict, some in needed.items()}
    return {"rows": rows, "totals": totals, "current": node["sensitivity"], "note": _NOTES[node["use"]]}


def _odds(score: float) -> float:
    return max(score, 1e-9) / max(1 - score, 1e-9)


def _level_held(results: Results, mark: Mark, seconds: float) -> float | None:
    """The highest level above which the score stays for `seconds` in all, or `None` if it is not known."""
    held, level = 0.0, None
    for level, step in sorted(_scores_during(results, mark), reverse=True):  # noqa: B007
        if (held := held + step) >= seconds - 1e-6:
            break
    return level


def _scores_during(results: Results, mark: Mark) -> Iterator[tuple[float, float]]:
    """Each frame's score, and for how long it stands."""
    start, end = mark.span
    for video in results.videos:
        if (
            lane_of(video) == lane_of_mark(mark)
            and -video.duration_s <= zero_of(video) + video.begin_s - start <= end - start
        ):
            with suppress(UsageError):
                columns = results.scores(video)
                times, scores = zero_of(video) + columns["time_s"], columns["score"]
                steps = np.gradient(times) if len(times) > 1 else np.full(len(times), math.inf)
                during = (times >= start - 1e-3) & (times <= end + 1e-3) & np.isfinite(scores)
                yield from zip(scores[during].tolist(), steps[during].tolist(), strict=True)

"""Totals by camera, period, label and direction."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.core.account import Stretch
from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.filters import folded
from watchgraph.core.labels import LABELS, label_of
from watchgraph.results.periods import PERIODS, WHOLE, Period, Periods
from watchgraph.results.question import Judged, Question
from watchgraph.results.rows import Columns

ANY_LABEL = "any"
_KINDS: dict[str, type] = {
    **dict.fromkeys(("camera", "period", "label"), object),
    **dict.fromkeys(("count", "forward", "backward", "analysed"), float),
    "note": object,
}


def count(question: Question, per: str | None) -> Columns:
    """An object counts in the period in which its match begins, and a crossing in its own."""
    per = per and folded(per)
    if per is not None and per not in PERIODS:
        raise UsageError(f"there is no period '{per}'. {suggest(per, PERIODS, 'periods')}")
    periods = _periods(question, per)
    totals: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(int))
    for camera, by_label in question.ask(lambda judged: _tally(question, judged, periods)):
        for label, tally in by_label.items():
            totals[camera][label] += tally
    asked = {label_of(name) for name in question.wanted.labels}
    rows = []
    for camera, own in periods.items():
        labels = sorted({*totals[camera], *asked}, key=lambda label: ((*LABELS, label).index(label), label))
        nothing = np.zeros((len(own.periods), 2))
        tallies = {label: totals[camera].get(label, nothing) for label in labels or [ANY_LABEL]}
        rows += _rows(camera, own.periods, tallies)
    table: Columns = {
        name: np.array([row[at] for row in rows], kind) for at, (name, kind) in enumerate(_KINDS.items())
    }
    if not question.wanted.line:
        del table["forward"], table["backward"]
    return table


def unseen(question: Question) -> list[str]:
    """Sentences on what an answer may lack: time that was not analysed, and objects with no colour."""
    notes = {camera: own.periods[0].note for camera, own in _periods(question, None).items()}
    sentences = [f"{camera or 'The footage'} was {note}." for camera, note in notes.items() if note]
    return sentences + color_note(question)


def color_note(question: Question) -> list[str]:
    if not (number := question.without_color()):
        return []
    objects = "1 object that meets" if number == 1 else f"{number:,} objects that meet"
    return [f"The colour of {objects} the other filters is unknown, as it is in infrared."]


def _periods(question: Question, per: str | None) -> dict[str, Periods]:
    accounts: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in question.status.account:
        accounts[stretch.camera].append(stretch)
    wanted, zone = question.wanted, question.status.site.tzinfo
    return {camera: Periods(accounts[camera], wanted, per, zone) for camera in sorted(question.cameras)}


def _tally(question: Question, judged: Judged, periods: dict[str, Periods]) -> tuple[str, dict[str, Any]]:
    """For each label, forward and backward by period. Without a line, all are forward."""
    track, time, backward = judged.met, judged.measures.first[judged.met], np.zeros(len(judged.met), bool)
    if question.wanted.line:
        crossings = judged.measures.crossings
        counted = np.isin(crossings.track, judged.met, kind="table")
        track, time, backward = crossings.track[counted], crossings.time[counted], ~crossings.forward[counted]
    own, labels = periods[judged.camera], judged.labels[track]
    shape = len(labels.names), len(own.periods), 2
    cells = np.ravel_multi_index((labels.codes, own.place(judged.origins.of(track), time), backward), shape)
    tallies = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    return judged.camera, {
        name: tally for name, tally in zip(labels.names, tallies, strict=True) if tally.any()
    }


def _rows(camera: str, periods: list[Period], tallies: dict[str, NDArray[Any]]) -> list[tuple[Any, ...]]:
    counted = np.any(list(tallies.values()), axis=(0, 2))
    shown = [(at, p) for at, p in enumerate(periods) if p.seconds.sum() > 1e-3 or p.unplaced or counted[at]]
    rows = []
    for at, period in shown or [(0, Period(WHOLE, periods[0].seconds))]:
        is_whole, about = period.is_whole, (period.share, period.note)
        for label, tally in tallies.items():
            forward, backward = tally[at].tolist()
            counts = (forward + backward, forward, backward)
            rows.append(
                (camera, period.name, label, *(counts if is_whole or counts[0] else [np.nan] * 3), *about)
            )
    return rows

"""The page's questions about objects, answered by `find` and `count`."""

import math
from collections.abc import Mapping
from typing import Any

from watchgraph.results.count import count, unseen
from watchgraph.results.find import Matches
from watchgraph.results.folder import Results
from watchgraph.results.question import Question
from watchgraph.results.rows import Columns
from watchgraph.review.findings import link

_SHOWN = ("video", "track", "label", "class_name", "color", "start_s", "seconds")


def rows_of(columns: Columns) -> list[dict[str, Any]]:
    """JSON has no NaN."""
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    cleaned = (
        [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in row] for row in values
    )
    return [dict(zip(columns, row, strict=True)) for row in cleaned]


def answer(results: Results, words: Mapping[str, Any], like: int | None, limit: int) -> dict[str, Any]:
    question = Question(results.folder, results.status, words, None)
    matches = Matches(question, like)
    found = rows_of(matches.table(limit))
    return {
        "total": len(matches),
        "objects": [
            {name: row[name] for name in _SHOWN} | {"picture": link(row["picture"])} for row in found
        ],
        "counts": rows_of(count(question, "hour")),
        "unseen": unseen(question),
    }

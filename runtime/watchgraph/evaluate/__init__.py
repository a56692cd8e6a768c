"""Scoring a run against ground truth. Each module has `evaluate(results, truth) -> Evaluation`."""

from dataclasses import dataclass, field


@dataclass
class Evaluation:
    tables: dict[str, list[dict[str, str | int | float]]]
    """Rows by title. The first table holds the headline figures, with the overall ones in its last row."""
    notes: list[str] = field(default_factory=list)
    plots: dict[str, str] = field(default_factory=dict)
    """SVG text by file name. The command saves each beside the results."""

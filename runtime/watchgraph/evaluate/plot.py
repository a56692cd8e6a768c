"""A line plot as SVG text."""

import io
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

# Labels are users' file names, so they stay text, and a $ in one starts no formula.
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "watchgraph"}


def line_plot(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]], title: str, x_label: str, y_label: str
) -> str:
    """Draw each label's (x, y) values as a line, on axes that include 0. A NaN leaves a gap."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    text = io.StringIO()
    with rc_context(_STYLE):
        axes = Figure(figsize=(7, 4)).subplots()
        drawn = [axes.plot(x, y, gid=f"line-{number}")[0] for number, (x, y) in enumerate(lines.values())]
        axes.update_datalim([(0, 0)])
        axes.set(title=title, xlabel=x_label, ylabel=y_label)
        axes.grid(color="#ddd")
        axes.legend(drawn, list(lines), loc="upper left", bbox_to_anchor=(0, -0.15), frameon=False)
        axes.figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None})  # type: ignore[union-attr]
    return text.getvalue()

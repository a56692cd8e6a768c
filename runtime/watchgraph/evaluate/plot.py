"""A line plot as SVG text."""

import math
from collections.abc import Mapping
from html import escape

import numpy as np
from numpy.typing import ArrayLike

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
LEFT, TOP, WIDTH, HEIGHT, LEGEND_ROW = 64, 36, 540, 300, 18


def line_plot(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]], title: str, x_label: str, y_label: str
) -> str:
    """Draw each label's (x, y) values as a line, on axes that include 0. A NaN leaves a gap."""
    points = [np.column_stack([np.asarray(x, float), np.asarray(y, float)]) for x, y in lines.values()]
    every = np.concatenate([np.zeros((1, 2)), *points])
    x_ticks, y_ticks = _ticks(every[:, 0]), _ticks(every[:, 1])
    bottom = TOP + HEIGHT

    def across(x: float) -> float:
        return round(LEFT + WIDTH * (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]), 1)

    def down(y: float) -> float:
        return round(bottom - HEIGHT * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)

    parts = [
        _text(LEFT + WIDTH / 2, 22, title, 'font-size="15"'),
        _text(LEFT + WIDTH / 2, bottom + 36, x_label),
        _text(-(TOP + HEIGHT / 2), 18, y_label, 'transform="rotate(-90)"'),
    ]
    for x in x_ticks:
        parts.append(f'<path d="M{across(x)} {TOP}v{HEIGHT}" stroke="#ddd"/>')
        parts.append(_text(across(x), bottom + 16, f"{x:g}"))
    for y in y_ticks:
        parts.append(f'<path d="M{LEFT} {down(y)}h{WIDTH}" stroke="#ddd"/>')
        parts.append(_text(LEFT - 6, down(y) + 4, f"{y:g}", 'text-anchor="end"'))
    for index, (label, line) in enumerate(zip(lines, points, strict=True)):
        known = np.isfinite(line).all(axis=1)
        joined = np.concatenate([[False], known])[:-1][known]
        steps = [
            f"L{across(x)} {down(y)}" if join else f"M{across(x)} {down(y)}h0"
            for (x, y), join in zip(line[known].tolist(), joined, strict=True)
        ]
        pen = f'fill="none" stroke="{COLORS[index % len(COLORS)]}" stroke-width="1.5" stroke-linecap="round"'
        row = bottom + 56 + index * LEGEND_ROW
        parts.append(f'<path class="line" d="{"".join(steps)}" {pen}/><path d="M{LEFT} {row - 4}h20" {pen}/>')
        parts.append(_text(LEFT + 26, row, label, 'text-anchor="start"'))
    size = f'width="{LEFT + WIDTH + 24}" height="{bottom + 50 + len(lines) * LEGEND_ROW}"'
    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}><rect {size} fill="white"/>'
    return "\n".join([opening, *parts, "</svg>\n"])


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def _ticks(values: np.ndarray) -> list[float]:
    """Round numbers that enclose the finite `values`."""
    values = values[np.isfinite(values)]
    low, high = float(values.min()), float(values.max())
    if high == low:
        high += 1
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 6 >= high - low)
    return [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]

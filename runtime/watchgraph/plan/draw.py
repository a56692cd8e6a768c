"""Pictures of a graph, with its types and stages."""

from collections.abc import Mapping
from html import escape

from watchgraph.plan.stages import Plan

_WIDTH, _HEIGHT, _GAP_X, _GAP_Y, _MARGIN = 176, 46, 18, 40, 16
_STAGE_COLOURS = (
    "#3b82f6",
    "#10b981",
    "#f59e0b",
    "#a855f7",
    "#06b6d4",
    "#ef4444",
    "#64748b",
    "#84cc16",
    "#ec4899",
)


def split_note(plan: Plan) -> str | None:
    if not plan.unsplit_by:
        return None
    names = " and ".join(f"'{name}'" for name in plan.unsplit_by)
    return f"A video is not split into segments, because {names} must see the pixels of all of it in order."


def mermaid(plan: Plan) -> str:
    graph, stage_of = plan.graph, plan.stage_names()
    ids = {name: f"n{number}" for number, name in enumerate(graph.steps)}
    lines = ["flowchart TD"]
    for number, stage in enumerate(dict.fromkeys(stage_of.values())):
        lines.append(f'  subgraph s{number} ["{stage}"]')
        for name in (name for name in graph.steps if stage_of[name] == stage):
            lines.append(f'    {ids[name]}["{name}<br>{escape(str(graph.steps[name].type))}"]')
        lines.append("  end")
    for name, step in graph.steps.items():
        for link in step.links:
            lines.append(f'  {ids[link.node]} -->|"{escape(graph.port(link).type_name)}"| {ids[name]}')
    if note := split_note(plan):
        lines.append(f"  %% {note}")
    return "\n".join(lines)


def svg(plan: Plan, seconds: Mapping[str, float] | None = None) -> str:
    """Top to bottom. It takes the colour of the text around it, so it suits light and dark pages."""
    graph, stage_of = plan.graph, plan.stage_names()
    stages = list(dict.fromkeys(stage_of.values()))
    colours = {stage: _STAGE_COLOURS[number % len(_STAGE_COLOURS)] for number, stage in enumerate(stages)}
    rows = _rows(plan)
    width = max(3, *map(len, rows)) * (_WIDTH + _GAP_X) - _GAP_X + 2 * _MARGIN
    legend = [*stages, *filter(None, [split_note(plan)])]
    top = _MARGIN + 16 * len(legend) + 8
    places = {
        name: (
            (width + _GAP_X - len(row) * (_WIDTH + _GAP_X)) / 2 + x * (_WIDTH + _GAP_X),
            top + y * (_HEIGHT + _GAP_Y),
        )
        for y, row in enumerate(rows)
        for x, name in enumerate(row)
    }
    height = top + len(rows) * (_HEIGHT + _GAP_Y) - _GAP_Y + _MARGIN + 8
    parts = []
    for number, title in enumerate(legend):
        y = _MARGIN + 16 * number
        parts.append(
            f'<rect x="{_MARGIN}" y="{y}" width="10" height="10" fill="{colours.get(title, "none")}"/>'
        )
        parts.append(f'<text x="{_MARGIN + 16}" y="{y + 9}" text-anchor="start">{escape(title)}</text>')
    for name, step in graph.steps.items():
        for link in step.links:
            (x0, y0), (x1, y1) = places[link.node], places[name]
            x0, y0, x1 = x0 + _WIDTH / 2, y0 + _HEIGHT, x1 + _WIDTH / 2
            curve = f"M{x0:g} {y0:g}C{x0:g} {y0 + _GAP_Y:g} {x1:g} {y1 - _GAP_Y:g} {x1:g} {y1:g}"
            parts.append(f'<path d="{curve}" fill="none" stroke="currentColor" stroke-opacity=".22"/>')
    for name, step in graph.steps.items():
        (x, y), colour = places[name], colours[stage_of[name]]
        time = f" · {seconds[name]:.2f} s" if seconds else ""
        gives = ", ".join(port.type_name for port in step.ports.outputs.values())
        parts += [
            f'<g transform="translate({x:g} {y:g})"><title>{escape(f"{name}: {step.type.use}")}</title>',
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="8" fill="{colour}2e" stroke="{colour}"/>',
            f'<text x="{_WIDTH / 2:g}" y="19" font-size="12" font-weight="600">{_fitted(name, 24)}</text>',
            f'<text x="{_WIDTH / 2:g}" y="36">{_fitted(str(step.type), 30 - len(time))}{time}</text>',
            f'<text x="{_WIDTH / 2:g}" y="{_HEIGHT + 12}" opacity=".7">{_fitted(gives, 30)}</text>',
            "</g>",
        ]
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    style = 'font-family="system-ui,sans-serif" font-size="11" text-anchor="middle" fill="currentColor"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">\n'
        + "\n".join(parts)
        + "\n</svg>"
    )


def _rows(plan: Plan) -> list[list[str]]:
    """Each node one row below the last that feeds it, and near those that do."""
    depth: dict[str, int] = {}
    for name, step in plan.graph.steps.items():
        depth[name] = 1 + max((depth[link.node] for link in step.links), default=-1)
    rows: list[list[str]] = []
    across: dict[str, float] = {}

    def pull(name: str) -> float:
        links = plan.graph.steps[name].links
        return sum(across[link.node] for link in links) / max(1, len(links))

    for level in range(max(depth.values()) + 1):
        rows.append(sorted((name for name in depth if depth[name] == level), key=pull))
        across |= {name: x - (len(rows[-1]) - 1) / 2 for x, name in enumerate(rows[-1])}
    return rows


def _fitted(text: str, length: int) -> str:
    return escape(text if len(text) <= length else f"…{text[1 - length :]}")

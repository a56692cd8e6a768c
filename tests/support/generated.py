"""Random graphs of the probe nodes, each with the answers that plain list arithmetic gives."""

from itertools import accumulate

from hypothesis import strategies as st
from support.engine import graph, probe

KINDS = ("Plus", "Odd", "Recent", "Coming", "Total", "Pair", "Split", "Below", "Rest", "Brightest")
recipes = st.lists(
    st.tuples(st.sampled_from(KINDS), st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=7
)


def _each(values, answer):
    return [None if value is None else answer(row, value) for row, value in enumerate(values)]


def _sum(values):
    return sum(value or 0 for value in values)


def _reference(kind, a, b, levels):
    return {
        "Plus": lambda: _each(a, lambda _, value: value + 1),
        "Odd": lambda: _each(a, lambda _, value: value if value % 2 else None),
        "Recent": lambda: _each(a, lambda row, _: _sum(a[max(0, row - 4) : row + 1])),
        "Coming": lambda: _each(a, lambda row, _: _sum(a[row : row + 3])),
        "Total": lambda: _each(a, lambda row, _: _sum(a[: row + 1])),
        "Pair": lambda: _each(a, lambda row, value: 2 * value + (b[row] or 0)),
        "Split": lambda: _each(a, lambda _, value: value % 16),
        "Below": lambda: _each(a, lambda _, value: max(0, *(v or 0 for v in b)) - value),
        "Rest": lambda: _each(a, lambda _, value: _sum(b) - value),
        "Brightest": lambda: list(accumulate(levels, max)),
    }[kind]()


def build(recipe, levels, segment):
    """The graph, and what each of its sinks must write."""
    streams, nodes = {"level": levels}, {}
    for number, (kind, first, second) in enumerate(recipe):
        a, b = (list(streams)[pick % len(streams)] for pick in (first, second))
        name, source = f"n{number}", a
        if kind == "Pair":
            source = {"first": a, "second": b}
        elif kind in ("Below", "Rest"):
            nodes[f"peak{number}"] = probe("Highest" if kind == "Below" else "Heap", b)
            source = {"value": a, "peak": f"peak{number}"}
        nodes[name] = probe("Below" if kind == "Rest" else kind, "gray" if kind == "Brightest" else source)
        streams[name + ".low" * (kind == "Split")] = _reference(kind, streams[a], streams[b], levels)
    sinks = {f"out{number or ''}": name for number, name in enumerate(streams)}
    nodes |= {sink: probe("Write", name) for sink, name in sinks.items()}
    return graph(segment, **nodes), {sink: streams[name] for sink, name in sinks.items()}

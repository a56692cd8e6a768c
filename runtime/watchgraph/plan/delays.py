"""How late a graph's outputs come, from what its nodes declare."""

import math

from watchgraph.graph.model import Graph


def delays(graph: Graph) -> dict[str, float]:
    """Per node, the most seconds of footage by which its answers follow the source's frames.

    It is `math.inf` for answers that come only at the end, and NaN after a late node that declares nothing.
    Values for the whole video, such as a baseline, are taken as given.
    """
    total: dict[str, float] = {}
    for name, step in graph.steps.items():
        before = [total[link.node] for link in step.links if not graph.port(link).per_video]
        own = step.create().answers_within()
        known = own is not None and not any(map(math.isnan, before))
        total[name] = max(before, default=0.0) + (own or 0.0) if known else math.nan
    return total


def delay_rows(graph: Graph) -> list[tuple[str, str]]:
    """For people: each delay, shortest first, with the nodes whose per-frame outputs have it."""
    by_text: dict[str, list[str]] = {}
    for name, delay in sorted(delays(graph).items(), key=lambda item: (math.isnan(item[1]), item[1] or 0)):
        if graph.steps[name].ports.answers:
            by_text.setdefault(_in_words(delay), []).append(name)
    if whole := [name for name, step in graph.steps.items() if not step.ports.answers and step.ports.results]:
        by_text.setdefault(_in_words(math.inf), []).extend(whole)
    return [(text, ", ".join(names)) for text, names in by_text.items()]


def _in_words(delay: float) -> str:
    if math.isnan(delay):
        return "late, by an undeclared time"
    if math.isinf(delay):
        return "at the end of the video"
    return f"within {round(delay, 2):g} s" if delay else "at once"

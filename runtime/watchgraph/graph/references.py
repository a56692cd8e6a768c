"""What a `from` refers to."""

import re
from collections.abc import Container
from typing import NamedTuple

from watchgraph.core.errors import suggest
from watchgraph.graph.expand import MAX_NESTING, Expansion, Ref


class Target(NamedTuple):
    node: str
    port: str | None
    label: str


def resolve(
    graph: Expansion, ref: Ref, present: Container[str] | None = None, depth: int = 0
) -> list[Target]:
    """The nodes of the first choice in `a or b` that is `present`; without that, those of every choice."""
    if depth > 4 * MAX_NESTING:
        raise ref.text.error(f"'{ref.text.value}' leads back to itself. Remove that link.")
    found: list[Target] = []
    for choice in re.split(r"\s+or\s+", str(ref.text.value)):
        name, port = _split(graph, ref, choice)
        label = ref.label or name.rpartition(".")[2]
        aliases = graph.aliases.get(name)
        if name in graph.replaced and ref.scope.startswith(graph.replaced[name].scope):
            aliases = graph.replaced[name].refs
        if aliases is not None:
            for alias in aliases:
                inner = resolve(graph, alias, present, depth + 1)
                one = len(inner) == 1 == len(aliases) and not alias.label
                found += [Target(t.node, port or t.port, label if one else t.label) for t in inner]
        elif name in (graph.drafts if present is None else present):
            found.append(Target(name, port, label))
        if found and present is not None:
            break
    return list(dict.fromkeys(found))


def _split(graph: Expansion, ref: Ref, choice: str) -> tuple[str, str | None]:
    full = ref.scope + choice
    parent, _, last = full.rpartition(".")
    if full in graph.drafts or full in graph.aliases:
        return full, None
    if any(f"{full}.".startswith(f"{name}.") for name in graph.left_out):
        return full, None
    if "." in choice and (parent in graph.drafts or parent in graph.aliases):
        return parent, last
    names = [
        name.removeprefix(ref.scope) for name in (*graph.drafts, *graph.aliases) if name.startswith(ref.scope)
    ]
    if inner := [name for name in names if name.startswith(f"{choice}.")]:
        raise ref.text.error(f"the graph '{choice}' has no `output`. Name one of: {', '.join(inner)}.")
    raise ref.text.error(f"there is no node '{choice}'. {suggest(choice, names, 'nodes')}")

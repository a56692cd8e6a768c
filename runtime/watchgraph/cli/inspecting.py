"""What the commands that read no footage show."""

import json
from typing import Any

from watchgraph.cli.terminal import complain, counted, say, table
from watchgraph.core.errors import UsageError
from watchgraph.core.node import Node
from watchgraph.graph import reference
from watchgraph.graph.build import load_graph
from watchgraph.graph.document import Document, find_graph, shipped_graphs
from watchgraph.graph.registry import find_node, installed_nodes
from watchgraph.live.plan import for_stream, verdict
from watchgraph.plan import draw
from watchgraph.plan.delays import delay_rows
from watchgraph.plan.stages import make_plan
from watchgraph.store import upkeep
from watchgraph.store.cache import Cache


def print_check(graph: str, overrides: dict[str, Any]) -> None:
    plan = make_plan(load_graph(graph, overrides))
    say(f"{graph} is a sound graph of {counted(len(plan.graph.steps), 'node')}.")
    stages: dict[str, list[str]] = {}
    for name, stage in plan.stage_names().items():
        stages.setdefault(stage, []).append(name)
    table([(stage, ", ".join(names)) for stage, names in stages.items()], indent="  ")
    say("After a frame arrives from a camera, the answers come:")
    table(delay_rows(for_stream(plan.graph)), indent="  ")
    say(verdict(plan.graph))
    if plan.graph.unused:
        say(f"Left out, as they feed no sink: {', '.join(plan.graph.unused)}")
    if note := draw.split_note(plan):
        say(note)


def print_shipped() -> None:
    documents = {name: Document.read(path) for name, path in shipped_graphs().items()}
    table([(name, " ".join(graph.description.split())) for name, graph in documents.items()])


def print_graph(graph: str, drawing: str, overrides: dict[str, Any]) -> None:
    path = find_graph(graph)
    if drawing != "yaml":
        plan = make_plan(load_graph(graph, overrides))
        print(draw.mermaid(plan) if drawing == "mermaid" else draw.svg(plan))
        return
    is_part = Document.read(path).inputs
    print(path.read_text(encoding="utf-8-sig").rstrip())
    try:
        note = None if is_part else draw.split_note(make_plan(load_graph(graph, overrides)))
    except UsageError as error:
        note = f"To run it: {error}"
    if note:
        complain(f"# {note}")


def print_nodes(wanted: str | None, as_markdown: bool) -> None:
    if wanted and "." in wanted:
        _describe(wanted, find_node(wanted).load())
        return
    nodes = {
        name: kind for name, kind in _installed().items() if not wanted or name.startswith(wanted.lower())
    }
    if wanted and not nodes:
        find_node(wanted).load()
    if as_markdown:
        print(reference.markdown(nodes))
    else:
        table([(name, reference.summary(kind)) for name, kind in nodes.items()])


def print_schema() -> None:
    print(json.dumps(reference.graph_schema(_installed()), indent=1))


def print_cache(clear: bool) -> None:
    cache = Cache.of_user()
    if clear:
        upkeep.clear(cache)
    entries, size, unfinished = upkeep.usage(cache)
    room = f"{size / 1e6:,.1f} MB of at most {upkeep.size_limit() / 1e9:g} GB"
    say(f"{cache.root}: {counted(entries, 'piece')} of work, {room}")
    if unfinished:
        say(f"It keeps the work of {counted(unfinished, 'unfinished run')}.")


def _installed() -> dict[str, type[Node]]:
    nodes, broken = installed_nodes()
    for line in broken:
        complain(f"warning: {line}")
    return nodes


def _describe(name: str, kind: type[Node]) -> None:
    print(f"{name}\n\n{reference.documentation(kind)}\n")
    table(reference.facts(kind))
    if rows := reference.setting_rows(kind):
        say()
        table([("setting", "default", "meaning"), *rows])

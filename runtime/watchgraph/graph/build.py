"""Wiring and checking a graph. Every fault is found here or by the planner, before any frame is read."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, get_origin

import networkx as nx
import numpy as np

from watchgraph.core.errors import UsageError, suggest
from watchgraph.core.node import Source
from watchgraph.core.pictures import Color, Frame, Gray
from watchgraph.core.ports import Port, ports_of
from watchgraph.graph.document import Document, Given
from watchgraph.graph.document import GraphLike as GraphLike
from watchgraph.graph.expand import Draft, Expansion, Ref
from watchgraph.graph.model import Graph, Link, Step, network_of
from watchgraph.graph.references import Target, resolve
from watchgraph.graph.registry import find_node
from watchgraph.graph.settings import make_step


def load_graph(graph: GraphLike, set: Mapping[str, Any] | None = None, save: Sequence[str] = ()) -> Graph:
    """Check a graph, given as a shipped name, a file or the mapping that a file would hold.

    `set` overrides params and `node.setting`s. Each output named in `save` gets a sink of its own.
    """
    document = Document.find(graph)
    if document.inputs:
        raise document.origin.error("this graph has `inputs`, so it is a part: `use:` it in another graph")
    expansion = Expansion()
    overrides = {
        key: value if isinstance(value, Given) else Given(value, f"--set {key}", overrides=True)
        for key, value in (set or {}).items()
    }
    expansion.add_graph(document, overrides)
    wiring = _Wiring(expansion)
    for name in _order(expansion):
        wiring.add(name, expansion.drafts[name])
    for text in save:
        wiring.save(Given(text, f"--save {text}"))
    steps = _feeding_a_sink(wiring.steps, expansion.replaced)
    if not steps:
        raise document.origin.error("the graph writes nothing. Add a sink: `watchgraph nodes` lists them.")
    sources = [name for name, step in steps.items() if issubclass(step.type.load(), Source)]
    if len(sources) != 1:
        found = " and ".join(sources) or "none"
        raise document.origin.error(
            f"a graph needs exactly one source, such as source.video. It has {found}."
        )
    return Graph(
        document.description, sources[0], steps, tuple(name for name in wiring.steps if name not in steps)
    )


def _order(expansion: Expansion) -> list[str]:
    """Each node after those that feed it, and otherwise as written."""
    network = nx.DiGraph()
    network.add_nodes_from(expansion.drafts)
    for name, draft in expansion.drafts.items():
        for ref in chain(*draft.sources.values()):
            network.add_edges_from(((target.node, name) for target in resolve(expansion, ref)), ref=ref)
    if not nx.is_directed_acyclic_graph(network):
        cycle = nx.find_cycle(network)
        names = " > ".join([cycle[0][0], *(reader for _, reader in cycle)])
        raise network.edges[cycle[-1]]["ref"].text.error(
            f"these nodes form a cycle: {names}. Remove one link."
        )
    position = {name: number for number, name in enumerate(expansion.drafts)}
    return list(nx.lexicographical_topological_sort(network, key=position.get))


def _feeding_a_sink(steps: dict[str, Step], replaced: Collection[str]) -> dict[str, Step]:
    network = network_of(steps)
    sinks = [name for name, step in steps.items() if step.is_sink and name not in replaced]
    needed = set(sinks).union(*(nx.ancestors(network, name) for name in sinks))
    sources = {name for name, step in steps.items() if issubclass(step.type.load(), Source)}
    if needed and not needed & sources:
        needed |= sources
    return {name: step for name, step in steps.items() if name in needed}


class _Wiring:
    def __init__(self, expansion: Expansion) -> None:
        self.expansion = expansion
        self.steps: dict[str, Step] = {}

    def add(self, name: str, draft: Draft) -> None:
        """Check a node whose sources are checked, unless it lost all of them or one that it needs."""
        try:
            kind = find_node(draft.use.value, draft.use.base)
            ports = ports_of(kind.load()).inputs
        except UsageError as error:
            raise draft.use.error(str(error)) from error
        title = f"'{name}' ({kind})"
        inputs: dict[str, dict[str, Link]] = {}
        lost: set[str | None] = set()
        for port, refs in draft.sources.items():
            if port is not None and port not in ports:
                raise refs[0].text.error(f"{title} has no input '{port}'. Its inputs: {_listed(ports)}.")
            for ref in refs:
                targets = resolve(self.expansion, ref, self.steps)
                if not targets:
                    lost.add(port)
                for target in targets:
                    free = [p for p in ports.values() if p.many or p.name not in inputs]
                    into, link = self._match(title, ref, target, [ports[port]] if port else free)
                    links = inputs.setdefault(into.name, {})
                    if links and not into.many:
                        raise ref.text.error(f"the input '{into.name}' of {title} takes one node only")
                    links[target.label if target.label not in links else str(link)] = link
        missing = [port for port in ports.values() if port.name not in inputs and not port.optional]
        if None not in lost and (unwired := [port for port in missing if port.name not in lost]):
            example = "NODE" if len(ports) == 1 else f"{{{unwired[0].name}: NODE}}"
            raise draft.place.error(f"{title} lacks its input ({unwired[0]}). Add `from: {example}`.")
        if ports and not draft.sources and ports_of(kind.load()).outputs:
            raise draft.place.error(f"{title} has no input, so it would find nothing. Add `from: NODE`.")
        if not missing and (inputs or not lost):
            self.steps[name] = make_step(name, draft, kind, inputs)

    def save(self, text: Given) -> None:
        ref = Ref(text, "")
        targets = resolve(self.expansion, ref, self.steps)
        if not targets:
            raise text.error("that node is left out with these settings")
        for target in targets:
            outputs = [port for port in self._outputs(ref, target) if not (port.pixels and port.per_video)]
            if not outputs:
                raise text.error(f"'{target.node}' has no output to save")
            for output in outputs:
                link = Link(target.node, output.name)
                use = Given("sink.video" if output.pixels else "sink.table", text.where)
                source = Ref(Given(str(link), text.where), "")
                self.add(str(link).replace(".", "-"), Draft(text, use, {}, {None: [source]}))

    def _outputs(self, ref: Ref, target: Target) -> list[Port]:
        outputs = self.steps[target.node].ports.outputs
        if target.port is None:
            return list(outputs.values())
        if target.port not in outputs:
            parent = str(ref.text.value).rpartition(".")[0]
            inner = [n.rpartition(".")[2] for n in self.steps if n.startswith(f"{ref.scope}{parent}.")]
            remedy = suggest(target.port, [*outputs, *inner], "outputs")
            raise ref.text.error(f"'{parent or target.node}' has no output '{target.port}'. {remedy}")
        return [outputs[target.port]]

    def _match(self, title: str, ref: Ref, target: Target, inputs: list[Port]) -> tuple[Port, Link]:
        """The first input and output that fit each other, required inputs first."""
        outputs = self._outputs(ref, target)
        for into in sorted(inputs, key=lambda port: port.optional):
            for output in outputs:
                if into.accepts(output):
                    return into, Link(target.node, output.name)
        takes = " or ".join(f"({port})" for port in inputs) or "no further input"
        gives = " and ".join(f"({port})" for port in outputs) or "nothing"
        source = f"'{target.node}' ({self.steps[target.node].type})"
        raise ref.text.error(
            f"{title} takes {takes}, but {source} gives {gives}. {self._remedy(inputs, outputs)}"
        )

    def _remedy(self, inputs: list[Port], outputs: list[Port]) -> str:
        if not inputs or not outputs:
            return "Ports come from the annotations of `process`: check its name, parameters and return type."
        if any(
            kind is np.ndarray or get_origin(kind) is np.ndarray
            for port in (*inputs, *outputs)
            for kind in port.types
        ):
            return "Annotate a picture as Gray, Color or Mask."
        fitting = [
            name
            for name, step in self.steps.items()
            if any(into.accepts(output) for into in inputs for output in step.ports.outputs.values())
        ]
        if fitting:
            return f"Take it from: {', '.join(fitting)}."
        wanted = {kind for port in inputs for kind in port.types}
        if wanted & {Gray, Color} and any(Frame in port.types for port in outputs):
            return f"Put image.{'gray' if Gray in wanted else 'color'} between them."
        return "Put a node between them that converts: `watchgraph nodes` lists the ports of each."


def _listed(ports: Mapping[str, Port]) -> str:
    return ", ".join(f"({port})" for port in ports.values()) or "none"
